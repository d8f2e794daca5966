//! Writes settings as TOML.

mod secrets;

use std::fmt::Write;

pub use self::secrets::{HIDDEN, hide_in_excerpts, hide_in_settings};
use crate::model::{Map, Printable, Value};

/// A table under its heading, such as `[rules.overheat]`, with one key a line.
pub fn table(path: &[&str], settings: &Map) -> String {
    let heading: Vec<_> = path.iter().map(|level| key(level)).collect();
    format!("[{}]\n{}", heading.join("."), body(settings))
}

/// The same without a heading. TOML has no null, so a key that is null is left out.
pub fn body(settings: &Map) -> String {
    entries(settings).fold(String::new(), |mut text, entry| {
        let _ = writeln!(text, "{entry}");
        text
    })
}

fn entries(settings: &Map) -> impl Iterator<Item = String> {
    let set = settings.iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| format!("{} = {}", key(name), inline(value)))
}

fn inline(value: &Value) -> String {
    match value {
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Map(settings) => match entries(settings).collect::<Vec<_>>().join(", ") {
            entries if entries.is_empty() => "{}".to_owned(),
            entries => format!("{{ {entries} }}"),
        },
        Value::Bool(_) => value.to_string(),
        _ if value.as_str().is_none() && value.as_number().is_some() => {
            serde_json::json!(value).to_string()
        }
        _ => quoted(&value.to_string()),
    }
}

fn key(name: &str) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_bare && !name.is_empty() { name.to_owned() } else { quoted(name) }
}

/// JSON's escapes are TOML's too. Whatever else a terminal would act on is escaped as well.
fn quoted(text: &str) -> String {
    let inert = |char: char| match char.to_string() {
        plain if Printable(&plain).to_string() == plain => plain,
        _ => format!("\\U{:08x}", u32::from(char)),
    };
    let json = serde_json::json!(text).to_string();
    let is_plain = json.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { json } else { json.chars().map(inert).collect() }
}
