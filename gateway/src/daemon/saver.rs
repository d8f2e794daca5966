//! Takes checkpoints.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use super::bell::Bell;
use super::keeper::Order;
use crate::config::Storage;
use crate::store::JournalHandle;

pub struct Saver;

impl Saver {
    pub fn new(
        _folder: &Path,
        _storage: Storage,
        _journal: &JournalHandle,
        _keeper: &SyncSender<Order>,
        _runner: &Arc<Bell>,
    ) -> std::io::Result<Self> {
        Ok(Self)
    }

    /// Has one taken soon, though none is due.
    pub fn hurry(&mut self) {}
}
