//! Has running calls looked in on now and then, and sleeps while there are none.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

/// The grain of the time limit.
const EPOCH: Duration = Duration::from_millis(100);

/// How often it wakes by itself, to see whether its engine is still there.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Ticker {
    thread: Thread,
    calls: Arc<AtomicUsize>,
}

impl Ticker {
    pub fn start(engine: &Engine) -> std::io::Result<Self> {
        let (engine, calls) = (engine.weak(), Arc::<AtomicUsize>::default());
        let running = calls.clone();
        let spawned = thread::Builder::new().name("epoch".to_owned()).spawn(move || {
            while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
                if running.load(Ordering::SeqCst) == 0 {
                    thread::park_timeout(LONGEST_SLEEP);
                }
                thread::sleep(EPOCH);
            }
        })?;
        Ok(Self { thread: spawned.thread().clone(), calls })
    }

    /// Ticks for as long as a call runs.
    pub fn during<T>(&self, call: impl FnOnce() -> T) -> T {
        self.calls.fetch_add(1, Ordering::SeqCst);
        self.thread.unpark();
        let result = call();
        self.calls.fetch_sub(1, Ordering::SeqCst);
        result
    }
}
