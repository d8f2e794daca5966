//! Finds a slow drift from a target, by summing the deviations on each side of it (CUSUM).

use serde::{Deserialize, Serialize};
use weir_sdk::expr::Dialect;
use weir_sdk::*;

const DIRECTIONS: [&str; 2] = ["up", "down"];

struct Cusum {
    value: String,
    target: f64,
    slack: f64,
    threshold: f64,
    forget: Duration,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Sums {
    /// One for each of `DIRECTIONS`.
    sides: [Side; 2],
    /// The side whose drift has been reported as begun.
    drifting: Option<usize>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Side {
    sum: f64,
    /// The event at which the sum left 0.
    since: Option<Held>,
}

impl Keyed for Cusum {
    type State = Sums;
    type Shared = ();
    const SETTINGS: SettingKeys = &[
        ("value", "the expression to watch (value)"),
        ("target", "what it should be; required"),
        ("slack", "how far it may stray without adding to a sum; required"),
        ("threshold", "the sum above which it is drifting; required"),
        ("forget", "how long a silent key is remembered (1h)"),
    ];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        // The gateway evaluates it. Parsing it here points at the place of a mistake.
        settings.expression("value", Dialect::RULE)?;
        let value = settings.optional::<expr::Text>("value")?;
        let cusum = Self {
            value: value.as_deref().unwrap_or("value").to_owned(),
            target: settings.required("target")?,
            slack: settings.required("slack")?,
            threshold: settings.required("threshold")?,
            forget: settings.span("forget")?.unwrap_or(Duration::from_secs(3_600)),
        };
        if cusum.slack < 0.0 {
            return Err(SettingError::new("slack", "`slack` must be 0 or more"));
        }
        if cusum.threshold <= 0.0 {
            return Err(SettingError::new("threshold", "`threshold` must be above 0"));
        }
        Ok(cusum)
    }

    fn needs(&self) -> Needs {
        Needs { values: vec![self.value.clone()], ends: true, ..Needs::default() }
    }

    fn on_event(&self, sums: &mut Sums, event: &Input, cx: &mut Cx<Self>) {
        let Value::Number(value) = event.value(0) else { return };
        let deviation = value.as_f64() - self.target;
        let starts = sums.sides.each_ref().map(|side| side.since.is_none());
        for (side, deviation) in sums.sides.iter_mut().zip([deviation, -deviation]) {
            // Without the cap, a long drift would take as long to end.
            side.sum = (side.sum + deviation - self.slack).clamp(0.0, 2.0 * self.threshold);
            side.since =
                (side.sum > 0.0).then(|| side.since.take().unwrap_or_else(|| event.hold()));
        }
        if sums.drifting.take_if(|side| sums.sides[*side].sum == 0.0).is_some() {
            cx.report(ReportKind::End);
        }
        if sums.drifting.is_none()
            && let Some(side) = sums.sides.iter().position(|side| side.sum > self.threshold)
        {
            sums.drifting = Some(side);
            let Side { sum, since } = &sums.sides[side];
            let latest = (!starts[side]).then(|| event.hold());
            let causes: Vec<_> = since.iter().chain(&latest).collect();
            let mut report = cx.report(ReportKind::Begin);
            report.causes(causes).value("direction", DIRECTIONS[side]).value("sum", *sum);
        }
        cx.wake_at(event.time() + self.forget);
    }

    fn on_deadline(&self, sums: &mut Sums, cx: &mut Cx<Self>) {
        if std::mem::take(sums).drifting.is_some() {
            cx.report(ReportKind::End);
        }
    }
}

export_keyed!(Cusum);

#[test]
fn settings_under_which_it_would_always_report_are_refused() {
    use weir_sdk::testing::{Rig, json};

    for (slack, threshold, key) in [(-1, 4, "slack"), (1, 0, "threshold")] {
        let rig = Rig::new(json!({ "target": 5, "slack": slack, "threshold": threshold }));
        assert_eq!(rig.refusal::<Cusum>().key, key);
    }
}
