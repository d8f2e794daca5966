//! `weir run` and `weir demo`, against real brokers on ports that the tests pick.
//!
//! The tests that need Mosquitto are ignored unless asked for: `cargo test --test e2e -- --ignored`.

/// Runs each scenario with every kind of broker that is listed, as a test of its own.
macro_rules! with_brokers {
    (any: $($scenario:ident),+ $(,)?) => {
        with_brokers!(external: $($scenario),+);
        with_brokers!(@one embedded, Embedded, [], $($scenario),+);
    };
    (external: $($scenario:ident),+ $(,)?) => {
        with_brokers!(@one other_weir, OtherWeir, [], $($scenario),+);
        with_brokers!(@one mosquitto, Mosquitto, [ignore = "needs mosquitto"], $($scenario),+);
        with_brokers!(@one mosquitto_311, Mosquitto311, [ignore = "needs mosquitto"], $($scenario),+);
    };
    (@one $module:ident, $kind:ident, $attributes:tt, $($scenario:ident),+) => {
        mod $module {
            $(with_brokers!(@test $kind, $attributes, $scenario);)+
        }
    };
    (@test $kind:ident, [$($attribute:meta)?], $scenario:ident) => {
        #[test]
        $(#[$attribute])?
        fn $scenario() {
            super::$scenario($crate::live::rig::Site::new($crate::live::rig::Kind::$kind));
        }
    };
}

mod alerts;
mod backup;
mod bad_input;
mod brokers;
mod configuring;
mod decoding;
mod demo;
mod handling;
mod home_assistant;
mod kills;
mod monitoring;
mod outages;
mod overload;
mod recovery;
mod refusals;
mod restarts;
pub mod rig;
mod routes;
mod security;
mod service;
mod storage;
mod upstream;
