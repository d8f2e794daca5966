//! Configuration: text in, a parsed [`Config`] out. Checking it against its plugins is the
//! pipeline's job.

mod connection;
mod error;
mod files;
mod home_assistant;
mod item;
mod language;
mod listing;
mod outputs;
mod overrides;
mod plugin;
pub mod render;
mod rights;
mod route;
mod rule;
mod sections;
mod site;
mod source;
mod stability;
mod storage;
mod test;
mod upstream;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use connection::{BrokerPlace, BrokerUrl, Connection, HttpListen, Listen, MqttVersion};
pub use error::{ConfigError, Place};
pub use files::{read, read_up_to, unmarked_utf16};
pub use item::{Checked, Entry, Item, Table};
pub use listing::{Listed, list};
pub use outputs::{AlertOutput, ContextOutput, Escalation, Outputs, Unless};
pub use plugin::{Limits, PluginUse};
pub use rights::{Control, Rights};
pub use route::{
    Encoding, Qos, Route, SECRET, Target, TopicRoute, Webhook, check_route_topic, is_noncharacter,
};
pub use rule::{Filter, Rule};
use sections::Sections;
pub use site::{Device, SiteModel, timezone};
pub use source::{Catalog, EventShape, Format, Source};
pub use stability::{Stability, StabilityMode};
pub use storage::{Storage, SyncPolicy};
pub use test::{Expected, Moment, Notation, Test, TestEvent};
pub use upstream::Upstream;

use crate::model::{Document, MAX_COMPONENT, Map, Overrides, Text};

const SECTIONS: &[&str] = &[
    "gateway",
    "mqtt",
    "broker",
    "storage",
    "upstream",
    "http",
    "homeassistant",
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
    "routes",
    "tests",
];

const ORDERS: [(&str, IndexOrder); 2] =
    [("adaptive", IndexOrder::Adaptive), ("fixed", IndexOrder::Fixed)];

/// A whole configuration.
#[derive(Clone, Debug)]
pub struct Config {
    /// The gateway's name, which is a level of each of its topics.
    pub gateway: Text,
    /// The messages a second that it takes on one topic, if it is to drop the rest.
    pub max_rate: Option<u32>,
    /// `[gateway] index_order`
    pub index_order: IndexOrder,
    /// `[mqtt]` and `[broker]`.
    pub connection: Connection,
    /// What MQTT may make it do.
    pub rights: Rights,
    /// The gateways that send their outputs to this one.
    pub children: BTreeSet<Text>,
    /// `[upstream]`
    pub upstream: Option<Arc<Upstream>>,
    /// Where metrics and the health check are served, if anywhere.
    pub http: Option<HttpListen>,
    /// The prefix of Home Assistant's discovery topics, if they are to be published.
    pub home_assistant: Option<Text>,
    /// `[storage]`
    pub storage: Storage,
    /// `[stability]`
    pub stability: Stability,
    /// `[site]`, `[zones]`, `[devices]` and `[subjects]`.
    pub site: Arc<SiteModel>,
    /// `[sources]`, in order of name.
    pub sources: Vec<Source>,
    /// The user's own plugins.
    pub plugins: BTreeMap<Text, OwnPlugin>,
    /// The filters that are enabled, in the order in which they run.
    pub filters: Vec<Filter>,
    /// The rules that are enabled, as the site's mode leaves them, in order of name.
    pub rules: Vec<Rule>,
    /// The modes that are not in force, in order of name.
    pub other_modes: Vec<Text>,
    /// The routes that are enabled, in order of name.
    pub routes: Vec<Arc<Route>>,
    /// `[[tests]]`, in the order of the files.
    pub tests: Vec<Test>,
    /// What is allowed, but probably not meant.
    pub warnings: Vec<ConfigError>,
}

/// The order in which the rule index sorts by attributes. It never shows in the outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexOrder {
    /// The most selective on the stream comes first.
    #[default]
    Adaptive,
    /// Equalities come before ranges, and else the first written.
    Fixed,
}

/// `[plugins.NAME]`
#[derive(Clone, Debug)]
pub struct OwnPlugin {
    /// The component, found from the folder of the file that names it. None if it was pushed.
    pub path: Option<PathBuf>,
    /// Where it is named.
    pub place: Place,
}

impl Config {
    /// Says that the plugin of this name cannot be used.
    pub fn unusable(&self, plugin: &str, cause: impl std::fmt::Display) -> ConfigError {
        let Some(OwnPlugin { path, place }) = self.plugins.get(plugin) else {
            return ConfigError::new(format!("cannot use the plugin {plugin}: {cause}"));
        };
        let what = path.as_ref().map_or("the payload".into(), |path| path.to_string_lossy());
        place.error(format!("cannot use {what}: {cause}"))
    }

