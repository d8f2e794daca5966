//! What the gateway offers a plugin, and the limits that it holds it to.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::ResourceLimiter;
use weir_expr::{Section, Site, pack};

use super::Setup;
use super::console::Console;
use super::wasi::Moment;
use super::wit::{host, types};
use crate::config::SiteModel;
use crate::model::{ContextReader, Position, StreamPlace, Text, Time, Value};

/// The gateway's side of one instance.
pub struct Host {
    pub console: Console,
    pub moment: Moment,
    site: Arc<SiteModel>,
    pub contexts: ContextReader,
    /// The place of each input of the batch in hand.
    pub places: Vec<StreamPlace>,
    pub memory_cap: u64,
    pub memory_used: u64,
    /// The CPU time that the call in hand may take.
    pub allowance: Duration,
    /// That of the thread when the call was first seen running.
    pub first_seen: Option<Duration>,
}

impl Host {
    pub fn new(setup: &Setup) -> Self {
        Self {
            console: Console::new(setup.title()),
            moment: Moment::new(&setup.title()),
            site: setup.site.clone(),
            contexts: ContextReader::default(),
            places: Vec::new(),
            memory_cap: setup.limits.memory,
            memory_used: 0,
            allowance: Duration::ZERO,
            first_seen: None,
        }
    }

    /// Lets the call in hand take so much longer.
    pub fn allow(&mut self, more: Duration) {
        self.allowance = self.allowance.saturating_add(more);
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory_used = self.memory_used.saturating_add(bytes as u64);
        if self.memory_used > self.memory_cap {
            wasmtime::bail!(
                "it needs more than its {} KiB of memory (limits.memory)",
                self.memory_cap >> 10
            );
        }
        Ok(true)
    }
}

/// All memories and tables of an instance count towards one cap.
impl ResourceLimiter for Host {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn memories(&self) -> usize {
        8
    }
}

impl types::Host for Host {}

impl host::Host for Host {
    fn log(&mut self, level: host::Level, message: String) {
        self.console.log(level, &message);
    }

    fn names(&mut self, section: host::Section) -> Vec<String> {
        self.site.names(section.into()).into_iter().map(Text::to_string).collect()
    }

    fn attribute(&mut self, section: host::Section, name: String, attribute: String) -> Vec<u8> {
        pack::value_bytes(&self.site.attribute(section.into(), &name, &attribute))
    }

    fn distance_to_zone(&mut self, position: Vec<u8>, zone: String) -> Option<f64> {
        let position = Position::from_value(&pack::read_value(&position).ok()?)?;
        self.site.distance_to_zone(&position, &zone)
    }

    fn utc_offset(&mut self, at: i64) -> i64 {
        self.site.utc_offset(Time::from_micros(at)).micros()
    }

    fn next_offset_change(&mut self, after: i64) -> Option<i64> {
        let change = self.site.timezone.following(Time::from_micros(after).timestamp()).next()?;
        Some(change.timestamp().as_microsecond())
    }

    fn context(&mut self, name: String, key: Vec<u8>, at: host::Place) -> Vec<u8> {
        let place = match at {
            host::Place::Input(index) => self.places.get(index as usize).copied(),
            host::Place::Deadline(time) => Some(StreamPlace::deadline(Time::from_micros(time))),
        };
        let asked = pack::read_value(&key).ok().zip(place);
        pack::value_bytes(
            &asked.map_or(Value::Null, |(key, place)| self.contexts.read(&name, &key, place)),
        )
    }
}

impl From<host::Section> for Section {
    fn from(section: host::Section) -> Self {
        match section {
            host::Section::Zones => Self::Zones,
            host::Section::Devices => Self::Devices,
            host::Section::Subjects => Self::Subjects,
        }
    }
}
