//! Sorts the topics that no profile has taken by the looks of their payloads, and writes a source
//! for each group: a decoder, a copy of a reader's mapping, or a guess.

use std::collections::{BTreeMap, BTreeSet};

use weir_devices::Profile;

use super::Finding;
use super::patterns::{Pattern, is_literal};
use super::profiles::described;
use super::sample::{Heard, Topics, messages};
use super::trial::{Made, Trial, profile_keys};
use crate::cli::counted;
use crate::config::{Checked, plain_table};
use crate::ingest;
use crate::model::{Map, Text, Value};

/// How many groups are told one by one.
const MOST_GROUPS: usize = 100;

/// RFID readers publish wherever they are told to. Each profile, and a topic of its first mapping.
const READERS: [(&str, &str); 2] = [("impinj", "reader/events"), ("zebra", "reader/data")];

const SPARKPLUG: &str = "spBv1.0/";

/// RFC 8428's labels in JSON and CBOR: those of values, those of names and units, and the rest.
const SENML_VALUES: &[&str] = &["v", "vs", "vb", "vd", "s", "2", "3", "4", "5", "8"];
const SENML_NAMES: &[&str] = &["bn", "n", "bu", "u", "-2", "0", "-4", "1"];
const SENML_OTHERS: &[&str] =
    &["bt", "bv", "bs", "bver", "t", "ut", "-1", "-3", "-5", "-6", "6", "7"];

/// The looks of a payload.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Other,
    Number,
    Object,
    Objects,
    Senml,
    /// The tag reads of this one of [`READERS`].
    Reads(usize),
}

/// What there is to say of the topics that are `left`.
pub fn sort_out<'a>(all: &Topics<'a>, mut left: Topics<'a>) -> Checked<Vec<Finding<'a>>> {
    let mut findings = sparkplug(&mut left);
    let trial = |(name, _): &(&str, _)| Trial::new(profile_keys(name, Some("#")));
    let mut readers: Vec<_> = READERS.iter().map(trial).collect::<Checked<_>>()?;
    let mut groups = groups(&left, &mut readers);
    groups
        .sort_by_key(|(form, topics)| std::cmp::Reverse((*form >= Form::Senml, messages(topics))));
    let rest = groups.split_off(groups.len().min(MOST_GROUPS));
    findings.extend(groups.into_iter().map(|(form, own)| finding(form, own, all, &mut readers)));
    if !rest.is_empty() {
        findings.push(Finding {
            title: counted(rest.len() as u64, "smaller group"),
            detail: "look at them with --topic".to_owned(),
            topics: rest.into_iter().flat_map(|(_, topics)| topics).collect(),
            source: None,
            is_known: false,
        });
    }
    Ok(findings)
}

/// Takes out Sparkplug's topics, which say what they are.
fn sparkplug<'a>(left: &mut Topics<'a>) -> Vec<Finding<'a>> {
    let mut by_prefix = BTreeMap::<&str, (Topics, BTreeSet<_>)>::new();
    left.retain(|&topic, heard| {
        let is_prefix = |it: &str| (it.is_empty() || it.ends_with('/')) && is_literal(it);
        let Some((prefix, rest)) = topic.split_once(SPARKPLUG).filter(|(it, _)| is_prefix(it))
        else {
            return true;
        };
        let (topics, devices) = by_prefix.entry(prefix).or_default();
        topics.insert(topic, *heard);
        if let [group, _, device] = rest.splitn(3, '/').collect::<Vec<_>>()[..] {
            devices.insert((group, device));
        }
        false
    });
    let finding = |(prefix, (topics, devices)): (_, (_, BTreeSet<_>))| {
        let filter = format!("{prefix}{SPARKPLUG}#");
        let devices = counted(devices.len() as u64, "device");
        Finding {
            title: format!("the decoder sparkplug on {filter}"),
            detail: format!("{devices}; data needs its birth, which `rebirth = true` asks for"),
            topics,
            source: Some((
                "sparkplug".into(),
                Map::from_iter([("topic", filter.as_str()), ("decoder", "sparkplug")]),
            )),
            is_known: true,
        }
    };
    by_prefix.into_iter().map(finding).collect()
}

/// Topics go together that agree in form, depth and first level, and in the last if that seems to
/// say what is sent and not by whom. A first level with a digit is taken for a device's name.
fn groups<'a>(left: &Topics<'a>, readers: &mut [Trial]) -> Vec<(Form, Topics<'a>)> {
    let is_word = |level: &str| !level.contains(|char: char| char.is_ascii_digit());
    let mut fine = BTreeMap::<_, Topics>::new();
    for (&topic, &heard) in left {
        let levels = Vec::from_iter(topic.split('/'));
        let first = Some(levels[0]).filter(|first| is_word(first));
        let key = (form(heard, readers), levels.len(), first, levels[levels.len() - 1]);
        fine.entry(key).or_default().insert(topic, heard);
    }
    let mut groups = BTreeMap::<_, Topics>::new();
    for ((form, depth, first, last), topics) in fine {
        let says_what = topics.len() > 1 || (form == Form::Number && depth > 2 && is_word(last));
        groups.entry((form, depth, first, says_what.then_some(last))).or_default().extend(topics);
    }
    groups.into_iter().map(|((form, ..), topics)| (form, topics)).collect()
}

