//! What the manual copies from elsewhere is still so there.

use super::reader::without_digits;
use super::{blocks, read};
use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

#[test]
fn the_code_of_each_language_is_that_of_its_starter() {
    for (page, language, file) in [
        ("rust", "rust", "src/lib.rs"),
        ("c", "c", "plugin.c"),
        ("javascript", "js", "plugin.js"),
        ("python", "python", "plugin.py"),
    ] {
        let starter = read(&format!("plugin-sdk/starters/files/{language}/pattern/{file}"));
        let text = read(&format!("docs/sdk/{page}.md"));
        assert!(starter.contains(blocks(&text, language).next().unwrap().1), "{page}");
    }
}

#[test]
fn the_picture_has_what_the_demo_prints() {
    let site = Site::new(Kind::Embedded);
    let mut demo = site.weir(&format!("demo --listen {}", site.port.number));
    let printed = Ran::new(demo.env("TMPDIR", site.path(""))).printed();
    let shape = |text: &str| without_digits(text).replace('0', "").split_whitespace().collect();
    let (picture, lines): (_, Vec<String>) =
        (read("docs/demo.svg"), printed.lines().map(shape).collect());
    let rows = picture.lines().filter_map(|row| row.strip_suffix("</text>")?.split_once('>'));
    let (found, lacking): (Vec<_>, Vec<_>) = rows.partition(|(_, row)| lines.contains(&shape(row)));
    assert!(!found.is_empty() && lacking.is_empty(), "{lacking:#?} is not in:\n{printed}");
}
