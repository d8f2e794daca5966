//! `[gateway] control` and `may_publish`: what MQTT may make the gateway do.

use super::{BrokerPlace, Checked, Config, Connection, Item, Table, Target};
use crate::model::Text;
use crate::model::topic::{self, TopicFilter};

/// What the files allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rights {
    /// `control`, if it is written.
    pub control: Option<Control>,
    /// The prefixes, beside its own, under which what is set over MQTT may publish.
    may_publish: Vec<Text>,
}

/// What is taken from MQTT. Each allows all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    /// Only events.
    Off,
    /// Commands about alerts too.
    Commands,
    /// Changes of the configuration too.
    All,
}

impl Rights {
    pub(super) fn read(gateway: &mut Table) -> Checked<Self> {
        const LEVELS: &[(&str, Control)] =
            &[("all", Control::All), ("commands", Control::Commands), ("off", Control::Off)];
        let prefix = |item: &Item| {
            let text = item.text()?;
            let prefix = text.trim_end_matches('#').trim_end_matches('/');
            if prefix.is_empty() || prefix.contains(['+', '#']) {
                return Err(item.mismatch("the first levels of a topic, such as \"pager/\""));
            }
            Ok(prefix.into())
        };
        let prefixes = gateway.take("may_publish");
        Ok(Self {
            control: gateway.read("control", |control| control.choice(LEVELS))?,
            may_publish: prefixes
                .iter()
                .flat_map(Item::items)
                .map(prefix)
                .collect::<Checked<_>>()?,
        })
    }

    /// Whether what is set over MQTT may publish on every topic that starts with this text.
    pub fn may_publish(&self, gateway: &str, start: &str) -> bool {
        let is_under = |prefix: &Text| {
            start.strip_prefix(prefix.as_str()).is_some_and(|rest| rest.starts_with('/'))
        };
        start.starts_with(&topic::prefix(gateway)) || self.may_publish.iter().any(is_under)
    }
}

impl Config {
    /// The topics on which its routes publish, with `+` for each level that is filled in. One whose
    /// first level is filled in could be any topic, and is left out.
    pub fn routed_topics(&self) -> Vec<TopicFilter> {
        let filters = self.routes.iter().filter_map(|route| {
            let Target::Topic(route) = &route.target else { return None };
            let text = route.topic.fill_with(&|_| "+".into()).to_string();
            let is_filled = |level: &str| level.contains(['+', '{', '}']);
            let levels: Vec<_> =
                text.split('/').map(|level| if is_filled(level) { "+" } else { level }).collect();
            levels.join("/").parse().ok().filter(|_| levels[0] != "+")
        });
        filters.collect()
    }
}

impl Control {
    /// Unless told, only programs on the gateway's own machine are trusted.
    pub fn default_for(connection: &Connection) -> Self {
        match connection.place.clone().unwrap_or_default() {
            BrokerPlace::Embedded(listen) if listen.0.ip().is_loopback() => Self::All,
            _ => Self::Off,
        }
    }
}
