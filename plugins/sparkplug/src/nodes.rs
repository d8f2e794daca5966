//! All nodes, within a limit, and how they are saved.

use std::collections::{BTreeMap, BTreeSet};

use weir_sdk::Time;
use weir_sdk::expr::Text;

use crate::node::Node;

/// The first byte of the saved state.
const VERSION: u8 = 1;

/// Each node is known by the topic of its commands.
#[derive(Default)]
pub struct Nodes {
    all: BTreeMap<Text, Node>,
    by_age: BTreeMap<u64, Text>,
    gaps: BTreeSet<(Time, Text)>,
    size: usize,
}

impl Nodes {
    /// Takes a node out, to be put back.
    pub fn take(&mut self, name: &Text) -> Node {
        let Some(node) = self.all.remove(name) else { return Node::default() };
        self.by_age.remove(&node.heard);
        if let Some(due) = node.gap_due {
            self.gaps.remove(&(due, name.clone()));
        }
        self.size -= node.size();
        node
    }

    /// Puts a node in as the one that was heard last.
    pub fn put(&mut self, name: Text, mut node: Node) {
        node.heard = self.by_age.last_key_value().map_or(0, |(heard, _)| heard + 1);
        self.by_age.insert(node.heard, name.clone());
        self.gaps.extend(node.gap_due.map(|due| (due, name.clone())));
        self.size += node.size();
        self.all.insert(name, node);
    }

    /// A node whose gap has been waited for long enough.
    pub fn overdue(&self, now: Time) -> Option<Text> {
        self.gaps.first().filter(|(due, _)| *due <= now).map(|(_, name)| name.clone())
    }

    /// Forgets the nodes that were heard longest ago until the rest fit, and says how many.
    pub fn shrink_to(&mut self, most: usize) -> usize {
        let before = self.all.len();
        while self.size > most
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.take(&oldest);
        }
        before - self.all.len()
    }

    pub fn save(&self) -> Vec<u8> {
        let nodes: Vec<_> = self.by_age.values().map(|name| (name, &self.all[name])).collect();
        postcard::to_extend(&nodes, vec![VERSION]).expect("postcard holds any node")
    }

    /// None if the bytes are damaged, or of another version.
    pub fn restore(bytes: &[u8]) -> Option<Self> {
        let saved: Vec<(Text, Node)> =
            postcard::from_bytes(bytes.strip_prefix(&[VERSION])?).ok()?;
        let mut nodes = Self::default();
        for (name, node) in saved {
            if !node.is_sound() || nodes.all.contains_key(&name) {
                return None;
            }
            nodes.put(name, node);
        }
        Some(nodes)
    }
}
