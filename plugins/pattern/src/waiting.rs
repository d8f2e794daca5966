//! Says how far a key's past has come toward a match. It goes by what each atom holds, and does
//! not search, so it cannot tell which of a pattern's conditions a full set of events fails.

use weir_sdk::Waiting;

use crate::past::Past;
use crate::plan::{Due, Plan, Role, Step};
use crate::syntax::Join;

pub fn describe(plan: &Plan, past: &Past, waiting: &mut Waiting) {
    let taken = plan.steps.iter().flat_map(|step| step.atoms.clone());
    let taken: Vec<_> = taken.filter(|atom| !past.queue(*atom).is_empty()).collect();
    let count =
        |atom: &usize| format!("{} of `{}`", past.queue(*atom).len(), plan.atoms[*atom].text);
    let counts: Vec<_> = taken.iter().map(count).collect();
    let mut held: Vec<_> = taken.iter().flat_map(|atom| past.queue(*atom).iter()).collect();
    held.sort_by_key(|moment| moment.place);
    held.dedup_by_key(|moment| moment.place);
    if held.is_empty() {
        return;
    }
    let (awaited, until) = match (plan.due, past.next_anchor()) {
        (Due::AfterLast(wait), Some(anchor)) => {
            let nots = plan.atoms.iter().filter(|atom| matches!(atom.role, Role::Closing(_)));
            let nots: Vec<_> = nots.map(|atom| format!("no `{}`", atom.text)).collect();
            (format!("{} to come", nots.join(" and ")), Some(anchor.time + wait))
        }
        (Due::AfterFirst(wait), Some(anchor)) => {
            let lacking = plan.steps.iter().find_map(|step| lacks(plan, past, step));
            (lacking.unwrap_or_else(|| "`within` to end".to_owned()), Some(anchor.time + wait))
        }
        _ => {
            let lacking = plan.steps.iter().find_map(|step| lacks(plan, past, step));
            let openers =
                plan.steps[0].atoms.clone().filter_map(|atom| past.queue(atom).iter().last());
            let newest = openers.map(|moment| moment.place.time).max();
            (
                lacking.unwrap_or_else(|| "events that meet its order and conditions".to_owned()),
                newest.map(|time| time + plan.within),
            )
        }
    };
    let description = format!("has {}; waiting for {awaited}", counts.join(", "));
    waiting.note_holding(description, until, held.into_iter().map(|moment| &moment.event));
}

/// What a step still needs, if anything.
fn lacks(plan: &Plan, past: &Past, step: &Step) -> Option<String> {
    let lack = |index: usize| {
        let (text, has) = (&plan.atoms[index].text, past.queue(index).len());
        match (usize::from(plan.atoms[index].count).saturating_sub(has), has) {
            (0, _) => None,
            (1, 0) => Some(format!("`{text}`")),
            (more, 0) => Some(format!("{more} of `{text}`")),
            (more, _) => Some(format!("{more} more of `{text}`")),
        }
    };
    let lacking: Vec<_> = step.atoms.clone().filter_map(lack).collect();
    match step.join {
        Join::Or => (lacking.len() == step.atoms.len()).then(|| lacking.join(" or ")),
        Join::And | Join::Every => (!lacking.is_empty()).then(|| lacking.join(" and ")),
    }
}
