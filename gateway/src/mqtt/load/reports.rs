//! What is said of each kind of overload, and how often.

use std::time::{Duration, Instant};

use crate::model::{Notice, Severity, Text};

/// Each telling costs a write.
const RETELL: Duration = Duration::from_secs(60);
/// An alert that is not told again has cleared by then.
const FORGET: Duration = Duration::from_secs(2 * 3_600);
/// So many get an alert of their own for one kind of trouble. All others share one.
const MOST_NAMED: usize = 4;
const LONGEST_NAME: usize = 120;

/// What has happened to a client or a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    HeldBack,
    Shed,
    Flood,
    MaxRate(u32),
    Unread,
    AlertsUnread,
    SessionEnded,
    Connections,
    Subscriptions,
    Retained,
    OwnRetained,
    TooLarge,
}

impl Trouble {
    fn kind(self) -> &'static str {
        match self {
            Self::HeldBack => "held",
            Self::Shed => "shed",
            Self::Flood => "flood",
            Self::MaxRate(_) => "max_rate",
            Self::Unread => "unread",
            Self::AlertsUnread => "alerts_unread",
            Self::SessionEnded => "session",
            Self::Connections => "connections",
            Self::Subscriptions => "subscriptions",
            Self::Retained => "retained",
            Self::OwnRetained => "own_retained",
            Self::TooLarge => "size",
        }
    }

    fn message(self, who: &str) -> String {
        let unread = |what| {
            format!(
                "the subscriber {who} is absent or too slow, so the oldest {what} that waited for \
                 it are dropped. Bring it back, narrow its subscriptions, or end its session by \
                 connecting once with a clean one"
            )
        };
        match self {
            Self::HeldBack => format!(
                "the client {who} sends more than the rules can take, and is held back: its \
                 events are delayed, and may be late. Slow it down, or set [gateway] max_rate"
            ),
            Self::Shed => format!(
                "more comes on {who} than the rules can take, so part of its QoS 0 messages are \
                 dropped. Slow its sender down"
            ),
            Self::Flood => format!(
                "more comes on {who} at QoS 1 than the rules can take. Nothing is dropped, but all \
                 alerts are delayed. Slow its sender down, or set [gateway] max_rate to drop the \
                 excess"
            ),
            Self::MaxRate(rate) => format!(
                "more than {rate} messages a second come on {who}, and the rest are dropped. Slow \
                 its sender down, or raise [gateway] max_rate"
            ),
            Self::Unread => unread("messages"),
            Self::AlertsUnread => unread("alerts"),
            Self::SessionEnded => format!(
                "the session of the absent client {who} has expired or made room for another, so \
                 it misses messages. Clients that do not come back should use a clean session"
            ),
            Self::Connections => format!(
                "the embedded broker has as many connections as it can take, and has closed one \
                 from {who}. Look for a device that connects in a loop, raise the limit on open \
                 files, or use an external broker"
            ),
            Self::Subscriptions => format!(
                "the embedded broker has no room for another subscription of {who}, and has \
                 refused it. Use wildcards in place of many filters"
            ),
            Self::Retained => format!(
                "the embedded broker has no room for more retained messages, so those of {who} on \
                 new topics are delivered but not kept. Remove some, or send them without retain"
            ),
            Self::OwnRetained => format!(
                "the embedded broker has no room for all retained topics of {who}, so a new \
                 subscriber does not get the oldest. Give those rules fewer keys"
            ),
            Self::TooLarge => format!(
                "the embedded broker has no room for a very large message from {who}, and has not \
                 passed it on. Send smaller ones"
            ),
        }
    }
}

/// The alerts that were told, and when. One without a name is that of all others.
#[derive(Default)]
pub struct Reports(Vec<(Trouble, Option<Text>, Instant)>);

impl Reports {
    pub fn notice(&mut self, trouble: Trouble, who: &str, now: Instant) -> Option<Notice> {
        let who = &who[..who.floor_char_boundary(LONGEST_NAME)];
        self.0.retain(|(.., told)| now - *told < FORGET);
        let names = || self.0.iter().filter(|it| it.0 == trouble).filter_map(|it| it.1.as_deref());
        let is_named = names().count() < MOST_NAMED || names().any(|name| name == who);
        let name = is_named.then_some(who);
        match self.0.iter_mut().find(|it| it.0 == trouble && it.1.as_deref() == name) {
            Some((.., told)) if now - *told < RETELL => return None,
            Some((.., told)) => *told = now,
            None => self.0.push((trouble, name.map(Text::from), now)),
        }
        let (kind, is_grave) = (trouble.kind(), trouble == Trouble::AlertsUnread);
        Some(Notice::Trouble {
            rule: Notice::OVERLOAD,
            about: name.map_or(kind.into(), |name| format!("{kind} {name}").into()),
            severity: if is_grave { Severity::Critical } else { Severity::Warning },
            message: trouble.message(who),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ever_new_names_make_only_a_few_alerts() {
        let (mut reports, now) = (Reports::default(), Instant::now());
        let told = (0..1_000).filter_map(|n| reports.notice(Trouble::Shed, &n.to_string(), now));
        let keys: Vec<_> = told.map(|notice| notice.subject().1.to_string()).collect();
        assert_eq!(keys, ["shed 0", "shed 1", "shed 2", "shed 3", "shed"]);
        assert!(reports.notice(Trouble::Shed, "0", now + RETELL).is_some());
    }
}
