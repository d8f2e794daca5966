//! Devices for the Weir gateway: the profiles of real makes, and a simulated site, in which people
//! walk past RFID readers and a network delivers what those see in another order than it happened.
//!
//! The simulation does no I/O. It says which message is due when, and the caller sends it.

pub mod hospital;
mod profile;
mod simulation;

pub use profile::{PROFILES, Profile};
pub use simulation::{Read, Reader, Site, Walk};
