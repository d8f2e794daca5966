//! A configuration that has been checked against its plugins, and is ready to run.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use weir_expr::unknown;

use crate::config::{self, Checked, Config, ConfigError, PluginUse, Rights, Source, Stability};
use crate::engine::{self, Engine, Filter, Outline, Started};
use crate::ingest::{Decoder, Readers};
use crate::model::plugin::{
    DecoderStarter, FilterNeeds, PatternNeeds, Progress, Starter, Verdicts,
};
use crate::model::{Digest, Duration, Text};
use crate::sandbox::{LoadError, Plugin, Sandbox, Setup};

/// The bytes of each plugin that a configuration uses, by name.
#[derive(Debug, Default)]
pub struct Components(pub BTreeMap<Text, Cow<'static, [u8]>>);

impl Components {
    /// Reads the files that a configuration names, and adds the standard plugins that it uses.
    pub fn gather(config: &Config) -> Checked<Self> {
        let mut components = BTreeMap::new();
        for (name, plugin) in &config.plugins {
            components.extend(plugin.component()?.map(|bytes| (name.clone(), Cow::Owned(bytes))));
        }
        let standard = Self::standard(config)?.into_iter();
        components.extend(standard.map(|(name, bytes)| (name, Cow::Borrowed(bytes))));
        Ok(Self(components))
    }

    /// Compiles them all.
    pub fn load(
        &self,
        config: &Config,
        sandbox: &Sandbox,
    ) -> Checked<BTreeMap<Text, (Digest, Plugin)>> {
        let mut plugins = BTreeMap::new();
        for (name, bytes) in &self.0 {
            let plugin = sandbox.load(bytes).map_err(|error| config.unusable(name, error))?;
            plugins.insert(name.clone(), (Digest::of(bytes), plugin));
        }
        Ok(plugins)
    }

    /// The components of the standard plugins that a configuration uses.
    pub fn standard(config: &Config) -> Checked<BTreeMap<Text, &'static [u8]>> {
        let of_rules = config.rules.iter().map(|rule| &rule.uses);
        let uses = of_rules.chain(config.filters.iter().map(|filter| &filter.uses));
        let uses = uses.chain(config.sources.iter().filter_map(|source| source.decoder.as_deref()));
        let find = |uses: &PluginUse| {
            let standard = weir_plugins::STANDARD.iter().find(|(name, _)| *name == uses.plugin);
            let (_, bytes) = standard.ok_or_else(|| no_such_plugin(uses, config.plugins.keys()))?;
            Ok((uses.plugin.clone(), *bytes))
        };
        uses.filter(|uses| !config.plugins.contains_key(&uses.plugin)).map(find).collect()
    }
}

fn no_such_plugin<'a>(uses: &PluginUse, own: impl Iterator<Item = &'a Text>) -> ConfigError {
    let known = weir_plugins::STANDARD.iter().map(|(name, _)| *name).chain(own.map(Text::as_str));
    let error = uses.plugin_place.error(unknown("plugin", &uses.plugin, known));
    error.for_lack_of("plugins", &uses.plugin)
}

/// Where a decoder will publish shows only when it does. But a rebirth is asked for on the topics
/// that the source reads.
fn vain_rebirth(source: &Source, rights: &Rights, gateway: &str) -> Option<ConfigError> {
    let uses = source.decoder.as_ref()?;
    uses.written.get("rebirth").filter(|rebirth| rebirth.is_true())?;
    let topic = source.topics.iter().find(|it| !rights.may_publish(gateway, &it.to_string()))?;
    let message = format!(
        "what is set over MQTT may publish only under [gateway] may_publish, which does not cover {topic}"
    );
    Some(uses.setting_error("rebirth", &message, None))
}

/// Gives a program the means to start each use of a plugin, and so can stand between the two.
pub trait Launcher {
    /// For a rule.
    fn pattern(
        &mut self,
        plugin: &Plugin,
        setup: Setup,
    ) -> Result<Starter<PatternNeeds, Progress>, LoadError> {
        plugin.pattern(setup)
    }

    /// For a filter.
    fn filter(
        &mut self,
        plugin: &Plugin,
        setup: Setup,
    ) -> Result<Starter<FilterNeeds, Verdicts>, LoadError> {
        plugin.filter(setup)
    }

    /// For the decoder of a source.
    fn decoder(&mut self, plugin: &Plugin, setup: Setup) -> Result<DecoderStarter, LoadError> {
        plugin.decoder(setup)
    }
}

/// Nothing stands between them.
struct Directly;

impl Launcher for Directly {}

/// A configuration whose plugins have all started.
pub struct Program {
    pub(super) readers: Readers,
    pub(super) stability: Stability,
    pub(super) engine: Engine,
    pub(super) outline: Arc<Outline>,
    /// `[storage] warm_up`
    pub(super) warm_up: Duration,
    pub(super) quarantine: super::Quarantine,
    /// Each rule as it is written.
    pub texts: Arc<BTreeMap<Text, Text>>,
    /// The types of the events that its rules can make, apart from those of alerts.
    pub makes: BTreeSet<Text>,
    /// What is allowed, but probably not meant.
    pub warnings: Vec<ConfigError>,
}

