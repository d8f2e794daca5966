//! The built components of Weir's standard plugins. `cargo xtask plugins` rebuilds them.

/// Each standard plugin's name and component. A `const` would be in the binary once for each user.
pub static STANDARD: &[(&str, &[u8])] = &[
    ("pattern", include_bytes!("../dist/pattern.wasm")),
    ("presence", include_bytes!("../dist/presence.wasm")),
    ("proximity", include_bytes!("../dist/proximity.wasm")),
    ("window", include_bytes!("../dist/window.wasm")),
    ("state", include_bytes!("../dist/state.wasm")),
    ("watchdog", include_bytes!("../dist/watchdog.wasm")),
    ("clock", include_bytes!("../dist/clock.wasm")),
    ("dedupe", include_bytes!("../dist/dedupe.wasm")),
    ("deadband", include_bytes!("../dist/deadband.wasm")),
    ("throttle", include_bytes!("../dist/throttle.wasm")),
    ("transform", include_bytes!("../dist/transform.wasm")),
    ("senml", include_bytes!("../dist/senml.wasm")),
    ("sparkplug", include_bytes!("../dist/sparkplug.wasm")),
];
