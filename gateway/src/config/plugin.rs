//! What rules, filters and decoders have in common: a plugin, the events that it gets, and its settings.

use weir_expr::{Dialect, Expr, Selector, SyntaxError};

use super::{Checked, ConfigError, Item, Place, Table};
use crate::model::plugin::StartError;
use crate::model::{Duration, Map, Text};

/// One use of a plugin.
#[derive(Clone, Debug)]
pub struct PluginUse {
    /// The plugin's name.
    pub plugin: Text,
    /// Where that is written, or else the table.
    pub plugin_place: Place,
    /// `on`, if it is written.
    pub on: Option<Vec<Selector>>,
    /// `by`, if it is written.
    pub by: Option<Vec<Expr>>,
    /// `limits`
    pub limits: Limits,
    /// The keys that are not the gateway's.
    pub settings: Table,
    /// All of the above as it is written. While that stays the same, so can the plugin's state.
    pub written: Map,
}

/// How much one rule, filter or decoder may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Keys held.
    pub keys: u32,
    /// Events held.
    pub events: u32,
    /// Reports at one moment.
    pub reports: u32,
    /// Bytes of memory.
    pub memory: u64,
    /// Running time of one call.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            keys: 100_000,
            events: 200_000,
            reports: 1_000,
            // That many events of a few hundred bytes, and a copy of them while they are saved.
            memory: 256 << 20,
            // A thousand times what a batch usually takes, so that a slow box is no fault.
            time: Duration::from_secs(2),
        }
    }
}

impl Limits {
    pub(super) fn read(item: &Item) -> Checked<Self> {
        let mut table = item.table(&["keys", "events", "reports", "memory", "time"])?;
        let default = Self::default();
        let count = |item: &Item| item.whole(1, u32::MAX);
        Ok(Self {
            keys: table.read("keys", count)?.unwrap_or(default.keys),
            events: table.read("events", count)?.unwrap_or(default.events),
            reports: table.read("reports", count)?.unwrap_or(default.reports),
            memory: table.read("memory", Item::size)?.unwrap_or(default.memory),
            time: table.read("time", Item::duration)?.unwrap_or(default.time),
        })
    }
}

impl PluginUse {
    /// Why its plugin does not start, at the line that is at fault.
    pub fn start_error(&self, error: StartError) -> ConfigError {
        match &error {
            StartError::Setting { key, message, span } => {
                self.setting_error(key, message, span.clone())
            }
            StartError::Fault(fault) => self.plugin_place.error(&error).traced(fault),
            StartError::UnreadableState => self.plugin_place.error(error),
        }
    }

    /// Reads what is left of a table once the keys of a rule or a filter have been taken.
    pub(super) fn read(
        mut table: Table,
        default_plugin: Option<&str>,
        dialect: Dialect,
    ) -> Checked<Self> {
        let written = table.values();
        let (plugin, plugin_place) = match (table.take("plugin"), default_plugin) {
            (Some(plugin), _) => (plugin.text()?, plugin.place),
            (None, Some(plugin)) => (plugin.into(), table.place.clone()),
            (None, None) => return Err(table.place.error("\"plugin\" is missing")),
        };
        Ok(Self {
            plugin,
            plugin_place,
            on: table.read("on", |on| on.selectors(dialect))?,
            by: table.read("by", |by| by.exprs(dialect))?,
            limits: table.read("limits", Limits::read)?.unwrap_or_default(),
            settings: table,
            written,
        })
    }

    /// Places a fault that the plugin found in the setting `key`, which may be a dotted path.
    pub fn setting_error(
        &self,
        key: &str,
        message: &str,
        span: Option<std::ops::Range<usize>>,
    ) -> ConfigError {
        let find = |table: &Table, key: &str| {
            table.entries.iter().find(|entry| entry.name == key).cloned()
        };
        let nested = || {
            let (outer, inner) = key.split_once('.')?;
            let outer = find(&self.settings, outer)?;
            outer
                .item
                .clone()
                .into_table()
                .ok()
                .and_then(|table| find(&table, inner))
                .or(Some(outer))
        };
        let Some(entry) = find(&self.settings, key).or_else(nested) else {
            return self.settings.place.error(message);
        };
        match (span, entry.item.text()) {
            (Some(span), Ok(text)) => {
                entry.item.place.syntax_error(&text, &SyntaxError::new(message, span))
            }
            _ => entry.place.error(message),
        }
    }
}
