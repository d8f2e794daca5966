//! Numbers the atoms and steps of a pattern, and refuses steps that cannot stand where they do.

use weir_sdk::expr::SyntaxError;
use weir_sdk::{Duration, wit};

use super::atoms::{self, Placed};
use super::{Atom, Role, Step};
use crate::syntax::{self, Join};

pub fn lay_out(
    written: Vec<syntax::Step>,
    selectors: &mut Vec<wit::Selector>,
) -> Result<(Vec<Atom>, Vec<Step>), SyntaxError> {
    check_open_counts(&written)?;
    let taking = written.iter().filter(|step| matches!(step, syntax::Step::Take(..))).count();
    let (mut placed, mut steps) = (Vec::new(), Vec::new());
    for item in written {
        let step = steps.len();
        match item {
            syntax::Step::Not(atom, span) => {
                let role = role_of_not(span, step, taking)
                    .map_err(|why| SyntaxError::new(why, atom.span.clone()))?;
                placed.push(Placed { atom, role, step, every: false });
            }
            syntax::Step::Take(join, members) => {
                let (atoms, every) =
                    (placed.len()..placed.len() + members.len(), join == Join::Every);
                let takes_one = join == Join::Or || (join == Join::And && members.len() == 1);
                let single = takes_one && members.iter().all(|atom| atom.count == 1);
                steps.push(Step { join, atoms, single, walls: Vec::new(), edges: None });
                placed.extend(members.into_iter().map(|atom| Placed {
                    atom,
                    role: Role::Taken,
                    step,
                    every,
                }));
            }
        }
    }
    let atoms = atoms::resolve(&placed, selectors)?;
    for (index, atom) in atoms.iter().enumerate() {
        if atom.role == Role::Middle && atom.ties.is_empty() {
            steps[atom.step].walls.push(index);
        }
    }
    Ok((atoms, steps))
}

/// `before` of the `taking` steps that take events stand before the `not`.
fn role_of_not(span: Option<Duration>, before: usize, taking: usize) -> Result<Role, &'static str> {
    match span {
        _ if taking == 0 => Err(
            "a pattern needs a step that takes an event; for silence alone, use the `watchdog` plugin",
        ),
        Some(span) if before == 0 => Ok(Role::Opening(span)),
        Some(span) if before == taking => Ok(Role::Closing(span)),
        Some(_) => Err("a `not` between two steps lasts from one to the other, and takes no `for`"),
        None if before == 0 || before == taking => Err(
            "a `not` at the start or end of a pattern needs `for` and a duration, such as `for 5m`",
        ),
        None => Ok(Role::Middle),
    }
}

/// `T{n,}` takes all that lies between its neighbours, so they must be events that mark it off.
fn check_open_counts(steps: &[syntax::Step]) -> Result<(), SyntaxError> {
    let marks_off =
        |step: &syntax::Step| matches!(step, syntax::Step::Take(Join::And | Join::Or, _));
    for (index, step) in steps.iter().enumerate() {
        let syntax::Step::Take(Join::Every, atoms) = step else { continue };
        let why = match (steps[..index].last(), steps.get(index + 1)) {
            (_, None) => {
                "cannot be the last step, since nothing would end it; write `{n}`, or use the `window` plugin"
            }
            (before, Some(after)) if before.is_none_or(marks_off) && marks_off(after) => continue,
            _ => "cannot stand beside a `not`, or beside another such step",
        };
        return Err(SyntaxError::new(format!("`+` or `{{n,}}` {why}"), atoms[0].span.clone()));
    }
    Ok(())
}
