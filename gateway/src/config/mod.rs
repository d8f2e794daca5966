//! Configuration: text in, a parsed [`Config`] out. Checking it against its plugins is the
//! pipeline's job.

mod connection;
mod error;
mod files;
mod item;
mod language;
mod outputs;
mod plugin;
pub mod render;
mod rule;
mod sections;
mod site;
mod source;
mod stability;
mod test;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use connection::{BrokerPlace, BrokerUrl, Connection, Listen, MqttVersion, SyncPolicy};
pub use error::{ConfigError, Place};
pub use files::{read, read_up_to, unmarked_utf16};
pub use item::{Checked, Entry, Item, Table};
pub use outputs::*;
pub use plugin::{Limits, PluginUse};
pub use rule::{Filter, Rule};
use sections::Sections;
pub use site::{Device, SiteModel};
pub use source::*;
pub use stability::*;
pub use test::{Expected, Moment, Notation, Test, TestEvent};

use crate::model::{Document, Text};

const SECTIONS: &[&str] = &[
    "gateway",
    "mqtt",
    "broker",
    "storage",
    "stability",
    "site",
    "zones",
    "devices",
    "subjects",
    "sources",
    "plugins",
    "filters",
    "rules",
    "modes",
    "tests",
];

/// A whole configuration.
#[derive(Clone, Debug)]
pub struct Config {
    /// The gateway's name, which is a level of each of its topics.
    pub gateway: Text,
    /// `[mqtt]` and `[broker]`.
    pub connection: Connection,
    /// `[storage] sync`
    pub sync: SyncPolicy,
    /// `[stability]`
    pub stability: Stability,
    /// `[site]`, `[zones]`, `[devices]` and `[subjects]`.
    pub site: Arc<SiteModel>,
    /// `[sources]`, in order of name.
    pub sources: Vec<Source>,
    /// The file of each of the user's own plugins.
    pub plugins: BTreeMap<Text, PluginFile>,
    /// The filters that are enabled, in the order in which they run.
    pub filters: Vec<Filter>,
    /// The rules that are enabled, as the site's mode leaves them, in order of name.
    pub rules: Vec<Rule>,
    /// The modes that are not in force, in order of name.
    pub other_modes: Vec<Text>,
    /// `[[tests]]`, in the order of the files.
    pub tests: Vec<Test>,
    /// What is allowed, but probably not meant.
    pub warnings: Vec<ConfigError>,
}

/// `[plugins.NAME]`
#[derive(Clone, Debug)]
pub struct PluginFile {
    /// The component, found from the folder of the file that names it.
    pub path: PathBuf,
    /// Where it is named.
    pub place: Place,
}

impl Config {
    /// Parses files as one configuration. No files are a gateway with no rules.
    pub fn parse(documents: &[Document]) -> Checked<Self> {
        Self::parse_in_mode(documents, None)
    }

    /// Parses files as if `[site] mode` were this, if one is given. It is one of their modes.
    pub fn parse_in_mode(documents: &[Document], mode: Option<Text>) -> Checked<Self> {
        let mut sections = Sections::merge(documents, SECTIONS)?;
        let mut warnings = Vec::new();
        let mut gateway = sections.table("gateway").only(&["name"])?;
        let mut site = sections.table("site").only(&["timezone", "mode"])?;
        let modes = sections.named("modes");
        let mode = mode.or(site.read("mode", |mode| rule::known_mode(mode, &modes))?);
        let site = Arc::new(SiteModel::read(site, &mut sections, &mut warnings)?);
        Ok(Self {
            gateway: gateway
                .read("name", |name| checked_name(name.name()?, &name.place))?
                .unwrap_or_else(|| "main".into()),
            connection: Connection::read(sections.table("mqtt"), sections.table("broker"))?,
            sync: SyncPolicy::read(sections.table("storage"))?,
            stability: Stability::read(sections.table("stability"))?,
            sources: Source::read_all(sections.named("sources"))?,
            plugins: sections
                .named("plugins")
                .into_iter()
                .map(PluginFile::read)
                .collect::<Checked<_>>()?,
            filters: Filter::read_all(sections.named("filters"))?,
            tests: std::mem::take(&mut sections.tests)
                .into_iter()
                .map(|test| Test::read(test, &modes, &site.timezone))
                .collect::<Checked<_>>()?,
            other_modes: modes
                .iter()
                .map(|other| other.name.clone())
                .filter(|other| Some(other) != mode.as_ref())
                .collect(),
            rules: Rule::read_all(sections.named("rules"), modes, mode.as_ref())?,
            site,
            warnings,
        })
    }
}

impl PluginFile {
    fn read(entry: Entry) -> Checked<(Text, Self)> {
        let file = entry.item.table(&["file"])?.require("file", |file| {
            let folder = Path::new(&file.place.document.name).parent().unwrap_or(Path::new(""));
            Ok(Self { path: folder.join(file.text()?), place: file.place.clone() })
        })?;
        Ok((entry.name, file))
    }
}

/// Refuses a name that could not be one level of a topic.
pub fn check_name(name: &str) -> Result<(), String> {
    let odd = |char: char| char.is_control() || "/+#{}".contains(char);
    if name.is_empty() || name.len() > 200 || name.contains(odd) {
        return Err(format!(
            "the name {name:?} goes into topics, so it needs 1 to 200 bytes and none of / + # {{ }}"
        ));
    }
    Ok(())
}

fn checked_name(name: Text, place: &Place) -> Checked<Text> {
    check_name(&name).map(|()| name).map_err(|message| place.error(message))
}
