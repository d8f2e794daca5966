//! Drops a reading whose `value` is more than the setting `max_step` from the one before.

use weir_sdk::*;

/// The settings. All that changes goes in `State`, which the gateway saves and restores.
struct Steps {
    max_step: f64,
}

impl KeyedFilter for Steps {
    /// For each key, its previous reading.
    type State = Option<f64>;
    const SETTINGS: SettingKeys = &[("max_step", "the greatest change that passes; required")];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self { max_step: settings.required("max_step")? })
    }

    fn judge(&self, previous: &mut Option<f64>, event: &Input, _: Env) -> Verdict {
        // A filter passes what it cannot judge, or a rule might miss an alarm.
        let Value::Number(value) = event.data("value") else { return Verdict::Pass };
        // A dropped reading counts too, so a true step costs one reading and not all that follow.
        match previous.replace(value.as_f64()) {
            Some(previous) if (value.as_f64() - previous).abs() > self.max_step => Verdict::Drop,
            _ => Verdict::Pass,
        }
    }
}

export_keyed_filter!(Steps);

#[test]
fn a_step_costs_one_reading() {
    use weir_sdk::testing::{Rig, event, json};

    let mut filter = Rig::new(json!({ "max_step": 5 })).keyed_filter::<Steps>().unwrap();
    let verdicts = [(0, 20), (1, 40), (2, 41)]
        .map(|(secs, value)| filter.judge(&event(secs, "temperature", json!({ "value": value }))));
    assert_eq!(verdicts, [Verdict::Pass, Verdict::Drop, Verdict::Pass]);
}
