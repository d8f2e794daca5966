//! Writes the findings, for people and as a configuration.

use std::collections::BTreeMap;

use super::Finding;
use super::sample::extent;
use crate::cli::print::excerpt;
use crate::config::render;

/// The most characters of a line that quotes devices.
const LONGEST_LINE: usize = 240;

const HEAD: &str =
    "# From `weir discover`. Add rules, and try it with `weir check` and `weir replay`.\n";

const GUESS: &str = "# A GUESS: check its type and source. Values are as sent, in whatever unit, and have\n\
    # their arrival time unless you add a line such as time = \"{ts}\".\n";

const RETAINED: &str = "# Only retained messages were heard. Without this line, such old news makes no events.\n\
    retained = true\n";

/// What fits, and what is unrecognised.
pub fn summary(findings: &[Finding]) -> String {
    let mut text = String::new();
    for (heading, is_known) in [("Recognised", true), ("Unrecognised", false)] {
        let mut these = findings.iter().filter(|finding| finding.is_known == is_known).peekable();
        text += &format!("\n{heading}:{}\n", if these.peek().is_none() { " nothing" } else { "" });
        for finding in these {
            let [title, detail] = lines(finding);
            text += &format!("  {title}\n    {detail}\n");
        }
    }
    text
}

/// A source for each finding that has one.
pub fn configuration(findings: &[Finding]) -> String {
    let (mut text, mut uses) = (HEAD.to_owned(), BTreeMap::new());
    for finding in findings {
        let Some((name, keys)) = &finding.source else { continue };
        let [title, detail] = lines(finding);
        text += &format!("\n# {title}\n# {detail}\n{}", if finding.is_known { "" } else { GUESS });
        // No name has a hyphen of its own.
        let name = match uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
            1 => name.to_string(),
            count => format!("{name}-{count}"),
        };
        text += &render::table(&["sources", &name], keys);
        if keys.get("retained").is_none() && !finding.topics.values().any(|heard| heard.is_live) {
            text += RETAINED;
        }
    }
    text
}

fn lines(Finding { title, detail, topics, .. }: &Finding) -> [String; 2] {
    let title = format!("{}: {}", excerpt(title, LONGEST_LINE), extent(topics));
    [title, excerpt(detail, LONGEST_LINE)]
}
