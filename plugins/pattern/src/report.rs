//! Turns a match into a report.

use smallvec::{SmallVec, smallvec};
use weir_sdk::{Cx, ReportKind};

use crate::Pattern;
use crate::moment::{Moment, Taken};
use crate::plan::{Plan, Role};
use crate::scope::MatchScope;
use crate::syntax::Join;
use crate::watch::Watch;

/// Reports a match, unless it is uncertain and the rule drops those.
pub fn report(plan: &Plan, taken: &[Taken], kind: ReportKind, cx: &mut Cx<Pattern>) {
    let Some(&(_, last)) = taken.last() else { return };
    let uncertain = order_is_unsure(plan, taken) || overlaps_gap(plan, taken, cx.shared);
    if uncertain && plan.drops_uncertain {
        return;
    }
    let mut slots: SmallVec<[Option<&Moment>; 6]> = smallvec![None; plan.slots];
    taken.iter().for_each(|(atom, moment)| slots[*atom] = Some(moment));
    slots[plan.last_slot()] = Some(last);
    let scope = MatchScope { taken, ..MatchScope::new(plan, cx.env(), cx.now(), &slots) };

    let mut report = cx.report(kind);
    report.uncertain(uncertain).causes(causes(taken).iter().map(|moment| &moment.event));
    if last.cause != last.place {
        report.current(&last.event);
    }
    for (atom, moment) in plan.atoms.iter().zip(&slots) {
        if let (Some(name), Some(moment)) = (&atom.name, moment) {
            report.event(name, &moment.event);
        }
    }
    for summary in &plan.summaries[..plan.reported_summaries] {
        report.value(&summary.text, scope.summarise(summary));
    }
}

/// The events that the moments' fields come from, each once and in stream order.
fn causes<'a>(taken: &[Taken<'a>]) -> SmallVec<[&'a Moment; 4]> {
    let mut causes: SmallVec<[&Moment; 4]> = SmallVec::new();
    for (_, moment) in taken {
        if let Err(index) = causes.binary_search_by_key(&moment.cause, |known| known.cause) {
            causes.insert(index, moment);
        }
    }
    causes
}

/// Whether the clocks cannot tell the order of two neighbours. Among the events of an `and` or a
/// `T{n,}` order does not matter, so each is a neighbour of those on either side of the step.
fn order_is_unsure(plan: &Plan, taken: &[Taken]) -> bool {
    let together = |(one, _): &Taken, (other, _): &Taken| {
        let step = &plan.steps[plan.atoms[*one].step];
        step.atoms.contains(other)
            && (step.join == Join::Every || (step.join == Join::And && step.atoms.len() > 1))
    };
    let stages = || taken.chunk_by(together);
    stages().zip(stages().skip(1)).any(|(before, after)| {
        before.iter().any(|(_, earlier)| after.iter().any(|(_, later)| earlier.may_follow(later)))
    })
}

/// Whether an event that would have ruled the match out could have been missed in an outage.
fn overlaps_gap(plan: &Plan, taken: &[Taken], watch: &Watch) -> bool {
    plan.atoms.iter().filter(|not| not.role != Role::Taken).any(|not| {
        let (before, after) =
            taken.split_at(taken.partition_point(|(atom, _)| plan.atoms[*atom].step < not.step));
        let time = |(_, moment): &Taken| moment.place.time;
        watch.had_gap(match (not.role, before.last().map(time), after.first().map(time)) {
            (Role::Opening(span), _, Some(first)) => (first - span, first),
            (Role::Closing(span), Some(last), _) => (last, last + span),
            (_, Some(from), Some(to)) => (from, to),
            _ => return false,
        })
    })
}
