//! The sessions as changes for their file, and back.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::file::{Change, Chore, Content, SessionFile};
use super::letter::{Delivery, Letter, Rank};
use super::{Post, Session};
use crate::mqtt::Publication;

impl Post {
    /// Takes up the sessions that a folder has, as absent ones, and keeps them there from now on.
    pub fn settle_in(&mut self, folder: &Path) {
        let (load, mut waiting) = (self.load.clone(), BTreeMap::new());
        let apply = |change| self.apply(change, &mut waiting);
        let file = SessionFile::open(folder, load, apply);
        for ((session, _), delivery) in waiting {
            if let Some(session) = self.sessions.get_mut(&session) {
                session.mailbox.push(delivery);
            }
        }
        self.file = Some(file);
        if let Some(chore) = self.chore() {
            self.chore_done(chore.run());
        }
    }

    fn apply(&mut self, change: Change, waiting: &mut BTreeMap<(u64, u64), Delivery>) {
        match change {
            Change::Session { session: number, owner, life_secs } => {
                self.serial = self.serial.max(number);
                self.numbers.insert(owner.client.clone(), number);
                let session = self.sessions.entry(number).or_insert_with(|| Session::new(owner));
                (session.life_secs, session.stored) = (life_secs, true);
            }
            Change::Ended { session } => drop(self.end(session)),
            Change::Subscribed { session, filter, terms } => self.add(session, &filter, terms),
            Change::Unsubscribed { session, filter } => drop(self.unsubscribe(session, &filter)),
            Change::Letter { serial, content: Content { topic, payload, correlation }, to } => {
                self.serial = self.serial.max(serial);
                let rank = Rank::of_output(&topic, self.load.prefix());
                let output =
                    Publication { topic: topic.into(), payload, correlation, ..Default::default() };
                let publish = super::packet(&output);
                let letter = Letter::new(serial, publish, rank, self.waiting.clone(), None);
                for (session, manner) in to {
                    waiting.insert((session, serial), Delivery::new(letter.clone(), manner, true));
                }
            }
            Change::Taken { session, serial } => drop(waiting.remove(&(session, serial))),
        }
    }

    /// What has changed then survives `kill -9`.
    pub fn save(&mut self) {
        self.file.iter_mut().for_each(SessionFile::write);
    }

    /// The slow work that the file needs. It is asked for once a second.
    pub fn chore(&mut self) -> Option<Chore> {
        self.file.as_mut()?.chore(|| state(&self.sessions))
    }

    pub fn chore_done(&mut self, outcome: io::Result<Option<(File, usize)>>) {
        if let Some(file) = &mut self.file {
            file.chore_done(outcome);
        }
    }

    pub(super) fn note(&mut self, change: Change) {
        self.file.iter_mut().for_each(|file| file.note(&change));
    }

    /// These need no longer be kept for a session.
    pub(super) fn note_taken<'a>(
        &mut self,
        session: u64,
        gone: impl IntoIterator<Item = &'a Delivery>,
    ) {
        for delivery in gone.into_iter().filter(|delivery| delivery.stored) {
            self.note(Change::Taken { session, serial: delivery.letter.serial });
        }
    }
}

impl Session {
    pub(super) fn as_change(&self, number: u64) -> Change {
        Change::Session { session: number, owner: self.owner.clone(), life_secs: self.life_secs }
    }
}

impl Letter {
    pub(super) fn content(&self) -> Content {
        let properties = self.publish.properties.as_ref();
        Content {
            topic: (*self.publish.topic).into(),
            payload: self.publish.payload.clone(),
            correlation: properties.and_then(|it| it.correlation_data.clone()),
        }
    }
}

fn state(sessions: &BTreeMap<u64, Session>) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut letters: BTreeMap<u64, (&Arc<Letter>, Vec<_>)> = BTreeMap::new();
    for (&number, session) in sessions.iter().filter(|(_, session)| session.stored) {
        changes.push(session.as_change(number));
        changes.extend(session.filters.iter().map(|(filter, &terms)| Change::Subscribed {
            session: number,
            filter: filter.clone(),
            terms,
        }));
        for Delivery { letter, manner, .. } in session.mailbox.iter().filter(|it| it.stored) {
            let (_, to) = letters.entry(letter.serial).or_insert((letter, Vec::with_capacity(1)));
            to.push((number, manner.clone()));
        }
    }
    for (serial, (letter, to)) in letters {
        changes.push(Change::Letter { serial, content: letter.content(), to });
    }
    changes
}
