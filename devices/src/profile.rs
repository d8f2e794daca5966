//! The device profiles: files of sources, written as a user writes them.

/// How the messages of one make become events.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// What `profile = "…"` calls it.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// Its file, which is a configuration of nothing but `[sources]`.
    pub text: &'static str,
}

macro_rules! profiles {
    ($($name:literal $($alias:literal)*;)*) => {
        &[$(Profile {
            name: $name,
            aliases: &[$($alias),*],
            text: include_str!(concat!("../profiles/", $name, ".toml")),
        }),*]
    };
}

/// Every profile, in order of name.
pub const PROFILES: &[Profile] = profiles! {
    "chirpstack";
    "esphome";
    "espresense";
    "impinj";
    "owntracks";
    "rtl_433";
    "shelly";
    "tasmota";
    "theengs" "openmqttgateway";
    "ttn" "the-things-stack" "tts";
    "zebra";
    "zigbee2mqtt";
};

impl Profile {
    /// The profile of this name, in any case and with `-` or `_`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let plain = |name: &str| name.to_ascii_lowercase().replace(['-', '_', ' '], "");
        let is_it = |known: &&str| plain(known) == plain(name);
        PROFILES.iter().find(|profile| is_it(&profile.name) || profile.aliases.iter().any(is_it))
    }
}
