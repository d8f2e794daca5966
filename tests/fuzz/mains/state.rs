//! The `state` target on libFuzzer.
#![no_main]

use weir_fuzz::{prepare, state};

libfuzzer_sys::fuzz_target!(init: prepare(state::seeds), |bytes: &[u8]| {
    weir_fuzz::watched(|| state::check(bytes));
});
