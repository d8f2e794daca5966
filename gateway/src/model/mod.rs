//! The words that every other part uses: records in, outputs out, and what lies between.

mod alert;
mod batch;
pub mod command;
mod context;
mod notice;
mod output;
pub mod plugin;
mod recent;
mod record;
mod revision;
pub mod seal;
mod terminal;
pub mod topic;

pub use alert::{Alert, Handling, Severity, Signature, Suppression};
pub use batch::{Batch, Entry, EntryKind, Input, Marks, Span, StreamPlace};
pub use context::{ContextReader, Contexts, Setting};
pub use notice::{Notice, Reminder};
pub use output::{AlertChange, Counts, Derived, Output, Rejection};
pub use recent::Recent;
pub use record::{MAX_MESSAGE, Message, Postmark, Record, RecordId, Ticket, YEAR_2000};
pub use revision::{
    Address, Content, Digest, Document, Files, MAX_COMPONENT, Overrides, Revision, WarmUp,
};
pub use terminal::Printable;
pub use weir_expr::{Duration, Event, Key, Map, Origin, Position, Text, Time, Value};

/// The type of the event by which a child says that it has sent all its outputs before a time.
pub const WATERMARK: &str = "weir.watermark";

/// Whether only the gateway itself may make events of this type.
pub fn is_reserved(kind: &str) -> bool {
    ["context.", "alert.", "weir."].iter().any(|prefix| kind.starts_with(prefix))
}

/// An id from a hash. With 80 bits, a billion events share one in one gateway of two million.
pub fn event_id(hash: u128) -> Text {
    let digits: [u8; 20] =
        std::array::from_fn(|index| b"0123456789abcdef"[(hash >> (4 * index)) as usize & 15]);
    Text::new_inline(str::from_utf8(&digits).unwrap_or_default())
}

/// The type of the events that announce a context's changes.
pub fn context_type(name: &Text) -> Text {
    format!("context.{name}").into()
}
