//! Runs a plugin natively, with no Wasm and no gateway: give it settings and events, move time,
//! and look at its reports. Its selectors, key and values are evaluated as the gateway does it.
//!
//! Whatever is wrong with a test itself, such as a `by` that does not parse, is a panic.

mod decoder;
mod feed;
mod report;
mod rule;
mod site;

pub use decoder::{Decoded, Reader};
use feed::Feed;
pub use report::Report;
pub use rule::Rule;
pub use serde_json::json;
pub use site::FakeSite;
use weir_expr::{Duration, Event, Map, Position, Time, Value, pack};

use crate::wit::{Chunk, Limits, Marks, Selector, SettingError, Setup, StartError};
use crate::{Filter, Keyed, KeyedFilter, KeyedJudge, KeyedRule, Pattern, Verdict};

/// The time so many seconds after a rule starts, which is at the epoch.
pub fn at(secs: impl Into<f64>) -> Time {
    Time::from_micros((secs.into() * 1e6).round() as i64)
}

/// An input from the source `test`. Of `fields`, all but `id`, `source`, `subject`, `zone` and
/// `position` go to its data.
pub fn event(secs: impl Into<f64>, kind: &str, fields: serde_json::Value) -> Event {
    let mut data = table(fields);
    let mut text = |name: &str| data.remove(name).and_then(|value| value.to_text());
    let (id, source, subject, zone) = (text("id"), text("source"), text("subject"), text("zone"));
    let position = data.remove("position").and_then(|value| Position::from_value(&value));
    let bare = Event::new(kind, at(secs), source.unwrap_or("test".into()));
    Event { id: id.unwrap_or_default(), subject, zone, position, data, ..bare }
}

fn table(json: serde_json::Value) -> Map {
    serde_json::from_value(json).expect("a JSON object")
}

fn refused(error: Option<StartError>) -> SettingError {
    let Some(StartError::Setting(error)) = error else { panic!("the settings were not refused") };
    error
}

/// A rule, filter or decoder that has yet to start.
#[derive(Clone)]
pub struct Rig {
    /// What the plugin starts with. Its `late_span` is a minute.
    pub setup: Setup,
    /// The site around it.
    pub site: FakeSite,
    on: Option<Value>,
    by: Option<Value>,
}

impl Rig {
    /// Takes a rule's table, in which the gateway's `on`, `by`, `late`, `detection` and `limits`
    /// may stand beside the plugin's settings.
    pub fn new(settings: serde_json::Value) -> Self {
        let mut settings = table(settings);
        let limits = settings.remove("limits").unwrap_or_default();
        let limit = |name: &str, default: u32| {
            limits.member(name).as_f64().map_or(default, |limit| limit as u32)
        };
        let (on, by) = (settings.remove("on"), settings.remove("by"));
        let setup = Setup {
            name: "test".to_owned(),
            limits: Limits {
                keys: limit("keys", 100_000),
                events: limit("events", 200_000),
                reports: limit("reports", 1_000),
            },
            aggregates: Vec::new(),
            accepts_late: settings.remove("late").map(|late| late.as_str() == Some("accept")),
            late_span: Duration::from_secs(60).micros(),
            immediate: settings.remove("detection") == Some("immediate".into()),
            saved: None,
            extras: [("on", &on), ("by", &by)]
                .into_iter()
                .filter_map(|(key, value)| {
                    Some((key.to_owned(), pack::value_bytes(value.as_ref()?)))
                })
                .collect(),
            settings: Value::from(settings).to_string(),
        };
        Self { setup, site: FakeSite::default(), on, by }
    }

    /// Gives it a site model, as `{ "zones": { NAME: { ATTRIBUTE: … } }, "devices": …, "subjects": … }`.
    #[must_use]
    pub fn site(mut self, model: serde_json::Value) -> Self {
        self.site.model = table(model).into();
        self
    }

    /// Says which aggregates the rule's templates use.
    #[must_use]
    pub fn aggregates(mut self, aggregates: &[&str]) -> Self {
        self.setup.aggregates = aggregates.iter().map(ToString::to_string).collect();
        self
    }

    /// Starts a keyed pattern.
    pub fn keyed<P: Keyed>(self) -> Result<Rule<KeyedRule<P>>, StartError> {
        self.pattern()
    }

    /// Starts a pattern.
    pub fn pattern<P: Pattern>(self) -> Result<Rule<P>, StartError> {
        Rule::start(self)
    }

    /// Starts a keyed filter.
    pub fn keyed_filter<F: KeyedFilter>(self) -> Result<Sieve<KeyedJudge<F>>, StartError> {
        self.filter()
    }

    /// Starts a filter.
    pub fn filter<F: Filter>(self) -> Result<Sieve<F>, StartError> {
        let plugin = F::start(self.setup.clone(), &self.site)?;
        let needs = plugin.needs();
        let on = [Selector { text: None, even_late: false }];
        let feed = Feed::new(&self, &on, needs.key, &needs.values, needs.accepts_late);
        Ok(Sieve { plugin, evicted: 0, rig: self, feed, reached: Time::MIN })
    }

    /// Why a keyed pattern does not take its settings.
    pub fn refusal<P: Keyed>(self) -> SettingError {
        refused(self.keyed::<P>().err())
    }

    /// Why a keyed filter does not take its settings.
    pub fn filter_refusal<F: KeyedFilter>(self) -> SettingError {
        refused(self.keyed_filter::<F>().err())
    }

    /// Its setup, with all the chunks that `save` gives.
    fn resumed(&self, save: impl Fn(u64) -> Chunk) -> Setup {
        let chunks = std::iter::successors(Some(save(0)), |chunk| chunk.next.map(&save));
        Setup { saved: Some(chunks.map(|chunk| chunk.bytes).collect()), ..self.setup.clone() }
    }
}

/// A filter under test.
pub struct Sieve<F> {
    /// The filter itself.
    pub plugin: F,
    /// How many keys it has let go because of its limits.
    pub evicted: u32,
    rig: Rig,
    feed: Feed,
    reached: Time,
}

impl<F: Filter> Sieve<F> {
    /// Its verdict on an event, which is late if it is older than one before it.
    pub fn judge(&mut self, event: &Event) -> Verdict {
        let marks = if event.time < self.reached { Marks::LATE } else { Marks::empty() };
        self.reached = self.reached.max(event.time);
        let mut batch = feed::batch(self.reached);
        self.feed.add(&mut batch, event, marks, &self.rig.site);
        let mut verdicts = self.plugin.judge(&batch, &self.rig.site);
        self.evicted += verdicts.evicted;
        verdicts.each.pop().unwrap_or(Verdict::Pass)
    }

    /// Saves its state, and starts it again from that.
    pub fn restart(&mut self) {
        let setup = self.rig.resumed(|cursor| self.plugin.save(cursor));
        self.plugin = F::start(setup, &self.rig.site).expect("a filter reads what it has saved");
    }
}
