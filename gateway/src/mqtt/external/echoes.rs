//! Tells the gateway's own messages from a device's, when a broker brings them back.
//!
//! In MQTT 5 each carries a [`Mark`]. MQTT 3.1.1 has no room for one, so there the marks are
//! remembered: in a file too, since the broker keeps an echo for a gateway that is away.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tracing::warn;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::model::Recent;
use crate::mqtt::Publication;

/// How long an echo is waited for. It is longer than a silent cut takes to be noticed.
const WAIT: Duration = Duration::from_secs(60);
/// After so long without a message, the broker has sent all that it had queued.
const QUIET: Duration = Duration::from_secs(5);
/// The most echoes that are waited for, and the least retained topics that are remembered.
const MOST: usize = 100_000;

/// What the file opens with. Each entry after it is a retained topic's hash or 0, and a mark.
const HEADER: &[u8; 16] = b"weir echoes 1\0\0\0";

/// A hash of a topic and a payload. It fits no other message, so it does no harm if a program
/// copies it onto its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark(pub u64);

impl Mark {
    pub fn of(topic: &str, payload: &[u8]) -> Self {
        Self(xxh3_64_with_seed(payload, xxh3_64(topic.as_bytes())))
    }
}

#[derive(Default)]
struct Count {
    sent: u32,
    unheard: u32,
}

pub struct Echoes {
    /// What was sent of late, oldest first.
    sent: VecDeque<(Instant, Mark)>,
    counts: HashMap<Mark, Count>,
    /// What was sent around a break in the connection, and may come any number of times.
    doubtful: HashSet<Mark>,
    connected: Instant,
    heard: Instant,
    /// The last retained message of each topic, by the topic's hash.
    retained: Recent<u64, Mark>,
    path: Option<PathBuf>,
    /// The open file, and how many more entries it takes before it is written anew.
    file: Option<(File, usize)>,
}

impl Echoes {
    pub fn new(now: Instant) -> Self {
        Self {
            sent: VecDeque::new(),
            counts: HashMap::new(),
            doubtful: HashSet::new(),
            connected: now,
            heard: now,
            retained: Recent::new(MOST),
            path: None,
            file: None,
        }
    }

    /// Goes on from what an earlier run left in this file.
    pub fn keep_in(&mut self, path: PathBuf) {
        let bytes = fs::read(&path).unwrap_or_default();
        let (numbers, _) = bytes.strip_prefix(HEADER).unwrap_or_default().as_chunks();
        for entry in numbers.as_chunks().0 {
            match entry.map(u64::from_le_bytes) {
                [0, mark] => drop(self.doubtful.insert(Mark(mark))),
                [topic, mark] => drop(self.retained.insert(topic, Mark(mark))),
            }
        }
        self.path = Some(path);
    }

