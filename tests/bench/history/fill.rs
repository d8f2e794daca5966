//! Fills a gateway's data folder with a year of alerts, as its pipeline would.

use std::path::Path;
use std::sync::Arc;

use weir::model::{
    Alert, AlertChange, Derived, Duration, Event, Key, Message, Origin, Output, Record, Severity,
    Text, Time, event_id,
};
use weir::store::Store;
use xxhash_rust::xxh3::xxh3_128;

const RULES: u64 = 50;
const ZONES: u64 = 200;
const SUBJECTS: u64 = 5_000;

/// As many changes as a gateway commits at once.
const COMMIT_SIZE: usize = 10_000;

/// The time from the oldest alert to the newest.
pub const SPAN: Duration = Duration::from_secs(365 * 86_400);

/// The rule, zone and subject that only the oldest alert has. It is also the only one that is
/// `info`, active or unacknowledged, so every filter has a value that is found last.
pub const RARE: &str = "rare";

/// The id of the alert with this number.
pub fn id(number: u64) -> Text {
    event_id(xxh3_128(&number.to_le_bytes()))
}

pub fn fill(folder: &Path, alerts: u64, start: Time) -> anyhow::Result<()> {
    let Store { mut journal, mut history, folder: _lock, .. } = Store::open(folder)?;
    let names = (0..RULES).map(|rule| format!("rule-{rule}")).chain([RARE.to_owned()]);
    let text = |name: &str| format!("[rules.{name}]\nmatch = \"first reading(value > 35)\"\n");
    let texts = names.map(|name| (name.as_str().into(), text(&name).into()));
    history.add(Output::Rules(Arc::new(texts.collect())));
    let gap = SPAN.micros() / i64::try_from(alerts)?;
    for number in 0..alerts {
        let time = start + Duration::from_micros(gap * i64::try_from(number)?);
        let alert = alert(number, time);
        let record = journal.append(&Record::Message(Message {
            received: time,
            topic: "site/probe/temp".into(),
            payload: r#"{"value":36.5}"#.into(),
            retained: false,
            postmark: Default::default(),
        }))?;
        let origin = Origin::Input { received: time, record: record.0 };
        let mut reading = Event { origin, ..Event::new("reading", time, "probe") };
        reading.data.insert("value", 36.5);
        life(alert, reading.into()).into_iter().for_each(|output| history.add(output));
        if history.pending() >= COMMIT_SIZE || number + 1 == alerts {
            journal.flush()?;
            history.commit(journal.handle().end(), journal.handle())?;
        }
    }
    Ok(())
}

/// An alert as it ends.
fn alert(number: u64, raised: Time) -> Alert {
    let chance = xxh3_128(id(number).as_bytes());
    let draw = |shift: u32, among: u64| (chance >> shift) as u64 % among;
    let name = |kind: &str, shift, among| -> Text {
        if number == 0 { RARE.into() } else { format!("{kind}-{}", draw(shift, among)).into() }
    };
    let after = |seconds: u64| (number > 0).then(|| raised + Duration::from_secs(seconds as i64));
    let (zone, subject) = (name("zone", 0, ZONES), name("subject", 16, SUBJECTS));
    Alert {
        id: id(number),
        rule: name("rule", 32, RULES),
        key: Key::new(&subject.clone().into()),
        severity: match draw(48, 10) {
            _ if number == 0 => Severity::Info,
            0 => Severity::Critical,
            _ => Severity::Warning,
        },
        message: format!("{subject} is at 36.5 °C in {zone}").into(),
        description: None,
        zone: Some(zone),
        subject: Some(subject),
        raised,
        cleared: after(600 + draw(64, 3_000)),
        acked: after(draw(80, 600)),
        suppressed: false,
        count: 1,
        handling: Default::default(),
    }
}

/// A derived event, the alert that it raises, and the alert's end if it has one.
fn life(alert: Alert, reading: Arc<Event>) -> Vec<Output> {
    let output = |id: Text, kind: &str, time, causes: &[Arc<Event>]| {
        Arc::new(Event {
            id,
            causes: causes.iter().map(|cause| cause.id.clone()).collect(),
            origin: Origin::Rule { gateway: "main".into(), rule: alert.rule.clone() },
            ..Event::new(kind, time, "probe")
        })
    };
    let causes = [reading];
    let hot = output(format!("{}-hot", alert.id).into(), "hot", alert.raised, &causes);
    let derived = Derived { event: hot.clone(), causes: causes.into(), publish: true };
    let causes = [hot];
    let raising = AlertChange {
        alert: Alert { cleared: None, acked: None, ..alert.clone() },
        event: Some(output(alert.id.clone(), "alert.raised", alert.raised, &causes)),
        causes: causes.into(),
    };
    let clearing = alert.cleared.map(|time| AlertChange {
        alert: alert.clone(),
        event: Some(output(format!("{}-end", alert.id).into(), "alert.cleared", time, &[])),
        causes: [].into(),
    });
    let changes = [raising].into_iter().chain(clearing).map(|change| Output::Alert(change.into()));
    [Output::Event(derived)].into_iter().chain(changes).collect()
}
