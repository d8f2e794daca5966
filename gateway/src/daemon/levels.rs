//! Makes levels of a topic from text that devices chose, so that any broker takes them.

use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_128;

use crate::config::is_noncharacter;
use crate::model::{Key, Text};

/// Far below MQTT's 65,535 bytes and the 200 levels at which Mosquitto hangs up.
const MAX_BYTES: usize = 512;
const MAX_LEVELS: usize = 16;
/// How much of a longer text is kept before its hash.
const HEAD_CHARS: usize = 32;

/// The topic of a name, and perhaps a key, below one level of a gateway's prefix.
pub fn topic_of(prefix: &str, level: &str, name: &str, key: Option<&Key>) -> Text {
    let key = key.map(|key| levels(&key.parts())).unwrap_or_default();
    [prefix, level, &levels(&[name]), &key].into_iter().collect()
}

/// A slash and one level for each part. Different parts never give the same levels.
pub fn levels(parts: &[impl AsRef<str>]) -> String {
    let mut path = String::new();
    for part in parts {
        path.push('/');
        escape(part.as_ref().chars(), &mut path);
    }
    if let Some(first) =
        parts.first().filter(|_| path.len() > MAX_BYTES || parts.len() > MAX_LEVELS)
    {
        let hash = xxh3_128(path.as_bytes());
        path.truncate(1);
        escape(first.as_ref().chars().take(HEAD_CHARS), &mut path);
        // No escaped text has a `%` before a `~`.
        let _ = write!(path, "%~{hash:032x}");
    }
    path
}

/// Writes as `%XX`, as in a URL, what would end the level or what a broker may refuse.
fn escape(text: impl Iterator<Item = char>, out: &mut String) {
    for char in text {
        if char.is_control() || is_noncharacter(char) || "/+#%$".contains(char) {
            for byte in char.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(out, "%{byte:02X}");
            }
        } else {
            out.push(char);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_one_level_and_everyday_text_stays_as_it_is() {
        assert_eq!(
            levels(&["Küche 2", "a/+/#\0%2F", "$x\u{ffff}"]),
            "/Küche 2/a%2F%2B%2F%23%00%252F/%24x%EF%BF%BF"
        );
    }

    #[test]
    fn keys_too_long_or_deep_for_a_topic_are_cut_and_stay_apart() {
        let long = "/".repeat(70_000);
        let cut = [levels(&[&long, "a"]), levels(&[&long, "b"]), levels(&["x"; 201])];
        assert!(cut.iter().all(|path| path.len() <= MAX_BYTES && !path[1..].contains('/')));
        assert_ne!(cut[0], cut[1]);
    }
}