    /// Notes messages that are about to be sent.
    pub fn expect<'a>(&mut self, batch: impl Iterator<Item = &'a Publication>, now: Instant) {
        let mut entries = Vec::new();
        for Publication { topic, payload, retain, .. } in batch {
            let mark = Mark::of(topic, payload);
            self.note(mark, now).unheard += 1;
            entries.push([0, mark.0]);
            if *retain {
                let topic = xxh3_64(topic.as_bytes());
                // The broker may yet replay the one before it.
                if let Some(before) = self.retained.insert(topic, mark) {
                    self.note(before, now);
                    entries.push([0, before.0]);
                }
                entries.push([topic, mark.0]);
            }
        }
        while self.sent.len() > MOST {
            self.forget_oldest();
        }
        if let Err(error) = self.store(&entries) {
            warn!("cannot note the gateway's own messages, so a restart may hear some: {error}");
            self.path = None;
        }
    }

    /// The connection for input is there, at first or again.
    pub fn connect(&mut self, now: Instant) {
        self.doubtful.extend(self.sent.drain(..).map(|(_, mark)| mark));
        self.counts.clear();
        (self.connected, self.heard) = (now, now);
    }

    /// Forgets what can no longer be on its way. It is called only while the gateway listens.
    pub fn age(&mut self, now: Instant) {
        while self.sent.front().is_some_and(|(sent, _)| now - *sent > WAIT) {
            self.forget_oldest();
        }
        if now - self.heard > QUIET || now - self.connected > WAIT {
            self.doubtful = HashSet::new();
        }
    }

    /// Whether a message that has just come, live or from the retained ones, is the gateway's own.
    pub fn is_echo(&mut self, topic: &str, payload: &[u8], replayed: bool, now: Instant) -> bool {
        self.age(now);
        self.heard = now;
        let mark = Mark::of(topic, payload);
        if replayed {
            return self.retained.get(&xxh3_64(topic.as_bytes())) == Some(&mark)
                || self.counts.contains_key(&mark)
                || self.doubtful.contains(&mark);
        }
        let count = self.counts.get_mut(&mark).filter(|count| count.unheard > 0);
        count.map(|count| count.unheard -= 1).is_some() || self.doubtful.contains(&mark)
    }

    fn note(&mut self, mark: Mark, now: Instant) -> &mut Count {
        self.sent.push_back((now, mark));
        let count = self.counts.entry(mark).or_default();
        count.sent += 1;
        count
    }

    fn forget_oldest(&mut self) {
        let Some((_, mark)) = self.sent.pop_front() else { return };
        if let Some(Count { sent: sent @ 2.., unheard }) = self.counts.remove(&mark) {
            self.counts.insert(mark, Count { sent: sent - 1, unheard: unheard.min(sent - 1) });
        }
    }

    /// A write that has returned survives `kill -9`.
    fn store(&mut self, entries: &[[u64; 2]]) -> io::Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| !entries.is_empty()) else { return Ok(()) };
        if let Some((file, room)) = self.file.as_mut().filter(|(_, room)| *room >= entries.len()) {
            *room -= entries.len();
            return file.write_all(&bytes(entries));
        }
        let live = self.counts.keys().chain(&self.doubtful).map(|mark| [0, mark.0]);
        let retained = self.retained.iter().map(|(topic, mark)| [*topic, mark.0]);
        let (all, draft) = (Vec::from_iter(live.chain(retained)), path.with_extension("new"));
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&[&HEADER[..], &bytes(&all)].concat())?;
        fs::rename(draft, path)?;
        self.file = Some((file, all.len() + 64));
        Ok(())
    }
}

fn bytes(entries: &[[u64; 2]]) -> Vec<u8> {
    entries.as_flattened().iter().flat_map(|number| number.to_le_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn send(echoes: &mut Echoes, payload: &str, now: Instant) {
        let (topic, payload) = ("lamp".to_owned(), payload.to_owned().into());
        let message = Publication { topic, payload, retain: true, ..Publication::default() };
        echoes.expect([&message].into_iter(), now);
    }

    #[test]
    fn each_message_comes_back_once_and_only_soon() {
        let now = Instant::now();
        let mut echoes = Echoes::new(now);
        for payload in ["on", "on", "off"] {
            send(&mut echoes, payload, now);
        }
        let heard =
            ["on", "dim", "on", "on"].map(|it| echoes.is_echo("lamp", it.as_bytes(), false, now));
        assert_eq!(heard, [true, false, true, false]);
        assert!(!echoes.is_echo("lamp", b"off", false, now + 2 * WAIT));
    }

    #[test]
    fn a_restart_knows_what_the_broker_has_queued_and_retained() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Instant::now());
        let [mut before, mut after] = [Echoes::new(now), Echoes::new(now)];
        before.keep_in(folder.path().join("echoes"));
        (0..=200).for_each(|number| send(&mut before, &number.to_string(), now));
        after.keep_in(folder.path().join("echoes"));
        let (later, settled) = (now + 9 * WAIT, now + 9 * WAIT + 2 * QUIET);
        after.connect(later);
        assert!([b"100", b"200", b"200"].iter().all(|it| after.is_echo("lamp", *it, false, later)));
        assert!(!after.is_echo("lamp", b"200", false, settled));
        assert_eq!(
            [b"200", b"199"].map(|it| after.is_echo("lamp", it, true, settled)),
            [true, false]
        );
        send(&mut after, "201", settled);
        assert!(after.is_echo("lamp", b"200", true, settled));
    }
}
