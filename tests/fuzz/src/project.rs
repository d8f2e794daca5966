//! The project's own manual, examples and device samples, from which the seeds are made.

use std::fs;
use std::path::{Path, PathBuf};

use weir::config::plain_table;
use weir_expr::Value;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The text of each file with this extension, in or below these folders.
pub fn files(folders: &[&str], extension: &str) -> Vec<String> {
    fn below(path: PathBuf) -> Vec<PathBuf> {
        let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
        entries.flat_map(|entry| below(entry.unwrap().path())).collect()
    }
    let mut paths: Vec<_> = folders.iter().flat_map(|it| below(Path::new(ROOT).join(it))).collect();
    paths.retain(|path| path.extension().is_some_and(|its| its == extension));
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// What the manual has between backticks.
pub fn code_spans() -> Vec<String> {
    let pages = files(&["docs"], "md");
    let lines = pages.iter().flat_map(|page| page.lines());
    lines.flat_map(|line| line.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

/// Every TOML file, and every block of TOML in the manual.
pub fn documents() -> Vec<String> {
    let mut documents = files(&["examples", "devices"], "toml");
    for page in files(&["docs"], "md") {
        let blocks = page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
        documents.extend(blocks.map(str::to_owned));
    }
    documents
}

/// Every value in those, at any depth.
pub fn values() -> Vec<Value> {
    let mut all: Vec<Value> =
        documents().iter().filter_map(|text| plain_table(text)).map(Value::from).collect();
    let mut next = 0;
    while let Some(value) = all.get(next).cloned() {
        all.extend_from_slice(value.as_list().unwrap_or_default());
        all.extend(value.as_map().iter().flat_map(|map| map.iter()).map(|(_, it)| it.clone()));
        next += 1;
    }
    all
}

/// Every text among the values and the code spans, once.
pub fn texts() -> Vec<String> {
    let mut texts = code_spans();
    texts.extend(values().iter().filter_map(Value::as_str).map(str::to_owned));
    texts.sort();
    texts.dedup();
    texts
}
