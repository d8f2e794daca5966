//! How strongly each reader hears one subject, smoothed.
//!
//! Age is counted in rounds and not in seconds, so that one setting serves a tag that is read fifty
//! times a second and one that sends twice a minute.

use serde::{Deserialize, Serialize};
use weir_sdk::expr::Text;
use weir_sdk::{Duration, Time};

use crate::Zone;

/// A round begins with the first sighting that is this long after the start of the one before.
const ROUND: Duration = Duration::from_secs(1);

/// What is left of a reading's weight after each round. Indoors, readings scatter by about 5 dB,
/// and this evens out a few rounds of them without falling far behind someone who walks.
const FADE: f64 = 0.6;

/// Levels are means of `10^(rssi / LEAN)`: the root mean square of the power. Walls, bodies and
/// echoes take far more from a signal than they ever add, so the strong readings say most about distance.
const LEAN: f64 = 5.0;

/// A reading counts as at most so many dB above both the reader's level and its reading before.
/// Without that, a mean that leans to strong readings would follow a single stray one.
const LEAP: f64 = 6.0;

/// A reader that has missed so many whole rounds no longer hears the subject.
const MISSED_ROUNDS: u8 = 3;

/// Past this many, the faintest reader is forgotten.
const MOST_READERS: usize = 32;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Signals {
    round_began: Option<Time>,
    readers: Vec<Reader>,
}

/// Readers are kept apart, or a far one would dilute a near one in the same zone.
#[derive(PartialEq, Serialize, Deserialize)]
struct Reader {
    name: Text,
    zone: Zone,
    /// The weighted mean of its readings, in dBm.
    level: f64,
    weight: f64,
    /// Its last reading.
    last: f64,
    /// How many rounds have begun since its last reading.
    age: u8,
}

impl Reader {
    fn hear(&mut self, rssi: f64) {
        let counted = rssi.min(self.level.max(self.last) + LEAP);
        // Relative to the louder of the two, so that no number can overflow.
        let top = self.level.max(counted);
        let share = |level: f64| 10_f64.powf((level - top) / LEAN);
        let mean = (self.weight * share(self.level) + share(counted)) / (self.weight + 1.0);
        self.level = top + LEAN * mean.log10();
        (self.weight, self.last, self.age) = (self.weight + 1.0, rssi, 0);
    }
}

impl Signals {
    pub fn hear(&mut self, name: Text, zone: &Zone, rssi: f64, time: Time) {
        if self.round_began.is_none_or(|began| time - began >= ROUND) {
            self.begin_round(time);
        }
        match self.readers.iter_mut().find(|reader| reader.name == name && reader.zone == *zone) {
            Some(reader) => reader.hear(rssi),
            None => {
                self.make_room();
                self.readers.push(Reader {
                    name,
                    zone: zone.clone(),
                    level: rssi,
                    weight: 1.0,
                    last: rssi,
                    age: 0,
                });
            }
        }
    }

    /// The zone of the loudest reader, if that leads those of `current` by the margin.
    pub fn favour<'a>(&'a self, current: &'a Zone, margin: f64) -> &'a Zone {
        let loudest = |own: bool| {
            let side = self.readers.iter().filter(|reader| (reader.zone == *current) == own);
            side.max_by(|one, other| one.level.total_cmp(&other.level))
        };
        let leads = |rival: &&Reader| {
            loudest(true)
                .map(|own| rival.level - own.level)
                .is_none_or(|lead| lead > 0.0 && lead >= margin)
        };
        loudest(false).filter(leads).map_or(current, |rival| &rival.zone)
    }

    fn begin_round(&mut self, time: Time) {
        self.round_began = Some(time);
        self.readers.retain(|reader| reader.age < MISSED_ROUNDS);
        for reader in &mut self.readers {
            reader.weight *= FADE;
            reader.age += 1;
        }
    }

    fn make_room(&mut self) {
        let levels = self.readers.iter().map(|reader| reader.level).enumerate();
        if self.readers.len() >= MOST_READERS
            && let Some((faintest, _)) = levels.min_by(|(_, one), (_, other)| one.total_cmp(other))
        {
            self.readers.remove(faintest);
        }
    }
}
