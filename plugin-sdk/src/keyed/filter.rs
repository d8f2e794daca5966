//! Filters that keep a state for each key.

use weir_expr::{Duration, Time};

use super::saved::Memory;
use super::table::Age;
use super::{Deadline, Part, State};
use crate::wit::{Batch, Chunk, Limits, Place, Setup, StartError, Verdicts};
use crate::{
    Env, Filter, FilterNeeds, Host, Input, SettingError, SettingKeys, Settings, Stamped, Verdict,
};

/// A filter that keeps a state for each key. `Self` is its settings.
pub trait KeyedFilter: Sized + 'static {
    /// What it keeps for each key.
    type State: State;

    /// The keys of its settings. Any other is refused.
    const SETTINGS: SettingKeys;

    /// The version of its saved state. Raise it when `State` changes.
    const VERSION: u32 = 1;

    /// Reads its settings.
    fn start(settings: &Settings) -> Result<Self, SettingError>;

    /// What it wants of the gateway.
    fn needs(&self) -> FilterNeeds {
        FilterNeeds::default()
    }

    /// Under what an event's state is kept, which is usually its key.
    fn key<'a>(&self, event: &Input<'a>) -> impl AsRef<[u8]> + 'a {
        event.key()
    }

    /// Passes, drops or rewrites an event of this key.
    fn judge(&self, state: &mut Self::State, event: &Input, env: Env) -> Verdict;

    /// The last time at which a state still matters. It is forgotten at any later event.
    fn expires(&self, _state: &Self::State) -> Option<Time> {
        None
    }

    /// How many events a state holds, toward `limits.events`.
    fn held(&self, _state: &Self::State) -> usize {
        0
    }

    /// Turns the postcard bytes of a state of an older version into those of this one.
    fn upgrade(_version: u32, _bytes: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// A [`KeyedFilter`] as a [`Filter`].
pub struct KeyedJudge<F: KeyedFilter> {
    filter: F,
    limits: Limits,
    memory: Memory<F::State, ()>,
}

impl<F: KeyedFilter> KeyedJudge<F> {
    /// How many keys take memory.
    pub fn keys(&self) -> usize {
        self.memory.table.len()
    }

    fn verdict(&mut self, event: &Input, env: Env) -> Verdict {
        let table = &mut self.memory.table;
        while let Some((_, key)) = table.due(event.time() - Duration::TICK) {
            table.remove(&key);
        }
        self.memory.sequence += 1;
        let mut verdict = Verdict::Pass;
        table.update(self.filter.key(event).as_ref(), Age::Renew, |state, deadline| {
            verdict = self.filter.judge(state, event, env);
            let set_by = self.memory.sequence;
            *deadline = self.filter.expires(state).map(|time| Deadline { time, rank: 0, set_by });
            self.filter.held(state)
        });
        verdict
    }

    /// Lets the oldest key go if the filter is past a limit, and says whether it did.
    fn evict(&mut self) -> bool {
        let (table, Limits { keys, events, .. }) = (&mut self.memory.table, self.limits);
        let full = table.len() > keys as usize || table.held() > events as usize;
        full && table.oldest().map(|key| table.remove(&key)).is_some()
    }
}

impl<F: KeyedFilter> Filter for KeyedJudge<F> {
    const SETTINGS: SettingKeys = F::SETTINGS;

    fn start(mut setup: Setup, _: &dyn Host) -> Result<Self, StartError> {
        let filter = F::start(&Settings::new(&setup, F::SETTINGS)?)?;
        let upgrade = |version, part, bytes: &[u8]| match part {
            Part::State => F::upgrade(version, bytes),
            Part::Shared => Some(Vec::new()),
        };
        let memory = match setup.saved.take() {
            Some(chunks) => {
                Memory::restore(chunks, F::VERSION, upgrade, |state| filter.held(state))
                    .ok_or(StartError::UnreadableState)?
            }
            None => Memory::new(),
        };
        Ok(Self { filter, limits: setup.limits, memory })
    }

    fn needs(&self) -> FilterNeeds {
        self.filter.needs()
    }

    fn judge(&mut self, batch: &Batch, host: &dyn Host) -> Verdicts {
        let (mut each, mut evicted) = (Vec::with_capacity(batch.inputs.len()), 0);
        for (index, raw) in (0..).zip(&batch.inputs) {
            let input = Input::new(raw, &batch.bytes);
            let env = Env { host, place: Place::Input(index) };
            each.push(if input.signal().is_some() {
                Verdict::Pass
            } else {
                self.verdict(&input, env)
            });
            while self.evict() {
                evicted += 1;
            }
        }
        Verdicts { each, evicted, extras: Vec::new() }
    }

    fn save(&self, cursor: u64) -> Chunk {
        self.memory.save(F::VERSION, cursor)
    }
}
