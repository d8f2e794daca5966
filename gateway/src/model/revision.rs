//! A configuration as it is stored: its files, and the items that were set over them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use weir_expr::unknown;

use super::{Duration, Text, Time};

/// The largest component: room for a plugin that holds a whole Python runtime.
pub const MAX_COMPONENT: usize = 64 << 20;

/// A configuration, whole enough to be run again after its files have changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// It counts the changes, from 1.
    pub number: u64,
    /// The gateway's name, which flags and variables can set too.
    pub gateway: Text,
    /// Its files.
    pub files: Files,
    /// What was set over MQTT or by a command.
    pub overrides: Overrides,
    /// The component of each standard plugin that it uses.
    pub standard: BTreeMap<Text, Digest>,
}

impl Revision {
    /// The component of each plugin, by name.
    pub fn plugins(&self) -> BTreeMap<Text, Digest> {
        let pushed = self.overrides.iter().filter_map(|(address, content)| match content {
            Content::Component(digest) => Some((address.name.as_ref()?, digest)),
            Content::Table(_) => None,
        });
        let all = self.standard.iter().chain(&self.files.plugins).chain(pushed);
        all.map(|(name, digest)| (name.clone(), *digest)).collect()
    }
}

/// What `--config` names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    /// The TOML files.
    pub documents: Vec<Document>,
    /// The component of each plugin that they declare.
    pub plugins: BTreeMap<Text, Digest>,
}

/// Items that take the place of the files' items of the same address.
pub type Overrides = BTreeMap<Address, Content>;

/// What an item is set to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// The keys of its table, as TOML.
    Table(String),
    /// A plugin.
    Component(Digest),
}

/// An item that can be set while the gateway runs: `rules/overheat`, or a whole `site`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    /// Its section.
    pub section: Text,
    /// Its name there, unless the section is one table.
    pub name: Option<Text>,
}

impl Address {
    /// The sections that are set whole.
    pub const WHOLE: &[&str] = &["site", "stability"];
    /// Those that are set by name.
    pub const NAMED: &[&str] = &[
        "zones", "devices", "subjects", "sources", "plugins", "filters", "rules", "modes", "routes",
    ];
    /// Those that only a start reads.
    pub const FIXED: &[&str] = &["gateway", "mqtt", "broker", "storage", "upstream", "http"];

    /// An item of a section.
    pub fn new(section: &str, name: &str) -> Self {
        Self { section: section.into(), name: Some(name.into()) }
    }

    /// The levels of its heading in TOML.
    pub fn path(&self) -> Vec<&str> {
        [&self.section].into_iter().chain(&self.name).map(Text::as_str).collect()
    }

    /// Whether it is a plugin, whose content is a component.
    pub fn is_plugin(&self) -> bool {
        self.section == "plugins"
    }
}

/// Reads `section/name`. The name may hold further slashes, as that of a device may.
impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (section, name) = match text.split_once('/') {
            Some((section, name)) => (section, Some(name)),
            None => (text, None),
        };
        let is_odd = |name: &str| {
            name.is_empty()
                || name.len() > 200
                || name.contains(|char: char| char.is_control() || "+#".contains(char))
        };
        match name {
            _ if Self::FIXED.contains(&section) || matches!(section, "homeassistant" | "tests") => {
                Err(format!("[{section}] can be set only in files"))
            }
            None if Self::WHOLE.contains(&section) => Ok(()),
            Some(_) if Self::WHOLE.contains(&section) => {
                Err(format!("{section} is set whole, with no name after it"))
            }
            _ if !Self::NAMED.contains(&section) => {
                Err(unknown("section", section, Self::NAMED.iter().chain(Self::WHOLE).copied()))
            }
            None => Err(format!("a name is missing, as in {section}/NAME")),
            Some(name) if is_odd(name) => {
                Err("a name needs 1 to 200 bytes, without +, # or control characters".to_owned())
            }
            Some(_) => Ok(()),
        }?;
        Ok(Self { section: section.into(), name: name.map(Into::into) })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path().join("/"))
    }
}

/// What the rules that a change touches are run over, before they take the place of the old ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WarmUp {
    /// Those rules.
    pub rules: Vec<Text>,
    /// They get the records from this time on.
    pub since: Time,
    /// The stability window under which they get them.
    pub window: Duration,
    /// The contexts that they read, as they stood then: name, packed key and packed value.
    pub contexts: Vec<(Text, Vec<u8>, Vec<u8>)>,
}

/// The text of one configuration file.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// Its path, as the user gave it.
    pub name: String,
    /// Its content.
    pub text: String,
}

/// Without its text, which may hold secrets.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The SHA-256 of a component or a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_section_that_may_be_set_and_a_name_where_it_has_names() {
        for text in ["site", "rules/overheat", "devices/floor1/door"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        for (text, reason) in [
            ("mqtt", "only in files"),
            ("gateway/control", "only in files"),
            ("rule/x", "did you mean \"rules\""),
            ("rules", "a name is missing"),
            ("rules/", "1 to 200 bytes"),
            ("site/mode", "set whole"),
        ] {
            assert!(text.parse::<Address>().unwrap_err().contains(reason), "{text}");
        }
    }
}
