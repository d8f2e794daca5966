//! What libFuzzer does not do by itself: seeds, and limits on the heap and on CPU time. Its own
//! limits go by the wall clock, which on a busy machine says little.

use std::alloc::System;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use rustix::process::{Signal, getpid, kill_process};
use rustix::time::{ClockId, clock_gettime};
use weir::sandbox::{COMPILE_COMMAND, serve_compile};

/// An input has 8 KiB at most, and none has a right to more than these.
const HEAP: usize = 64 << 20;
const CPU_AN_INPUT: Duration = Duration::from_secs(5);

#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

/// Counts the starts and the ends of inputs, and so is odd during one.
static TURN: AtomicU64 = AtomicU64::new(0);

type Seeds = fn() -> Vec<Vec<u8>>;
type Check = fn(&[u8]);

/// The parts of a target. An input's first byte picks one.
pub struct Parts(pub &'static [(Check, Seeds)]);

impl Parts {
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let marked = |(mark, (_, seeds)): (u8, &(Check, Seeds))| {
            seeds().into_iter().map(move |seed| [vec![mark], seed].concat())
        };
        (0..).zip(self.0).flat_map(marked).collect()
    }

    pub fn check(&self, bytes: &[u8]) {
        if let [mark, rest @ ..] = bytes {
            self.0[usize::from(*mark) % self.0.len()].0(rest);
        }
    }
}

/// Writes the seeds to the corpus, and sets the limits.
pub fn prepare(seeds: Seeds) {
    let seeds = seeds();
    if let Some(corpus) = env::var_os("WEIR_FUZZ_CORPUS").map(PathBuf::from) {
        fs::create_dir_all(&corpus).unwrap();
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
        }
    }
    ALLOCATOR.set_limit(ALLOCATOR.allocated() + HEAP).unwrap();
    let seconds = env::var("WEIR_FUZZ_SECONDS").map_or(u64::MAX, |text| text.parse().unwrap());
    thread::spawn(move || watch(Duration::from_secs(seconds)));
}

/// Does the work on one input, within the limit on its CPU time.
pub fn watched(check: impl FnOnce()) {
    TURN.fetch_add(1, Ordering::Relaxed);
    check();
    TURN.fetch_add(1, Ordering::Relaxed);
}

/// The sandbox compiles a plugin by running its own program again, which here is the fuzzer.
pub fn serve_if_compiler() {
    if env::args().nth(1).as_deref() == Some(COMPILE_COMMAND) {
        serve_compile().unwrap();
        process::exit(0);
    }
}

fn watch(budget: Duration) {
    let (began, mut seen, mut since, mut ending) = (Instant::now(), 0, Duration::ZERO, false);
    loop {
        thread::sleep(Duration::from_millis(250));
        let used = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
        let turn = TURN.load(Ordering::Relaxed);
        if turn != seen || turn.is_multiple_of(2) {
            (seen, since) = (turn, used);
        }
        assert!(used - since < CPU_AN_INPUT, "one input has taken {CPU_AN_INPUT:?} of CPU time");
        if used >= budget && !ending {
            eprintln!("{used:.0?} of CPU time in {:.0?}", began.elapsed());
            // libFuzzer finishes the input in hand, and prints its figures.
            kill_process(getpid(), Signal::USR1).unwrap();
            ending = true;
        }
    }
}
