//! Routes: extra deliveries of outputs.
//!
//! ```text
//!  runner: router ─▶ the broker's outbox ─▶ courier
//!                 ─▶ a webhook's outbox ──▶ its carrier, a task ─▶ a thread for each request
//! ```

mod books;
mod carrier;
mod http;
mod router;
mod shape;
#[cfg(test)]
mod tests;

pub use self::books::{Books, Fate, Tallies};
pub use self::carrier::Depot;
pub use self::router::{Router, Routing};
