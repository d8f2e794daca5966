//! Links within the repository, and commands that the prose names.

use std::collections::BTreeMap;
use std::path::Path;

use super::{ROOT, pages, pages_in, prose, quotations, read};
use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

/// The targets of a page's links and pictures, but for those on the web.
fn targets(page: &str) -> impl Iterator<Item = &str> {
    let starts = prose(page).flat_map(|text| text.split("](").skip(1));
    starts.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|target| !target.contains("://"))
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    let headings = prose(page).flat_map(str::lines).filter(|line| line.starts_with('#'));
    headings.map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    })
}

fn resolves(page: &str, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { page.into() } else { Path::new(page).with_file_name(file) };
    Path::new(ROOT).join(&path).exists()
        && (anchor.is_empty() || anchors(&read(path.to_str().unwrap())).any(|it| it == anchor))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages().into_iter().chain(pages_in("examples")) {
        for target in targets(&read(&page)) {
            checked += 1;
            broken.extend((!resolves(&page, target)).then(|| format!("{page}: {target}")));
        }
    }
    assert!(checked > 0 && broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let (readme, mut unlisted) = (read("README.md"), pages());
    unlisted.retain(|page| page != "README.md" && !targets(&readme).any(|target| target == page));
    assert!(unlisted.is_empty(), "{unlisted:#?}");
}

#[test]
fn every_command_in_the_prose_exists_with_its_flags() {
    let (site, mut helps, mut unknown) = (Site::new(Kind::Embedded), BTreeMap::new(), Vec::new());
    for page in pages() {
        for call in quotations(&read(&page)).filter_map(|code| code.strip_prefix("weir ")) {
            let words = call.split([' ', '\n', '[', ']']);
            let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_lowercase());
            let mut names = words.clone().take_while(is_name);
            let mut command = "help".to_owned();
            let help = loop {
                let ask = |command: &String| Ran::new(&mut site.weir(command)).stdout;
                let help = helps.entry(command.clone()).or_insert_with_key(ask).clone();
                match names.next().filter(|_| help.contains("\nCommands:\n")) {
                    Some(name) => command += &format!(" {name}"),
                    None => break help,
                }
            };
            let has = |flag| help.split([' ', '\n']).any(|word| word == flag);
            if help.is_empty() || !words.filter(|word| word.starts_with("--")).all(has) {
                unknown.push(format!("{page}: weir {call}"));
            }
        }
    }
    assert!(helps.len() > 1 && unknown.is_empty(), "{unknown:#?}");
}
