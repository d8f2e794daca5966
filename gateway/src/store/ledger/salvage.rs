//! What is left of a ledger that has damaged files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{DESK, Desk, Entry, Ledger, Pending, REQUESTS, REVISION, name};
use crate::model::{Content, Digest, Notice};
use crate::store::{Folder, FolderError, damage};

/// What a gateway can start from.
pub struct Salvage {
    /// Where things stand.
    pub desk: Desk,
    /// The revision in force, or else the newest before it that can be read.
    pub head: Option<Entry>,
    /// Each file that was passed over, what is wrong with it, and what that costs.
    damaged: Vec<(PathBuf, String, &'static str)>,
}

impl Ledger {
    /// Reads where things stand, past any damage. It changes nothing.
    pub fn salvage(&self) -> Result<Salvage, FolderError> {
        let mut damaged = Vec::new();
        let cost = "the answers about items are forgotten";
        let stored: Option<Desk> = sound(self.read(DESK), cost, &mut damaged)?;
        let revisions = self.numbers(REVISION);
        let newest = revisions.last().copied().unwrap_or_default();
        let is_lost = stored.is_none();
        let mut desk = stored.unwrap_or(Desk { head: newest, ..Desk::default() });

        let mut head = None;
        for &number in revisions.range(..=desk.head).rev() {
            let cost = "what that revision set over the files has to be set again";
            head = sound(self.entry(number), cost, &mut damaged)?;
            if head.is_some() {
                break;
            }
        }
        for (index, &end) in self.numbers(REQUESTS).range(desk.next_request + 1..).enumerate() {
            let cost = "the changes that waited to be checked have to be asked for again";
            match sound::<Vec<Pending>>(self.read(&name(REQUESTS, end)), cost, &mut damaged)? {
                Some(requests) if is_lost && index == 0 => {
                    desk.next_request = end.saturating_sub(requests.len() as u64);
                }
                Some(_) => {}
                None => desk.next_request = end,
            }
        }
        Ok(Salvage { desk, head, damaged })
    }

    /// Sets aside what [`Self::salvage`] passes over, and the damaged components of its revision.
    pub(in crate::store) fn mend(&self) -> Result<Vec<Notice>, FolderError> {
        let Salvage { head, damaged, .. } = self.salvage()?;
        let components = head.into_iter().flat_map(|it| it.revision.plugins().into_values());
        let of_components = components.filter_map(|it| Folder::check_component(self.data(), it));
        Ok(self.set_aside(damaged).into_iter().chain(of_components).collect())
    }

    /// The components that a kept revision or a waiting item names. It reads every revision, and
    /// also says which of them it has set aside.
    pub fn components(&self, desk: &Desk) -> Result<(BTreeSet<Digest>, Vec<Notice>), FolderError> {
        let waiting = desk.items.values().filter_map(|standing| match standing.waiting {
            Some((Content::Component(digest), _)) => Some(digest),
            _ => None,
        });
        let (mut named, mut damaged): (BTreeSet<_>, _) = (waiting.collect(), Vec::new());
        for number in self.numbers(REVISION) {
            let entry = sound(self.entry(number), "there is no going back to it", &mut damaged)?;
            named.extend(entry.into_iter().flat_map(|it| it.revision.plugins().into_values()));
        }
        Ok((named, self.set_aside(damaged)))
    }

    fn set_aside(&self, damaged: Vec<(PathBuf, String, &str)>) -> Vec<Notice> {
        let set_aside = |(path, cause, cost): (PathBuf, _, _)| {
            damage::try_to_set_aside(self.data(), &path, cause, cost)
        };
        damaged.into_iter().map(set_aside).collect()
    }

    fn data(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }
}

/// What was read, or nothing if it is damaged, which is then noted.
fn sound<T>(
    read: Result<Option<T>, FolderError>,
    cost: &'static str,
    damaged: &mut Vec<(PathBuf, String, &'static str)>,
) -> Result<Option<T>, FolderError> {
    let Err(FolderError::Damaged { path, cause }) = read else { return read };
    damaged.push((path, cause, cost));
    Ok(None)
}
