//! `count`, `avg` and `max` over a window of events. One reading in a thousand is a spike, which is
//! higher than all before it.

use fastrand::Rng;

use super::{Draft, EPOCH, is_each};

const HAVING: &str = "count() >= 10 and value > 5 * avg(value) + 500 and value == max(value)";

pub fn make(random: &mut Rng, window: usize, count: usize) -> Draft {
    let config = format!(
        "[rules.spike]\nplugin = 'window'\non = 't'\nover = {window}\nhaving = '{HAVING}'\nemit = 'spike'\n"
    );
    let mut draft = Draft { config, ..Draft::default() };
    let mut values = Vec::with_capacity(count);
    for number in 0..count {
        let value = if is_each(1_000, number) { 1_000 + number } else { random.usize(..100) };
        values.push(value);
        let held = &values[values.len().saturating_sub(window)..];
        // No two spikes are next to each other, so each that counts is a report.
        if value > 500
            && held.len() >= 10
            && (value - 500) * held.len() > 5 * held.iter().sum::<usize>()
            && held.iter().all(|other| *other <= value)
        {
            draft.expected.add((EPOCH + number) * 1_000, "spike", "spike", "replay");
        }
        draft.lines.push(format!(r#"{{"type":"t","time":{},"value":{value}}}"#, EPOCH + number));
    }
    draft
}
