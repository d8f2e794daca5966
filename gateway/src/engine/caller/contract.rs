//! What the reports and deadlines of a pattern are held to.

use crate::model::plugin::{Fault, Progress};
use crate::model::{Batch, Text, Time};

/// What a plugin said that its reports may make.
pub struct Declared {
    pub emits: Vec<Text>,
    pub contexts: Vec<Text>,
}

impl Declared {
    /// The order of the rules rests on what each said that it makes.
    pub(super) fn check(&self, progress: &Progress) -> Result<(), Fault> {
        let undeclared = progress.reports.iter().find_map(|report| {
            let kinds = report
                .own_events
                .iter()
                .map(|event| &event.kind)
                .filter(|kind| !self.emits.contains(kind));
            kinds
                .chain(
                    report
                        .own_contexts
                        .iter()
                        .map(|context| &context.name)
                        .filter(|name| !self.contexts.contains(name)),
                )
                .next()
        });
        undeclared.map_or(Ok(()), |name| {
            Err(Fault::new(format!("it made {name:?}, which is not among its needs")))
        })
    }
}

/// Checks that a plugin kept to the time that it was given. For a batch in order, no report may be
/// before `floor`, and the time of the last is returned.
pub(super) fn check_times(
    batch: &Batch,
    progress: &Progress,
    mut floor: Option<Time>,
) -> Result<Option<Time>, Fault> {
    let broken = |how: &str| Err(Fault::new(how));
    match (progress.stopped_after, progress.deadline) {
        (Some(taken), _) if taken > batch.entries.len() => {
            return broken("it stopped after more inputs than it had");
        }
        (None, Some(deadline)) if deadline <= batch.through => {
            return broken("its next deadline is one that has passed");
        }
        _ => {}
    }
    let reached =
        batch.entries.last().map_or(batch.through, |last| batch.through.max(last.place.time));
    for report in &progress.reports {
        let at = match report.input.map(|index| batch.entries.get(index)) {
            Some(None) => return broken("it reported at an input that it never had"),
            Some(Some(entry)) => entry.place.time,
            None => report.time,
        };
        if report.time > reached {
            return broken("it reported in the future");
        }
        if floor.is_some_and(|floor| report.time < floor || report.time != at) {
            return broken(
                "it reported in the past: a report has the time of its input or its deadline",
            );
        }
        floor = floor.map(|_| report.time);
    }
    Ok(floor)
}
