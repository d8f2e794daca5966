//! `[broker.users.NAME]`: a login at the embedded broker. No error here shows its line.

use std::fmt;
use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::refuse;
use crate::config::{Checked, ConfigError, Entry, Item, Table, checked_name};
use crate::model::Text;
use crate::model::topic::TopicFilter;

/// Beyond this a single login would take a small box a minute.
const MAX_ITERATIONS: u32 = 10_000_000;

/// What a user may publish and subscribe to.
type Role = (&'static [&'static str], &'static [&'static [&'static str]]);

const OUTPUTS: &[&str] = &[
    "weir/{gateway}/alerts/#",
    "weir/{gateway}/active/#",
    "weir/{gateway}/summary/#",
    "weir/{gateway}/events/#",
    "weir/{gateway}/context/#",
    "weir/{gateway}/status",
];
const HANDLING: &[&str] = &[
    "weir/{gateway}/command/ack",
    "weir/{gateway}/command/clear",
    "weir/{gateway}/command/silence",
];
const EVERYTHING: &[&str] = &[
    "#",
    "weir/{gateway}/config/#",
    "weir/{gateway}/command/#",
    "weir/{gateway}/command/rollback",
];
const DEVICE: Role = (&["#"], &[]);
const ROLES: &[(&str, Role)] = &[
    ("device", DEVICE),
    ("gateway", (&["weir/{gateway}/from/{user}"], &[])),
    ("dashboard", (&[], &[OUTPUTS])),
    ("operator", (HANDLING, &[OUTPUTS, &["weir/{gateway}/applied/command/#"]])),
    ("admin", (EVERYTHING, &[&["#"]])),
];

/// A login. In its filters `{gateway}` has yet to be filled in, since a flag may set that name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    /// Its name.
    pub name: Text,
    /// What its password comes to.
    pub hash: Hash,
    /// The filters of what it may publish.
    pub publish: Vec<String>,
    /// The filters of what it may receive.
    pub subscribe: Vec<String>,
}

/// PBKDF2-HMAC-SHA512 of a password.
#[derive(Clone, PartialEq, Eq)]
pub struct Hash {
    /// How many rounds it took.
    pub iterations: NonZeroU32,
    /// Its salt.
    pub salt: Vec<u8>,
    /// What came out.
    pub key: [u8; 64],
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Hash(..)")
    }
}

impl User {
    pub(super) fn read_all(users: &Item) -> Checked<Vec<Self>> {
        let read = || table(users)?.entries.into_iter().map(Self::read).collect::<Checked<_>>();
        read().map_err(ConfigError::new)
    }

    fn read(Entry { name, place, item }: Entry) -> Checked<Self> {
        let (name, table) = (checked_name(name, &place)?, table(&item)?);
        refuse(
            &table,
            &["password"],
            "the configuration is stored, so it takes only a password_hash; `weir password` makes one",
        )?;
        let mut table = table.only(&["password_hash", "role", "publish", "subscribe"])?;
        let hash = table.require("password_hash", |item| {
            Hash::parse(item.text().unwrap_or_default().trim()).map_err(|it| item.place.error(it))
        })?;
        let unstated = if table.entries.is_empty() { DEVICE } else { (&[][..], &[][..]) };
        let (publish, subscribe) =
            table.read("role", |role| role.choice(ROLES))?.unwrap_or(unstated);
        let mut filters = |key, of_role: &[&str]| {
            let written = table.take(key);
            let written = written.iter().flat_map(Item::items).map(|item| filter(item, &name));
            of_role
                .iter()
                .map(|it| Ok(it.replace("{user}", &name)))
                .chain(written)
                .collect::<Checked<_>>()
        };
        let publish = filters("publish", publish)?;
        let subscribe = filters("subscribe", &subscribe.concat())?;
        Ok(Self { name, hash, publish, subscribe })
    }
}

fn table(item: &Item) -> Checked<Table> {
    item.clone().into_table().map_err(|_| {
        item.place
            .error("expected a table for each user: [broker.users.NAME] password_hash = \"…\"")
    })
}

fn filter(item: &Item, user: &str) -> Checked<String> {
    let filter = item.text()?.replace("{user}", user);
    let filled = filter.replace("{gateway}", "main");
    if filled.contains(['{', '}']) || filled.contains("%u") || filled.contains("%c") {
        return Err(item.place.error("the placeholders of a filter are {user} and {gateway}"));
    }
    if filled.starts_with('$') {
        return Err(item.place.error("the embedded broker has no topics under $"));
    }
    filled.parse::<TopicFilter>().map(|_| filter).map_err(|cause| item.place.error(cause))
}

impl Hash {
    /// Reads `$7$ITERATIONS$SALT$KEY`, as `mosquitto_passwd` writes it.
    fn parse(text: &str) -> Result<Self, &'static str> {
        let parts = |text: &str| {
            let ["", "7", iterations, salt, key] = text.split('$').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Self {
                iterations: iterations.parse().ok()?,
                salt: BASE64_STANDARD.decode(salt).ok().filter(|salt| !salt.is_empty())?,
                key: BASE64_STANDARD.decode(key).ok()?.try_into().ok()?,
            })
        };
        match parts(text) {
            Some(hash) if hash.iterations.get() <= MAX_ITERATIONS => Ok(hash),
            Some(_) => Err("it has too many iterations; make another with `weir password`"),
            None if text.contains(":$7$") => Err("give only what comes after the colon"),
            None if text.starts_with("$6$") => {
                Err("the hashes of Mosquitto 1 are too weak; make another with `weir password`")
            }
            None => Err("expected a whole hash, $7$…, as `weir password` prints one"),
        }
    }
}
