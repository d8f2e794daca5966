//! `[routes.NAME]`: extra deliveries of outputs, to a topic or a webhook.

#[cfg(test)]
mod tests;
mod topic;
mod webhook;

use std::sync::Arc;

use weir_expr::{Dialect, Selector, Template, TypePattern, unknown};

pub use self::topic::{Qos, TopicRoute, check_route_topic, check_topic_form, is_noncharacter};
pub use self::webhook::{SECRET, Webhook};
use super::{Checked, Config, ConfigError, Entry, Item, Place, Stability, Table, checked_name};
use crate::model::{Duration, Text};

const KEYS: &[&str] = &["on", "payload", "format", "max_age", "enabled", "description"];
const ALERTS: [&str; 4] = ["alert.raised", "alert.acked", "alert.escalated", "alert.cleared"];

/// A route that is enabled.
#[derive(Clone, Debug)]
pub struct Route {
    /// Its name.
    pub name: Text,
    /// The outputs that it takes. Here `*` is all of them.
    pub on: Vec<Selector>,
    /// Where they go.
    pub target: Target,
    /// What is sent in place of the output.
    pub payload: Option<Template>,
    /// How that is encoded. Without one, text and bytes go as they are, and the rest as JSON.
    pub format: Option<Encoding>,
    /// How long after an output's time it is still worth sending.
    pub max_age: Option<Duration>,
    /// Where it is written.
    pub place: Place,
}

/// Where a route leads.
#[derive(Clone, Debug)]
pub enum Target {
    /// To the gateway's broker.
    Topic(TopicRoute),
    /// To a server.
    Webhook(Arc<Webhook>),
}

/// A route's `format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// JSON.
    Json,
    /// The same values in CBOR.
    Cbor,
    /// The JSON of CloudEvents 1.0.
    CloudEvents,
}

impl Route {
    /// Checks every route, and gives those that are enabled.
    pub(super) fn read_all(
        entries: Vec<Entry>,
        stability: &Stability,
        warnings: &mut Vec<ConfigError>,
    ) -> Checked<Vec<Arc<Self>>> {
        let mut routes = Vec::new();
        for entry in entries {
            let Some(route) = Self::read(entry)? else { continue };
            let wait = stability.longest_wait();
            if route.max_age.is_some_and(|age| age <= wait) {
                warnings.push(route.place.error(format!(
                    "max_age counts from an output's time, and the stability window may hold an \
                     event for {wait}, so this route may deliver nothing"
                )));
            }
            routes.push(route.into());
        }
        Ok(routes)
    }

    fn read(Entry { name, place, item }: Entry) -> Checked<Option<Self>> {
        const FORMATS: &[(&str, Encoding)] = &[
            ("json", Encoding::Json),
            ("cbor", Encoding::Cbor),
            ("cloudevents", Encoding::CloudEvents),
        ];
        let mut table = item.into_table()?.only(&[KEYS, topic::KEYS, webhook::KEYS].concat())?;
        let route = Self {
            name: checked_name(name, &place)?,
            on: table.require("on", |on| on.each(selector))?,
            target: Target::read(&mut table)?,
            payload: table.read("payload", template)?,
            format: table.read("format", |format| format.choice(FORMATS))?,
            max_age: table.read("max_age", Item::duration)?,
            place: table.place.clone(),
        };
        if let Target::Webhook(webhook) = &route.target {
            webhook.check_use_of_secret(route.payload.as_ref(), &route.place)?;
        }
        table.read("description", Item::text)?;
        Ok(table.read("enabled", Item::flag)?.unwrap_or(true).then_some(route))
    }

    /// Its webhook, if it leads to one.
    pub fn webhook(&self) -> Option<&Arc<Webhook>> {
        if let Target::Webhook(webhook) = &self.target { Some(webhook) } else { None }
    }
}

impl Target {
    fn read(table: &mut Table) -> Checked<Self> {
        let first_of = |keys: &[&str]| {
            table.entries.iter().find(|entry| keys.contains(&entry.name.as_str())).cloned()
        };
        match (first_of(topic::KEYS), first_of(webhook::KEYS)) {
            (_, Some(Entry { name, place, .. })) if place.is_remote() => Err(place.error(format!(
                "{name:?} is for a webhook, and only a file can name a URL or another file"
            ))),
            (Some(of_topic), Some(of_webhook)) => Err(table.place.error(format!(
                "{:?} is for a topic and {:?} for a webhook; write a route for each",
                of_topic.name, of_webhook.name
            ))),
            (Some(_), None) => TopicRoute::read(table).map(Self::Topic),
            (None, Some(_)) => Ok(Self::Webhook(Webhook::read(table)?.into())),
            (None, None) => Err(table.place.error("it needs a \"topic\" or a \"url\"")),
        }
    }
}

impl Config {
    /// Refuses a route whose topics are forbidden.
    pub(super) fn check_routes(&self) -> Checked<()> {
        self.routes.iter().try_for_each(|route| match &route.target {
            Target::Topic(topic) => topic.check(&self.gateway, &self.rights),
            Target::Webhook(_) => Ok(()),
        })
    }

    /// The files of webhooks that cannot be used now. They are read again for each delivery, so
    /// none of them keeps a gateway from running.
    pub fn faulty_route_files(&self) -> Vec<ConfigError> {
        let faults = self.routes.iter().filter_map(|route| {
            let webhook = route.webhook()?;
            let cause = webhook.secret().err().or_else(|| webhook.authorities().err())?;
            Some(route.place.error(cause))
        });
        faults.collect()
    }
}

pub(super) fn selector(item: &Item) -> Checked<Selector> {
    let selector = item.syntax(|text| Selector::parse_possible(text, Dialect::INPUT))?;
    match &selector.kind {
        TypePattern::Exact(kind) if kind.starts_with("alert.") && !ALERTS.contains(&&**kind) => {
            Err(item.place.error(unknown("type", kind, ALERTS)))
        }
        _ => Ok(selector),
    }
}

fn template(item: &Item) -> Checked<Template> {
    item.template(Dialect::INPUT)
}

/// A template of one text.
fn text_template(item: &Item) -> Checked<Template> {
    item.text().and_then(|_| template(item))
}

/// A template's text, with a sample in the place of each expression.
fn sample(template: &Template, filling: &str) -> String {
    template.fill_with(&|_| filling.into()).to_string()
}

/// What a template's text is before its first expression, and whether that is all of it.
fn fixed_start(template: &Template) -> (String, bool) {
    let text = sample(template, "\0");
    match text.split_once('\0') {
        Some((start, _)) => (start.to_owned(), false),
        None => (text, true),
    }
}
