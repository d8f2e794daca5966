//! A window's state, and how one of the same settings goes on from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::adaptive::SavedAdaptive;
use super::{Mode, Window};
use crate::model::plugin::saving;
use crate::model::{Event, Input, Reminder, Text, Time};

/// All that a window knows beside its settings.
#[derive(Serialize, Deserialize)]
pub struct SavedWindow {
    clock: Option<Time>,
    watermark: Time,
    /// Each event after its place in the order of arrival, and with whether it is an alarm.
    held: Vec<(u64, Arc<Event>, bool)>,
    waited: f64,
    #[serde(deserialize_with = "saving::count")]
    released: u64,
    overflows: Reminder,
    adaptive: Option<SavedAdaptive>,
    /// The greatest time of each source that is waited for.
    guaranteed: BTreeMap<Text, Time>,
}

impl Window {
    /// A copy of its state, once all that is stable has been released.
    pub fn save(&self) -> SavedWindow {
        let held = self.held.iter().map(|it| (it.arrival, it.input.event.clone(), it.input.alarm));
        SavedWindow {
            clock: self.clock,
            watermark: self.watermark,
            held: held.collect(),
            waited: self.waited,
            released: self.released,
            overflows: self.overflows,
            adaptive: if let Mode::Adaptive(mode) = &self.mode { Some(mode.save()) } else { None },
            guaranteed: match &self.mode {
                Mode::Guaranteed(mode) => mode.save(),
                _ => BTreeMap::new(),
            },
        }
    }

    /// Gives a new one a saved state.
    pub fn restore(&mut self, saved: SavedWindow) {
        let SavedWindow {
            clock,
            watermark,
            mut held,
            waited,
            released,
            overflows,
            adaptive,
            guaranteed,
        } = saved;
        (self.clock, self.watermark) = (clock, watermark);
        (self.waited, self.released, self.overflows) = (waited, released, overflows);
        held.sort_by_key(|(arrival, ..)| *arrival);
        held.into_iter().for_each(|(_, event, alarm)| self.held.push(Input { event, alarm }));
        match (&mut self.mode, adaptive) {
            (Mode::Adaptive(mode), Some(saved)) => mode.restore(saved),
            (Mode::Guaranteed(mode), _) => {
                guaranteed.iter().for_each(|(source, time)| mode.learn(source, *time));
            }
            _ => {}
        }
    }
}
