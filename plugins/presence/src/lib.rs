//! Turns tag reads and positions into each subject's comings and goings.

mod signals;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use signals::Signals;
use weir_sdk::expr::{Field, Map, Text, TypePattern};
use weir_sdk::*;

const ENTER: &str = "zone.enter";
const EXIT: &str = "zone.exit";

/// Long enough for a tag that sends every 30 s to be missed three times.
const TIMEOUT: Duration = Duration::from_secs(120);

/// None is outside every zone.
type Zone = Option<Text>;

struct Presence {
    timeout: Duration,
    confirm: u32,
    min_rssi: Option<f64>,
    margin: Option<f64>,
    context: Text,
    /// How long after a timeout a late sighting may still come.
    late_span: Option<Duration>,
}

/// What is known of one subject.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Whereabouts {
    zone: Zone,
    /// The last sighting, until the timeout.
    last: Option<Held>,
    /// Its time, which is kept for longer if a late sighting could undo the timeout.
    seen: Option<Time>,
    /// Another zone, and how many sightings in a row have spoken for it.
    rival: Option<(Zone, u32)>,
    signals: Signals,
}

impl Keyed for Presence {
    type State = Whereabouts;
    /// The end of the latest outage.
    type Shared = Option<Time>;
    const SETTINGS: SettingKeys = &[
        ("timeout", "with no sighting for this long, a subject has left (2m)"),
        ("confirm", "how many sightings in a row make a move (1)"),
        ("min_rssi", "a weaker read is no sighting"),
        ("margin", "the dB by which a reader in another zone must lead"),
        ("name", "the name of the context (location)"),
    ];
    const VERSION: u32 = 3;

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        let rule = Self {
            timeout: settings.optional("timeout")?.unwrap_or(TIMEOUT),
            confirm: settings.optional("confirm")?.unwrap_or(1),
            min_rssi: settings.optional("min_rssi")?,
            margin: settings.optional("margin")?,
            context: settings.optional("name")?.unwrap_or_else(|| "location".into()),
            late_span: settings.late_span(false),
        };
        let refuse = |key, wanted| Err(SettingError::new(key, format!("`{key}` must be {wanted}")));
        match &rule {
            Self { timeout: Duration::ZERO, .. } => refuse("timeout", "longer than 0s"),
            Self { confirm: 0, .. } => refuse("confirm", "1 or more"),
            Self { margin: Some(..0.0), .. } => refuse("margin", "0 dB or more"),
            Self { context, .. } if !TypePattern::is_plain(context) => {
                refuse("name", "a dotted name such as \"location\"")
            }
            _ => Ok(rule),
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            key: DefaultKey::Subject,
            // The sum makes a number of text that spells one.
            values: vec!["rssi + 0".into()],
            sets_contexts: vec![self.context.to_string()],
            emits: vec![ENTER.into(), EXIT.into()],
            // A subject that is seen often enough stays in a zone that it entered at any time.
            remembers: None,
            ..Needs::default()
        }
    }

    /// Under a `by` that is not the subject, each key follows its subjects by itself.
    fn route(&self, event: &Input, keys: &mut Keys<Self>) {
        let subject = event.field(Field::Subject);
        if subject.is_null() {
            return;
        }
        let key = match Key::from_bytes(event.key()) {
            key if key.value() == subject => key,
            key => Key::new(&vec![key.value(), subject].into()),
        };
        let (zone, rssi) = (event.field(Field::Zone).to_text(), event.value(0).as_f64());
        let placed = zone.is_some() || !event.field(Field::Position).is_null();
        let faint = rssi.zip(self.min_rssi).is_some_and(|(rssi, least)| rssi < least);
        if placed && !faint {
            keys.visit(key.as_bytes(), |state, cx| self.on_event(state, event, cx));
        }
    }

    fn on_event(&self, state: &mut Whereabouts, sighting: &Input, cx: &mut Cx<Self>) {
        let time = sighting.time();
        if state.seen.is_some_and(|seen| time < seen) {
            return;
        }
        // Sightings after one in an outage's backlog may have been missed.
        cx.wake_at(cx.shared.map_or(time, |gap_end| gap_end.max(time)) + self.timeout);
        (state.seen, state.last) = (Some(time), Some(sighting.hold()));
        if let Some(zone) = self.confirmed_move(state, sighting) {
            self.report_move(std::mem::replace(&mut state.zone, zone.clone()), zone, sighting, cx);
        }
    }

    fn on_deadline(&self, state: &mut Whereabouts, cx: &mut Cx<Self>) {
        let Whereabouts { zone, last: Some(last), seen, .. } = std::mem::take(state) else {
            return;
        };
        self.report_move(zone, None, &last, cx);
        if let Some(span) = self.late_span {
            state.seen = seen;
            cx.wake_at(cx.now() + span);
        }
    }

    fn on_signal(&self, signal: Signal, keys: &mut Keys<Self>) {
        if let Signal::Gap { .. } = signal {
            *keys.shared() = Some(keys.now());
            keys.each(|state, cx| {
                if state.last.is_some() {
                    cx.wake_at(cx.now() + self.timeout);
                }
            });
        }
    }

    fn waiting(&self, state: &Whereabouts, _: &Option<Time>, waiting: &mut Waiting) {
        let Some(last) = &state.last else { return };
        let place = |zone: &Zone| zone.as_deref().unwrap_or("no zone").to_owned();
        let here = format!("in {}, until it is seen elsewhere or times out", place(&state.zone));
        waiting.note_holding(here, waiting.deadline(), [last]);
        if let Some((zone, row)) = &state.rival {
            let (zone, wanted) = (place(zone), self.confirm);
            waiting.note(
                format!("has {row} of {wanted} sightings in a row for a move to {zone}"),
                None,
            );
        }
    }

    fn held(&self, state: &Whereabouts) -> usize {
        state.last.iter().len()
    }
}

