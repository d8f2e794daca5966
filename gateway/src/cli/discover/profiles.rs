//! Finds the profiles that fit, where they usually are or under another prefix.

use std::collections::{BTreeMap, BTreeSet};

use weir_devices::PROFILES;

use super::Finding;
use super::patterns::{exceptions, is_literal};
use super::sample::{Heard, Topics};
use super::trial::{Made, Trial, profile_keys};
use crate::cli::counted;
use crate::config::Checked;
use crate::model::{Text, Value};

/// How many other prefixes of one profile are tried.
const MOST_PREFIXES: usize = 30;

/// How many types of event are named.
const MOST_TYPES: usize = 20;

/// Its mappings take any topic, and any object with a key such as `temperature`.
const ZIGBEE: &str = "zigbee2mqtt";

/// What tells of a make, beside its mappings.
#[derive(Clone, Copy, Default)]
struct Signs {
    /// The starts of topics that nothing else uses.
    homes: &'static [&'static str],
    /// Under another prefix its mappings would fit strangers, so one of these must be in the topic
    /// or the payload too.
    marks: &'static [&'static str],
}

impl Signs {
    fn of(profile: &str) -> Self {
        let (homes, marks): (&[_], &[_]) = match profile {
            "espresense" => (&["espresense/"], &["\"distance\""]),
            "impinj" => (&["impinj/"], &[]),
            "owntracks" => (&["owntracks/"], &[]),
            "rtl_433" => (&["rtl_433/"], &["rtl_433", "\"mic\"", "\"battery_ok\"", "_C\"", "_F\""]),
            "shelly" => (&["shellies/", "shelly"], &["shelly", "/events/rpc", "\"id\""]),
            "tasmota" => (&["tele/", "stat/", "cmnd/", "tasmota/discovery/"], &[]),
            "zebra" => (&["zebra/"], &[]),
            ZIGBEE => (&["zigbee2mqtt/"], &["\"linkquality\""]),
            _ => (&[], &[]),
        };
        Self { homes, marks }
    }

    fn is_home(&self, topic: &str) -> bool {
        self.homes.iter().any(|home| topic.starts_with(home))
    }

    fn is_marked(&self, topic: &str, heard: &Heard) -> bool {
        let bears = |mark: &&str| {
            let mut payloads = heard.kept.iter().map(|message| &message.payload);
            topic.contains(mark)
                || payloads.any(|it| memchr::memmem::find(it, mark.as_bytes()).is_some())
        };
        self.marks.is_empty() || self.marks.iter().any(bears)
    }
}

/// The profiles that fit. Their topics are taken out of `left`.
pub fn fit<'a>(all: &Topics<'a>, left: &mut Topics<'a>) -> Checked<Vec<Finding<'a>>> {
    let mut findings = Vec::new();
    for profile in PROFILES {
        findings.extend(try_at(profile.name, None, all, left));
    }
    for profile in PROFILES {
        for prefix in prefixes(profile.name, left)? {
            findings.extend(try_at(profile.name, Some(&prefix), all, left));
        }
    }
    // Home Assistant's announcements describe devices, and are no messages of theirs.
    left.retain(|topic, _| !(topic.starts_with("homeassistant/") && topic.ends_with("/config")));
    Ok(findings)
}

/// The prefixes under which a profile might fit, the likeliest first.
fn prefixes(profile: &str, left: &Topics) -> Checked<Vec<String>> {
    let signs = Signs::of(profile);
    let mut bare = Trial::new(profile_keys(profile, Some("#")))?;
    let mut found = BTreeMap::<&str, usize>::new();
    for (&topic, heard) in left {
        if profile == ZIGBEE {
            let marked = topic.rsplit_once('/').filter(|_| signs.is_marked(topic, heard));
            let prefix = zigbee_bridge(topic).or(marked.map(|(parent, _)| parent));
            found.extend(prefix.map(|prefix| (prefix, 0)));
        } else if signs.is_marked(topic, heard) {
            let cuts = topic.match_indices('/').map(|(at, _)| (&topic[..at], &topic[at + 1..]));
            for (prefix, rest) in cuts.chain([("", topic)]) {
                if bare.run(rest, &heard.kept).iter().any(Made::is_telling) {
                    *found.entry(prefix).or_default() += 1;
                }
            }
        }
    }
    let mut found =
        Vec::from_iter(found.into_iter().filter(|(it, _)| it.split('/').all(is_literal)));
    found.sort_by_key(|(prefix, topics)| (std::cmp::Reverse(*topics), prefix.len()));
    let written = |(prefix, _)| String::from(if str::is_empty(prefix) { "#" } else { prefix });
    // Tasmota's other usual order of levels has the device first.
    let swapped = (profile == "tasmota").then(|| "{source}".to_owned());
    Ok(found.into_iter().take(MOST_PREFIXES).map(written).chain(swapped).collect())
}

