//! The mistakes of filters and decoders, and one that the sandbox leaves no component a way to make.
//! Those of patterns are tried end to end.

use std::sync::atomic::{AtomicU8, Ordering};

use super::player::{Batches, Messages};
use super::ways::compare;
use crate::model::plugin::{
    Decoded, Decoding, DefaultKey, Fault, FilterNeeds, Running, SavedState, Verdict, Verdicts,
};
use crate::model::{Batch, ContextReader, Entry, Message, Time};

/// Drops every third input, or gives each message its number.
struct Counter {
    count: u8,
    counts_in_a_batch: bool,
}

impl Running<FilterNeeds, Verdicts> for Counter {
    fn needs(&mut self) -> Result<FilterNeeds, Fault> {
        let key = DefaultKey::All;
        Ok(FilterNeeds { values: Vec::new(), key, accepts_late: false, stepwise: false })
    }

    fn feed(&mut self, batch: &Batch, _: &mut ContextReader) -> Result<Verdicts, Fault> {
        self.count *= u8::from(!self.counts_in_a_batch);
        let judge = |_| {
            self.count += 1;
            if self.count.is_multiple_of(3) { Verdict::Drop } else { Verdict::Pass }
        };
        Ok(Verdicts { each: batch.entries.iter().map(judge).collect(), evicted: 0 })
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        Ok(vec![vec![self.count]])
    }
}

impl Decoding for Counter {
    fn decode(&mut self, _: &Message) -> Result<Decoded, Fault> {
        self.count += 1;
        Ok(Decoded { events: vec![i32::from(self.count).into()], ..Decoded::default() })
    }

    fn repeat(&mut self, message: &Message) -> Result<(), Fault> {
        self.decode(message).map(drop)
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        Ok(vec![vec![self.count]])
    }
}

type Start = fn(Option<&SavedState>) -> u8;

const REMEMBERS: Start = |saved| saved.map_or(0, |saved| saved[0][0]);
const FORGETS: Start = |_| 0;

fn filter(start: Start, counts_in_a_batch: bool) -> Result<usize, &'static str> {
    let batch = Batch { entries: vec![Entry::default(); 7], ..Batch::default() };
    let tape = Batches::<Verdicts>::new(
        Box::new(move |saved| Ok(Box::new(Counter { count: start(saved), counts_in_a_batch }))),
        vec![(batch, ContextReader::default())],
    );
    compare(&tape).map_err(|finding| finding.fault)
}

fn decoder(start: Start) -> Result<usize, &'static str> {
    let message = Message {
        received: Time::EPOCH,
        topic: "probe".into(),
        payload: Default::default(),
        retained: false,
        postmark: Default::default(),
    };
    let tape = Messages {
        starter: Box::new(move |saved| {
            Ok(Box::new(Counter { count: start(saved), counts_in_a_batch: false }))
        }),
        given: vec![message; 3],
    };
    compare(&tape).map_err(|finding| finding.fault)
}

#[test]
fn a_filter_passes_only_if_it_counts_across_batches_and_restarts() {
    assert_eq!(filter(REMEMBERS, false), Ok(2));
    assert_eq!(filter(REMEMBERS, true), Err("its answers depend on where batches are cut"));
    assert_eq!(filter(FORGETS, false), Err("its state does not survive save and restore"));
}

#[test]
fn a_decoder_passes_only_if_it_counts_across_restarts() {
    assert_eq!(decoder(REMEMBERS), Ok(3));
    assert_eq!(decoder(FORGETS), Err("its state does not survive save and restore"));
}

#[test]
fn runs_that_differ_by_themselves_are_not_put_down_to_anything_else() {
    static STARTS: AtomicU8 = AtomicU8::new(0);
    assert_eq!(decoder(|_| STARTS.fetch_add(1, Ordering::Relaxed)), Err("two runs differ"));
}
