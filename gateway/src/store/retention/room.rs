//! Keeps the history's file within its share of `max_size`.
//!
//! redb reuses free pages, and doubles a file that has none. So a file of some size is never let
//! run full: it is made longer while its share allows, and after that the oldest goes.

use crate::model::Time;
use crate::store::history::{Removed, Usage};
use crate::store::{History, HistoryError};

/// In hundredths of the file: from this use on room is made, down to the next. By the last, the use
/// has been measured again. The rest is for the pages that one commit copies.
const FULL: u64 = 80;
const ROOMY: u64 = 72;
const BRIM: u64 = 85;

/// A byte of values takes at most about so many in pages.
const SWELL: u64 = 3;

/// The newest events keep this part of the file, in hundredths: the next alerts are explained by them.
const EVENTS: u64 = 10;

#[derive(Default)]
pub struct Room {
    /// The size of the file and its share, when its use was last measured.
    measured: (u64, u64),
    /// By how much the use may change until it is measured again.
    allowance: u64,
    /// The bytes of pages that are still to be freed: in all, and of events.
    debt: Usage,
    /// The size that the file is to get, once the journal has made way.
    wanted: Option<u64>,
    /// Alerts were removed since this was last reset.
    pub took_alerts: bool,
}

impl Room {
    /// Decides what is to be done, and says how much of the folder the file may soon take.
    pub fn plan(&mut self, history: &mut History, share: u64) -> Result<u64, HistoryError> {
        let size = history.file_size();
        if size <= share / 4 {
            *self = Self { took_alerts: self.took_alerts, ..Self::default() };
            return Ok(2 * size);
        }
        let has_changed = size != self.measured.0 || share < percent(self.measured.1, 95);
        let is_due = has_changed || SWELL * history.turnover >= self.allowance;
        if is_due && self.debt.all == 0 && self.wanted.is_none() {
            let (used, room) = (history.usage()?, size.min(share));
            (history.turnover, self.measured) = (0, (size, share));
            self.allowance = percent(room, BRIM).saturating_sub(used.all).max(room / 20);
            let is_full = used.all > percent(room, FULL);
            if is_full && size < percent(share, 95) {
                self.wanted = Some(share.min(percent(size, 150)));
            } else if is_full {
                let all = used.all - percent(room, ROOMY);
                let events = used.events.saturating_sub(percent(room, EVENTS)).min(all);
                self.debt = Usage { all, events };
            } else if size > percent(share, 115) || used.all < size / 4 {
                self.wanted = Some(share.min(percent(used.all, 150)));
            }
        }
        Ok(size.max(self.wanted.unwrap_or_default()))
    }

    /// Takes a step of the plan, and says whether there may be another.
    pub fn step(&mut self, history: &mut History) -> Result<bool, HistoryError> {
        if let Some(size) = self.wanted.take() {
            match history.resize(size) {
                Err(error) if error.is_busy() => self.wanted = Some(size),
                resized => resized?,
            }
            self.measured.0 = history.file_size();
            return Ok(false);
        }
        let Usage { all, events } = self.debt;
        if all == 0 {
            return Ok(false);
        }
        let Removed { bytes, more } = match events {
            0 => history.remove_alerts(None, all.div_ceil(SWELL))?,
            _ => history.remove_events(Time::MAX, events.div_ceil(SWELL))?,
        };
        self.took_alerts |= events == 0 && bytes > 0;
        let paid = SWELL * bytes;
        self.debt = Usage {
            all: if more || events > 0 { all.saturating_sub(paid) } else { 0 },
            events: if more { events.saturating_sub(paid) } else { 0 },
        };
        // A file that is far too large is measured again at once, until it can be made shorter.
        if bytes > 0 && self.measured.0 > percent(self.measured.1, 115) {
            self.allowance = 0;
        }
        Ok(self.debt.all > 0 || self.allowance == 0)
    }
}

fn percent(whole: u64, parts: u64) -> u64 {
    whole / 100 * parts
}