/// The prefix of the bridge whose topic this is.
fn zigbee_bridge(topic: &str) -> Option<&str> {
    let (prefix, what) = topic.rsplit_once("/bridge/")?;
    ["devices", "groups", "definitions"].contains(&what).then_some(prefix)
}

/// What a profile makes of the topics that are left, if that shows that its devices are there.
fn try_at<'a>(
    profile: &str,
    prefix: Option<&str>,
    all: &Topics<'a>,
    left: &mut Topics<'a>,
) -> Option<Finding<'a>> {
    let (signs, mut keys) = (Signs::of(profile), profile_keys(profile, prefix));
    let mut trial = Trial::new(keys.clone()).ok()?;
    // Announcements say how to read the rest, so they go first.
    for (topic, heard) in all.iter().filter(|(topic, _)| topic.ends_with("/config")) {
        trial.run(topic, &heard.kept);
    }
    let mut made: BTreeMap<&str, _> =
        left.iter().map(|(&topic, heard)| (topic, trial.run(topic, &heard.kept))).collect();
    made.retain(|_, events| !events.is_empty());

    // All below a device that has shown its make is that device's, though the profile may skip it.
    let mut folders = BTreeSet::new();
    for (&topic, events) in &made {
        let is_shown = match prefix {
            None => signs.is_home(topic) || events.iter().any(Made::is_telling),
            Some(_) if profile == ZIGBEE => true,
            Some(_) => signs.is_marked(topic, left[topic]) && events.iter().any(Made::is_telling),
        };
        if is_shown {
            folders.insert(prefix.filter(|_| profile == ZIGBEE).unwrap_or(folder(&trial, topic)));
        }
    }
    if folders.is_empty() {
        return None;
    }
    let is_its = |topic: &str| {
        let mut above = topic.match_indices('/').map(|(at, _)| &topic[..at]).chain([topic]);
        above.any(|it| folders.contains(it))
            || (prefix.is_none() && signs.is_home(topic))
            // Only a filter that starts with a wildcard meets strangers.
            || (made.contains_key(topic) && !is_wide(&trial, topic))
    };
    let topics: Topics = left.extract_if(.., |topic, _| is_its(topic)).collect();
    let is_read = |topic: &&str| trial.sources.iter().any(|it| it.captures(topic).is_some());
    let strangers = all.keys().copied().filter(is_read).filter(|topic| !topics.contains_key(topic));
    let except = exceptions(strangers.filter(|topic| !topic.ends_with("/config")));
    if !except.is_empty() {
        keys.insert("except", Value::from_iter(except));
    }

    made.retain(|topic, _| topics.contains_key(topic));
    let under = prefix.map(|prefix| format!(" under {prefix}")).unwrap_or_default();
    Some(Finding {
        title: format!("the profile {profile}{under}"),
        detail: described(made.values().flatten()),
        topics: topics.into_iter().filter(|(topic, _)| made.contains_key(topic)).collect(),
        source: Some((profile.into(), keys)),
        is_known: true,
    })
}

/// A topic up to the end of the first name in it.
fn folder<'a>(trial: &Trial, topic: &'a str) -> &'a str {
    let captures = trial.sources.iter().find_map(|source| source.captures(topic));
    let name = captures.as_ref().and_then(|captures| captures.first()).map(|(_, name)| *name);
    name.map_or(topic, |name| &topic[..name.as_ptr().addr() - topic.as_ptr().addr() + name.len()])
}

fn is_wide(trial: &Trial, topic: &str) -> bool {
    let mut filters = trial.sources.iter().flat_map(|source| &source.topics);
    filters.any(|filter| filter.matches(topic) && filter.to_string().starts_with(['+', '#']))
}

/// `2 devices: battery, contact`
pub fn described<'a>(events: impl Iterator<Item = &'a Made>) -> String {
    let (kinds, devices): (BTreeSet<&str>, BTreeSet<&Text>) =
        events.map(|event| (event.kind.as_str(), &event.device)).unzip();
    let more = (kinds.len() > MOST_TYPES).then_some("…");
    let kinds = Vec::from_iter(kinds.into_iter().take(MOST_TYPES).chain(more));
    format!("{}: {}", counted(devices.len() as u64, "device"), kinds.join(", "))
}
