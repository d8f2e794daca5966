//! Every `toml` block of the README and the manual is a configuration that works. One that is not
//! meant to be opens with `toml,ignore`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The blocks of code in a language, each with the line of its opening fence.
pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let mut line = 1;
    page.split("```").enumerate().filter_map(move |(index, part)| {
        let opening = line;
        line += part.matches('\n').count();
        let (label, code) = part.split_once('\n')?;
        (index % 2 == 1 && label.trim() == language).then_some((opening, code))
    })
}

fn pages(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| pages(&entry.unwrap().path())).collect(),
        Err(_) if path.is_file() && path.extension().is_some_and(|end| end == "md") => {
            vec![path.to_owned()]
        }
        Err(_) => Vec::new(),
    }
}

/// What is wrong with a configuration, if anything is.
fn fault(config: &str) -> Option<String> {
    let site = Site::new(Kind::Embedded);
    fs::write(site.path("weir.toml"), config).unwrap();
    let command = if config.contains("[[tests]]") { "test" } else { "check --config" };
    let Ran { status, stdout, stderr } = Ran::new(site.weir(command).arg("weir.toml"));
    (status != Some(0) || !stderr.is_empty() || stdout.contains("warning:"))
        .then(|| stdout + &stderr)
}

#[test]
fn every_configuration_in_the_manual_passes_its_tests_or_else_the_check() {
    let (mut checked, mut faults) = (0, String::new());
    for path in ["README.md", "docs"].iter().flat_map(|name| pages(&Path::new(ROOT).join(name))) {
        for (line, config) in blocks(&fs::read_to_string(&path).unwrap(), "toml") {
            checked += 1;
            // The blank lines make a fault's line that of the page.
            let fault = fault(&("\n".repeat(line) + config));
            faults.extend(fault.map(|fault| format!("{}:{line}\n{fault}\n", path.display())));
        }
    }
    assert!(checked > 0 && faults.is_empty(), "{faults}");
}
