//! The pipeline with real plugins in the real sandbox, in virtual time.

mod alerts;
mod configuration;
mod contexts;
mod faults;
mod ingest;
mod invariants;
mod outputs;
mod reconfiguring;
mod story;
mod time;
