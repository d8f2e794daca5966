//! The `patterns` target on libFuzzer.
#![no_main]

use weir_fuzz::{patterns, prepare};

libfuzzer_sys::fuzz_target!(init: prepare(patterns::seeds), |bytes: &[u8]| {
    weir_fuzz::watched(|| patterns::check(bytes));
});
