//! End-to-end tests of the `weir` binary.

#![cfg(test)]

mod contexts;
mod examples;
mod live;
mod manual;
mod ran;
mod replay;
mod user_tests;
