//! Records what a pipeline gives a plugin.
//!
//! A tape is of the first instance, and so ends with the call at which that fails. The pipeline
//! would go on with another, in smaller batches, and might never tell.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Sender, channel};

use super::answer::{Answer, Outcome};
use super::player::{Batches, Messages};
use super::ways::Way;
use crate::model::plugin::{
    Decoded, DecoderStarter, Decoding, Fault, FilterNeeds, PatternNeeds, Progress, Running,
    SavedState, Starter, Verdicts,
};
use crate::model::{Batch, ContextReader, Message};
use crate::pipeline::Launcher;
use crate::sandbox::{LoadError, Plugin, Setup};

/// What a plugin was given in one run, and the means to give it to a new instance.
pub trait Tape {
    /// How many events or messages it has.
    fn inputs(&self) -> usize;

    /// The other ways in which the gateway might have given them.
    fn ways(&self) -> &'static [Way];

    /// Plays it until it ends or the plugin fails.
    fn play(&self, way: Way, answers: &mut Vec<Answer>) -> Result<(), Fault>;
}

/// Gives a tape once its run is over.
type Reel = Box<dyn FnOnce() -> Box<dyn Tape>>;

/// Makes tapes of some of a program's rules, filters and decoders.
pub struct Recorder {
    wanted: BTreeSet<String>,
    reels: Vec<(String, Reel)>,
}

impl Recorder {
    pub fn new(wanted: BTreeSet<String>) -> Self {
        Self { wanted, reels: Vec::new() }
    }

    pub fn finish(self) -> BTreeMap<String, Box<dyn Tape>> {
        self.reels.into_iter().map(|(name, reel)| (name, reel())).collect()
    }

    fn claim(&mut self, setup: &Setup) -> Option<String> {
        self.wanted.take(&format!("{}.{}", setup.section, setup.name))
    }

    fn batches<O: Outcome>(
        &mut self,
        setup: Setup,
        launch: impl Fn(Setup) -> Result<Starter<O::Needs, O>, LoadError>,
    ) -> Result<Starter<O::Needs, O>, LoadError> {
        let Some(name) = self.claim(&setup) else { return launch(setup) };
        let (real, starter, (tape, reel)) = (launch(setup.clone())?, launch(setup)?, channel());
        let finish = move || Box::new(Batches::new(starter, reel.try_iter().collect())) as _;
        self.reels.push((name, Box::new(finish)));
        let tape = Cell::new(Some(tape));
        Ok(Box::new(move |saved| match tape.take() {
            Some(tape) => Ok(Box::new(TapedBatches { real: real(saved)?, tape, resumes: false })),
            None => real(saved),
        }))
    }
}

impl Launcher for Recorder {
    fn pattern(
        &mut self,
        plugin: &Plugin,
        setup: Setup,
    ) -> Result<Starter<PatternNeeds, Progress>, LoadError> {
        self.batches(setup, |setup| plugin.pattern(setup))
    }

    fn filter(
        &mut self,
        plugin: &Plugin,
        setup: Setup,
    ) -> Result<Starter<FilterNeeds, Verdicts>, LoadError> {
        self.batches(setup, |setup| plugin.filter(setup))
    }

    fn decoder(&mut self, plugin: &Plugin, setup: Setup) -> Result<DecoderStarter, LoadError> {
        let Some(name) = self.claim(&setup) else { return plugin.decoder(setup) };
        let (real, starter) = (plugin.decoder(setup.clone())?, plugin.decoder(setup)?);
        let (tape, reel) = channel();
        let finish = move || Box::new(Messages { starter, given: reel.try_iter().collect() }) as _;
        self.reels.push((name, Box::new(finish)));
        let tape = Cell::new(Some(tape));
        Ok(Box::new(move |saved| match tape.take() {
            Some(tape) => Ok(Box::new(TapedMessages { real: real(saved)?, tape })),
            None => real(saved),
        }))
    }
}

struct TapedBatches<O: Outcome> {
    real: Box<dyn Running<O::Needs, O>>,
    tape: Sender<(Batch, ContextReader)>,
    /// It stopped early, so the next call has the rest of a batch that is on the tape.
    resumes: bool,
}

impl<O: Outcome> Running<O::Needs, O> for TapedBatches<O> {
    fn needs(&mut self) -> Result<O::Needs, Fault> {
        self.real.needs()
    }

    fn feed(&mut self, batch: &Batch, contexts: &mut ContextReader) -> Result<O, Fault> {
        if !self.resumes {
            let _ = self.tape.send((batch.clone(), contexts.clone()));
        }
        let outcome = self.real.feed(batch, contexts)?;
        self.resumes = outcome.stopped_after().is_some();
        Ok(outcome)
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        self.real.save()
    }
}

struct TapedMessages {
    real: Box<dyn Decoding>,
    tape: Sender<Message>,
}

impl Decoding for TapedMessages {
    fn decode(&mut self, message: &Message) -> Result<Decoded, Fault> {
        let _ = self.tape.send(message.clone());
        self.real.decode(message)
    }

    fn repeat(&mut self, message: &Message) -> Result<(), Fault> {
        self.real.repeat(message)
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        self.real.save()
    }
}
