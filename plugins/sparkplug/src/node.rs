//! What is known of one edge node and the devices behind it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use weir_sdk::Time;
use weir_sdk::expr::Text;

use crate::catalogue::Catalogue;

#[derive(Default, Serialize, Deserialize)]
pub struct Node {
    /// Those that have not died. The node itself has the empty name.
    devices: BTreeMap<Text, Catalogue>,
    /// How many those and their metrics are.
    held: usize,
    /// The `bdSeq` of its birth, while that is sure to be its latest.
    pub session: Option<u64>,
    pub dead: bool,
    next_seq: Option<u8>,
    missing: BTreeSet<u8>,
    /// When those are given up.
    pub gap_due: Option<Time>,
    /// When it was last asked for a rebirth.
    pub asked: Option<Time>,
    /// The number of its latest message, among those of all nodes.
    pub heard: u64,
}

impl Node {
    /// What it counts for toward `limits.keys`.
    pub fn size(&self) -> usize {
        self.held.max(1)
    }

    /// Whether its count is that of its devices, as it need not be in saved state.
    pub fn is_sound(&self) -> bool {
        self.held == self.devices.values().map(|catalogue| 1 + catalogue.size()).sum::<usize>()
    }

    /// Takes a device out, to be put back unless it has died.
    pub fn take(&mut self, device: &str) -> Option<Catalogue> {
        self.devices.remove(device).inspect(|catalogue| self.held -= 1 + catalogue.size())
    }

    /// Keeps a device, if the node then holds no more than `most`.
    pub fn put(&mut self, device: &str, catalogue: Catalogue, most: usize) {
        if catalogue.size() < most.saturating_sub(self.held) {
            self.held += 1 + catalogue.size();
            self.devices.insert(device.into(), catalogue);
        }
    }

    /// How many metrics one more device may have.
    pub fn room(&self, most: usize) -> usize {
        most.saturating_sub(self.held + 1)
    }

    /// A new birth may give the aliases other meanings. Its devices stay, to die with it.
    pub fn begin_again(&mut self) {
        self.devices.values_mut().for_each(|catalogue| *catalogue = Catalogue::default());
        self.held = self.devices.len();
        (self.session, self.next_seq) = (None, None);
        self.close_gap();
    }

    /// Returns the devices that die with it.
    pub fn die(&mut self) -> Vec<Text> {
        let devices = std::mem::take(&mut self.devices);
        *self = Self { dead: true, session: self.session, asked: self.asked, ..Self::default() };
        devices.into_keys().filter(|device| !device.is_empty()).collect()
    }

    /// Counts a message. If it skips some, they are waited for until `due`.
    pub fn count(&mut self, seq: u8, due: Time) {
        let mut next = self.next_seq.unwrap_or(seq);
        if seq != next && (self.missing.remove(&seq) || seq.wrapping_add(1) == next) {
            self.gap_due.take_if(|_| self.missing.is_empty());
            return;
        }
        while next != seq {
            self.missing.insert(next);
            self.gap_due.get_or_insert(due);
            next = next.wrapping_add(1);
        }
        self.next_seq = Some(seq.wrapping_add(1));
    }

    /// Stops waiting, and says how many messages never came.
    pub fn close_gap(&mut self) -> usize {
        self.gap_due = None;
        std::mem::take(&mut self.missing).len()
    }
}
