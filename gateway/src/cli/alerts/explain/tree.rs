//! Draws an alert's evidence as a tree.

use std::io::{self, Write};

use jiff::civil::Date;

use super::Story;
use super::captions::{self, Captions};
use crate::model::Printable;
use crate::store::Branch;

pub fn draw(out: &mut impl Write, story: Story, captions: &Captions) -> io::Result<()> {
    captions.heading().iter().try_for_each(|line| writeln!(out, "{line}"))?;
    for evidence in story.trees() {
        writeln!(out)?;
        draw_branch(out, evidence.root(), "", None, captions)?;
    }
    for version in captions.rules.iter() {
        writeln!(out, "\n{}:", Printable(version.title()))?;
        for line in version.text.toml.lines().filter(|line| !line.is_empty()) {
            writeln!(out, "   {}", Printable(line))?;
        }
    }
    Ok(())
}

/// Draws an event and all below it. Its date is left out if it is that of its effect.
fn draw_branch(
    out: &mut impl Write,
    branch: Branch,
    indent: &str,
    effect_day: Option<Date>,
    captions: &Captions,
) -> io::Result<()> {
    let day = Some(captions.day(branch));
    writeln!(out, "{}  {}", captions.time(branch, day != effect_day), captions.headline(branch))?;

    let (causes, omitted) = (branch.causes(), branch.causes_omitted());
    let count = causes.len() + usize::from(omitted > 0);
    for note in captions::notes(branch) {
        writeln!(out, "{indent}{}{note}", if count > 0 { "│  " } else { "   " })?;
    }
    for (index, cause) in causes.enumerate() {
        let (joint, below) =
            if index + 1 < count { ("├─ ", "│  ") } else { ("└─ ", "   ") };
        write!(out, "{indent}{joint}")?;
        draw_branch(out, cause, &format!("{indent}{below}"), day, captions)?;
    }
    if omitted > 0 {
        writeln!(out, "{indent}└─ {}", captions::omission(omitted))?;
    }
    Ok(())
}
