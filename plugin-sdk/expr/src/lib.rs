//! Weir's values, events and expression language.
//!
//! The gateway and its plugins both use this crate, so an expression means the same on either
//! side of the sandbox.
//!
//! ```
//! use weir_expr::{Dialect, Event, EventScope, Expr, NoSite, Time};
//!
//! let mut event = Event::new("temperature", Time::EPOCH, "probe-3");
//! event.data.insert("value", 36.5);
//!
//! let hot = Expr::parse("value > 35 and source == 'probe-3'", Dialect::RULE)?;
//! assert!(hot.holds(&EventScope::new(&event, &NoSite)));
//! # Ok::<(), weir_expr::SyntaxError>(())
//! ```

mod aggregate;
mod constraint;
mod eval;
mod event;
mod expr;
mod function;
mod key;
mod map;
mod names;
mod never;
mod number;
mod operator;
pub mod pack;
mod position;
mod room;
mod schedule;
mod scope;
mod search;
mod selector;
mod serial;
mod syntax;
mod template;
mod time;
mod value;

pub use aggregate::{Aggregate, AggregateKind};
pub use constraint::{Constraint, Demand};
pub use event::{Event, Field, Fields, Origin};
pub use expr::{Dialect, Expr, Read};
pub use key::Key;
pub use map::Map;
pub use names::{did_you_mean, unknown};
pub use number::Number;
pub use position::{EARTH_RADIUS, Frame, Position};
pub use schedule::{Days, Schedule, TimeOfDay};
pub use scope::{EventScope, Named, NoSite, Scope, Section, Site};
pub use selector::{Selector, TypePattern};
pub use syntax::SyntaxError;
pub use template::Template;
pub use time::{Duration, Time};
pub use value::{Text, Value};

/// How deeply a message, an expression or a template may nest.
pub const MAX_DEPTH: usize = 64;
