//! MQTT topic filters, and the topics that are the gateway's own.

mod trie;

use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;
pub use trie::Trie;

use super::Text;

/// What every topic of this gateway starts with.
pub fn prefix(gateway: &str) -> String {
    format!("weir/{gateway}/")
}

/// The level below a gateway's prefix on which it sends markers to itself.
pub const MARKER: &str = "tick";

/// The level below a gateway's prefix on which its children send, each under its own name.
pub const FROM: &str = "from";

/// The levels of a topic below the prefix of any gateway.
fn own_levels(topic: &str) -> Option<&str> {
    Some(topic.strip_prefix("weir/")?.split_once('/')?.1)
}

/// Whether a topic is that of any gateway's markers.
pub fn is_marker(topic: &str) -> bool {
    own_levels(topic) == Some(MARKER)
}

/// The topic on which a child sends to the gateway above it.
pub fn upward(child: &str, parent: &str) -> String {
    format!("{}{FROM}/{child}", prefix(parent))
}

/// The child that sends on a topic, to whichever gateway.
pub fn child(topic: &str) -> Option<&str> {
    own_levels(topic)?.strip_prefix(FROM)?.strip_prefix('/')
}

/// What a topic is to a gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its `in/#`.
    Input,
    /// Its `from/…`.
    Child,
    /// Its `command/…`.
    Command,
    /// Its `config/…`.
    Config,
    /// Any other of its own, which it never reads.
    Output,
    /// Somebody else's, which a source may read.
    Foreign,
}

impl Role {
    /// The role of a topic for the gateway with this [`prefix`].
    pub fn of(topic: &str, prefix: &str) -> Self {
        match topic.strip_prefix(prefix) {
            Some(own) if own == "in" || own.starts_with("in/") => Self::Input,
            Some(own) if own.starts_with("command/") => Self::Command,
            Some(own) if own.starts_with("config/") => Self::Config,
            Some(_) if child(topic).is_some() => Self::Child,
            Some(_) => Self::Output,
            None => Self::Foreign,
        }
    }
}

/// The `source` of outputs that have no device behind them.
pub fn own_source(gateway: &str) -> Text {
    format!("weir/{gateway}").into()
}

/// Whether a `source` is the [`own_source`] of any gateway.
pub fn is_gateway(source: &str) -> bool {
    source.strip_prefix("weir/").is_some_and(|name| !name.contains('/'))
}

/// A topic filter whose wildcards may have names: `site/{zone}/+/{rest...}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicFilter(Vec<Level>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Level {
    Literal(Text),
    /// `+` or `{name}`.
    One(Option<Text>),
    /// `{name...}`: one level or more.
    Many(Text),
    /// `#`: whatever follows, even nothing.
    Rest,
}

/// The values of a filter's named wildcards.
pub type Captures<'a> = SmallVec<[(&'a Text, &'a str); 4]>;

impl TopicFilter {
    /// The names of its wildcards.
    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.0.iter().filter_map(Level::name)
    }

    /// The same below a prefix. A wildcard whose name the prefix has too moves there.
    pub fn below(&self, prefix: &Self) -> Result<Self, String> {
        let stays = |level: &&Level| prefix.names().all(|name| level.name() != Some(name));
        Self::checked(prefix.0.iter().chain(self.0.iter().filter(stays)).cloned().collect())
    }

    /// The values of its named wildcards, if it matches the topic.
    pub fn captures<'a>(&'a self, topic: &'a str) -> Option<Captures<'a>> {
        if topic.starts_with('$') && !matches!(self.0.first(), Some(Level::Literal(_))) {
            return None;
        }
        let mut captures = Captures::new();
        let mut rest = Some(topic);
        for (index, level) in self.0.iter().enumerate() {
            let left = match level {
                Level::Rest => return Some(captures),
                _ => rest?,
            };
            let end = match level {
                // It takes all that the levels after it leave over.
                Level::Many(_) => match (self.0.len() - index).checked_sub(2) {
                    Some(later) => left.rmatch_indices('/').nth(later)?.0,
                    None => left.len(),
                },
                _ => left.find('/').unwrap_or(left.len()),
            };
            match level {
                Level::Literal(text) if *text != left[..end] => return None,
                Level::One(Some(name)) | Level::Many(name) => captures.push((name, &left[..end])),
                _ => {}
            }
            rest = left.get(end + 1..);
        }
        rest.is_none().then_some(captures)
    }

    /// Whether it matches the topic.
    pub fn matches(&self, topic: &str) -> bool {
        self.captures(topic).is_some()
    }

    fn checked(levels: Vec<Level>) -> Result<Self, String> {
        let filter = Self(levels);
        let open_ended =
            filter.0.iter().filter(|level| matches!(level, Level::Many(_) | Level::Rest)).count();
        if open_ended > 1 {
            return Err("a topic can have only one `#` or `{name...}`".to_owned());
        }
        if filter.0[..filter.0.len() - 1].contains(&Level::Rest) {
            return Err("`#` must be the last level; `{name...}` can stand anywhere".to_owned());
        }
        let mut names: Vec<_> = filter.names().collect();
        names.sort();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(format!("{{{}}} is captured twice", pair[0])),
            None => Ok(filter),
        }
    }
}

