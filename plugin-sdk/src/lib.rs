//! Write plugins for the Weir gateway in Rust.
//!
//! | to write | implement | and export it with |
//! | --- | --- | --- |
//! | a pattern that keeps something for each key | [`Keyed`] | [`export_keyed!`] |
//! | a filter that keeps something for each key | [`KeyedFilter`] | [`export_keyed_filter!`] |
//! | a pattern that takes whole batches | [`Pattern`] | [`export_pattern!`] |
//! | a filter that takes whole batches | [`Filter`] | [`export_filter!`] |
//! | a decoder | [`Decoder`], with the help of [`Readings`] | [`export_decoder!`] |
//!
//! [`testing`] runs a plugin natively, with no Wasm and no gateway.

#[doc(hidden)]
pub mod export;
mod fold;
mod host;
mod input;
mod keyed;
mod plugin;
mod readings;
mod report;
mod settings;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod waiting;
pub mod wit;

pub use fold::Fold;
pub use host::{Env, Host};
pub use input::{Held, Input, Signal, Stamped};
pub use keyed::{Cx, Deadline, Keyed, KeyedFilter, KeyedJudge, KeyedRule, Keys, Part, State};
pub use plugin::{Decoder, Filter, Pattern};
pub use readings::{Reading, Readings, Vocabulary, single};
pub use report::Draft;
pub use settings::{Setting, SettingKeys, Settings};
pub use waiting::Waiting;
pub use weir_expr as expr;
pub use weir_expr::{Duration, Fields, Key, Time, Value};
pub use wit::{DefaultKey, FilterNeeds, Marks, Needs, ReportKind, SettingError, Verdict};
