//! A Hampel filter: drops or mends a reading that stands out from the median of the latest ones.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use weir_sdk::expr::{Map, Text};
use weir_sdk::*;

/// Of normal noise, the standard deviation is this many times the median deviation.
const SIGMA_PER_DEVIATION: f64 = 1.4826;

struct Despike {
    field: Text,
    window: usize,
    sigmas: f64,
    min_jump: f64,
    replaces: bool,
    forget: Duration,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Latest {
    /// Spikes are among them, so that a true step soon moves the median.
    values: VecDeque<f64>,
    time: Time,
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

impl KeyedFilter for Despike {
    type State = Latest;
    const SETTINGS: SettingKeys = &[
        ("field", "the key of data to judge (value)"),
        ("window", "how many readings give the median, this one among them (5)"),
        ("sigmas", "how many standard deviations from the median make a spike (3)"),
        ("min_jump", "a reading this near the median is never a spike; required"),
        ("action", "drop, or replace with the median (drop)"),
        ("forget", "after this much silence, earlier readings no longer count (1h)"),
    ];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        let window = settings.optional::<u32>("window")?.unwrap_or(5) as usize;
        if !(3..=101).contains(&window) {
            return Err(SettingError::new("window", "`window` must be from 3 to 101"));
        }
        let not_negative = |key: &str, value: f64| {
            let refusal = || SettingError::new(key, format!("`{key}` must be 0 or more"));
            (value >= 0.0).then_some(value).ok_or_else(refusal)
        };
        let replaces = settings.choice("action", &[("drop", false), ("replace", true)])?;
        Ok(Self {
            field: settings.optional("field")?.unwrap_or("value".into()),
            window,
            sigmas: not_negative("sigmas", settings.optional("sigmas")?.unwrap_or(3.0))?,
            min_jump: not_negative("min_jump", settings.required("min_jump")?)?,
            replaces: replaces.unwrap_or(false),
            forget: settings.span("forget")?.unwrap_or(Duration::from_secs(3_600)),
        })
    }

    fn judge(&self, latest: &mut Latest, event: &Input, _: Env) -> Verdict {
        let Value::Number(reading) = event.data(&self.field) else { return Verdict::Pass };
        let value = reading.as_f64();
        if latest.values.len() == self.window {
            latest.values.pop_front();
        }
        latest.values.push_back(value);
        latest.time = event.time();

        let middle = median(latest.values.iter().copied());
        let deviation = median(latest.values.iter().map(|value| (value - middle).abs()));
        let allowed = self.min_jump.max(self.sigmas * SIGMA_PER_DEVIATION * deviation);
        // Two readings cannot tell which of them is the spike.
        if latest.values.len() < 3 || (value - middle).abs() <= allowed {
            Verdict::Pass
        } else if self.replaces {
            let set = [(self.field.as_str(), Value::from(middle)), ("spike", reading.into())];
            Verdict::rewrite(&Map::from_iter(set), Vec::new())
        } else {
            Verdict::Drop
        }
    }

    fn expires(&self, latest: &Latest) -> Option<Time> {
        (!latest.values.is_empty()).then_some(latest.time + self.forget)
    }
}

export_keyed_filter!(Despike);

#[test]
fn settings_that_make_no_sense_are_refused() {
    use weir_sdk::testing::{Rig, json};

    for (settings, key) in [
        (json!({ "min_jump": -1 }), "min_jump"),
        (json!({ "min_jump": 1, "window": 2 }), "window"),
        (json!({ "min_jump": 1, "sigmas": -3 }), "sigmas"),
        (json!({ "min_jump": 1, "action": "mend" }), "action"),
    ] {
        assert_eq!(Rig::new(settings).filter_refusal::<Despike>().key, key);
    }
}
