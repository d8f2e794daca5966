//! The pipeline with real plugins in the real sandbox, in virtual time.

mod alerts;
mod configuration;
mod contexts;
mod decoders;
mod faults;
mod filters;
mod ingest;
mod invariants;
mod loading;
mod outputs;
mod reconfiguring;
mod standing;
mod story;
mod time;
mod warming;
