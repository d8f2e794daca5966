//! How a rule says what it is waiting for.

use weir_expr::{Key, Time};

use crate::Stamped;
use crate::wit::Pending;

/// Enough events to see what is going on, of the thousands that a key may hold.
const MOST_HELD: usize = 16;

/// Gathers what a rule is waiting for, key by key.
pub struct Waiting {
    all: Vec<Pending>,
    limit: usize,
    key: Key,
    deadline: Option<Time>,
}

impl Waiting {
    /// With room for `limit` notes.
    pub fn new(limit: usize) -> Self {
        Self { all: Vec::new(), limit, key: Key::all(), deadline: None }
    }

    /// Further notes are about this key, which has this deadline.
    pub fn turn_to(&mut self, key: Key, deadline: Option<Time>) {
        (self.key, self.deadline) = (key, deadline);
    }

    /// The key's deadline.
    pub fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// Notes something that is awaited, and when the wait ends by itself.
    pub fn note(&mut self, description: impl Into<String>, until: Option<Time>) {
        self.note_holding::<crate::Held>(description, until, []);
    }

    /// The same, with the events that it rests on.
    pub fn note_holding<'a, E: Stamped + 'a>(
        &mut self,
        description: impl Into<String>,
        until: Option<Time>,
        held: impl IntoIterator<Item = &'a E>,
    ) {
        if !self.is_full() {
            self.all.push(Pending {
                key: self.key.as_bytes().to_vec(),
                description: description.into(),
                held: held.into_iter().take(MOST_HELD).map(|held| held.bytes().to_vec()).collect(),
                deadline: until.map(Time::micros),
                extras: Vec::new(),
            });
        }
    }

    /// Whether further notes would be dropped.
    pub fn is_full(&self) -> bool {
        self.all.len() >= self.limit
    }

    /// All the notes.
    pub fn finish(self) -> Vec<Pending> {
        self.all
    }
}
