//! The silences that operators have set. They change only between slices.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weir_expr::{Section, Site};

use crate::config::SiteModel;
use crate::model::command::{Scope, Silence};
use crate::model::{Text, Time};

/// More than people set by hand, and few enough to list.
const MOST_SILENCES: usize = 1_000;

/// At most one silence for each scope. One that has ended stays until the next is set.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Silence>", into = "Vec<Silence>")]
pub struct Silences(BTreeMap<Scope, Silence>);

impl From<Vec<Silence>> for Silences {
    fn from(list: Vec<Silence>) -> Self {
        Self(list.into_iter().map(|silence| (silence.scope.clone(), silence)).collect())
    }
}

impl From<Silences> for Vec<Silence> {
    fn from(silences: Silences) -> Self {
        silences.0.into_values().collect()
    }
}

/// There are as many silences as there may be.
#[derive(Debug)]
pub struct Full;

impl Silences {
    /// Sets a silence in place of that of its scope, and returns when that one was to end.
    pub fn set(&mut self, silence: Silence) -> Result<Option<Time>, Full> {
        self.0.retain(|_, other| other.until >= silence.from);
        let replaced = self.0.remove(&silence.scope).map(|replaced| replaced.until);
        if silence.until > silence.from {
            if self.0.len() >= MOST_SILENCES {
                return Err(Full);
            }
            self.0.insert(silence.scope.clone(), silence);
        }
        Ok(replaced)
    }

    /// Those in force at a time, in order of scope.
    pub fn at(&self, time: Time) -> impl Iterator<Item = &Silence> {
        self.0.values().filter(move |silence| time < silence.until)
    }

    /// Of those that cover such an alert at a time, the one that lasts longest.
    pub fn covering(
        &self,
        rule: &str,
        zone: Option<&str>,
        subject: Option<&str>,
        time: Time,
        site: &SiteModel,
    ) -> Option<&Silence> {
        if self.0.is_empty() {
            return None;
        }
        let parts = [(Some(rule), subject), (Some(rule), None), (None, subject), (None, None)];
        let scopes = outwards(zone, site).flat_map(|zone| {
            parts.map(|(rule, subject)| Scope {
                rule: rule.map(Text::from),
                zone: zone.clone(),
                subject: subject.map(Text::from),
            })
        });
        let longest = scopes.filter_map(|scope| self.0.get(&scope)).max_by_key(|it| it.until);
        longest.filter(|silence| time < silence.until)
    }
}

/// A zone, the zones that enclose it, and last no zone, which stands for everywhere.
pub fn outwards(zone: Option<&str>, site: &SiteModel) -> impl Iterator<Item = Option<Text>> {
    std::iter::successors(Some(zone.map(Text::from)), |zone| {
        Some(site.attribute(Section::Zones, zone.as_ref()?, "parent").to_text())
    })
}
