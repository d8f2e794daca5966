//! Makes a route's message of an output. Whatever text a device chose stays one value in it.

use std::cell::{Cell, RefCell};
use std::fmt::Write;

use bytes::Bytes;
use serde_json::json;
use weir_expr::{
    Expr, Field, Fields, Named, Scope, Section, Selector, Site, Template, TypePattern,
};

use super::Routing;
use crate::config::{Encoding, Route, SECRET, TopicRoute, check_route_topic};
use crate::daemon::levels::levels;
use crate::model::{Address, Duration, Event, Text, Time, Value};

/// The characters of one value in a URL or a header. Servers refuse lines of more than 8 KiB.
const MAX_VALUE: usize = 512;

/// An output, as a route's expressions see it.
pub struct View<'a> {
    event: &'a Event,
    routing: &'a Routing,
    secret: Option<Text>,
    /// Whether an attribute was read of an item that is not in the files.
    read_remote: Cell<bool>,
    last_attribute: RefCell<Value>,
}

impl<'a> View<'a> {
    pub fn new(event: &'a Event, routing: &'a Routing, secret: Option<Text>) -> Self {
        Self {
            event,
            routing,
            secret,
            read_remote: false.into(),
            last_attribute: RefCell::default(),
        }
    }

    pub fn is_for(&self, on: &[Selector]) -> bool {
        on.iter().any(|on| {
            (on.kind == TypePattern::Inputs || on.kind.matches(&self.event.kind, true))
                && on.condition.as_ref().is_none_or(|condition| condition.holds(self))
        })
    }

    /// Its topic, or why it can have none.
    pub fn topic(&self, route: &TopicRoute) -> Result<Text, String> {
        let Routing { gateway, rights, .. } = self.routing;
        // MQTT may choose one level under a root that a file names, as any device can.
        let is_steered = Cell::new(false);
        let topic = route.topic.fill_with(&|expr| {
            self.read_remote.set(false);
            let value = expr.eval(self);
            let text = value.to_string();
            if self.last_attribute.take() != value && !is_of_site(expr) {
                return levels(&[text])[1..].into();
            }
            let strays = self.read_remote.get() && (text.contains('/') || !route.is_rooted);
            is_steered.set(is_steered.get() || strays);
            text.into()
        });
        let topic = topic.to_text().unwrap_or_default();
        check_route_topic(&topic, gateway)?;
        if is_steered.get() && !rights.may_publish(gateway, &topic) {
            return Err(format!(
                "an attribute that is not in a file leads to {topic}, which is outside \
                 [gateway] may_publish"
            ));
        }
        Ok(topic)
    }

    /// Its payload, and the media type of that.
    pub fn body(&self, route: &Route) -> (Bytes, &'static str) {
        const JSON: &str = "application/json";
        let payload = route.payload.as_ref().map(|payload| payload.fill(self));
        let tree = || payload.as_ref().map_or_else(|| json!(self.event), |value| json!(value));
        match (route.format, &payload) {
            (None, Some(Value::Bytes(bytes))) => {
                (Bytes::copy_from_slice(bytes), "application/octet-stream")
            }
            (None, None | Some(Value::Map(_) | Value::List(_))) | (Some(Encoding::Json), _) => {
                (tree().to_string().into(), JSON)
            }
            (None, Some(plain)) => (plain.to_string().into(), "text/plain; charset=utf-8"),
            (Some(Encoding::Cbor), _) => {
                let mut bytes = Vec::new();
                ciborium::into_writer(&tree(), &mut bytes).expect("CBOR has all that JSON has");
                (bytes.into(), "application/cbor")
            }
            (Some(Encoding::CloudEvents), _) => {
                let event = cloud_event(self.event, payload.as_ref());
                (event.to_string().into(), "application/cloudevents+json")
            }
        }
    }

    pub fn url(&self, template: &Template) -> String {
        self.line(template, |text| match text {
            // Even as %2E, a server would take these for a step out of the path.
            "." | ".." => "%252E".repeat(text.len()),
            _ => percent(text, |byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)),
        })
    }

    pub fn header(&self, template: &Template) -> String {
        self.line(template, |text| percent(text, |byte| matches!(byte, b' '..=b'~')))
    }

    /// Fills in a template in which every value is cut and escaped, but for the secret itself.
    fn line(&self, template: &Template, escape: impl Fn(&str) -> String) -> String {
        let value = |expr: &Expr| match expr.eval(self) {
            secret if expr.text().trim() == SECRET => secret,
            value => escape(&value.to_string().chars().take(MAX_VALUE).collect::<String>()).into(),
        };
        template.fill_with(&value).to_string()
    }
}

impl Scope for View<'_> {
    fn site(&self) -> &dyn Site {
        self
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(self.event)
    }

    fn named(&self, name: &str) -> Option<Named<'_>> {
        let text = match name {
            "rule" => self.event.rule(),
            "gateway" => Some(&self.routing.gateway),
            SECRET => self.secret.as_ref(),
            _ => None,
        };
        text.map(|text| Named::Value(text.clone().into()))
    }
}

impl Site for View<'_> {
    fn attribute(&self, section: Section, name: &str, attribute: &str) -> Value {
        let value = self.routing.site.attribute(section, name, attribute);
        if !value.is_null() && self.routing.remote.contains(&Address::new(section.name(), name)) {
            self.read_remote.set(true);
        }
        self.last_attribute.replace(value.clone());
        value
    }

    fn utc_offset(&self, time: Time) -> Duration {
        self.routing.site.utc_offset(time)
    }
}

/// Whether all text that an expression can give is the configuration's: it reads only attributes,
/// or is one, such as `zone.desks[severity]`.
fn is_of_site(expr: &Expr) -> bool {
    let reads = expr.reads();
    let mut attributes = reads.iter().filter(|read| {
        read.member.is_some()
            && matches!(read.field, Some(Field::Zone | Field::Source | Field::Subject))
    });
    attributes.clone().count() == reads.len()
        || attributes.any(|read| read.path.trim() == expr.text().trim())
}

/// An attribute there is a plain value whose name has only letters and digits.
fn cloud_event(event: &Event, payload: Option<&Value>) -> serde_json::Value {
    let in_uri = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte);
    let origin = json!(event);
    let mut cloud = json!({
        "specversion": "1.0",
        "id": event.id,
        "type": event.kind,
        "source": percent(&event.source, in_uri),
        "time": event.time,
    });
    for name in ["subject", "zone", "rule", "gateway", "late", "uncertain"] {
        if let Some(value) = origin.get(name) {
            cloud[name] = value.clone();
        }
    }
    if let Some(position) = origin.get("position") {
        cloud["positionjson"] = position.to_string().into();
    }
    if !event.causes.is_empty() {
        cloud["causesjson"] = origin["causes"].to_string().into();
    }
    cloud["datacontenttype"] = "application/json".into();
    cloud["data"] = payload.map_or_else(|| json!(event.data), |payload| json!(payload));
    cloud
}

fn percent(text: &str, is_plain: impl Fn(u8) -> bool) -> String {
    text.bytes().fold(String::new(), |mut out, byte| {
        let _ = match is_plain(byte) {
            true => out.write_char(byte.into()),
            false => write!(out, "%{byte:02X}"),
        };
        out
    })
}
