//! The `throttle` filter: at most one event of a key in a span of time. `docs/plugins/filters.md`
//! is its manual.

#[cfg(test)]
mod tests;

use weir_sdk::{
    Duration, Env, FilterNeeds, Input, KeyedFilter, SettingError, SettingKeys, Settings, Stamped,
    Time, Verdict, export_keyed_filter,
};

struct Throttle {
    every: Duration,
}

impl KeyedFilter for Throttle {
    /// From when the next event passes.
    type State = Option<Time>;
    const SETTINGS: SettingKeys =
        &[("every", "the least time between two events that pass; required")];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self { every: settings.span("every")?.ok_or_else(|| SettingError::missing("every"))? })
    }

    fn needs(&self) -> FilterNeeds {
        FilterNeeds { remembers: Some(self.every.micros()), ..FilterNeeds::default() }
    }

    fn judge(&self, opens: &mut Option<Time>, event: &Input, _: Env) -> Verdict {
        if opens.is_some_and(|opens| event.time() < opens) {
            return Verdict::Drop;
        }
        *opens = Some(event.time() + self.every);
        Verdict::Pass
    }

    fn expires(&self, opens: &Option<Time>) -> Option<Time> {
        opens.map(|opens| opens - Duration::TICK)
    }
}

export_keyed_filter!(Throttle);
