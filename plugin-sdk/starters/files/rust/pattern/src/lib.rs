//! Reports a sensor whose `value` has not changed for the time in the setting `after`.

use weir_sdk::*;

/// The settings. All that changes goes in `State`, which the gateway saves and restores.
struct Stuck {
    after: Duration,
}

impl Keyed for Stuck {
    /// For each key, the first event that had its present value.
    type State = Option<Held>;
    type Shared = ();
    const SETTINGS: SettingKeys = &[("after", "how long the value must stay the same; required")];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self { after: settings.required("after")? })
    }

    fn on_event(&self, since: &mut Option<Held>, event: &Input, cx: &mut Cx<Self>) {
        if since.as_ref().is_none_or(|since| since.data("value") != event.data("value")) {
            *since = Some(event.hold());
            // A key has one deadline, so this replaces the one before.
            cx.wake_at(event.time() + self.after);
        }
    }

    fn on_deadline(&self, since: &mut Option<Held>, cx: &mut Cx<Self>) {
        // The causes are the alert's evidence, and its message reads `{value}` from the last.
        cx.report(ReportKind::Moment).causes(since.iter());
    }
}

export_keyed!(Stuck);

#[test]
fn a_value_that_stays_is_reported_once_and_a_change_starts_the_wait_again() {
    use weir_sdk::testing::{Rig, at, event, json};

    let mut rule = Rig::new(json!({ "after": "60s" })).keyed::<Stuck>().unwrap();
    for (secs, value) in [(0, 20), (30, 21), (60, 21), (120, 21)] {
        rule.send(event(secs, "temperature", json!({ "value": value })));
    }
    let times: Vec<_> = rule.advance_to(at(600)).iter().map(|report| report.time).collect();
    assert_eq!(times, [at(90)]);
}
