//! One instance of a plugin, and how any call into it is bounded.

use std::time::{Duration, Instant};

use wasmtime::{Store, UpdateDeadline};

use super::host::Host;
use super::wit::{self, types};
use super::{EPOCH, Plugin, Setup, trace, unpack};
use crate::model::plugin::{Fault, SavedState};
use crate::model::{Batch, ContextReader};

/// The store of one rule, filter or decoder.
pub struct Instance {
    store: Store<Host>,
    /// The time limit, in epochs.
    epochs: i64,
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
        // Counting the epochs in which the call was seen running, rather than the time that has
        // passed, does not blame a plugin for a suspended or swapping machine.
        store.epoch_deadline_callback(move |mut store| {
            store.data_mut().epochs_left -= 1;
            if store.data().epochs_left < 0 {
                wasmtime::bail!("it ran for longer than {limit} (limits.time)");
            }
            Ok(UpdateDeadline::Continue(1))
        });
        let epochs = 1 + limit.micros() / EPOCH.micros();
        Self { store, epochs, needs_moment: plugin.needs_moment, busy: Duration::ZERO }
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
        let more = (size >> 20) as i64 * self.epochs;
        self.attempt(saved.is_some(), |store| {
            store.data_mut().epochs_left += more;
            call(store)
        })
    }

    /// Makes one call. One that only just kept to the limit must not fail when it is `repeated`,
    /// nor log again.
    pub fn attempt<T>(
        &mut self,
        repeated: bool,
        call: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        self.store.data_mut().epochs_left = if repeated { 10 * self.epochs } else { self.epochs };
        self.store.set_epoch_deadline(1);
        let started = Instant::now();
        let result = call(&mut self.store);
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
        let epochs = self.epochs;
        self.attempt(true, |store| {
            let (mut chunks, mut size, mut cursor) = (Vec::new(), 0, Some(0));
            while let Some(at) = cursor {
                let types::Chunk { bytes, next } = chunk(store, at)?;
                let mebibytes = size >> 20;
                size += (bytes.len() + size_of_val(&bytes)) as u64;
                store.data_mut().epochs_left += ((size >> 20) - mebibytes) as i64 * epochs;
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
