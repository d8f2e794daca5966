//! `for_each`: the zones, devices or subjects that a tick is reported for.

use weir_sdk::expr::{Expr, Field, Section, Selector, Site, unknown};
use weir_sdk::{DefaultKey, Env, Fields, Setting, SettingError, Time, Value};

pub struct ForEach {
    section: Section,
    condition: Option<Expr>,
}

impl Setting for ForEach {
    fn read(key: &str, value: &Value) -> Result<Self, SettingError> {
        let Selector { kind, condition } = Selector::read(key, value)?;
        let (name, known) = (kind.to_string(), Section::ALL.map(Section::name));
        let section = Section::named(&name).ok_or_else(|| {
            SettingError::new(key, unknown("part of the site model", &name, known))
        })?;
        Ok(Self { section, condition })
    }
}

impl ForEach {
    /// The field of a report that names its item.
    pub fn field(&self) -> Field {
        match self.section {
            Section::Zones => Field::Zone,
            Section::Devices => Field::Source,
            Section::Subjects => Field::Subject,
        }
    }

    /// The key by which an event can `clear` an item's alert.
    pub fn default_key(&self) -> DefaultKey {
        match self.section {
            Section::Zones => DefaultKey::Zone,
            Section::Devices => DefaultKey::Source,
            Section::Subjects => DefaultKey::Subject,
        }
    }

    pub fn contexts(&self) -> impl Iterator<Item = String> {
        self.condition.iter().flat_map(Expr::contexts).map(ToString::to_string)
    }

    /// The names of those that meet the condition now, in order.
    pub fn items(&self, env: Env, now: Time) -> Vec<String> {
        let mut names = env.host.names(self.section);
        if let Some(condition) = &self.condition {
            names.retain(|name| {
                condition.holds(&env.scope(&Item { of: self, name, site: env.host, now }))
            });
        }
        names
    }
}

/// An item as its condition reads it: a bare name is one of its attributes.
struct Item<'a> {
    of: &'a ForEach,
    name: &'a str,
    site: &'a dyn Site,
    now: Time,
}

impl Fields for Item<'_> {
    fn field(&self, field: Field) -> Value {
        match field {
            Field::Time => self.now.into(),
            own if own == self.of.field() => self.name.into(),
            other => self.data(other.name()),
        }
    }

    fn data(&self, key: &str) -> Value {
        self.site.attribute(self.of.section, self.name, key)
    }
}
