//! The expression language, as its users and the gateway see it.

mod devices;
mod errors;
mod functions;
mod limits;
mod manual;
mod never;
mod operators;
mod packing;
mod parsing;
mod schedules;
mod selectors;
mod templates;
mod world;