/// The form of a topic's payloads that says the most.
fn form(heard: &Heard, readers: &mut [Trial]) -> Form {
    let reads = |(trial, (_, topic)): (&mut Trial, (_, &str))| {
        trial.run(topic, &heard.kept).iter().any(Made::is_telling)
    };
    if let Some(reader) = readers.iter_mut().zip(READERS).position(reads) {
        return Form::Reads(reader);
    }
    let forms = heard.kept.iter().map(|message| match ingest::read_payload(&message.payload) {
        Ok(Some(Value::Number(_))) => Form::Number,
        Ok(Some(Value::Map(_))) => Form::Object,
        Ok(Some(Value::List(items))) if is_senml(&items) => Form::Senml,
        Ok(Some(Value::List(items))) if items.iter().any(|it| it.as_map().is_some()) => {
            Form::Objects
        }
        _ => Form::Other,
    });
    forms.max().unwrap_or(Form::Other)
}

fn is_senml(records: &[Value]) -> bool {
    let maps = records.iter().filter_map(Value::as_map);
    let labels =
        BTreeSet::from_iter(maps.flat_map(|it| it.iter().map(|(label, _)| label.as_str())));
    let count = |known: &[&str]| known.iter().filter(|label| labels.contains(*label)).count();
    let [values, names, others] = [SENML_VALUES, SENML_NAMES, SENML_OTHERS].map(count);
    // A pack may have a label or two of its own.
    values > 0 && names > 0 && 3 * (values + names + others) > 2 * labels.len()
}

fn finding<'a>(form: Form, topics: Topics<'a>, all: &Topics, readers: &mut [Trial]) -> Finding<'a> {
    let pattern = Pattern::of(&topics);
    let (mut keys, filter) = (pattern.keys(&topics, all), pattern.filter());
    let example = topics.iter().next().and_then(|(topic, heard)| {
        Some(format!("{topic} {}", ingest::excerpt(&heard.kept.first()?.payload)))
    });
    let mut detail = format!("as in {}", example.unwrap_or_default());
    let (title, name) = match form {
        Form::Other => (filter, None),
        Form::Number | Form::Object | Form::Objects => {
            let word = pattern.literals().into_iter().rev().flatten().find_map(word);
            let kind = word.unwrap_or_else(|| "reading".into());
            if form == Form::Objects {
                keys.insert("each", "payload");
            }
            keys.insert("type", kind.clone());
            (filter, Some(kind))
        }
        Form::Senml => {
            keys.insert("decoder", "senml");
            (format!("the decoder senml on {filter}"), Some("senml".into()))
        }
        Form::Reads(reader) => {
            let (profile, usual) = READERS[reader];
            for (key, value) in first_mapping(profile).into_iter().flatten() {
                if !["prefix", "topic", "mappings"].contains(&key.as_str()) {
                    keys.insert(key, value);
                }
            }
            let mut made = Vec::new();
            for (topic, heard) in &topics {
                let events = readers[reader].run(usual, &heard.kept).into_iter();
                let reads = events.filter(Made::is_telling);
                made.extend(reads.map(|event| Made { device: (*topic).into(), ..event }));
            }
            detail = described(made.iter());
            (format!("a copy of the profile {profile} on {filter}"), Some(profile.into()))
        }
    };
    let source = name.map(|name| (name, keys));
    Finding { title, detail, topics, source, is_known: form >= Form::Senml }
}

/// The keys of a profile's source, and then those of its first mapping.
fn first_mapping(profile: &str) -> Option<Vec<(Text, Value)>> {
    let source = plain_table(Profile::named(profile)?.text)?.get("sources")?.member(profile);
    let mapping = source.member("mappings").as_list()?.first()?.clone();
    Some(source.as_map()?.clone().into_iter().chain(mapping.as_map()?.clone()).collect())
}

/// A level as a type that a rule can name, if it starts as one.
fn word(level: &str) -> Option<Text> {
    const LONGEST: usize = 40;
    let plain =
        |char: char| if char.is_ascii_alphanumeric() { char.to_ascii_lowercase() } else { '_' };
    level
        .starts_with(|char: char| char.is_ascii_alphabetic())
        .then(|| level.chars().take(LONGEST).map(plain).collect())
}
