//! The pipeline with real plugins in the real sandbox, in virtual time.

mod alerts;
mod bounds;
mod children;
mod configuration;
mod contexts;
mod decoders;
mod faults;
mod filters;
mod gaps;
mod ingest;
mod invariants;
mod loading;
mod outputs;
mod reconfiguring;
mod saving;
mod sharing;
mod standing;
mod story;
mod time;
mod warming;
mod wasi;
