//! The `expressions` target on libFuzzer.
#![no_main]

use weir_fuzz::{expressions, prepare};

libfuzzer_sys::fuzz_target!(init: prepare(expressions::seeds), |bytes: &[u8]| {
    weir_fuzz::watched(|| expressions::check(bytes));
});