impl Level {
    fn name(&self) -> Option<&Text> {
        match self {
            Self::One(name) => name.as_ref(),
            Self::Many(name) => Some(name),
            Self::Literal(_) | Self::Rest => None,
        }
    }
}

/// Writes the plain MQTT filter to subscribe to, which matches at least the same topics.
impl fmt::Display for TopicFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, level) in self.0.iter().enumerate() {
            f.write_str(if index > 0 { "/" } else { "" })?;
            match level {
                Level::Literal(text) => f.write_str(text)?,
                Level::One(_) => f.write_str("+")?,
                Level::Many(_) | Level::Rest => return f.write_str("#"),
            }
        }
        Ok(())
    }
}

impl FromStr for TopicFilter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.is_empty() || text.len() > usize::from(u16::MAX) || text.contains(char::is_control)
        {
            return Err("a topic has 1 to 65,535 bytes and no control characters".to_owned());
        }
        Self::checked(text.split('/').map(level).collect::<Result<_, _>>()?)
    }
}

fn level(text: &str) -> Result<Level, String> {
    let is_name = |name: &&str| {
        !name.is_empty() && name.chars().all(|char| char.is_alphanumeric() || char == '_')
    };
    let inner = text.strip_prefix('{').and_then(|text| text.strip_suffix('}'));
    Ok(
        match (
            text,
            inner.filter(is_name),
            inner.and_then(|inner| inner.strip_suffix("...")).filter(is_name),
        ) {
            ("+", ..) => Level::One(None),
            ("#", ..) => Level::Rest,
            (_, Some(name), _) => Level::One(Some(name.into())),
            (_, _, Some(name)) => Level::Many(name.into()),
            _ if text.contains(['+', '#', '{', '}']) => {
                return Err(format!(
                    "in {text:?}, `+`, `#` or `{{name}}` must be a whole level, between slashes"
                ));
            }
            _ => Level::Literal(text.into()),
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captures(filter: &str, topic: &str) -> Option<String> {
        let filter: TopicFilter = filter.parse().unwrap();
        Some(
            filter
                .captures(topic)?
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    #[test]
    fn wildcards_match_as_in_mqtt() {
        for (filter, topic) in [
            ("a/#", "a"),
            ("a/#", "a/b/c"),
            ("+/+", "/a"),
            ("a/+", "a/"),
            ("#", "étage/1"),
            ("$SYS/#", "$SYS/x"),
        ] {
            assert!(captures(filter, topic).is_some(), "{filter} {topic}");
        }
        for (filter, topic) in
            [("a/+", "a"), ("a/+", "a/b/c"), ("/a", "a"), ("#", "$SYS/x"), ("a", "ab")]
        {
            assert!(captures(filter, topic).is_none(), "{filter} {topic}");
        }
    }

    #[test]
    fn a_long_capture_takes_what_the_other_levels_leave() {
        assert_eq!(
            captures("z/{name...}/{what}", "z/hall/lamp/set").unwrap(),
            "name=hall/lamp what=set"
        );
        assert_eq!(captures("z/{name...}", "z/hall/lamp").unwrap(), "name=hall/lamp");
        assert_eq!(captures("z/{name...}/set", "z/set"), None);
        assert_eq!(captures("z/{name...}", "z"), None);
        assert_eq!("z/{a}/{name...}/set".parse::<TopicFilter>().unwrap().to_string(), "z/+/#");
    }

    #[test]
    fn a_filter_that_no_broker_would_take_is_refused() {
        for filter in ["", "a/#/b", "a+", "dev{id}", "{a}/{a}", "{a...}/#", "a\0"] {
            assert!(filter.parse::<TopicFilter>().is_err(), "{filter}");
        }
    }
}
