//! The `guaranteed` mode: how far all the sources that it waits for have got.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::model::{Text, Time, topic};

#[derive(Debug, Default)]
pub struct Guaranteed {
    /// The greatest time of each source.
    greatest: HashMap<Text, Time>,
    in_order: BTreeSet<(Time, Text)>,
}

impl Guaranteed {
    /// Waits for these sources from now on, and keeps what it knows of them.
    pub fn waiting_for(self, sources: &BTreeSet<Text>) -> Self {
        let known = |source| self.greatest.get(source).copied().unwrap_or(Time::MIN);
        Self {
            greatest: sources.iter().map(|source| (source.clone(), known(source))).collect(),
            in_order: sources.iter().map(|source| (known(source), source.clone())).collect(),
        }
    }

    /// The least of the sources' greatest times.
    pub fn reached(&self) -> Time {
        self.in_order.first().map_or(Time::MIN, |(time, _)| *time)
    }

    /// The same of the children among them. Until one has sent a watermark, as in a file of plain
    /// events, none is in doubt.
    pub fn vouched(&self) -> Time {
        let children = self.in_order.iter().filter(|(_, source)| topic::is_gateway(source));
        let mut times = children.map(|(time, _)| *time);
        let has_any = times.clone().any(|time| time > Time::MIN);
        times.next().filter(|_| has_any).unwrap_or(Time::MAX)
    }

    pub fn save(&self) -> BTreeMap<Text, Time> {
        self.greatest.iter().map(|(source, time)| (source.clone(), *time)).collect()
    }

    pub fn learn(&mut self, source: &Text, time: Time) {
        if let Some(greatest) = self.greatest.get_mut(source)
            && *greatest < time
        {
            self.in_order.remove(&(*greatest, source.clone()));
            self.in_order.insert((time, source.clone()));
            *greatest = time;
        }
    }
}
