//! Write plugins for the Weir gateway in Rust.
