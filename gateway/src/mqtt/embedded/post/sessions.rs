//! The life of a session: its connections, its subscriptions and its end.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::Post;
use super::file::Change;
use super::filters::Terms;
use super::letter::Rank;
use super::mailbox::Mailbox;
use crate::mqtt::embedded::MAX_CLIENTS;
use crate::mqtt::interest::overlap;
use crate::mqtt::load::Trouble;

/// The bytes of all subscriptions.
const MAX_SUBSCRIBED: usize = 16 << 20;
/// The bytes of one session's filters, and their number.
const MAX_FILTER_TEXT: usize = 256 << 10;
const MAX_FILTERS: usize = 2_000;
/// The QoS 2 messages of one client that are remembered until it releases them.
const MAX_UNRELEASED: usize = 1_024;

/// Whose a session is. Under another username, its client id never gets what it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub username: Option<Arc<str>>,
    pub client: Arc<str>,
}

/// How a session reaches the task of its connection.
#[derive(Default)]
pub struct Line {
    /// There may be something to send.
    pub mail: Notify,
    /// The task is to end.
    pub cut: Notify,
    /// It is cut for a connection that goes on with the session.
    pub resumed: AtomicBool,
    /// The task has ended.
    pub free: Notify,
}

pub struct Session {
    pub owner: Owner,
    /// How long it outlives a connection.
    pub life_secs: u32,
    pub filters: BTreeMap<Box<str>, Terms>,
    pub mailbox: Mailbox,
    /// It is in the file.
    pub stored: bool,
    /// Since when it has had no connection.
    pub away: Option<Instant>,
    /// The task outlasts its connection until the will is dealt with.
    pub line: Option<Arc<Line>>,
    unreleased: VecDeque<NonZeroU16>,
}

impl Session {
    pub fn new(owner: Owner) -> Self {
        let (filters, mailbox, unreleased) = Default::default();
        let away = Some(Instant::now());
        Self { owner, life_secs: 0, filters, mailbox, stored: false, away, line: None, unreleased }
    }

    fn is_over(&self, now: Instant) -> bool {
        let life = Duration::from_secs(self.life_secs.into());
        self.line.is_none() && self.away.is_some_and(|away| now - away >= life)
    }
}

impl Post {
    pub fn session_of(&self, client: &str) -> Option<&Session> {
        self.sessions.get(self.numbers.get(client)?)
    }

    /// Whether any client is connected.
    pub fn has_listeners(&self) -> bool {
        self.sessions.values().any(|session| session.line.is_some())
    }

    /// Gives a connection a session that has no line. Says its number, and whether it is an old one.
    pub fn attach(&mut self, owner: Owner, clean: bool, line: Arc<Line>) -> (u64, bool) {
        let old = self.numbers.get(&owner.client).copied();
        let lives =
            |old: &u64| self.sessions.get(old).is_some_and(|it| !it.is_over(Instant::now()));
        let number = old.filter(|old| !clean && lives(old)).unwrap_or_else(|| {
            old.and_then(|old| self.end(old));
            if self.sessions.len() >= MAX_CLIENTS {
                self.evict(false);
            }
            self.serial += 1;
            self.serial
        });
        self.numbers.insert(owner.client.clone(), number);
        let session = self.sessions.entry(number).or_insert_with(|| Session::new(owner));
        (session.away, session.line) = (None, Some(line));
        (number, old == Some(number))
    }

    pub fn set_life(&mut self, number: u64, life_secs: u32) {
        let Some(session) = self.sessions.get_mut(&number) else { return };
        if std::mem::replace(&mut session.life_secs, life_secs) != life_secs && session.stored {
            let change = session.as_change(number);
            self.note(change);
        }
        self.save();
    }

    /// The connection is gone. Only what is sent at QoS 1 waits for the next.
    pub fn leave(&mut self, number: u64) {
        if let Some(session) = self.sessions.get_mut(&number).filter(|it| it.away.is_none()) {
            session.away = Some(Instant::now());
            session.mailbox.rewind();
            session.mailbox.take_out(|it| !it.manner.reliable || it.letter.rank == Rank::Status);
        }
    }

    /// The connection's task has ended.
    pub fn release(&mut self, number: u64) {
        self.leave(number);
        let Some(session) = self.sessions.get_mut(&number) else { return };
        session.line = None;
        if session.life_secs == 0 {
            self.end(number);
        }
    }

    /// Ends the sessions that have been absent for too long.
    pub fn expire(&mut self, now: Instant) {
        let over = self.sessions.iter().filter(|(_, session)| session.is_over(now));
        for number in Vec::from_iter(over.map(|(number, _)| *number)) {
            let Some(session) = self.end(number) else { continue };
            let waiting = session.mailbox.iter().filter(|it| !it.letter.is_expired()).count();
            if waiting > 0 && session.life_secs > 0 {
                self.load.report(Trouble::SessionEnded, &session.owner.client, waiting as u64);
            }
        }
    }

