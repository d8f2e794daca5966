//! An ordered collection that remembers summaries of its parts.
//!
//! It is a treap whose priorities are hashes of the items' serial numbers. Its shape, and so the
//! order in which a summary rounds, depends on the items alone and not on how they came together:
//! a tree that is read back from saved state gives the very same results.

use std::any::Any;
use std::cmp::Ordering;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::summary::Summary;

/// How many summaries a tree can remember: one for each bit of `Node::fresh`.
pub const SLOTS: usize = u64::BITS as usize;

/// A part of no more items is summarised anew each time, which spares most nodes the memory.
const SMALL: usize = 4;

pub trait Item {
    type Order: Ord;

    /// Where it belongs. No two items of a tree are alike in this.
    fn order(&self) -> Self::Order;

    /// A number that no other item of the tree has.
    fn serial(&self) -> u64;
}

pub struct Tree<T>(Option<Box<Node<T>>>);

struct Node<T> {
    before: Tree<T>,
    after: Tree<T>,
    len: usize,
    /// The slots of `summaries` that are up to date.
    fresh: u64,
    summaries: Vec<Option<Box<dyn Any>>>,
    item: T,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Item> Node<T> {
    /// The finaliser of SplitMix64, which gives no two numbers the same hash.
    fn priority(&self) -> u64 {
        let hash = self.item.serial();
        let hash = (hash ^ hash >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let hash = (hash ^ hash >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        hash ^ hash >> 31
    }

    fn changed(mut self: Box<Self>) -> Tree<T> {
        (self.len, self.fresh) = (self.before.len() + 1 + self.after.len(), 0);
        Tree(Some(self))
    }

    fn remember<S: Summary>(&mut self, slot: usize, summary: S) {
        if self.summaries.len() <= slot {
            self.summaries.resize_with(slot + 1, || None);
        }
        match self.summaries[slot].as_mut().and_then(|kept| kept.downcast_mut()) {
            Some(kept) => *kept = summary,
            None => self.summaries[slot] = Some(Box::new(summary)),
        }
        self.fresh |= 1 << slot;
    }

    fn remembered<S: Summary>(&self, slot: usize) -> Option<&S> {
        if self.fresh >> slot & 1 == 0 {
            return None;
        }
        self.summaries[slot].as_ref()?.downcast_ref()
    }
}

impl<T: Item> Tree<T> {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |node| node.len)
    }

    pub fn first(&self) -> Option<&T> {
        self.end(|node| &node.before)
    }

    pub fn last(&self) -> Option<&T> {
        self.end(|node| &node.after)
    }

    fn end(&self, side: impl Fn(&Node<T>) -> &Self) -> Option<&T> {
        let path = std::iter::successors(self.0.as_deref(), |node| side(node).0.as_deref());
        path.last().map(|node| &node.item)
    }

    /// The items in order. Skipping any number of them is as quick as finding one.
    pub fn iter(&self) -> Iter<'_, T> {
        let mut iter = Iter { path: SmallVec::new(), left: self.len() };
        iter.descend(self, 0);
        iter
    }

    pub fn insert(&mut self, item: T) {
        let (before, after) = Default::default();
        let mut new =
            Box::new(Node { before, after, len: 1, fresh: 0, summaries: Vec::new(), item });
        let (order, priority) = (new.item.order(), new.priority());
        let mut tree = self;
        while tree.0.as_ref().is_some_and(|node| node.priority() > priority) {
            let Some(node) = &mut tree.0 else { return };
            (node.len, node.fresh) = (node.len + 1, 0);
            tree = if order < node.item.order() { &mut node.before } else { &mut node.after };
        }
        (new.before, new.after) = tree.take().split(&order);
        *tree = new.changed();
    }

