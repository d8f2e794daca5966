//! Stories of `watchdog`, and a naive twin.

mod stories;
mod twin;