impl Program {
    /// Compiles the plugins, starts each decoder, filter and rule, and puts the rules in order.
    pub fn check(config: Config, components: &Components, sandbox: &Sandbox) -> Checked<Self> {
        let plugins = components.load(&config, sandbox)?;
        Self::start(config, &plugins)
    }

    /// The same with plugins that are compiled already.
    pub fn start(config: Config, plugins: &BTreeMap<Text, (Digest, Plugin)>) -> Checked<Self> {
        let sharing =
            plugins.iter().map(|(name, (digest, it))| (name.clone(), (*digest, it.sharing())));
        Self::start_through(config, &sharing.collect(), &mut Directly)
    }

    /// The same through a launcher, with an instance for each rule.
    pub fn start_through(
        config: Config,
        plugins: &BTreeMap<Text, (Digest, Plugin)>,
        launcher: &mut dyn Launcher,
    ) -> Checked<Self> {
        let Config {
            gateway,
            index_order,
            rights,
            children,
            stability,
            storage,
            site,
            sources,
            plugins: files,
            filters,
            rules,
            mut warnings,
            ..
        } = config;
        let plugin = |uses: &PluginUse| {
            plugins.get(&uses.plugin).ok_or_else(|| no_such_plugin(uses, files.keys()))
        };
        let misused = |uses: &PluginUse, error: LoadError| {
            uses.plugin_place.error(format!("cannot use {} here: {error}", uses.plugin))
        };
        let setup = |section, name: &Text, uses: &PluginUse| Setup {
            section,
            name: name.clone(),
            settings: uses.settings.values(),
            selection: ["on", "by"]
                .into_iter()
                .filter_map(|key| Some((key, uses.written.get(key)?.clone())))
                .collect(),
            limits: uses.limits,
            aggregates: Vec::new(),
            accepts_late: None,
            late_span: stability.remember,
            immediate: false,
            site: site.clone(),
        };

        let mut decoders = BTreeMap::new();
        for source in &sources {
            let Some(uses) = source.decoder.as_deref() else { continue };
            let (name, settings) = (source.name.clone(), uses.settings.values());
            let setup = Setup::decoder(name.clone(), settings, uses.limits, site.clone());
            let starter = launcher.decoder(&plugin(uses)?.1, setup);
            let starter = starter.map_err(|error| misused(uses, error))?;
            // A pushed plugin must not gain the rights of a file by taking the name that it uses.
            let is_remote = uses.plugin_place.is_remote()
                || files.get(&uses.plugin).is_some_and(|own| own.place.is_remote());
            let rights = is_remote.then(|| rights.clone());
            warnings.extend(rights.iter().filter_map(|it| vain_rebirth(source, it, &gateway)));
            decoders.insert(name, Decoder::start(uses, starter, rights)?);
        }

        let start_filter = |filter: config::Filter| {
            let (digest, plugin) = plugin(&filter.uses)?;
            let starter = launcher.filter(plugin, setup("filters", &filter.name, &filter.uses));
            let starter = starter.map_err(|error| misused(&filter.uses, error))?;
            Filter::start(filter, starter, *digest)
        };
        let filters = filters.into_iter().map(start_filter).collect::<Checked<_>>()?;
        let start_rule = |rule: config::Rule| {
            let aggregates = rule.outputs.aggregates().into_iter().collect();
            let setup = Setup {
                aggregates,
                accepts_late: rule.accepts_late,
                immediate: rule.immediate,
                ..setup("rules", &rule.name, &rule.uses)
            };
            let (digest, plugin) = plugin(&rule.uses)?;
            let starter = launcher.pattern(plugin, setup);
            let starter = starter.map_err(|error| misused(&rule.uses, error))?;
            Started::new(rule, starter, *digest, &mut warnings)
        };
        let texts = rules.iter().map(|rule| (rule.name.clone(), rule.text.clone())).collect();
        let (rules, sketches): (Vec<_>, _) =
            rules.into_iter().map(start_rule).collect::<Checked<_>>()?;
        Ok(Self {
            makes: rules.iter().flat_map(Started::makes).cloned().collect(),
            outline: Arc::new(Outline::of(&rules, sketches)),
            warm_up: storage.warm_up,
            quarantine: Default::default(),
            engine: Engine::new(
                engine::Settings {
                    gateway: gateway.clone(),
                    site: site.clone(),
                    late_span: stability.remember,
                    index_order,
                    has_children: !children.is_empty(),
                },
                filters,
                rules,
                &mut warnings,
            )?,
            readers: Readers::new(&gateway, sources, decoders, site, stability.clone())
                .with_children(children),
            texts: Arc::new(texts),
            stability,
            warnings,
        })
    }
}