    pub fn remove(&mut self, order: &T::Order) -> Option<T> {
        let node = self.0.as_mut()?;
        let removed = match order.cmp(&node.item.order()) {
            Ordering::Less => node.before.remove(order)?,
            Ordering::Greater => node.after.remove(order)?,
            Ordering::Equal => {
                let Node { before, after, item, .. } = *self.0.take()?;
                *self = before.append(after);
                return Some(item);
            }
        };
        (node.len, node.fresh) = (node.len - 1, 0);
        Some(removed)
    }

    pub fn pop_first(&mut self) -> Option<T> {
        let mut tree = self;
        while tree.0.as_ref()?.before.0.is_some() {
            let node = tree.0.as_mut()?;
            (node.len, node.fresh) = (node.len - 1, 0);
            tree = &mut node.before;
        }
        let Node { after, item, .. } = *tree.0.take()?;
        *tree = after;
        Some(item)
    }

    /// The summary of the items that have one. A `slot` must always be given the same `of`.
    pub fn summary<S: Summary>(&mut self, slot: usize, of: &impl Fn(&T) -> Option<S>) -> Option<S> {
        let node = self.0.as_mut()?;
        if let Some(summary) = node.remembered::<Option<S>>(slot) {
            return summary.clone();
        }
        let mut summary = of(&node.item);
        if node.before.0.is_some() {
            summary = node.before.summary(slot, of).then(summary);
        }
        if node.after.0.is_some() {
            summary = summary.then(node.after.summary(slot, of));
        }
        if node.len > SMALL {
            node.remember(slot, summary.clone());
        }
        summary
    }

    fn take(&mut self) -> Self {
        Self(self.0.take())
    }

    /// The items before `order`, and the rest.
    fn split(self, order: &T::Order) -> (Self, Self) {
        let Some(mut node) = self.0 else { return Default::default() };
        let rest;
        if node.item.order() < *order {
            (node.after, rest) = node.after.take().split(order);
            (node.changed(), rest)
        } else {
            (rest, node.before) = node.before.take().split(order);
            (rest, node.changed())
        }
    }

    fn append(self, later: Self) -> Self {
        match (self.0, later.0) {
            (Some(mut early), Some(late)) if early.priority() > late.priority() => {
                early.after = early.after.take().append(Self(Some(late)));
                early.changed()
            }
            (Some(early), Some(mut late)) => {
                late.before = Self(Some(early)).append(late.before.take());
                late.changed()
            }
            (early, late) => Self(early.or(late)),
        }
    }
}

pub struct Iter<'a, T> {
    /// The nodes whose item and later part are still to come, the next one last.
    path: SmallVec<[&'a Node<T>; 24]>,
    left: usize,
}

impl<'a, T: Item> Iter<'a, T> {
    /// Goes down to the item of `tree` that has `skip` items before it.
    fn descend(&mut self, mut tree: &'a Tree<T>, mut skip: usize) {
        while let Some(node) = &tree.0 {
            if let Some(beyond) = skip.checked_sub(node.before.len() + 1) {
                (tree, skip) = (&node.after, beyond);
            } else {
                self.path.push(node);
                tree = &node.before;
            }
        }
    }
}

impl<'a, T: Item> Iterator for Iter<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        let node = self.path.pop()?;
        self.descend(&node.after, 0);
        self.left -= 1;
        Some(&node.item)
    }

    fn nth(&mut self, mut skip: usize) -> Option<&'a T> {
        self.left = self.left.saturating_sub(skip);
        while skip > 0 {
            let after = &self.path.pop()?.after;
            self.descend(after, skip - 1);
            skip = (skip - 1).saturating_sub(after.len());
        }
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T: Item> ExactSizeIterator for Iter<'_, T> {}

impl<T: Item + PartialEq> PartialEq for Tree<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter())
    }
}

impl<T: Item + Serialize> Serialize for Tree<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.iter())
    }
}

impl<'de, T: Item + Deserialize<'de>> Deserialize<'de> for Tree<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut tree = Self::default();
        Vec::deserialize(input)?.into_iter().for_each(|item| tree.insert(item));
        Ok(tree)
    }
}
