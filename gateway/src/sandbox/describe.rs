//! What a component is, by the names of its exports and imports and by its own account.

use std::fmt;

use wasmtime::component::Component;

use super::instance::Instance;
use super::wit::{about, types};
use super::{Plugin, Setup};
use crate::model::plugin::Fault;

/// An interface that a plugin can export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It runs rules.
    Pattern,
    /// It runs filters.
    Filter,
    /// It reads the messages of a source.
    Decoder,
    /// Its rules can be asked what they are waiting for.
    Inspect,
}

/// What a component exports and imports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// In the order of [`Kind`]. Empty for a component that is no plugin.
    pub kinds: Vec<Kind>,
    /// The version of `weir:plugin` that it was built for, as in `1.0.0`.
    pub version: Option<String>,
    /// As in `weir:plugin/host@1.0.0`.
    pub imports: Vec<String>,
}

/// What a plugin says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct About {
    /// Its own version.
    pub version: String,
    /// What it does.
    pub summary: String,
    /// The keys that it takes, each with a line of help.
    pub settings: Vec<(String, String)>,
}

impl About {
    /// None if the plugin does not say.
    pub(super) fn ask(plugin: &Plugin, setup: &Setup) -> Result<Option<Self>, Fault> {
        let Ok(exports) = about::GuestIndices::new(&plugin.pre) else { return Ok(None) };
        let types::Description { version, summary, settings, .. } = Instance::new(plugin, setup)
            .call(|store| {
                let made = plugin.pre.instantiate(&mut *store)?;
                exports.load(&mut *store, &made)?.call_describe(store)
            })?;
        let settings = settings.into_iter().map(|setting| (setting.name, setting.help)).collect();
        Ok(Some(Self { version, summary, settings }))
    }
}

impl Kind {
    const ALL: [Self; 4] = [Self::Pattern, Self::Filter, Self::Decoder, Self::Inspect];

    /// The name of the interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pattern => "pattern",
            Self::Filter => "filter",
            Self::Decoder => "decoder",
            Self::Inspect => "inspect",
        }
    }

    /// Where a configuration names such a plugin.
    pub(super) fn place(self) -> &'static str {
        match self {
            Self::Pattern | Self::Inspect => "under [rules]",
            Self::Filter => "under [filters]",
            Self::Decoder => "in the `decoder` of a source",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Description {
    pub(super) fn of(component: &Component) -> Self {
        let (shape, engine) = (component.component_type(), component.engine());
        let ours = |name: &str| {
            let (interface, version) = name.strip_prefix("weir:plugin/")?.split_once('@')?;
            Some((Kind::ALL.into_iter().find(|kind| kind.name() == interface)?, version.to_owned()))
        };
        let mut exports: Vec<_> =
            shape.exports(engine).filter_map(|(name, _)| ours(name)).collect();
        exports.sort();
        Self {
            kinds: exports.iter().map(|(kind, _)| *kind).collect(),
            version: exports.into_iter().next().map(|(_, version)| version),
            imports: shape.imports(engine).map(|(name, _)| name.to_owned()).collect(),
        }
    }
}
