//! End-to-end tests of the `weir` binary.

#![cfg(test)]

mod authoring;
mod bad_plugins;
mod check;
mod contexts;
mod discover;
mod examples;
mod live;
mod manual;
mod questions;
mod ran;
mod replay;
mod user_tests;