    /// Ends an absent session: one without subscriptions if that will do, or else the newest, so
    /// that ever-new client ids do not push out a subscriber of long standing.
    fn evict(&mut self, for_subscriptions: bool) -> bool {
        let absent = || self.sessions.iter().rev().filter(|(_, session)| session.away.is_some());
        let idle = absent().find(|(_, it)| !for_subscriptions && it.filters.is_empty());
        let victim = idle.or_else(|| absent().find(|(_, it)| !it.filters.is_empty()));
        let Some(session) = victim.map(|it| *it.0).and_then(|it| self.end(it)) else {
            return false;
        };
        if !session.filters.is_empty() {
            let waiting = session.mailbox.iter().count() as u64;
            self.load.report(Trouble::SessionEnded, &session.owner.client, waiting);
        }
        true
    }

    pub(super) fn end(&mut self, number: u64) -> Option<Session> {
        let session = self.sessions.remove(&number)?;
        self.numbers.remove(&session.owner.client);
        session.filters.keys().for_each(|filter| self.filters.remove(filter, number));
        session.line.iter().for_each(|line| line.cut.notify_one());
        if session.stored {
            self.note(Change::Ended { session: number });
        }
        Some(session)
    }

    /// Whether the subscription is a new one. None if there is no room for it.
    pub fn subscribe(&mut self, number: u64, filter: &str, terms: Terms) -> Option<bool> {
        let Session { filters, owner, .. } = self.sessions.get(&number)?;
        let (is_new, client) = (!filters.contains_key(filter), owner.client.clone());
        let text = filters.keys().map(|it| it.len()).sum::<usize>() + filter.len();
        let mut fits = !is_new || (filters.len() < MAX_FILTERS && text <= MAX_FILTER_TEXT);
        while fits && is_new && self.filters.weight_with(filter) > MAX_SUBSCRIBED {
            fits = self.evict(true);
        }
        if !fits {
            self.load.report(Trouble::Subscriptions, &client, 0);
            return None;
        }
        self.add(number, filter, terms);
        Some(is_new)
    }

    pub(super) fn add(&mut self, number: u64, filter: &str, terms: Terms) {
        let Some(session) = self.sessions.get_mut(&number) else { return };
        if session.filters.insert(filter.into(), terms) == Some(terms) {
            return;
        }
        self.filters.add(filter, number, terms);
        if session.life_secs > 0 || session.stored {
            if !std::mem::replace(&mut session.stored, true) {
                let change = session.as_change(number);
                self.note(change);
            }
            self.note(Change::Subscribed { session: number, filter: filter.into(), terms });
        }
    }

    /// Whether there was such a subscription.
    pub fn unsubscribe(&mut self, number: u64, filter: &str) -> bool {
        let Some(session) = self.sessions.get_mut(&number) else { return false };
        let existed = session.filters.remove(filter).is_some();
        self.filters.remove(filter, number);
        if existed && session.stored {
            self.note(Change::Unsubscribed { session: number, filter: filter.into() });
        }
        existed
    }

    /// The number, owner and filters of each session.
    pub fn subscriptions(&self) -> Vec<(u64, Owner, Vec<Box<str>>)> {
        let sessions = self.sessions.iter();
        sessions
            .map(|(n, it)| (*n, it.owner.clone(), it.filters.keys().cloned().collect()))
            .collect()
    }

    /// Ends subscriptions that are no longer allowed, with what waits only because of them. A
    /// session that has none left ends too.
    pub fn revoke(&mut self, number: u64, filters: &[Box<str>]) {
        filters.iter().for_each(|filter| _ = self.unsubscribe(number, filter));
        let Some(Session { mailbox, filters, .. }) = self.sessions.get_mut(&number) else { return };
        if filters.is_empty() {
            return drop(self.end(number));
        }
        let is_wanted = |topic: &str| filters.keys().any(|filter| overlap(filter, topic));
        let gone = mailbox.take_out(|delivery| !is_wanted(&delivery.letter.publish.topic));
        self.note_taken(number, &gone);
    }

    /// Whether a QoS 2 message with this id was taken, and has not been released.
    pub fn has_taken(&self, number: u64, id: NonZeroU16) -> bool {
        self.sessions.get(&number).is_some_and(|session| session.unreleased.contains(&id))
    }

    pub fn set_taken(&mut self, number: u64, id: NonZeroU16, taken: bool) {
        let Some(Session { unreleased, .. }) = self.sessions.get_mut(&number) else { return };
        unreleased.retain(|other| *other != id);
        if taken && unreleased.len() == MAX_UNRELEASED {
            unreleased.pop_front();
        }
        unreleased.extend(taken.then_some(id));
    }
}
