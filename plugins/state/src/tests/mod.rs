//! Stories of `state`, and a naive twin.

mod stories;
mod twin;
