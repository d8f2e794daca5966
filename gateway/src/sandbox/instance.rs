//! One instance of a plugin, and how any call into it is bounded.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use wasmtime::{Store, UpdateDeadline};

use super::console::Console;
use super::host::Host;
use super::ticker::Ticker;
use super::wit::{self, types};
use super::{Plugin, Setup, trace, unpack};
use crate::model::plugin::{Condition, Fault, SavedState};
use crate::model::{Batch, ContextReader};

/// The store of one filter or decoder, or of some rules.
pub struct Instance {
    store: Store<Host>,
    ticker: Ticker,
    /// `limits.time`
    limit: Duration,
    /// The memory that it took to start.
    memory_at_start: u64,
    /// It can read a clock or draw a random number.
    pub needs_moment: bool,
    /// How long all calls have taken.
    pub busy: Duration,
}

impl Instance {
    pub fn new(plugin: &Plugin, setup: &Setup) -> Self {
        let mut store = Store::new(plugin.pre.engine(), Host::new(setup));
        store.set_hostcall_fuel(unpack::CALL_BYTES);
        store.limiter(|host| host);
        let limit = setup.limits.time;
        // Going by CPU time does not blame a plugin for a busy, suspended or swapping machine.
        store.epoch_deadline_callback(move |mut store| {
            let (host, now) = (store.data_mut(), thread_time());
            let taken = now.saturating_sub(*host.first_seen.get_or_insert(now));
            wasmtime::ensure!(
                taken < host.allowance,
                "it ran for longer than {limit} (limits.time)"
            );
            Ok(UpdateDeadline::Continue(1))
        });
        Self {
            store,
            ticker: plugin.ticker.clone(),
            limit: Duration::from_micros(limit.micros().unsigned_abs()),
            memory_at_start: 0,
            needs_moment: plugin.needs_moment,
            busy: Duration::ZERO,
        }
    }

    /// It is worn when its memory has grown by much: some runtimes leak, and none can give memory
    /// back.
    pub fn condition(&self) -> Condition {
        let Host { memory_cap: cap, memory_used: used, .. } = *self.store.data();
        let start = self.memory_at_start;
        let growth = start.max(cap / 4).min(cap.saturating_sub(start) / 2).max(cap / 16);
        if used > start + growth { Condition::Worn } else { Condition::Sound }
    }

    /// The bytes of its memories and tables.
    pub fn memory(&self) -> u64 {
        self.store.data().memory_used
    }

    /// Each rule of an instance has a console of its own.
    pub fn swap_console(&mut self, console: &mut Console) {
        std::mem::swap(&mut self.store.data_mut().console, console);
    }

    pub fn host(&mut self) -> &mut Host {
        self.store.data_mut()
    }

    /// Makes one call under the time limit.
    pub fn call<T>(
        &mut self,
        call: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        self.attempt(false, call)
    }

    /// Makes the call that starts it, which may take longer for each MiB of its saved state.
    pub fn start<T>(
        &mut self,
        saved: Option<&SavedState>,
        call: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let size: usize = saved.into_iter().flatten().map(Vec::len).sum();
        let more = self.limit.saturating_mul((size >> 20) as u32);
        let started = self.attempt(saved.is_some(), |store| {
            store.data_mut().allow(more);
            call(store)
        });
        self.memory_at_start = self.store.data().memory_used;
        started
    }

    /// Makes one call. One that only just kept to the limit must not fail when it is `repeated`,
    /// nor log again.
    pub fn attempt<T>(
        &mut self,
        repeated: bool,
        call: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let host = self.store.data_mut();
        host.allowance = self.limit.saturating_mul(if repeated { 10 } else { 1 });
        host.first_seen = None;
        self.store.set_epoch_deadline(1);
        let started = Instant::now();
        let result = self.ticker.during(|| call(&mut self.store));
        self.busy += started.elapsed();
        let console = &mut self.store.data_mut().console;
        let answer = result.map_err(|error| trace::fault(&error, console.last_words()))?;
        if repeated {
            drop(console.last_words())
        } else {
            console.flush()
        }
        Ok(answer)
    }

    /// Makes one call with a batch, during which the plugin may read contexts.
    pub fn feed<T>(
        &mut self,
        batch: &Batch,
        contexts: &mut ContextReader,
        call: impl FnOnce(&mut Store<Host>, &types::Batch) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let repeated = contexts.repeats();
        let host = self.store.data_mut();
        if self.needs_moment {
            host.moment.enter(batch);
        }
        host.places.clear();
        host.places.extend(batch.entries.iter().map(|entry| entry.place));
        host.contexts = std::mem::take(contexts);
        let result = self.attempt(repeated, |store| call(store, &wit::batch(batch)));
        *contexts = std::mem::take(&mut self.store.data_mut().contexts);
        result
    }

    /// Gathers the chunks of its state, all under one time limit: the longer, and once more for
    /// each MiB, since a state that is not saved is lost at the next start.
    pub fn save(
        &mut self,
        chunk: impl Fn(&mut Store<Host>, u64) -> wasmtime::Result<types::Chunk>,
    ) -> Result<SavedState, Fault> {
        let limit = self.limit;
        self.attempt(true, |store| {
            let (mut chunks, mut size, mut cursor) = (Vec::new(), 0, Some(0));
            while let Some(at) = cursor {
                let types::Chunk { bytes, next } = chunk(store, at)?;
                let mebibytes = size >> 20;
                size += (bytes.len() + size_of_val(&bytes)) as u64;
                store.data_mut().allow(limit.saturating_mul(((size >> 20) - mebibytes) as u32));
                wasmtime::ensure!(
                    size <= store.data().memory_cap,
                    "its saved state is larger than its memory may be (limits.memory)"
                );
                chunks.push(bytes);
                cursor = next;
            }
            Ok(chunks)
        })
    }
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
