//! A route's way to a topic, and the topics on which none may publish.

use serde::{Deserialize, Serialize};
use weir_expr::Template;

use super::{fixed_start, sample, text_template};
use crate::config::{Checked, Item, Place, Rights, Table};
use crate::model::topic;

pub(super) const KEYS: &[&str] = &["topic", "qos", "retain"];

/// The levels below its prefix that a gateway reads, or that others must be able to trust.
const RESERVED: &[&str] = &[
    "in", "from", "config", "command", "alerts", "active", "summary", "applied", "status", "tick",
];

/// Within what common brokers take. They hang up on a topic that they do not.
const MAX_BYTES: usize = 4_096;
const MAX_LEVELS: usize = 64;

/// How sure the way of a message through the broker is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Qos {
    /// 0
    AtMostOnce,
    /// 1
    #[default]
    AtLeastOnce,
}

/// `topic`, and the keys that go with it.
#[derive(Clone, Debug)]
pub struct TopicRoute {
    /// The topic.
    pub topic: Template,
    /// Its QoS.
    pub qos: Qos,
    /// Whether the broker is to retain the messages.
    pub retain: bool,
    /// Whether the first level of the topic is written out.
    pub is_rooted: bool,
    place: Place,
}

impl TopicRoute {
    pub(super) fn read(table: &mut Table) -> Checked<Self> {
        let (topic, place) =
            table.require("topic", |item| Ok((text_template(item)?, item.place.clone())))?;
        check_topic_form(&sample(&topic, "x")).map_err(|cause| place.error(cause))?;
        let qos = |qos: &Item| Ok([Qos::AtMostOnce, Qos::AtLeastOnce][qos.whole(0, 1)?]);
        Ok(Self {
            qos: table.read("qos", qos)?.unwrap_or_default(),
            retain: table.read("retain", Item::flag)?.unwrap_or(false),
            is_rooted: fixed_start(&topic).0.contains('/'),
            topic,
            place,
        })
    }

    /// Judges the topic by its fixed start. Each message's own is judged when it is made.
    pub(super) fn check(&self, gateway: &str, rights: &Rights) -> Checked<()> {
        let (start, is_whole) = fixed_start(&self.topic);
        let levels = if is_whole { &start } else { &start[..start.rfind('/').unwrap_or(0)] };
        check_unreserved(levels, gateway).map_err(|cause| self.place.error(cause))?;
        if self.place.is_remote() && !rights.may_publish(gateway, &start) {
            return Err(self.place.error(format!(
                "a route that is not in a file must start with {:?}, or with a prefix that the \
                 files list in [gateway] may_publish",
                topic::prefix(gateway)
            )));
        }
        Ok(())
    }
}

/// Says why no route of this gateway can publish on a topic.
pub fn check_route_topic(topic: &str, gateway: &str) -> Result<(), String> {
    check_topic_form(topic).and_then(|()| check_unreserved(topic, gateway))
}

/// Says why no broker would take a message on a topic.
pub fn check_topic_form(topic: &str) -> Result<(), String> {
    let is_odd = |char: char| char.is_control() || is_noncharacter(char);
    Err(match topic {
        "" => "the topic is empty".to_owned(),
        _ if topic.len() > MAX_BYTES => format!("the topic is longer than {MAX_BYTES} bytes"),
        _ if topic.split('/').count() > MAX_LEVELS => {
            format!("the topic has more than {MAX_LEVELS} levels")
        }
        _ if topic.contains(['+', '#']) => "a topic to publish on cannot hold + or #".to_owned(),
        _ if topic.contains(is_odd) => "a topic cannot hold control characters".to_owned(),
        _ if topic.starts_with('$') => "the topics under $ are the broker's own".to_owned(),
        _ => return Ok(()),
    })
}

fn check_unreserved(topic: &str, gateway: &str) -> Result<(), String> {
    let prefix = topic::prefix(gateway);
    match topic.strip_prefix(&prefix).and_then(|own| own.split('/').next()) {
        Some(level) if RESERVED.contains(&level) => {
            Err(format!("{prefix}{level} is the gateway's own, and no route can publish there"))
        }
        _ => Ok(()),
    }
}

/// Whether Unicode keeps this one out of text, so that a broker may refuse it.
pub fn is_noncharacter(char: char) -> bool {
    matches!(char, '\u{fdd0}'..='\u{fdef}') || char as u32 & 0xfffe == 0xfffe
}
