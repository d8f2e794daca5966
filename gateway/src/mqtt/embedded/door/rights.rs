//! What one login may publish and receive. The more a topic can do, the more of it a filter must
//! spell out to grant it, so that a careless `#` gives away nothing that matters.

use crate::model::topic::{self, Role, TopicFilter};
use crate::mqtt::interest::overlap;

/// The levels below a gateway's prefix that it reads.
const INPUTS: [&str; 4] = ["in", topic::FROM, "config", "command"];

/// The topics that are the gateway's to publish.
pub struct Reserved {
    prefix: String,
    routed: Vec<TopicFilter>,
}

impl Reserved {
    pub fn new(gateway: &str, routed: Vec<TopicFilter>) -> Self {
        Self { prefix: topic::prefix(gateway), routed }
    }

    /// Whether the gateway answers a message on this topic.
    pub fn is_request(&self, topic: &str) -> bool {
        matches!(Role::of(topic, &self.prefix), Role::Command | Role::Config)
    }

    /// How many of a topic's first levels a filter must spell out to grant publishing there. None
    /// if no filter does.
    fn levels_to_spell(&self, topic: &str) -> Option<usize> {
        // An empty one stands for an alias, of which the broker offers none.
        if topic.is_empty() || topic.starts_with('$') || topic.contains(['+', '#']) {
            return None;
        }
        match Role::of(topic, &self.prefix) {
            Role::Output => return None,
            Role::Input => return Some(0),
            _ => {}
        }
        let mut levels = topic.split('/');
        Some(match [(); 4].map(|()| levels.next()) {
            // It changes the configuration, which `command/#` is not meant to.
            [Some("weir"), _, Some("command"), Some("rollback")] => 4,
            // Whoever publishes there can raise alerts in that child's name.
            [Some("weir"), _, Some(topic::FROM), Some(_)] => 4,
            [Some("weir"), _, Some("config" | "command"), _] => 3,
            [Some("weir"), ..] => 2,
            _ => usize::from(self.routed.iter().any(|route| route.matches(topic))),
        })
    }
}

pub struct Rights {
    /// Each with the number of its levels before the first wildcard.
    publish: Vec<(TopicFilter, usize)>,
    subscribe: Vec<String>,
}

impl Rights {
    pub fn new(
        publish: &[impl AsRef<str>],
        subscribe: &[impl AsRef<str>],
        gateway: &str,
    ) -> Result<Self, String> {
        let (fill, prefix) = (|it: &str| it.replace("{gateway}", gateway), topic::prefix(gateway));
        let grant = |filter: String| {
            let own = filter.strip_prefix(&prefix).and_then(|own| own.split('/').next());
            if own.is_some_and(|level| !INPUTS.contains(&level) && !is_wild(level)) {
                return Err(format!(
                    "{filter} is the gateway's own, and no login may publish there"
                ));
            }
            Ok((filter.parse()?, filter.split('/').take_while(|level| !is_wild(level)).count()))
        };
        Ok(Self {
            publish: publish.iter().map(|it| grant(fill(it.as_ref()))).collect::<Result<_, _>>()?,
            subscribe: subscribe.iter().map(|it| fill(it.as_ref())).collect(),
        })
    }

    pub fn may_publish(&self, topic: &str, reserved: &Reserved) -> bool {
        reserved.levels_to_spell(topic).is_some_and(|needed| {
            self.publish.iter().any(|(filter, spelt)| *spelt >= needed && filter.matches(topic))
        })
    }

    /// Whether it may receive this topic, or some of those that this filter matches.
    pub fn may_receive(&self, filter: &str) -> bool {
        self.subscribe.iter().any(|granted| overlap(granted, filter))
    }

    /// Whether it may have the gateway publish an answer on this topic.
    pub fn may_be_answered_on(&self, topic: &str, reserved: &Reserved) -> bool {
        !topic.starts_with("weir/")
            && reserved.levels_to_spell(topic) == Some(0)
            && self.may_receive(topic)
    }
}

fn is_wild(level: &str) -> bool {
    matches!(level, "+" | "#")
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOPICS: [&str; 15] = [
        "",
        "lab/temp",
        "pager/lab",
        "weir/main/in/a",
        "weir/main/config/rules/a",
        "weir/main/command/ack",
        "weir/main/command/rollback",
        "weir/main/alerts/a",
        "weir/main/tick",
        "weir/main/from/room",
        "weir/main/config",
        "weir/room/alerts/a",
        "weir/room/config/site",
        "$delayed/1/weir/main/alerts/a",
        "lab/+",
    ];

    #[test]
    fn a_filter_grants_only_as_much_as_it_spells_out() {
        let reserved = Reserved::new("main", vec!["pager/+".parse().unwrap()]);
        for (filter, granted) in [
            ("#", &["lab/temp", "weir/main/in/a"][..]),
            ("+/+/+/#", &["weir/main/in/a"]),
            ("weir/#", &["weir/main/in/a"]),
            ("weir/{gateway}/#", &["weir/main/in/a"]),
            ("weir/main/+/a", &["weir/main/in/a"]),
            ("weir/+/alerts/#", &[]),
            ("weir/main/from/+", &[]),
            ("weir/main/from/room", &["weir/main/from/room"]),
            ("pager/#", &["pager/lab"]),
            ("weir/main/config/#", &["weir/main/config/rules/a"]),
            ("weir/main/command/#", &["weir/main/command/ack"]),
            ("weir/main/command/rollback", &["weir/main/command/rollback"]),
            ("weir/room/#", &["weir/room/alerts/a"]),
        ] {
            let rights = Rights::new(&[filter], &[""; 0], "main").unwrap();
            let may = TOPICS.into_iter().filter(|topic| rights.may_publish(topic, &reserved));
            assert_eq!(may.collect::<Vec<_>>(), granted, "{filter}");
        }
    }

    #[test]
    fn a_grant_of_the_gateways_outputs_is_an_error() {
        assert!(Rights::new(&["weir/{gateway}/alerts/#"], &["#"], "main").is_err());
    }
}
