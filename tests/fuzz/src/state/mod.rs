//! What a gateway reads back after a restart. An input's first byte says whose state the rest is.
//!
//! State may be refused. State that is taken must be fit to go on from.

mod natively;
mod pipeline;

use crate::harness::{Parts, serve_if_compiler};

const PARTS: Parts = Parts(&[
    (natively::check, natively::seeds),
    (pipeline::state, pipeline::state_seeds),
    (pipeline::journal, pipeline::journal_seeds),
]);

/// What each has saved after some stories.
pub fn seeds() -> Vec<Vec<u8>> {
    serve_if_compiler();
    PARTS.seeds()
}

/// Checks one input.
pub fn check(bytes: &[u8]) {
    PARTS.check(bytes);
}
