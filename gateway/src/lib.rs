//! Weir: an edge gateway that puts sensor events back in time order and runs sandboxed rules over
//! them.
//!
//! Imports point one way: `cli` → `daemon` → (`mqtt`, `store`) → `pipeline` → (`sandbox`, `ingest`,
//! `engine`) → `config` → `model`. `docs/architecture.md` explains the parts.

pub mod cli;

pub mod config;
pub mod engine;
pub mod ingest;

pub mod daemon;

pub mod model;
pub mod pipeline;
pub mod sandbox;

pub mod mqtt;
pub mod store;
