//! Which messages the gateway wants, and how to ask a broker for each of them exactly once.

use std::collections::BTreeSet;

use crate::config::{Catalog, Config};
use crate::model::Text;
use crate::model::topic::{self, Role};

/// The topics that a gateway reads.
#[derive(Clone, Debug)]
pub struct Interest {
    prefix: String,
    children: BTreeSet<Text>,
    sources: Catalog,
    subscriptions: Vec<Subscription>,
    /// What earlier runs may have left in the broker's session. None if there were no such runs.
    earlier: Option<BTreeSet<String>>,
}

/// A filter as the broker gets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Subscription {
    pub filter: String,
    /// At QoS 1, and not 0.
    pub reliable: bool,
    /// It brings events, and not only requests.
    pub vital: bool,
}

impl Interest {
    /// An interest in the gateway's own inputs and requests, and in the topics of the sources.
    pub fn of(config: &Config) -> Self {
        let prefix = topic::prefix(&config.gateway);
        // Requests are heard even where they are not allowed, so that a refusal can say why.
        let own =
            [("in/#", true), ("config/#", false), ("command/#", false), (topic::MARKER, false)];
        let own = own.map(|(levels, vital)| Subscription {
            filter: format!("{prefix}{levels}"),
            reliable: true,
            vital,
        });
        // One by one, so that a broker can tell any other gateway that nobody listens to it.
        let of_children = config.children.iter().map(|child| Subscription {
            filter: topic::upward(child, &config.gateway),
            reliable: true,
            vital: true,
        });
        let of_sources = config.sources.iter().flat_map(|source| {
            let reliable = source.qos > 0;
            source.topics.iter().map(move |topic| Subscription {
                filter: topic.to_string(),
                reliable,
                vital: true,
            })
        });
        let mut wanted: Vec<_> = own.into_iter().chain(of_children).chain(of_sources).collect();
        if config.connection.one_subscription {
            // It overlaps all the others, which thus become part of it.
            let is_own = |it: &Subscription| it.filter.starts_with(&prefix);
            let filter = format!("{}#", if wanted.iter().all(is_own) { &prefix } else { "" });
            wanted.insert(0, Subscription { filter, reliable: true, vital: true });
        }
        Self {
            prefix,
            children: config.children.clone(),
            sources: Catalog::new(config.sources.clone()),
            subscriptions: apart(wanted.into_iter()),
            earlier: None,
        }
    }

    /// The same, for a gateway that had the other interest before.
    pub fn after(self, before: Self) -> Self {
        self.after_filters(before.filters_so_far())
    }

    /// The same, for a gateway that may have subscribed to these before.
    pub fn after_filters(self, earlier: BTreeSet<String>) -> Self {
        Self { earlier: Some(earlier), ..self }
    }

    /// The filters of this interest and of the earlier ones.
    pub fn filters_so_far(&self) -> BTreeSet<String> {
        let subscribed = self.subscriptions.iter().map(|subscription| &subscription.filter);
        self.earlier.iter().flatten().chain(subscribed).cloned().collect()
    }

    /// The role of a topic, if its messages are wanted. Of the gateway's own outputs only its
    /// markers are. Those of other gateways never are, nor is what those get from their children.
    pub(super) fn wants(&self, topic: &str) -> Option<Role> {
        Some(Role::of(topic, &self.prefix)).filter(|role| match role {
            Role::Input | Role::Child | Role::Command | Role::Config => true,
            Role::Output => topic::is_marker(topic),
            Role::Foreign if topic::is_marker(topic) || topic::child(topic).is_some() => false,
            Role::Foreign => self.sources.reading(topic).next().is_some(),
        })
    }

    /// Whether it is one of the gateway's children that sends on a topic. None if the topic is not
    /// that on which one would.
    pub(super) fn is_of_child(&self, topic: &str) -> Option<bool> {
        let child = topic::child(topic).filter(|_| topic.starts_with(&self.prefix))?;
        Some(self.children.contains(child))
    }

    /// The subscriptions that an earlier interest lacks.
    pub(super) fn beyond(&self, before: &Self) -> Vec<Subscription> {
        let new = self.subscriptions.iter().filter(|it| !before.subscriptions.contains(it));
        new.cloned().collect()
    }

    /// The filters of an earlier interest that this one lacks.
    pub(super) fn dropped(&self, before: &Self) -> Vec<String> {
        let is_kept = |filter: &String| self.subscriptions.iter().any(|it| it.filter == *filter);
        let filters = before.subscriptions.iter().map(|it| it.filter.clone());
        filters.filter(|filter| !is_kept(filter)).collect()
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
            next.vital |= other.vital;
        }
        apart.push(next);
    }
    apart
}

/// Whether some topic matches both filters. A topic is a filter that matches itself.
pub(super) fn overlap(left: &str, right: &str) -> bool {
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
        assert_eq!(interest.wants("weir/main/in/door"), Some(Role::Input));
        assert_eq!(interest.wants("weir/other/alerts/fire"), Some(Role::Foreign));
        assert_eq!(interest.wants("weir/main/tick"), Some(Role::Output));
        assert_eq!(interest.wants("weir/other/tick").or(interest.wants("weir/up/from/main")), None);
        assert_eq!(interest.wants("weir/main/alerts/fire").or(interest.wants("x/set")), None);
    }

    #[test]
    fn only_filters_that_overlap_are_widened() {
        let interest = interest(&["site/+/temp", "site/lab/{what}", "door/{id}", "$SYS/#"]);
        assert_eq!(subscribed(&interest)[4..], ["site/+/+", "door/+", "$SYS/#"]);
        assert_eq!(interest.wants("site/hall/light"), None);
    }

    #[test]
    fn one_subscription_is_as_wide_as_the_sources_need() {
        for (topic, filter) in [("weir/main/in/a", "weir/main/#"), ("door/{id}", "#")] {
            let source = format!("sources.s = {{ topic = '{topic}', type = 't' }}");
            let text = format!("mqtt.one_subscription = true\n{source}");
            let config = Config::parse(&[Document { name: "weir.toml".to_owned(), text }]);
            assert_eq!(subscribed(&Interest::of(&config.unwrap())), [filter]);
        }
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
            for topic in topics.iter().filter(|topic| interest.wants(topic).is_some()) {
                let copies = subscriptions.iter().filter(|filter| filter.matches(topic)).count();
                prop_assert_eq!(copies, 1, "{}", topic);
            }
        }
    }
}