    /// Parses files as one configuration. No files are a gateway with no rules.
    pub fn parse(documents: &[Document]) -> Checked<Self> {
        Self::parse_with(documents, &Overrides::new(), None)?.finish()
    }

    /// What [`Self::parse`] does beyond [`Self::parse_with`].
    pub fn finish(mut self) -> Checked<Self> {
        self.check_under_its_name()?;
        self.warnings.extend(self.faulty_route_files());
        Ok(self)
    }

    /// Checks what depends on the gateway's name, which a flag may set after the files are parsed.
    pub fn check_under_its_name(&self) -> Checked<()> {
        self.check_routes().and_then(|()| self.check_tree())
    }

    /// Parses files with items laid over them, and as if `[site] mode` were this, if one is given.
    /// It is one of their modes. [`Self::check_under_its_name`] is left to the caller.
    pub fn parse_with(
        documents: &[Document],
        overrides: &Overrides,
        mode: Option<Text>,
    ) -> Checked<Self> {
        let mut sections = Sections::merge(documents, SECTIONS)?;
        let mut warnings = Vec::new();
        overrides::apply(&mut sections, overrides, &mut warnings)?;
        let pushed = overrides.iter().filter(|(address, _)| address.is_plugin());
        let pushed = pushed.filter_map(|(address, content)| {
            let place = overrides::place(address, content);
            Some(Ok((address.name.clone()?, OwnPlugin { path: None, place })))
        });
        let mut gateway = sections.table("gateway").only(&[
            "name",
            "control",
            "may_publish",
            "max_rate",
            "index_order",
            "children",
        ])?;
        let mut site = sections.table("site").only(&["timezone", "mode"])?;
        let modes = sections.named("modes");
        let mode = mode.or(site.read("mode", |mode| rule::known_mode(mode, &modes))?);
        let site = Arc::new(SiteModel::read(site, &mut sections, &mut warnings)?);
        let children = upstream::children(&mut gateway)?;
        let stability = Stability::read(sections.table("stability"), &children)?;
        Ok(Self {
            gateway: read_name(&mut gateway)?,
            max_rate: gateway.read("max_rate", |rate| rate.whole(1, 1_000_000))?,
            index_order: gateway
                .read("index_order", |order| order.choice(&ORDERS))?
                .unwrap_or_default(),
            connection: Connection::read(sections.table("mqtt"), sections.table("broker"))?,
            rights: Rights::read(&mut gateway)?,
            children,
            upstream: Upstream::read(sections.table("upstream"))?.map(Arc::new),
            http: sections.table("http").only(&["listen"])?.read("listen", Item::parsed)?,
            home_assistant: home_assistant::read(sections.table("homeassistant"))?,
            storage: Storage::read(sections.table("storage"))?,
            sources: Source::read_all(sections.named("sources"))?,
            plugins: sections
                .named("plugins")
                .into_iter()
                .map(OwnPlugin::read)
                .chain(pushed)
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
            routes: Route::read_all(sections.named("routes"), &stability, &mut warnings)?,
            stability,
            site,
            warnings,
        })
    }
}

/// The name that these files give the gateway.
pub fn gateway_name(documents: &[Document]) -> Checked<Text> {
    read_name(&mut Sections::merge(documents, SECTIONS)?.table("gateway"))
}

fn read_name(gateway: &mut Table) -> Checked<Text> {
    let name = gateway.read("name", |name| checked_name(name.name()?, &name.place))?;
    Ok(name.unwrap_or_else(|| "main".into()))
}

/// The values in a text, if it is TOML.
pub fn plain_table(text: &str) -> Option<Map> {
    let document = Document { name: String::new(), text: text.to_owned() };
    Table::parse(&document).ok().map(|table| table.values())
}

/// The plugins that these files declare, whatever is laid over them.
pub fn declared_plugins(documents: &[Document]) -> Checked<BTreeMap<Text, OwnPlugin>> {
    let mut sections = Sections::merge(documents, SECTIONS)?;
    sections.named("plugins").into_iter().map(OwnPlugin::read).collect()
}

impl OwnPlugin {
    /// Reads its file, if it has one.
    pub fn component(&self) -> Checked<Option<Vec<u8>>> {
        let read = |path: &PathBuf| {
            read_up_to(path, MAX_COMPONENT as u64).map_err(|error| {
                self.place.error(format!("cannot read {}: {error}", path.display()))
            })
        };
        self.path.as_ref().map(read).transpose()
    }

    fn read(entry: Entry) -> Checked<(Text, Self)> {
        let file = entry.item.table(&["file"])?.require("file", |file| {
            let folder = Path::new(&file.place.document.name).parent().unwrap_or(Path::new(""));
            Ok(Self { path: Some(folder.join(file.text()?)), place: file.place.clone() })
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
