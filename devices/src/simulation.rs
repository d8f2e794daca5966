//! Turns walks past readers into the messages that a broker would get.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

/// A place with readers, and the tags that move through it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The gateway's configuration for it, as TOML.
    pub configuration: &'static str,
    /// The first level of its readers' topics.
    pub name: &'static str,
    /// Its readers.
    pub readers: &'static [Reader],
    /// Who goes where.
    pub walks: &'static [Walk],
}

/// An RFID reader at a door.
#[derive(Clone, Copy, Debug)]
pub struct Reader {
    /// Its name in the configuration.
    pub name: &'static str,
    /// The zone into which the door leads.
    pub zone: &'static str,
    /// How long its messages are under way, at least. Each takes up to a fifth longer.
    pub delay: Duration,
}

/// The way of one tag.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    /// Who wears it, by their name in the configuration.
    pub subject: &'static str,
    /// Its EPC.
    pub tag: &'static str,
    /// Each zone that it enters, and how many milliseconds after the start.
    pub stops: &'static [(u64, &'static str)],
}

/// One sighting of a tag, on its way to the broker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    /// Who was seen.
    pub subject: &'static str,
    /// Where.
    pub zone: &'static str,
    /// When, after the start.
    pub seen: Duration,
    /// When its message reaches the broker, after the start.
    pub arrives: Duration,
    /// The message's topic.
    pub topic: String,
    /// Its payload, which has the time of the sighting.
    pub payload: String,
}

impl Site {
    /// All that the readers report of walks that begin at `start`, in order of arrival.
    pub fn reads(&self, start: Timestamp) -> Vec<Read> {
        let mut reads = Vec::new();
        for walk in self.walks {
            for &(millis, zone) in walk.stops {
                let readers = self.readers.iter().filter(|reader| reader.zone == zone);
                let seen = Duration::from_millis(millis);
                reads.extend(readers.map(|reader| self.read(start, walk, reader, seen)));
            }
        }
        reads.sort_by_key(|read| read.arrives);
        reads
    }

    fn read(&self, start: Timestamp, walk: &Walk, reader: &Reader, seen: Duration) -> Read {
        let luck = scatter(seen);
        let payload = json!({
            "epc": walk.tag,
            "seen": format!("{:.3}", start + seen),
            "rssi": -45 - (luck * 20.0) as i32,
        });
        Read {
            subject: walk.subject,
            zone: reader.zone,
            seen,
            arrives: seen + reader.delay.mul_f64(1.0 + luck / 5.0),
            topic: format!("{}/rfid/{}", self.name, reader.name),
            payload: payload.to_string(),
        }
    }
}

/// A number from 0 to 1 that looks like chance, and is the same in every run.
fn scatter(moment: Duration) -> f64 {
    (moment.as_secs_f64() * 1000.0 * std::f64::consts::E).fract()
}
