//! The README and the manual say what is so: their commands run, their configurations work, and
//! their links lead somewhere.

mod configurations;
mod elsewhere;
mod links;
mod reader;
mod samples;
mod walks;

use std::fs;
use std::path::Path;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The blocks of code in a language, each with the line of its opening fence.
pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    fenced(page).filter(move |(_, label, _)| *label == language).map(|(line, _, code)| (line, code))
}

/// Every block of code, after its line and its label.
fn fenced(page: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    let mut line = 1;
    page.split("```").enumerate().filter_map(move |(index, part)| {
        let opening = line;
        line += part.matches('\n').count();
        let (label, code) = part.split_once('\n')?;
        (index % 2 == 1).then_some((opening, label.trim(), code))
    })
}

/// What is between the blocks.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2)
}

/// The code that stands within the prose.
fn quotations(page: &str) -> impl Iterator<Item = &str> {
    prose(page).flat_map(|text| text.split('`').skip(1).step_by(2))
}

/// A file, by its path from the repository's root.
fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The paths of all Markdown at or below this one.
fn pages_in(path: &str) -> Vec<String> {
    let Ok(entries) = fs::read_dir(Path::new(ROOT).join(path)) else {
        return path.ends_with(".md").then(|| path.to_owned()).into_iter().collect();
    };
    let below = entries.map(|entry| format!("{path}/{}", entry.unwrap().file_name().display()));
    below.flat_map(|path| pages_in(&path)).collect()
}

fn pages() -> Vec<String> {
    ["README.md", "CONTRIBUTING.md", "docs"].into_iter().flat_map(pages_in).collect()
}

/// Under another label, such as `bash`, a command or a configuration would escape the tests.
#[test]
fn every_block_has_a_label_that_the_tests_know() {
    let known = ["sh", "toml", "conf", "acl", "text", "json", "rust", "c", "js", "python"];
    for page in pages() {
        for (line, label, _) in fenced(&read(&page)) {
            assert!(known.contains(&label), "{page}:{line}: {label:?} is none of {known:?}");
        }
    }
}
