//! A pipeline's whole state: taken between two records, written elsewhere, and gone on from.
//!
//! Its bytes are [`MAGIC`], a byte for the version, and one item of CBOR with named fields.

use std::io::{self, BufWriter, Write};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::sources::Sources;
use super::{Pipeline, Program};
use crate::engine::{SavedEngine, SavedWindow, state_lost};
use crate::ingest::SavedIngest;
use crate::model::plugin::saving::{MOST_COUNTED, sharing_causes};
use crate::model::{Counts, Output, Text};

const MAGIC: &[u8] = b"weir-state";

/// It rises when an earlier release would misread the form, and not for a field that it can pass over.
const VERSION: u8 = 1;

/// All that a pipeline knows beside its configuration.
pub struct Saved(Box<State>);

#[derive(Serialize, Deserialize)]
struct State {
    counts: Counts,
    sources: Sources,
    ingest: SavedIngest,
    window: SavedWindow,
    engine: SavedEngine,
}

/// Why some bytes are not a saved state.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// A later release wrote them.
    #[error("the saved state is of version {0}, and this release reads only version {VERSION}")]
    Version(u8),
    /// They are damaged, or something else.
    #[error("the saved state is damaged: {0}")]
    Damaged(String),
}

impl Saved {
    /// Encodes it. This is the slow part of saving, and any thread can do it.
    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        out.write_all(MAGIC)?;
        out.write_all(&[VERSION])?;
        sharing_causes(|| ciborium::into_writer(&self.0, &mut out)).map_err(
            |error| match error {
                ciborium::ser::Error::Io(error) => error,
                ciborium::ser::Error::Value(cause) => io::Error::other(cause),
            },
        )?;
        out.flush()
    }

    /// Reads what [`Self::write_to`] wrote.
    pub fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        let body = match bytes.strip_prefix(MAGIC) {
            Some([VERSION, body @ ..]) => body,
            Some([version, ..]) => return Err(Unreadable::Version(*version)),
            _ => return Err(Unreadable::Damaged("it lacks its heading".to_owned())),
        };
        // Some types make room for as many items as a list claims, so each claim is checked first.
        decode::<IgnoredAny>(body)?;
        let state: Box<State> = sharing_causes(|| decode(body))?;
        let Counts { received, events, late, rejected, duplicates } = state.counts;
        if [received, events, late, rejected, duplicates].iter().any(|it| *it > MOST_COUNTED) {
            return Err(Unreadable::Damaged("a count is too large".to_owned()));
        }
        Ok(Self(state))
    }
}

fn decode<T: DeserializeOwned>(mut body: &[u8]) -> Result<T, Unreadable> {
    use ciborium::de::Error;
    // No text or packed event may be longer than this buffer.
    let mut scratch = vec![0; body.len().max(16)];
    let cause = match ciborium::de::from_reader_with_buffer(&mut body, &mut scratch) {
        Ok(value) if body.is_empty() => return Ok(value),
        Ok(_) => "it goes on after its end".to_owned(),
        Err(Error::Io(_)) => "it is cut short".to_owned(),
        Err(Error::Syntax(offset)) => format!("it is not CBOR at byte {offset}"),
        Err(Error::Semantic(_, cause)) => cause.chars().take(200).collect(),
        Err(Error::RecursionLimitExceeded) => "it nests too deeply".to_owned(),
    };
    Err(Unreadable::Damaged(cause))
}

impl Pipeline {
    /// Its state after the records so far. Outputs that have not been drained are no part of that.
    ///
    /// It only copies tables and shares what they point to. No plugin is called.
    pub fn save(&mut self) -> Saved {
        self.catch_up();
        Saved(Box::new(State {
            counts: self.counts,
            sources: self.sources.clone(),
            ingest: self.ingest.save(),
            window: self.window.save(),
            engine: self.engine.save(),
        }))
    }

    /// The pipeline that was saved, given a new program of the same configuration and plugins. With
    /// it come the rules whose plugins refused their state: those start afresh, and keep their alerts.
    pub fn restore(program: Program, saved: Saved) -> (Self, Vec<Text>) {
        let State { counts, sources, ingest, window, engine } = *saved.0;
        let mut pipeline = Self { counts, outputs: Vec::new(), ..Self::new(program, None) };
        pipeline.sources.restore(sources);
        pipeline.window.restore(window);
        for source in pipeline.ingest.restore(ingest) {
            let notice = state_lost(format!("sources.{source}").into(), pipeline.watermark());
            pipeline.outputs.push(Output::Notice(notice));
        }
        let afresh = pipeline.engine.restore(engine, &mut pipeline.outputs);
        (pipeline, afresh)
    }
}
