//! The tasks and channels of a running gateway.

pub mod control;
