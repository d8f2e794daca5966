//! The built components of Weir's standard plugins. `cargo xtask plugins` rebuilds them.

/// Each standard plugin's name and component.
pub const STANDARD: &[(&str, &[u8])] = &[
    ("pattern", include_bytes!("../dist/pattern.wasm")),
    ("window", include_bytes!("../dist/window.wasm")),
];
