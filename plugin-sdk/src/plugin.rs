//! The three kinds of plugin, call for call as `wit/plugin.wit` has them.
//!
//! Whoever implements these must see to it that the answers depend neither on how the inputs are
//! cut into batches nor on a save and a start from the saved state in between.

use crate::wit::{
    Batch, Chunk, Decoded, FilterNeeds, Message, Needs, Pending, Progress, Setup, StartError,
    Verdicts,
};
use crate::{Host, SettingKeys};

/// Turns events and the passing of time into reports.
pub trait Pattern: Sized + 'static {
    /// The keys of its settings, to give to [`Settings::new`](crate::Settings::new).
    const SETTINGS: SettingKeys = &[];

    /// Starts one rule, afresh or from `setup.saved`.
    fn start(setup: Setup, host: &dyn Host) -> Result<Self, StartError>;

    /// What the rule wants of the gateway.
    fn needs(&self) -> Needs;

    /// Takes the inputs, and then moves to the batch's `through`.
    fn advance(&mut self, batch: &Batch, host: &dyn Host) -> Progress;

    /// A chunk of the state. The first cursor is 0.
    fn save(&self, cursor: u64) -> Chunk;

    /// What is pending for a packed key, or for any, up to `limit` items. None if it cannot say.
    fn waiting(&self, _key: Option<&[u8]>, _limit: usize) -> Option<Vec<Pending>> {
        None
    }
}

/// Passes, drops or rewrites inputs.
pub trait Filter: Sized + 'static {
    /// The keys of its settings, to give to [`Settings::new`](crate::Settings::new).
    const SETTINGS: SettingKeys = &[];

    /// Starts one filter, afresh or from `setup.saved`.
    fn start(setup: Setup, host: &dyn Host) -> Result<Self, StartError>;

    /// What the filter wants of the gateway.
    fn needs(&self) -> FilterNeeds;

    /// Gives a verdict on each input.
    fn judge(&mut self, batch: &Batch, host: &dyn Host) -> Verdicts;

    /// A chunk of the state. The first cursor is 0.
    fn save(&self, cursor: u64) -> Chunk;
}

/// Turns the bytes of messages into values.
pub trait Decoder: Sized + 'static {
    /// The keys of its settings, to give to [`Settings::new`](crate::Settings::new).
    const SETTINGS: SettingKeys = &[];

    /// Starts one decoder, afresh or from `setup.saved`.
    fn start(setup: Setup, host: &dyn Host) -> Result<Self, StartError>;

    /// What a message holds, or why it is rejected. Its spans point into `bytes`.
    fn decode(
        &mut self,
        message: &Message,
        bytes: &[u8],
        host: &dyn Host,
    ) -> Result<Decoded, String>;

    /// A chunk of the state, if the decoder has any. The first cursor is 0.
    fn save(&self, _cursor: u64) -> Chunk {
        Chunk { bytes: Vec::new(), next: None }
    }
}
