//! End-to-end tests of the `weir` binary.

#![cfg(test)]

mod live;
mod replay;
