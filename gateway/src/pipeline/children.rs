//! What has been heard of the gateways below. Each sends its watermark however silent its site is,
//! so one that sends nothing is cut off.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{Duration, Text, Time};

/// Three times the longest pause between a child's messages.
const PATIENCE: Duration = Duration::from_secs(15);

/// How the link to a child is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChildLink {
    /// It has been heard lately.
    Up,
    /// It has, but this gateway does not wait as long as it is behind, so its outputs are late.
    Behind,
    /// It has not, and this gateway has not been listening for long.
    Awaited,
    /// It has not.
    CutOff,
}

/// One child.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChildReport {
    /// Its name.
    pub name: Text,
    /// Whether it is heard.
    pub link: ChildLink,
    /// When its last message came.
    pub last_seen: Option<Time>,
    /// It has sent all that is before this.
    pub watermark: Option<Time>,
}

/// It is not saved, since a restart is a gap, after which each child is awaited anew.
#[derive(Default)]
pub(super) struct Children(BTreeMap<Text, Child>);

#[derive(Default)]
struct Child {
    /// Since when it could have been heard.
    awaited: Option<Time>,
    last_seen: Option<Time>,
    watermark: Option<Time>,
    /// When it last sent a watermark that this gateway's had passed.
    behind: Option<Time>,
}

impl Children {
    /// Keeps what it knows of those that stay.
    pub fn configure(&mut self, names: &BTreeSet<Text>, now: Option<Time>) {
        self.0.retain(|name, _| names.contains(name));
        for name in names {
            self.0.entry(name.clone()).or_insert(Child { awaited: now, ..Child::default() });
        }
    }

    /// A child has sent an output, or its watermark, while this gateway's is at `own`.
    pub fn hear(&mut self, name: &Text, at: Time, watermark: Option<Time>, own: Time) {
        if let Some(child) = self.0.get_mut(name) {
            (child.last_seen, child.watermark) = (Some(at), child.watermark.max(watermark));
            child.behind = watermark.filter(|time| *time < own).map(|_| at).or(child.behind);
        }
    }

    /// No child could be heard until then.
    pub fn excuse(&mut self, until: Time) {
        self.0.values_mut().for_each(|child| child.awaited = Some(until));
    }

    pub fn reports(&self, now: Time) -> impl Iterator<Item = ChildReport> {
        self.0.iter().map(move |(name, &Child { awaited, last_seen, watermark, behind })| {
            let is_recent = |time: Time| now - time <= PATIENCE;
            let link = match last_seen {
                _ if behind.is_some_and(is_recent) => ChildLink::Behind,
                Some(time) if is_recent(time) => ChildLink::Up,
                _ if awaited.is_none_or(is_recent) => ChildLink::Awaited,
                _ => ChildLink::CutOff,
            };
            ChildReport { name: name.clone(), link, last_seen, watermark }
        })
    }
}
