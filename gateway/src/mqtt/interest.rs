//! Which messages the gateway wants, and how to ask a broker for each of them exactly once.

use std::collections::BTreeSet;

use crate::config::{Config, Source};
use crate::model::topic::{self, Role};

/// The topics that a gateway reads.
#[derive(Clone, Debug)]
pub struct Interest {
    prefix: String,
    sources: Vec<Source>,
    subscriptions: Vec<Subscription>,
    /// What earlier runs may have left in the broker's session. None if there were no such runs.
    earlier: Option<BTreeSet<String>>,
}

/// A filter as the broker gets it.
#[derive(Clone, Debug)]
pub(super) struct Subscription {
    pub filter: String,
    /// At QoS 1, and not 0.
    pub reliable: bool,
}

impl Interest {
    /// An interest in `weir/<gateway>/in/#` and in the topics of the sources.
    pub fn of(config: &Config) -> Self {
        let prefix = topic::prefix(&config.gateway);
        let own = Subscription { filter: format!("{prefix}in/#"), reliable: true };
        let of_sources = config.sources.iter().flat_map(|source| {
            let reliable = source.qos > 0;
            source
                .topics
                .iter()
                .map(move |topic| Subscription { filter: topic.to_string(), reliable })
        });
        Self {
            prefix,
            sources: config.sources.clone(),
            subscriptions: apart([own].into_iter().chain(of_sources)),
            earlier: None,
        }
    }

    /// The same, for a gateway that had the other interest before.
    pub fn after(self, before: Self) -> Self {
        let subscribed = before.subscriptions.into_iter().map(|subscription| subscription.filter);
        let earlier = before.earlier.into_iter().flatten().chain(subscribed).collect();
        Self { earlier: Some(earlier), ..self }
    }

    /// Whether a message on this topic is an input. The gateway's own outputs never are.
    pub(super) fn wants(&self, topic: &str) -> bool {
        match Role::of(topic, &self.prefix) {
            Role::Input => true,
            Role::Command | Role::Config | Role::Output => false,
            Role::Foreign => self.sources.iter().any(|source| source.captures(topic).is_some()),
        }
    }

    /// Filters that cover all that is wanted, and of which no two match the same topic.
    pub(super) fn subscriptions(&self) -> Vec<Subscription> {
        self.subscriptions.clone()
    }

    /// Subscriptions of earlier configurations, which would bring copies if they stayed.
    pub(super) fn stale_subscriptions(&self) -> Vec<String> {
        let mut stale = self.earlier.clone().unwrap_or_default();
        for current in &self.subscriptions {
            stale.remove(&current.filter);
        }
        stale.into_iter().collect()
    }

    /// Whether a session that the broker has under the gateway's name is somebody else's.
    pub(super) fn is_first(&self) -> bool {
        self.earlier.is_none()
    }
}

/// Makes one filter of any that overlap. A broker may send a copy for each filter that matches, and
/// nothing tells a copy from a second message.
fn apart(wanted: impl Iterator<Item = Subscription>) -> Vec<Subscription> {
    let mut apart: Vec<Subscription> = Vec::new();
    for mut next in wanted {
        while let Some(index) = apart.iter().position(|other| overlap(&next.filter, &other.filter))
        {
            let other = apart.remove(index);
            next.filter = cover(&next.filter, &other.filter);
            next.reliable |= other.reliable;
        }
        apart.push(next);
    }
    apart
}

/// Whether some topic matches both filters.
fn overlap(left: &str, right: &str) -> bool {
    // A wildcard never matches a first level that starts with `$`.
    if left.starts_with('$') != right.starts_with('$') {
        return false;
    }
    let (mut left, mut right) = (left.split('/'), right.split('/'));
    loop {
        match (left.next(), right.next()) {
            (Some("#"), _) | (_, Some("#")) | (None, None) => return true,
            (Some(a), Some(b)) if a == b || a == "+" || b == "+" => {}
            _ => return false,
        }
    }
}

/// The narrowest filter that matches all that two overlapping filters match.
fn cover(left: &str, right: &str) -> String {
    let (mut left, mut right) = (left.split('/'), right.split('/'));
    let mut levels = Vec::new();
    loop {
        match (left.next(), right.next()) {
            (Some("#"), _) | (_, Some("#")) => break levels.push("#"),
            (Some(a), Some(b)) => levels.push(if a == b { a } else { "+" }),
            _ => break,
        }
    }
    levels.join("/")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::Document;
    use crate::model::topic::TopicFilter;

    fn interest(filters: &[impl std::fmt::Debug]) -> Interest {
        let text = format!("sources.s = {{ topic = {filters:?}, except = 'x/set', type = 't' }}");
        Interest::of(&Config::parse(&[Document { name: "weir.toml".to_owned(), text }]).unwrap())
    }

    fn subscribed(interest: &Interest) -> Vec<String> {
        interest.subscriptions().into_iter().map(|subscription| subscription.filter).collect()
    }

    #[test]
    fn a_source_on_every_topic_does_not_get_the_gateways_outputs() {
        let interest = interest(&["#"]);
        assert!(interest.wants("weir/main/in/door") && interest.wants("weir/other/alerts/fire"));
        assert!(!interest.wants("weir/main/alerts/fire") && !interest.wants("x/set"));
    }

    #[test]
    fn only_filters_that_overlap_are_widened() {
        let interest = interest(&["site/+/temp", "site/lab/{what}", "door/{id}", "$SYS/#"]);
        assert_eq!(subscribed(&interest), ["weir/main/in/#", "site/+/+", "door/+", "$SYS/#"]);
        assert!(!interest.wants("site/hall/light"));
    }

    #[test]
    fn the_subscriptions_of_all_earlier_configurations_are_stale() {
        let now = interest(&["c"]).after(interest(&["b", "c"]).after(interest(&["a/#"])));
        assert_eq!(now.stale_subscriptions(), ["a/#", "b"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_wanted_topic_matches_exactly_one_subscription(
            filters in prop::collection::vec(r"(\$s|[ab+])(/[ab+]){0,2}(/#)?", 1..6),
            topics in prop::collection::vec(r"(\$s|[abc])(/[abc]){0,3}", 40),
        ) {
            let interest = interest(&filters);
            let subscriptions: Vec<TopicFilter> =
                subscribed(&interest).iter().map(|text| text.parse().unwrap()).collect();
            for topic in topics.iter().filter(|topic| interest.wants(topic)) {
                let copies = subscriptions.iter().filter(|filter| filter.matches(topic)).count();
                prop_assert_eq!(copies, 1, "{}", topic);
            }
        }
    }
}
