//! Runs a [`Keyed`] plugin as a [`Pattern`]: takes inputs and deadlines in turn to their keys.

use weir_expr::{Duration, Key, Time};

use super::saved::Memory;
use super::table::Age;
use super::{Deadline, Keyed};
use crate::wit::{Batch, Chunk, Limits, Pending, Place, Progress, Report, Setup, StartError};
use crate::{
    Draft, Env, Host, Input, Marks, Needs, Pattern, ReportKind, SettingError, SettingKeys,
    Settings, Signal, Stamped, Waiting,
};

/// With so many reports in hand a batch is broken off, so that they need not all be in memory.
const REPORTS_A_CALL: usize = 512;

/// An input or a deadline: one step of the stream.
#[derive(Clone, Copy)]
struct Turn<'a> {
    env: Env<'a>,
    now: Time,
    reached: Time,
    sequence: u64,
}

/// What a plugin can do while it works on one key.
pub struct Cx<'a, P: Keyed> {
    /// What the plugin keeps for the whole rule.
    pub shared: &'a mut P::Shared,
    /// The key's one deadline. One that is already past falls due at once.
    pub deadline: &'a mut Option<Deadline>,
    key: &'a [u8],
    turn: Turn<'a>,
    reports: &'a mut Vec<Report>,
}

impl<'a, P: Keyed> Cx<'a, P> {
    /// The key, packed.
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// The time of the input or deadline.
    pub fn now(&self) -> Time {
        self.turn.now
    }

    /// How far the stream has come. This differs from `now` only for what is late or early.
    pub fn reached(&self) -> Time {
        self.turn.reached
    }

    /// A number for this input or deadline that is greater than that of any before it.
    pub fn sequence(&self) -> u64 {
        self.turn.sequence
    }

    /// The site model and the contexts, as of now.
    pub fn env(&self) -> Env<'a> {
        self.turn.env
    }

    /// Sets the key's deadline. Those of one time fall due in the order in which they were set.
    pub fn wake_at(&mut self, time: Time) {
        *self.deadline = Some(Deadline { time, rank: 0, set_by: self.turn.sequence });
    }

    /// Makes a report for this key, now.
    pub fn report(&mut self, kind: ReportKind) -> Draft<'_> {
        let input = if let Place::Input(index) = self.turn.env.place { Some(index) } else { None };
        Draft(self.reports.push_mut(Report::new(kind, self.turn.now, self.key, input)))
    }
}

/// All the keys of a rule.
pub struct Keys<'a, P: Keyed> {
    plugin: &'a P,
    memory: &'a mut Memory<P::State, P::Shared>,
    turn: Turn<'a>,
    reports: &'a mut Vec<Report>,
}

impl<'a, P: Keyed> Keys<'a, P> {
    /// The time of the input.
    pub fn now(&self) -> Time {
        self.turn.now
    }

    /// The site model and the contexts, as of now.
    pub fn env(&self) -> Env<'a> {
        self.turn.env
    }

    /// What the plugin keeps for the whole rule.
    pub fn shared(&mut self) -> &mut P::Shared {
        &mut self.memory.shared
    }

    /// The state of a packed key, if it has one.
    pub fn get(&self, key: &[u8]) -> Option<&P::State> {
        self.memory.table.get(key)
    }

    /// Works on a packed key, which need not have a state yet.
    pub fn visit(&mut self, key: &[u8], work: impl FnOnce(&mut P::State, &mut Cx<P>)) {
        self.enter(key, Age::Renew, work);
    }

    /// Works on every key that has a state, in their order as text.
    pub fn each(&mut self, mut work: impl FnMut(&mut P::State, &mut Cx<P>)) {
        let mut keys: Vec<Key> =
            self.memory.table.entries(0).map(|(_, key, ..)| key.clone()).collect();
        keys.sort_unstable();
        for key in keys {
            self.enter(key.as_bytes(), Age::Keep, &mut work);
        }
    }

    fn enter(&mut self, key: &[u8], age: Age, work: impl FnOnce(&mut P::State, &mut Cx<P>)) {
        let Memory { table, shared, .. } = &mut *self.memory;
        table.update(key, age, |state, deadline| {
            work(state, &mut Cx { shared, deadline, key, turn: self.turn, reports: self.reports });
            self.plugin.held(state)
        });
    }
}

/// A [`Keyed`] plugin as a [`Pattern`].
pub struct KeyedRule<P: Keyed> {
    plugin: P,
    limits: Limits,
    memory: Memory<P::State, P::Shared>,
}

impl<P: Keyed> KeyedRule<P> {
    /// How many keys take memory, and how many events they hold.
    pub fn size(&self) -> (usize, usize) {
        (self.memory.table.len(), self.memory.table.held())
    }