impl Presence {
    /// Counts a sighting, and gives the new zone if it completes a move.
    fn confirmed_move(&self, state: &mut Whereabouts, sighting: &Input) -> Option<Zone> {
        let sighted = sighting.field(Field::Zone).to_text();
        let favoured = match self.margin.zip(sighting.value(0).as_f64()) {
            Some((margin, rssi)) => {
                let reader = sighting.field(Field::Source).to_text().unwrap_or_default();
                state.signals.hear(reader, &sighted, rssi, sighting.time());
                state.signals.favour(&state.zone, margin)
            }
            None => &sighted,
        };
        state.rival.take_if(|(rival, _)| rival != favoured);
        // Overlapping readers speak in turn, so one that is outdone neither counts nor breaks a row.
        if *favoured == state.zone || *favoured != sighted {
            return None;
        }
        state.rival.get_or_insert((sighted, 0)).1 += 1;
        state.rival.take_if(|(_, row)| *row >= self.confirm).map(|(zone, _)| zone)
    }

    /// An exit and then an enter, as far as there is a zone for each. The last sets the context.
    fn report_move(
        &self,
        from: Zone,
        to: Zone,
        cause: &(impl Stamped + Fields),
        cx: &mut Cx<Self>,
    ) {
        let exit = from.as_ref().map(|zone| (EXIT, zone, "to", &to));
        let enter = to.as_ref().map(|zone| (ENTER, zone, "from", &from));
        let mut steps = exit.into_iter().chain(enter).peekable();
        while let Some((kind, zone, relation, other)) = steps.next() {
            let data = Map::from_iter([(relation, other.clone())]);
            let mut report = cx.report(ReportKind::Moment);
            report.causes([cause]).field("zone", zone.clone()).emit(kind, &Map::default(), &data);
            if steps.peek().is_none() {
                report.set_context(&self.context, &cause.field(Field::Subject), &to.clone().into());
            }
        }
    }
}

export_keyed!(Presence);
