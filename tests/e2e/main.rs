//! End-to-end tests of the `weir` binary.

#![cfg(test)]

mod contexts;
mod live;
mod ran;
mod replay;
mod user_tests;
