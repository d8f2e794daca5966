//! How a gateway is doing, for the programs that watch it: metrics and health over HTTP.

mod metrics;
mod server;
mod vitals;

pub use self::server::Server;
pub use self::vitals::{Pulse, Vitals, ailments};
