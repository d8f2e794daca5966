//! Plays a tape to a new instance of its plugin, in one of the ways that the gateway might.

use super::answer::{Answer, Outcome, is_in_order};
use super::bench::MOST_WAKES;
use super::inputs::Dice;
use super::tape::Tape;
use super::ways::Way;
use crate::model::plugin::{DecoderStarter, Fault, Running, SavedState, StartError, Starter};
use crate::model::{Batch, ContextReader, Duration, EntryKind, Message, Time};

/// The ways that are left for a plugin that gets one input a call in any case.
const UNCUT: &[Way] = &[Way::Again, Way::Saved, Way::Restored];

/// How often in a row a plugin may stop early without taking an input or moving its deadline on.
const MOST_STALLS: usize = 1_000;

/// The tape of a rule or a filter.
pub struct Batches<O: Outcome> {
    starter: Starter<O::Needs, O>,
    given: Vec<(Batch, ContextReader)>,
    is_stepwise: bool,
}

/// The tape of a decoder.
pub struct Messages {
    pub starter: DecoderStarter,
    pub given: Vec<Message>,
}

fn fault(error: StartError) -> Fault {
    match error {
        StartError::Fault(fault) => fault,
        other => Fault::new(other.to_string()),
    }
}

/// Saves an instance between two calls, or replaces it by one that starts from that, if the way asks.
fn between_calls<P: ?Sized>(
    way: Way,
    running: &mut Box<P>,
    save: impl FnOnce(&mut P) -> Result<SavedState, Fault>,
    start: impl FnOnce(Option<&SavedState>) -> Result<Box<P>, StartError>,
) -> Result<(), Fault> {
    match way {
        Way::Saved => drop(save(running)?),
        Way::Restored => *running = start(Some(&save(running)?)).map_err(fault)?,
        _ => {}
    }
    Ok(())
}

impl Tape for Messages {
    fn inputs(&self) -> usize {
        self.given.len()
    }

    fn ways(&self) -> &'static [Way] {
        UNCUT
    }

    fn play(&self, way: Way, answers: &mut Vec<Answer>) -> Result<(), Fault> {
        let mut running = (self.starter)(None).map_err(fault)?;
        for message in &self.given {
            between_calls(way, &mut running, |it| it.save(), &self.starter)?;
            let decoded = running.decode(message).map_err(|mut fault| {
                let input = Answer::decoded(message, Default::default()).input;
                fault.trace.push(format!("for `weir replay`: {input}"));
                fault
            })?;
            answers.push(Answer::decoded(message, decoded));
        }
        Ok(())
    }
}

impl<O: Outcome> Batches<O> {
    pub fn new(starter: Starter<O::Needs, O>, given: Vec<(Batch, ContextReader)>) -> Self {
        let needs = starter(None).map_err(fault).and_then(|mut running| running.needs());
        Self { starter, given, is_stepwise: needs.is_ok_and(|needs| O::is_stepwise(&needs)) }
    }
}

impl<O: Outcome> Tape for Batches<O> {
    fn inputs(&self) -> usize {
        let entries = self.given.iter().flat_map(|(batch, _)| &batch.entries);
        entries.filter(|entry| entry.kind == EntryKind::Event).count()
    }

    fn ways(&self) -> &'static [Way] {
        if self.is_stepwise { UNCUT } else { O::WAYS }
    }

    fn play(&self, way: Way, answers: &mut Vec<Answer>) -> Result<(), Fault> {
        let mut running = (self.starter)(None).map_err(fault)?;
        running.needs()?;
        let mut player = Player { starter: &self.starter, running, way, deadline: None, answers };
        let mut dice = Dice(0);
        self.given.iter().try_for_each(|(batch, contexts)| match way {
            Way::AsGiven | Way::Again => player.call(batch.clone(), contexts),
            Way::Unevenly => player.cut(batch, contexts, || 2 + dice.below(8) as usize),
            Way::Stepwise | Way::Saved | Way::Restored if O::WAYS.contains(&Way::Stepwise) => {
                player.step(batch, contexts)
            }
            _ => player.cut(batch, contexts, || 1),
        })
    }
}

struct Player<'a, O: Outcome> {
    starter: &'a Starter<O::Needs, O>,
    running: Box<dyn Running<O::Needs, O>>,
    way: Way,
    deadline: Option<Time>,
    answers: &'a mut Vec<Answer>,
}

impl<O: Outcome> Player<'_, O> {
    /// Gives it a batch in parts of these lengths.
    fn cut(
        &mut self,
        batch: &Batch,
        contexts: &ContextReader,
        mut length: impl FnMut() -> usize,
    ) -> Result<(), Fault> {
        let (all, mut start) = (&batch.entries, 0);
        loop {
            let part = start..all.len().min(start + length());
            let next = all.get(part.end).filter(|_| is_in_order(batch));
            let through = next.map_or(batch.through, |next| O::through(&all[part.end - 1], next));
            start = part.end;
            self.call(batch.part(part, through), contexts)?;
            if start == all.len() {
                return Ok(());
            }
        }
    }

    /// Gives it a call for each input and each deadline of a batch.
    fn step(&mut self, batch: &Batch, contexts: &ContextReader) -> Result<(), Fault> {
        let in_order = is_in_order(batch);
        for (index, entry) in batch.entries.iter().enumerate() {
            let before = if in_order { entry.place.time - Duration::TICK } else { batch.through };
            self.move_to(before, contexts)?;
            self.call(batch.part(index..index + 1, before), contexts)?;
        }
        self.move_to(batch.through, contexts)
    }

    fn move_to(&mut self, through: Time, contexts: &ContextReader) -> Result<(), Fault> {
        for wakes in 1.. {
            let Some(deadline) = self.deadline.filter(|time| *time <= through) else { break };
            let through = if wakes < MOST_WAKES { deadline } else { through };
            self.call(Batch { through, ..Batch::default() }, contexts)?;
        }
        Ok(())
    }

    /// Calls it until it is done with a batch.
    fn call(&mut self, mut batch: Batch, contexts: &ContextReader) -> Result<(), Fault> {
        between_calls(self.way, &mut self.running, |it| it.save(), self.starter)?;
        let (mut stalls, mut furthest) = (0, None);
        loop {
            let outcome = self.running.feed(&batch, &mut contexts.clone())?;
            let stopped_after = outcome.stopped_after();
            self.deadline = outcome.deadline();
            self.answers.extend(outcome.answers(&batch)?);
            stalls =
                if stopped_after > Some(0) || self.deadline > furthest { 0 } else { stalls + 1 };
            furthest = furthest.max(self.deadline);
            let breach = match stopped_after {
                None if self.deadline.is_none_or(|time| time > batch.through) => return Ok(()),
                None => "its next deadline is one that has passed",
                Some(taken) if taken > batch.entries.len() => {
                    "it stopped after more inputs than it had"
                }
                Some(_) if stalls > MOST_STALLS => "it keeps stopping without moving on",
                Some(taken) => {
                    batch.entries.drain(..taken);
                    continue;
                }
            };
            return Err(Fault::new(breach));
        }
    }
}