    fn turn(
        &mut self,
        (env, now, reached): (Env, Time, Time),
        progress: &mut Progress,
        work: impl FnOnce(&P, &mut Keys<P>),
    ) {
        self.memory.sequence += 1;
        self.memory.reached = self.memory.reached.max(reached);
        let turn = Turn { env, now, reached: self.memory.reached, sequence: self.memory.sequence };
        let (plugin, memory, reports) = (&self.plugin, &mut self.memory, &mut progress.reports);
        work(plugin, &mut Keys { plugin, memory, turn, reports });
        while let Some(evicted) = self.evict() {
            progress.evicted += evicted as u32;
        }
    }

    /// If the rule is past a limit, lets something of the oldest key go, and says how much.
    fn evict(&mut self) -> Option<usize> {
        let Memory { table, shared, .. } = &mut self.memory;
        let whole = table.len() > self.limits.keys as usize;
        let before = table.held();
        if !whole && before <= self.limits.events as usize {
            return None;
        }
        let key = table.oldest()?;
        table.update(key.as_bytes(), Age::Keep, |state, _| {
            self.plugin.shed(state, whole, shared);
            self.plugin.held(state)
        });
        if whole || table.held() >= before {
            table.remove(&key);
            return Some(1);
        }
        Some(before - table.held())
    }

    /// Lets the deadlines up to `through` fall due, and says whether there is room for more reports.
    fn fall_due(&mut self, through: Time, host: &dyn Host, progress: &mut Progress) -> bool {
        while progress.reports.len() < REPORTS_A_CALL {
            let Some((time, key)) = self.memory.table.due(through) else { return true };
            let env = Env { host, place: Place::Deadline(time.micros()) };
            self.turn((env, time, time), progress, |plugin, keys| {
                keys.enter(key.as_bytes(), Age::Keep, |state, cx| {
                    *cx.deadline = None;
                    plugin.on_deadline(state, cx);
                });
            });
        }
        false
    }

    /// Works through a batch. If it has to break off, it says how many inputs it took.
    fn work(&mut self, batch: &Batch, host: &dyn Host, progress: &mut Progress) -> Option<u32> {
        let through = Time::from_micros(batch.through);
        for (index, raw) in (0..).zip(&batch.inputs) {
            let input = Input::new(raw, &batch.bytes);
            let out_of_order = input.is(Marks::LATE | Marks::EARLY);
            let (due, reached) = match input.signal() {
                // A deadline within a gap waits for the news of it, which may put it off.
                Some(Signal::Gap { since }) if since < input.time() => (since, since),
                _ if out_of_order => (through, through),
                _ => (input.time() - Duration::TICK, input.time()),
            };
            if !self.fall_due(due, host, progress) {
                return Some(index);
            }
            let env = Env { host, place: Place::Input(index) };
            self.turn((env, input.time(), reached), progress, |plugin, keys| {
                match input.signal() {
                    Some(signal) => plugin.on_signal(signal, keys),
                    None => plugin.route(&input, keys),
                }
            });
        }
        (!self.fall_due(through, host, progress)).then_some(batch.inputs.len() as u32)
    }
}

impl<P: Keyed> Pattern for KeyedRule<P> {
    const SETTINGS: SettingKeys = P::SETTINGS;

    fn start(mut setup: Setup, host: &dyn Host) -> Result<Self, StartError> {
        let plugin = P::start(&Settings::new(&setup, P::SETTINGS)?)?;
        plugin.check_site(host)?;
        if let Some(aggregate) = setup.aggregates.first().filter(|_| !P::AGGREGATES) {
            let message = format!("this plugin cannot work out an aggregate such as `{aggregate}`");
            return Err(SettingError::new("", message).into());
        }
        let memory = match setup.saved.take() {
            Some(chunks) => {
                Memory::restore(chunks, P::VERSION, P::upgrade, |state| plugin.held(state))
                    .ok_or(StartError::UnreadableState)?
            }
            None => Memory::new(),
        };
        Ok(Self { plugin, limits: setup.limits, memory })
    }

    fn needs(&self) -> Needs {
        self.plugin.needs()
    }

    fn advance(&mut self, batch: &Batch, host: &dyn Host) -> Progress {
        let mut progress = Progress {
            reports: Vec::new(),
            stopped_after: None,
            deadline: None,
            evicted: 0,
            extras: Vec::new(),
        };
        progress.stopped_after = self.work(batch, host, &mut progress);
        progress.deadline = self.memory.table.next_deadline().map(Time::micros);
        progress
    }

    fn save(&self, cursor: u64) -> Chunk {
        self.memory.save(P::VERSION, cursor)
    }

    fn waiting(&self, wanted: Option<&[u8]>, limit: usize) -> Option<Vec<Pending>> {
        let mut waiting = Waiting::new(limit);
        for (_, key, state, deadline) in self.memory.table.entries(0) {
            if !waiting.is_full() && wanted.is_none_or(|wanted| wanted == key.as_bytes()) {
                waiting.turn_to(key.clone(), deadline.map(|deadline| deadline.time));
                self.plugin.waiting(state, &self.memory.shared, &mut waiting);
            }
        }
        Some(waiting.finish())
    }
}
