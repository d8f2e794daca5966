//! The easy way to write a plugin: say what happens to one key's state at an event and at a
//! deadline. Batches, timers, limits and saving are seen to here.

mod filter;
mod rule;
mod saved;
mod table;
mod timers;

pub use filter::{KeyedFilter, KeyedJudge};
pub use rule::{Cx, KeyedRule, Keys};
pub use saved::Part;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use timers::Deadline;

use crate::{Host, Input, Needs, SettingError, SettingKeys, Settings, Signal, Waiting};

/// What a plugin can keep. A key whose state is the default, with no deadline, takes no memory.
///
/// It must come back from serde as it was, and nothing may depend on the order of a hash map in it.
pub trait State: Default + PartialEq + Serialize + DeserializeOwned + 'static {}

impl<T: Default + PartialEq + Serialize + DeserializeOwned + 'static> State for T {}

/// A pattern that keeps a state and at most one deadline for each key. `Self` is its settings.
pub trait Keyed: Sized + 'static {
    /// What it keeps for each key.
    type State: State;

    /// What it keeps for the whole rule; usually `()`.
    type Shared: State;

    /// The keys of its settings. Any other is refused.
    const SETTINGS: SettingKeys;

    /// Whether its reports give the values of [`Settings::aggregates`]. If not, a rule whose
    /// templates use one is refused.
    const AGGREGATES: bool = false;

    /// The version of its saved state. Raise it when `State` or `Shared` changes.
    const VERSION: u32 = 1;

    /// Reads its settings.
    fn start(settings: &Settings) -> Result<Self, SettingError>;

    /// Refuses settings that do not fit the site model, such as a zone that is not there.
    fn check_site(&self, _host: &dyn Host) -> Result<(), SettingError> {
        Ok(())
    }

    /// What it wants of the gateway.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// An event of this key has come.
    fn on_event(&self, state: &mut Self::State, event: &Input, cx: &mut Cx<Self>);

    /// This key's deadline has fallen due, and is no longer set.
    fn on_deadline(&self, _state: &mut Self::State, _cx: &mut Cx<Self>) {}

    /// Something has happened that may concern any key.
    fn on_signal(&self, _signal: Signal, _keys: &mut Keys<Self>) {}

    /// Takes an event to the keys that it concerns, which is usually only its own.
    fn route(&self, event: &Input, keys: &mut Keys<Self>) {
        keys.visit(event.key(), |state, cx| self.on_event(state, event, cx));
    }

    /// Says what a key is waiting for, to a user who asks why the rule has not reported.
    fn waiting(&self, _state: &Self::State, _shared: &Self::Shared, waiting: &mut Waiting) {
        waiting.note("waiting for its next event or deadline", waiting.deadline());
    }

    /// How many events a state holds, toward `limits.events`. It is asked after every change.
    fn held(&self, _state: &Self::State) -> usize {
        0
    }

    /// The rule is past a limit, and this key has gone longest without an event: let go of its
    /// oldest events. The whole key goes after this call if none did, or if `whole` is set.
    fn shed(&self, _state: &mut Self::State, _whole: bool, _shared: &mut Self::Shared) {}

    /// Turns the postcard bytes of a state of an older version into those of this one.
    fn upgrade(_version: u32, _part: Part, _bytes: &[u8]) -> Option<Vec<u8>> {
        None
    }
}
