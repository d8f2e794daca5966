//! A configuration that has been checked against its plugins, and is ready to run.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use weir_expr::unknown;

use crate::config::{self, Checked, Config, ConfigError, PluginUse, Stability};
use crate::engine::{Engine, Filter, Outline, Started};
use crate::ingest::Readers;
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

    /// The components of the standard plugins that a configuration uses.
    pub fn standard(config: &Config) -> Checked<BTreeMap<Text, &'static [u8]>> {
        let of_rules = config.rules.iter().map(|rule| &rule.uses);
        let uses = of_rules.chain(config.filters.iter().map(|filter| &filter.uses));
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

/// A configuration whose plugins have all started.
pub struct Program {
    pub(super) readers: Readers,
    pub(super) stability: Stability,
    pub(super) engine: Engine,
    pub(super) outline: Arc<Outline>,
    /// `[storage] warm_up`
    pub(super) warm_up: Duration,
    /// Each rule as it is written.
    pub(super) texts: Arc<BTreeMap<Text, Text>>,
    /// The types of the events that its rules can make, apart from those of alerts.
    pub makes: BTreeSet<Text>,
    /// What is allowed, but probably not meant.
    pub warnings: Vec<ConfigError>,
}

impl Program {
    /// Compiles the plugins, starts each filter and rule, and puts the rules in order.
    pub fn check(config: Config, components: &Components, sandbox: &Sandbox) -> Checked<Self> {
        let mut plugins = BTreeMap::new();
        for (name, bytes) in &components.0 {
            let plugin = sandbox.load(bytes).map_err(|error| config.unusable(name, error))?;
            plugins.insert(name.clone(), (Digest::of(bytes), plugin));
        }
        Self::start(config, &plugins)
    }

    /// The same with plugins that are compiled already.
    pub fn start(config: Config, plugins: &BTreeMap<Text, (Digest, Plugin)>) -> Checked<Self> {
        let Config {
            gateway,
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

        let start_filter = |filter: config::Filter| {
            let (digest, plugin) = plugin(&filter.uses)?;
            let starter = plugin.filter(setup("filters", &filter.name, &filter.uses));
            let starter = starter.map_err(|error| misused(&filter.uses, error))?;
            Filter::start(filter, starter, *digest)
        };
        let start_rule = |rule: config::Rule| {
            let aggregates = rule.outputs.aggregates().into_iter().collect();
            let setup = Setup {
                aggregates,
                accepts_late: rule.accepts_late,
                immediate: rule.immediate,
                ..setup("rules", &rule.name, &rule.uses)
            };
            let (digest, plugin) = plugin(&rule.uses)?;
            let starter = plugin.pattern(setup).map_err(|error| misused(&rule.uses, error))?;
            Started::new(rule, starter, *digest, &mut warnings)
        };
        let texts = rules.iter().map(|rule| (rule.name.clone(), rule.text.clone())).collect();
        let filters = filters.into_iter().map(start_filter).collect::<Checked<_>>()?;
        let rules: Vec<_> = rules.into_iter().map(start_rule).collect::<Checked<_>>()?;
        Ok(Self {
            makes: rules.iter().flat_map(Started::makes).cloned().collect(),
            outline: Arc::new(Outline::of(&rules)),
            warm_up: storage.warm_up,
            engine: Engine::new(
                gateway.clone(),
                site.clone(),
                stability.remember,
                filters,
                rules,
                &mut warnings,
            )?,
            readers: Readers::new(&gateway, sources, site, stability.clone()),
            texts: Arc::new(texts),
            stability,
            warnings,
        })
    }
}
