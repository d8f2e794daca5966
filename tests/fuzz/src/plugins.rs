//! The standard plugins, run natively in the SDK's rig, behind one trait.

use weir_expr::{Duration, Time};
use weir_sdk::testing::{Decoded, Reader, Report, Rig, Rule, Sieve, json};
use weir_sdk::wit::{Batch, Chunk, Setup, StartError};
use weir_sdk::{Decoder, Filter, Needs, Pattern, Verdict};

use crate::script::{Step, site_model};

type Start = fn(Rig) -> Result<Box<dyn Plugin>, StartError>;

/// Takes what follows `export_` in a plugin's export.
macro_rules! way_in {
    ($kind:ident!($plugin:ty);) => {
        pub(super) const START: super::Start =
            |rig| Ok(Box::new((rig.clone().$kind::<$plugin>()?, rig)));
    };
}

include!(concat!(env!("OUT_DIR"), "/plugins.rs"));

/// The names of the standard plugins.
pub fn names() -> impl Iterator<Item = &'static str> {
    STANDARD.iter().map(|(name, _)| *name)
}

/// Starts the standard plugin of this name.
pub fn start(plugin: &str, mut rig: Rig) -> Result<Box<dyn Plugin>, StartError> {
    let (_, start) = STANDARD.iter().find(|(name, _)| *name == plugin).unwrap();
    rig.site.model = site_model();
    start(rig)
}

/// Something that a plugin answered.
#[derive(Debug, PartialEq)]
pub enum Answer {
    Report(Box<Report>),
    Verdict(Verdict),
    Decoded(Decoded),
}

/// A rule, filter or decoder that has started.
pub trait Plugin {
    fn take(&mut self, step: &Step) -> Vec<Answer>;

    fn save(&self) -> Vec<u8>;

    /// Goes on from saved state, if it can read that.
    fn restore(&mut self, saved: &[u8]) -> bool;

    /// What it wants, if it is a rule.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// When it next has something to do, if it is a rule.
    fn deadline(&mut self) -> Option<Time> {
        None
    }

    /// What it is waiting for, if it is a rule.
    fn waiting(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Asserts that two instances in one state answer alike, though one is saved and restored every
/// few steps and gets its events in the smallest batches. Returns the answers.
pub fn twins(steady: &mut dyn Plugin, shaken: &mut dyn Plugin, steps: &[Step]) -> Vec<Answer> {
    let (mut wanted, mut got) = (Vec::new(), Vec::new());
    for (number, step) in steps.iter().enumerate() {
        wanted.extend(steady.take(step));
        got.extend(shaken.take(&Step::Advance(step.time() - Duration::TICK)));
        if number % 3 == 2 {
            assert!(shaken.restore(&shaken.save()), "it cannot read what it has saved");
        }
        got.extend(shaken.take(step));
    }
    assert_eq!(got, wanted);
    assert_eq!(shaken.waiting(), steady.waiting());
    wanted
}

fn joined(save: impl Fn(u64) -> Chunk) -> Vec<u8> {
    let chunks = std::iter::successors(Some(save(0)), |chunk| chunk.next.map(&save));
    chunks.flat_map(|chunk| chunk.bytes).collect()
}

fn resumed(rig: &Rig, saved: &[u8]) -> Setup {
    Setup { saved: Some(vec![saved.to_vec()]), ..rig.setup.clone() }
}

fn replaced<P>(plugin: &mut P, started: Result<P, StartError>) -> bool {
    let refusal = started.map(|started| *plugin = started).err();
    assert!(matches!(refusal, None | Some(StartError::UnreadableState)), "{refusal:?}");
    refusal.is_none()
}

impl<P: Pattern> Plugin for (Rule<P>, Rig) {
    fn take(&mut self, step: &Step) -> Vec<Answer> {
        let rule = &mut self.0;
        match step {
            Step::Event(event) => rule.send(event.clone()),
            Step::Context(time, name, value) => rule.set_context(*time, name, None::<bool>, *value),
            Step::Gap(start, end) => {
                let mut reports = rule.advance_to(*start);
                rule.gap(*start, *end);
                reports.extend(rule.advance_to(*end));
                return reports.into_iter().map(|it| Answer::Report(it.into())).collect();
            }
            Step::Site(_) => rule.change_site(json!({"devices": {"b": {"expect_every": "1m"}}})),
            Step::Advance(time) => {
                let reports = rule.advance_to(*time);
                return reports.into_iter().map(|it| Answer::Report(it.into())).collect();
            }
            Step::Message(_) => {}
        }
        Vec::new()
    }

    fn save(&self) -> Vec<u8> {
        joined(|cursor| self.0.plugin.save(cursor))
    }

    fn restore(&mut self, saved: &[u8]) -> bool {
        // It is called at once, and then says when its deadline is.
        self.0.deadline = Some(Time::MIN);
        replaced(&mut self.0.plugin, P::start(resumed(&self.1, saved), &self.1.site))
    }

    fn needs(&self) -> Needs {
        self.0.needs.clone()
    }

    fn deadline(&mut self) -> Option<Time> {
        let nothing = Batch { inputs: vec![], bytes: vec![], through: i64::MIN, extras: vec![] };
        self.0.plugin.advance(&nothing, &self.1.site).deadline.map(Time::from_micros)
    }

    fn waiting(&self) -> Vec<String> {
        self.0.waiting()
    }
}

impl<F: Filter> Plugin for (Sieve<F>, Rig) {
    fn take(&mut self, step: &Step) -> Vec<Answer> {
        let Step::Event(event) = step else { return Vec::new() };
        vec![Answer::Verdict(self.0.judge(event))]
    }

    fn save(&self) -> Vec<u8> {
        joined(|cursor| self.0.plugin.save(cursor))
    }

    fn restore(&mut self, saved: &[u8]) -> bool {
        replaced(&mut self.0.plugin, F::start(resumed(&self.1, saved), &self.1.site))
    }
}

impl<D: Decoder> Plugin for (Reader<D>, Rig) {
    fn take(&mut self, step: &Step) -> Vec<Answer> {
        let Step::Message(message) = step else { return Vec::new() };
        self.0.retained = message.retained;
        vec![Answer::Decoded(self.0.decode(message.received, &message.topic, &message.payload))]
    }

    fn save(&self) -> Vec<u8> {
        joined(|cursor| self.0.plugin.save(cursor))
    }

    fn restore(&mut self, saved: &[u8]) -> bool {
        replaced(&mut self.0.plugin, D::start(resumed(&self.1, saved), &self.1.site))
    }
}
