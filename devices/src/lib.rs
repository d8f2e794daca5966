//! A simulated site for the Weir gateway: people who walk past RFID readers, and a network that
//! delivers what the readers see in another order than it happened.
//!
//! It does no I/O. It says which message is due when, and the caller sends it.

pub mod hospital;
mod simulation;

pub use simulation::{Read, Reader, Site, Walk};
