//! The `deadband` filter: drops a reading that has hardly moved. `docs/plugins/filters.md` is its
//! manual.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use weir_sdk::expr::{Field, Text};
use weir_sdk::{
    Duration, Env, Fields, FilterNeeds, Input, KeyedFilter, SettingError, SettingKeys, Settings,
    Stamped, Time, Verdict, export_keyed_filter,
};

struct Deadband {
    field: Text,
    delta: f64,
    max_gap: Option<Duration>,
}

/// The last reading that passed.
#[derive(PartialEq, Serialize, Deserialize)]
struct Passed {
    time: Time,
    value: f64,
}

impl Deadband {
    /// The number under the key of `data` that `field` names, or else at that dotted path.
    fn reading(&self, event: &Input) -> Option<f64> {
        event.data(&self.field).as_f64().or_else(|| {
            let (root, path) = self.field.split_once('.')?;
            let root =
                Field::named(root).map_or_else(|| event.data(root), |root| event.field(root));
            path.split('.').fold(root, |value, name| value.member(name)).as_f64()
        })
    }

    /// In binary, 20.3 - 20.1 falls just short of 0.2, so rounding errors are allowed for.
    fn moved(&self, from: f64, to: f64) -> bool {
        let rounding = 2.0 * f64::EPSILON * from.abs().max(to.abs());
        from != to && (to - from).abs() >= self.delta - rounding
    }
}

impl KeyedFilter for Deadband {
    type State = Option<Passed>;
    const SETTINGS: SettingKeys = &[
        ("field", "the key of data to compare (value)"),
        ("delta", "the least change that passes; required"),
        ("max_gap", "after this long a reading passes anyway"),
    ];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        let delta: f64 = settings.required("delta")?;
        if delta <= 0.0 {
            return Err(SettingError::new(
                "delta",
                "`delta` must be above 0, or every event passes",
            ));
        }
        let field: Text = settings.optional("field")?.unwrap_or("value".into());
        if field.is_empty() || Field::named(&field).is_some() {
            let message = format!("`field` must name a number in the data, and {field:?} does not");
            return Err(SettingError::new("field", message));
        }
        Ok(Self { field, delta, max_gap: settings.span("max_gap")? })
    }

    fn needs(&self) -> FilterNeeds {
        FilterNeeds { remembers: self.max_gap.map(Duration::micros), ..FilterNeeds::default() }
    }

    fn judge(&self, last: &mut Option<Passed>, event: &Input, _: Env) -> Verdict {
        let Some(value) = self.reading(event) else { return Verdict::Pass };
        // One that passed `max_gap` ago or more has expired.
        if last.as_ref().is_some_and(|last| !self.moved(last.value, value)) {
            return Verdict::Drop;
        }
        *last = Some(Passed { time: event.time(), value });
        Verdict::Pass
    }

    fn expires(&self, last: &Option<Passed>) -> Option<Time> {
        Some(last.as_ref()?.time + self.max_gap? - Duration::TICK)
    }
}

export_keyed_filter!(Deadband);
