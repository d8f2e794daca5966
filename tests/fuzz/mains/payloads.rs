//! The `payloads` target on libFuzzer.
#![no_main]

use weir_fuzz::{payloads, prepare};

libfuzzer_sys::fuzz_target!(init: prepare(payloads::seeds), |bytes: &[u8]| {
    weir_fuzz::watched(|| payloads::check(bytes));
});
