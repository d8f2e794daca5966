//! What a birth says of the metrics of a node or device, and reading them by it.

use std::collections::BTreeMap;

use prost::Message;
use serde::{Deserialize, Serialize};
use weir_sdk::expr::{Map, Text};
use weir_sdk::{Reading, Readings, Value};

use crate::proto::{Metric, Payload, Wire};
use crate::value::{self, DATA_SET, TEMPLATE, UNKNOWN};

/// How deeply templates may nest.
const DEEPEST: usize = 8;

/// The `Quality` of a value that can be trusted.
const GOOD: u32 = 192;

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    /// The datatype and unit of each name.
    metrics: BTreeMap<Text, (u32, Option<Text>)>,
    /// None for an alias that the birth gave to several names.
    aliases: BTreeMap<u64, Option<Text>>,
}

impl Catalogue {
    /// What it counts for toward `limits.keys`.
    pub fn size(&self) -> usize {
        self.metrics.len().max(self.aliases.len())
    }
}

/// One pass over the metrics of a message.
pub struct Pass<'a, 'b> {
    pub catalogue: &'a mut Catalogue,
    pub readings: &'a mut Readings<'b>,
    pub payload: &'a Payload,
    /// For a birth, how many metrics there is room to remember.
    pub room: Option<usize>,
    pub keeps_historical: bool,
    /// How many metrics it has met.
    pub met: usize,
    /// Whether the message holds what a new birth would explain.
    pub puzzled: bool,
}

impl Pass<'_, '_> {
    /// Reads the metrics, and says whether a new birth is wanted.
    pub fn run(mut self) -> bool {
        let payload = self.payload;
        self.metrics(&payload.metrics, &Metric::default(), 0);
        if self.met > Readings::MOST {
            self.readings
                .problem(format!("metrics after the first {} are left out", Readings::MOST));
        }
        self.puzzled
    }

    fn metrics(&mut self, metrics: &[Vec<u8>], parent: &Metric, depth: usize) {
        for (number, bytes) in (1..).zip(metrics) {
            self.met += 1;
            if self.met > Readings::MOST {
                return;
            }
            let metric = Metric::decode(&bytes[..]).map_err(|error| error.to_string());
            if let Err(reason) = metric.and_then(|metric| self.metric(metric, parent, depth)) {
                self.readings.problem(format!("metric {number}: {reason}"));
            }
        }
    }

    fn metric(&mut self, mut metric: Metric, parent: &Metric, depth: usize) -> Result<(), String> {
        if matches!(&metric.value, Some(Wire::Template(template)) if template.is_definition) {
            return Ok(());
        }
        metric.name = self.name(&metric, &parent.name)?;
        metric.timestamp = metric.timestamp.filter(|time| *time > 0).or(parent.timestamp);
        metric.is_historical |= parent.is_historical;
        if let Some(room) = self.room {
            self.learn(&metric, room);
        }
        match metric.value.take() {
            Some(Wire::Template(_)) if depth == DEEPEST => {
                Err(format!("templates nest deeper than {DEEPEST} levels"))
            }
            Some(Wire::Template(template)) => {
                self.metrics(&template.metrics, &metric, depth + 1);
                Ok(())
            }
            _ if is_plumbing(&metric.name) => Ok(()),
            _ if metric.is_historical && !self.keeps_historical => Ok(()),
            wire => self.reading(&metric, wire).map_err(|why| format!("{:?} {why}", metric.name)),
        }
    }

    fn name(&mut self, metric: &Metric, parent: &str) -> Result<String, String> {
        let name = match (metric.name.as_str(), metric.alias) {
            ("", None) => return Err("it has neither a name nor an alias".to_owned()),
            ("", Some(alias)) => {
                let name = self.catalogue.aliases.get(&alias);
                self.puzzled |= name.is_none();
                name.ok_or_else(|| format!("no birth that was heard names the alias {alias}"))?
                    .as_ref()
                    .ok_or_else(|| format!("its birth gives the alias {alias} to several names"))?
                    .to_string()
            }
            (name, _) if parent.is_empty() => name.to_owned(),
            (name, _) => format!("{parent}/{name}"),
        };
        if name.len() > Readings::LONGEST_NAME {
            return Err(format!("its name is longer than {} bytes", Readings::LONGEST_NAME));
        }
        Ok(name)
    }

    fn learn(&mut self, metric: &Metric, room: usize) {
        let name = Text::from(&metric.name);
        if self.catalogue.size() >= room {
            return self.readings.problem(format!("no room to remember {name:?} (limits.keys)"));
        }
        self.catalogue.metrics.insert(name.clone(), (metric.datatype, unit(metric)));
        let Some(alias) = metric.alias else { return };
        let named = self.catalogue.aliases.entry(alias).or_insert_with(|| Some(name.clone()));
        named.take_if(|earlier| *earlier != name);
    }

    fn reading(&mut self, metric: &Metric, wire: Option<Wire>) -> Result<(), String> {
        let known = self.catalogue.metrics.get(metric.name.as_str());
        let (born_as, born_unit) = known.cloned().unwrap_or_default();
        let is_stranger = known.is_none() && self.room.is_none();
        self.puzzled |= is_stranger;
        let datatype = if metric.datatype == UNKNOWN { born_as } else { metric.datatype };
        let quality = metric.property("Quality").and_then(|quality| quality.int);
        let doubt = quality.filter(|quality| *quality != GOOD);
        let value = match wire {
            _ if matches!(datatype, DATA_SET | TEMPLATE) => return Ok(()),
            _ if metric.is_null || doubt.is_some() => Value::Null,
            None => return Ok(()),
            Some(wire) => value::read(datatype, &wire).ok_or_else(|| {
                self.puzzled |= self.room.is_none() && metric.datatype == UNKNOWN;
                match datatype {
                    UNKNOWN => "has no datatype in any birth that was heard".to_owned(),
                    _ => format!("has a value that does not fit its datatype {datatype}"),
                }
            })?,
        };
        // The time of sending would pass a stored value off as the current one.
        if metric.is_historical && metric.timestamp.is_none() {
            return Err("is historical, and has no time".to_owned());
        }
        let millis = metric.timestamp.or(self.payload.timestamp).filter(|time| *time > 0);
        let mut data = Map::default();
        for (flag, set) in [("birth", self.room.is_some()), ("historical", metric.is_historical)] {
            if set {
                data.insert(flag, true);
            }
        }
        if let Some(quality) = doubt {
            data.insert("quality", i64::from(quality.cast_signed()));
        }
        let (name, unit, time) =
            (&metric.name, unit(metric).or(born_unit), millis.and_then(value::time));
        self.readings.add(Reading { name, unit: unit.as_deref(), value, time, data });
        if is_stranger && unit.is_none() {
            return Err("is in no birth that was heard, so its unit is unknown".to_owned());
        }
        Ok(())
    }
}

fn is_plumbing(name: &str) -> bool {
    name == "bdSeq" || name.starts_with("Node Control/") || name.starts_with("Device Control/")
}

/// In a plant, `C` and `F` are degrees, and not coulombs and farads.
fn unit(metric: &Metric) -> Option<Text> {
    match value::text(metric.property("engUnit")?.text.as_ref()?).trim() {
        "C" => Some("°C".into()),
        "F" => Some("°F".into()),
        unit => (1..=Readings::LONGEST_NAME).contains(&unit.len()).then(|| unit.into()),
    }
}
