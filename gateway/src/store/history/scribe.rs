//! Writes the pipeline's outputs into the tables of one transaction.

use redb::WriteTransaction;

use super::changes::Changes;
use super::contexts::Contexts;
use super::events::Events;
use super::texts::Texts;
use super::{Fault, alerts, gather};
use crate::model::{Alert, AlertChange, Event, Origin, Output, Time};
use crate::store::{JournalHandle, codec};

pub struct Scribe<'t> {
    events: Events<'t>,
    alerts: alerts::Tables<'t>,
    changes: Changes<'t>,
    contexts: Contexts<'t>,
    texts: Texts<'t>,
    journal: &'t JournalHandle,
    /// How many alerts were ever stored.
    stored: &'t mut u64,
    /// The bytes of the alerts and contexts that it has added.
    added: u64,
}

impl<'t> Scribe<'t> {
    pub fn open(
        transaction: &'t WriteTransaction,
        journal: &'t JournalHandle,
        stored: &'t mut u64,
    ) -> Result<Self, Fault> {
        Ok(Self {
            events: Events::open(transaction)?,
            alerts: alerts::Tables::open(transaction)?,
            changes: Changes::open(transaction)?,
            contexts: Contexts::open(transaction)?,
            texts: Texts::open(transaction)?,
            journal,
            stored,
            added: 0,
        })
    }

    pub fn write(&mut self, output: &Output) -> Result<(), Fault> {
        match output {
            Output::Event(derived) => {
                self.events.add(derived, self.texts.keep_for(&derived.event)?)?;
                // What a shadow rule would have set is not published, and is no value.
                self.added += if derived.publish { self.contexts.set(&derived.event)? } else { 0 };
                Ok(())
            }
            Output::Forgotten(announcement) => self.contexts.forget(announcement),
            Output::Alert(change) => self.alert(change),
            Output::Rules(rules) => self.texts.put_in_force(rules),
            _ => Ok(()),
        }
    }

    /// Stores an alert, what happened to it, and the evidence if that raised or cleared it.
    pub fn alert(&mut self, change: &AlertChange) -> Result<(), Fault> {
        let alert = &change.alert;
        let (place, mut before) = self.alerts.put(alert, self.stored)?;
        if before.take_if(|before| raises_again(before, change)).is_some() {
            for table in [&mut self.alerts.raised_by, &mut self.alerts.cleared_by] {
                if let Some(bytes) = table.remove(place)? {
                    self.texts.release(&codec::decode(bytes.value())?)?;
                }
            }
        }
        self.changes.add(place, before.as_ref(), change)?;
        if before.is_none() {
            let evidence = self.evidence(change, "alert.raised", alert.raised)?;
            self.alerts.raised_by.insert(place, &*evidence)?;
            self.added += alerts::OVERHEAD;
        }
        if let (None, Some(time)) = (before.and_then(|before| before.cleared), alert.cleared) {
            let evidence = self.evidence(change, "alert.cleared", time)?;
            self.alerts.cleared_by.insert(place, &*evidence)?;
        }
        Ok(())
    }

    /// Says about how many bytes were added.
    pub fn close(self) -> Result<u64, Fault> {
        self.texts.close()?;
        Ok(self.added + self.events.added)
    }

    fn evidence(&mut self, change: &AlertChange, kind: &str, time: Time) -> Result<Vec<u8>, Fault> {
        let event = change.event.clone().filter(|event| event.kind == kind);
        let event = event.unwrap_or_else(|| unannounced(&change.alert, kind, time).into());
        let text = self.texts.of(&event)?;
        let evidence = gather::gather(&event, text, &change.causes, &self.events, self.journal)?;
        self.texts.hold(&evidence)?;
        let bytes = codec::encode(&evidence)?;
        self.added += bytes.len() as u64;
        Ok(bytes)
    }
}

/// Whether a stored alert starts its life anew, as in a second replay, perhaps under other rules.
fn raises_again(before: &Alert, AlertChange { alert, event, .. }: &AlertChange) -> bool {
    let is_raising = event.as_ref().is_some_and(|event| event.kind == "alert.raised");
    alert.cleared.is_none() && (before.cleared.is_some() || (is_raising && !before.suppressed))
}

/// Stands at the top of the evidence for a change that made no event, as a suppressed alert's do.
fn unannounced(alert: &Alert, kind: &str, time: Time) -> Event {
    Event {
        id: alert.id.clone(),
        subject: alert.subject.clone(),
        zone: alert.zone.clone(),
        origin: Origin::Rule { gateway: Default::default(), rule: alert.rule.clone() },
        ..Event::new(kind, time, "")
    }
}
