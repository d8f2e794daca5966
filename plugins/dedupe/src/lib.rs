//! The `dedupe` filter: drops an event that repeats a recent one. `docs/plugins/filters.md` is its
//! manual.

#[cfg(test)]
mod tests;

use weir_sdk::expr::Field;
use weir_sdk::{
    Duration, Env, Fields, FilterNeeds, Input, Key, KeyedFilter, SettingError, SettingKeys,
    Settings, Stamped, Time, Verdict, export_keyed_filter,
};
use xxhash_rust::xxh3::xxh3_128;

/// What two events must share to be the same.
const CONTENT: [Field; 4] = [Field::Type, Field::Subject, Field::Zone, Field::Data];

struct Dedupe {
    within: Duration,
}

impl KeyedFilter for Dedupe {
    /// When an event of this content last passed.
    type State = Option<Time>;
    const SETTINGS: SettingKeys =
        &[("within", "how long an event holds back its repeats; required")];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self {
            within: settings.span("within")?.ok_or_else(|| SettingError::missing("within"))?,
        })
    }

    fn needs(&self) -> FilterNeeds {
        FilterNeeds { remembers: Some(self.within.micros()), ..FilterNeeds::default() }
    }

    /// A hash of key and content, so that neither the size of events nor the number of different
    /// ones in a key adds to the cost of looking one up.
    fn key<'a>(&self, event: &Input<'a>) -> impl AsRef<[u8]> + 'a {
        let content = Key::new(&CONTENT.into_iter().map(|field| event.field(field)).collect());
        xxh3_128(&[event.key(), content.as_bytes()].concat()).to_le_bytes()
    }

    fn judge(&self, passed: &mut Option<Time>, event: &Input, _: Env) -> Verdict {
        // One that passed `within` ago or more has expired.
        if passed.is_some() {
            return Verdict::Drop;
        }
        *passed = Some(event.time());
        Verdict::Pass
    }

    fn expires(&self, passed: &Option<Time>) -> Option<Time> {
        passed.map(|passed| passed + self.within - Duration::TICK)
    }
}

export_keyed_filter!(Dedupe);
