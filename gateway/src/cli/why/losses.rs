//! Why events that a rule looks for did not count, in words.

use super::Inquiry;
use super::answer::Finding;
use super::fields::Use;
use super::tally::{Heap, Loss};
use crate::cli::counted;
use crate::cli::site::Site;
use crate::model::Duration;

impl Inquiry<'_> {
    pub fn lost(&self, loss: &Loss, heap: &Heap, site: &Site) -> Finding {
        let events = format!("{} that it looks for", counted(heap.count, "event"));
        let (cause, text, advice) = match loss {
            Loss::Dropped(filter) => (
                "filter",
                format!("The filter {filter} dropped {events}."),
                format!("Loosen [filters.{filter}], or narrow its `on`."),
            ),
            Loss::Rewritten(filter) => (
                "filter",
                format!("The filter {filter} rewrote {events}, so that it no longer fits."),
                format!(
                    "Write the rule for what [filters.{filter}] makes, or narrow that filter's `on`."
                ),
            ),
            Loss::Narrowed => (
                "on",
                format!("Its own `on` shut out {events}."),
                "Widen `on`, or leave it out.".into(),
            ),
            Loss::Late => (
                "late",
                format!("It ignored {events}, for being late."),
                format!("{} Or give the rule `late = \"accept\"`.", self.window_advice()),
            ),
            Loss::Overtaken => (
                "late",
                format!(
                    "It ignored {events}, for being late and older than one that it already had."
                ),
                self.window_advice(),
            ),
            Loss::NullKey => {
                let probes = self.tally.probes.iter().filter(|probe| probe.used == Use::Key);
                let lacking = probes.filter(|probe| probe.present < probe.events).map(|probe| {
                    let hint = if probe.is_never_seen() { probe.hint() } else { String::new() };
                    format!("; `{}` was missing{hint}", probe.written)
                });
                let key: Vec<_> = self.tally.intake.key.iter().map(ToString::to_string).collect();
                let (key, lacking) = (key.join(", "), String::from_iter(lacking));
                (
                    "null_key",
                    format!("It skipped {events}, for a null in its key `{key}`{lacking}."),
                    "Give the events that field (a device gets a `zone` under [devices]), or change `by`.".into(),
                )
            }
            Loss::Held => (
                "held",
                format!("The stability window still holds {events}."),
                "The rule gets an event once the watermark has passed its time; see `weir status`."
                    .into(),
            ),
            Loss::Before => {
                let at = self.tally.in_force_since.map(|at| format!(" at {}", site.time(at)));
                (
                    "added_later",
                    format!("The rule was added or last changed{}, after {events}.", at.unwrap_or_default()),
                    "It fires on what comes from then on. `weir backtest --all` shows what it would have raised.".into(),
                )
            }
        };
        Finding::new(cause, text, advice)
    }

    fn window_advice(&self) -> String {
        let Some(delay) = self.tally.longest_delay else {
            return "A late input led to it; `weir events list --late` shows those.".to_owned();
        };
        let grain = if delay > Duration::from_secs(1) { 1_000_000 } else { 1_000 };
        let window =
            Duration::from_micros(delay.micros().saturating_add(grain - 1) / grain * grain);
        format!(
            "A fixed `window = \"{window}\"` under [stability] would have held all; if the device's \
             clock is behind, set its `clock_offset`."
        )
    }
}
