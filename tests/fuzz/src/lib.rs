//! Fuzz targets for what Weir parses itself. `docs/fuzzing.md` says how to run them.
//!
//! Each has a `check`, which panics if an input breaks a property, and the `seeds` to start from.

#![allow(clippy::unwrap_used, reason = "a panic is how a target fails")]

pub mod expressions;
pub mod patterns;
pub mod payloads;
pub mod state;
pub mod times;

mod harness;
mod plugins;
mod project;
mod script;
mod values;

pub use harness::{prepare, watched};
