//! The site model: the time zone, and the zones, devices and subjects with their attributes.

mod boxes;
mod polygon;
mod shape;
mod slips;
#[cfg(test)]
mod tests;
mod zones;

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::tz::{Offset, TimeZone};
use weir_expr::{Section, Site, did_you_mean};
use zones::Zones;

use super::{Checked, ConfigError, Entry, Item, Sections, Table};
use crate::model::{Duration, Map, Position, Text, Time, Value};

const ZONE_KEYS: &[&str] = &["kind", "parent", "adjacent", "polygon", "circle"];
const DEVICE_KEYS: &[&str] =
    &["zone", "position", "accuracy", "reports", "expect_every", "clock", "clock_offset"];
const SUBJECT_KEYS: &[&str] = &["tags"];

/// What the configuration says of the site.
#[derive(Debug, PartialEq)]
pub struct SiteModel {
    /// The zone of the site's wall clocks.
    pub timezone: TimeZone,
    /// That zone as it is written: `UTC`, `Europe/Rome` or `+01:00`.
    pub timezone_name: Text,
    zones: Zones,
    devices: HashMap<Text, Device>,
    subjects: HashMap<Text, Map>,
    /// The subject that carries each tag.
    owners: HashMap<Text, Text>,
}

/// `[devices.NAME]`
#[derive(Debug, PartialEq)]
pub struct Device {
    /// The zone of its events that have no place: its `zone`, or else the one at its position.
    pub zone: Option<Text>,
    /// The position of its events that have none.
    pub position: Option<Position>,
    /// What to add to its times.
    pub clock_offset: Duration,
    /// Its events get their arrival time.
    pub ignores_clock: bool,
    /// It speaks only when something is wrong.
    pub alarms: bool,
    attributes: Map,
}

impl SiteModel {
    pub(super) fn read(
        mut site: Table,
        sections: &mut Sections,
        warnings: &mut Vec<ConfigError>,
    ) -> Checked<Self> {
        let mut tables = |section: Section, known: &[&str]| {
            let table = |entry: Entry| {
                let table = entry.item.into_table()?;
                warnings.extend(near_misses(&table, known));
                Ok((entry.name, table))
            };
            sections.named(section.name()).into_iter().map(table).collect::<Checked<Vec<_>>>()
        };
        let (zones, devices, subjects) = (
            tables(Section::Zones, ZONE_KEYS)?,
            tables(Section::Devices, DEVICE_KEYS)?,
            tables(Section::Subjects, SUBJECT_KEYS)?,
        );
        warnings.extend(slips::undeclared_zones(&zones, &devices));
        let zones = Zones::read(zones)?;
        let timezone = site.take("timezone");
        Ok(Self {
            timezone: timezone.as_ref().map_or(Ok(TimeZone::UTC), Item::timezone)?,
            timezone_name: timezone.as_ref().map_or(Ok("UTC".into()), Item::text)?,
            devices: devices
                .into_iter()
                .map(|(name, table)| Ok((name, Device::read(table, &zones)?)))
                .collect::<Checked<_>>()?,
            subjects: subjects.iter().map(|(name, table)| (name.clone(), table.values())).collect(),
            owners: read_owners(subjects)?,
            zones,
        })
    }

    /// The device of this name.
    pub fn device(&self, name: &str) -> Option<&Device> {
        self.devices.get(name)
    }

    /// The innermost zone that holds a position, edge included.
    pub fn zone_at(&self, position: &Position) -> Option<&Text> {
        self.zones.at(position)
    }

    /// Metres to the edge of a zone, and 0 inside it. None if it has no shape in the same frame.
    pub fn distance_to_zone(&self, position: &Position, zone: &str) -> Option<f64> {
        self.zones.shape(zone)?.distance(position)
    }

    /// The subject that carries a tag.
    pub fn owner(&self, tag: &str) -> Option<&Text> {
        self.owners.get(tag)
    }

    /// The names in a section, in order.
    pub fn names(&self, section: Section) -> Vec<&Text> {
        let mut names: Vec<_> = match section {
            Section::Zones => self.zones.attributes.keys().collect(),
            Section::Devices => self.devices.keys().collect(),
            Section::Subjects => self.subjects.keys().collect(),
        };
        names.sort();
        names
    }
}

impl Site for SiteModel {
    fn attribute(&self, section: Section, name: &str, attribute: &str) -> Value {
        let attributes = match section {
            Section::Zones => self.zones.attributes.get(name),
            Section::Devices => self.devices.get(name).map(|device| &device.attributes),
            Section::Subjects => self.subjects.get(name),
        };
        attributes.and_then(|attributes| attributes.get(attribute)).cloned().unwrap_or_default()
    }

