//! `[stability]`: how long to wait for events, and which times to believe.

use super::{Checked, Item, Table};
use crate::model::Duration;

/// `[stability]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stability {
    /// How long an event is held after its time. The default covers a Wi-Fi retry or a busy broker.
    pub window: Duration,
    /// How long an id is remembered. The default outlasts a device's reconnecting and sending again.
    pub remember: Duration,
    /// How far ahead of its arrival a time is believed. The default is beyond the drift of a clock
    /// that is set now and then, and well short of a wrong time zone.
    pub max_ahead: Duration,
}

impl Stability {
    pub(super) fn read(table: Table) -> Checked<Self> {
        let mut table = table.only(&["mode", "window", "remember", "max_ahead"])?;
        table.read("mode", |mode| mode.choice(&[("fixed", ())]))?;
        let mut span = |key, seconds| {
            Ok(table.read(key, Item::duration)?.unwrap_or(Duration::from_secs(seconds)))
        };
        Ok(Self {
            window: span("window", 2)?,
            remember: span("remember", 600)?,
            max_ahead: span("max_ahead", 60)?,
        })
    }
}
