//! The `times` target on libFuzzer.
#![no_main]

use weir_fuzz::{prepare, times};

libfuzzer_sys::fuzz_target!(init: prepare(times::seeds), |bytes: &[u8]| {
    weir_fuzz::watched(|| times::check(bytes));
});