    fn utc_offset(&self, time: Time) -> Duration {
        Duration::from_secs(self.timezone.to_offset(time.timestamp()).seconds().into())
    }
}

impl Device {
    fn read(mut table: Table, zones: &Zones) -> Checked<Self> {
        let mut attributes = table.values();
        for key in ["accuracy", "expect_every"] {
            if let Some(span) = table.read(key, Item::duration)? {
                attributes.insert(key, span);
            }
        }
        let clock_offset = table.read("clock_offset", Item::parsed::<Duration>)?;
        if let Some(offset) = clock_offset {
            attributes.insert("clock_offset", offset);
        }
        let named_zone = table.read("zone", Item::name)?;
        let position = table.read("position", |item| {
            let position = item.position()?;
            if let Some(zone) = &named_zone {
                zones.check_frame(zone, position.frame, &item.place)?;
            }
            Ok(position)
        })?;
        let zone = named_zone.or_else(|| zones.at(&position?).cloned());
        if let Some(zone) = &zone {
            attributes.insert("zone", zone.clone());
        }
        Ok(Self {
            zone,
            position,
            clock_offset: clock_offset.unwrap_or_default(),
            ignores_clock: table
                .read("clock", |clock| clock.choice(&[("trust", false), ("ignore", true)]))?
                .unwrap_or(false),
            alarms: table.read("reports", Item::reports_alarms)?.unwrap_or(false),
            attributes,
        })
    }
}

/// The time zone of a name such as `Europe/Rome`, or of a fixed `+01:00`.
pub fn timezone(name: &str) -> Option<TimeZone> {
    let fixed = || jiff::fmt::strtime::parse("%:z", name).ok()?.offset().map(Offset::to_time_zone);
    TimeZone::get(name).ok().or_else(fixed)
}

impl Item {
    pub(super) fn timezone(&self) -> Checked<TimeZone> {
        let name = self.text()?;
        timezone(&name).ok_or_else(|| {
            let known: Vec<String> =
                jiff::tz::db().available().map(|name| name.to_string()).collect();
            let hint = did_you_mean(&name, known.iter().map(String::as_str));
            self.place.error(format!(
                "unknown time zone {name:?}{hint}; write one like \"Europe/Rome\" or \"+01:00\""
            ))
        })
    }

    pub(super) fn position(&self) -> Checked<Position> {
        if let Ok(point) = self.clone().into_table() {
            shape::frame_of(&point)?;
        }
        Position::from_value(&self.value()).ok_or_else(|| {
            self.place.error("a position is { x, y } in metres, or { lat, lon } in degrees")
        })
    }

    pub(super) fn reports_alarms(&self) -> Checked<bool> {
        self.choice(&[("samples", false), ("alarms", true)])
    }
}

/// Any key is a fair attribute, so one that looks like a slip can only be warned of.
fn near_misses<'a>(table: &'a Table, known: &'a [&str]) -> impl Iterator<Item = ConfigError> + 'a {
    table.entries.iter().filter(|entry| !known.contains(&entry.name.as_str())).filter_map(|entry| {
        let hint = did_you_mean(&entry.name, known.iter().copied());
        (!hint.is_empty()).then(|| {
            entry
                .place
                .error(format!("{:?} is taken as an attribute of your own{hint}", entry.name))
        })
    })
}

fn read_owners(subjects: Vec<(Text, Table)>) -> Checked<HashMap<Text, Text>> {
    let mut owners = HashMap::default();
    for (name, mut table) in subjects {
        for tag in table.take("tags").iter().flat_map(Item::items) {
            if let Some(other) =
                owners.insert(tag.name()?, name.clone()).filter(|other| *other != name)
            {
                return Err(tag
                    .place
                    .error(format!("the tag {:?} already belongs to {other}", tag.name()?)));
            }
        }
    }
    // Readers differ in the case of their hex digits, and the profiles make them upper case.
    let is_hex = |tag: &Text| tag.bytes().all(|byte| byte.is_ascii_hexdigit());
    let hex = owners.iter().filter(|(tag, _)| is_hex(tag));
    let folded: BTreeSet<(Text, Text)> =
        hex.map(|(tag, owner)| (tag.to_ascii_uppercase().into(), owner.clone())).collect();
    for (tag, owner) in folded {
        owners.entry(tag).or_insert(owner);
    }
    Ok(owners)
}
