//! Keeps secrets out of settings and excerpts that are shown. Beside hashes, these are the keys that
//! people write into a webhook for all that it has a `secret_file`, and they are known by their looks.

use crate::model::{Map, Text, Value};

/// What stands in the place of a secret. No hash, URL or header can hold it, so a file that has it
/// is refused.
pub const HIDDEN: &str = "<hidden…>";

/// The length from which a part of a URL's path is taken for a key, as chat services put one there.
const TOKEN: usize = 20;

/// The keys of an item of this section, without its secrets.
pub fn hide_in_settings(section: &str, settings: &Map) -> Map {
    let hide = |(key, value): (&Text, &Value)| {
        let value = match (section, key.as_str(), value.as_str()) {
            ("routes", "url", Some(url)) => hide_in_url(url).into(),
            ("routes", "headers" | "payload", _) if settings.get("url").is_some() => {
                hide_named(value, is_secret_name)
            }
            ("broker", ..) => hide_named(value, |name| name == "password_hash"),
            _ => value.clone(),
        };
        (key.clone(), value)
    };
    settings.iter().map(hide).collect()
}

fn hide_named(value: &Value, is_secret: fn(&str) -> bool) -> Value {
    match value {
        Value::List(items) => items.iter().map(|item| hide_named(item, is_secret)).collect(),
        Value::Map(map) => {
            let entries = map.iter().map(|(name, value)| match value.as_str() {
                Some(text) if is_secret(name) && !text.contains('{') => {
                    (name.clone(), HIDDEN.into())
                }
                _ => (name.clone(), hide_named(value, is_secret)),
            });
            entries.collect::<Map>().into()
        }
        other => other.clone(),
    }
}

fn hide_in_url(url: &str) -> String {
    let (path, query) =
        url.split_once('?').map_or((url, None), |(path, query)| (path, Some(query)));
    // The first three are the scheme, nothing and the host.
    let parts = path.split('/').enumerate().map(|(index, part)| {
        if index > 2 && part.len() >= TOKEN && !part.contains('{') { HIDDEN } else { part }
    });
    let path = parts.collect::<Vec<_>>().join("/");
    let Some(query) = query else { return path };
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        _ if pair.contains('{') => pair.to_owned(),
        Some((name, value)) if !value.trim_matches('=').is_empty() => format!("{name}={HIDDEN}"),
        _ => HIDDEN.to_owned(),
    });
    format!("{path}?{}", pairs.collect::<Vec<_>>().join("&"))
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words = ["password", "passwd", "secret", "token", "auth", "cookie", "signature"];
    !name.ends_with("_file") && (name.ends_with("key") || words.iter().any(|it| name.contains(it)))
}

/// A message, in which each line that is quoted from a file (`14 | …`) ends where a secret may
/// start. That works on lines that are not valid TOML too.
pub fn hide_in_excerpts(message: &str) -> String {
    let hide = |line: &str| {
        let is_number = |text: &str| text.trim().parse::<u64>().is_ok();
        let Some((number, quoted)) = line.split_once(" | ").filter(|(it, _)| is_number(it)) else {
            return line.to_owned();
        };
        let end = if line.ends_with('\n') { "\n" } else { "" };
        let quoted = without_stump(quoted);
        match start_of_secret(&quoted) {
            Some(start) => format!("{number} | {}{HIDDEN}{end}", &quoted[..start]),
            None => format!("{number} | {quoted}"),
        }
    };
    message.split_inclusive('\n').map(hide).collect()
}

/// A long line is cut at its start, perhaps in a secret whose name is then gone.
fn without_stump(line: &str) -> String {
    let Some((margin, rest)) = line.split_once("...") else { return line.to_owned() };
    if !margin.chars().all(|char| " |/".contains(char)) {
        return line.to_owned();
    }
    let (stump, rest) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
    format!("{margin}...{}{rest}", ".".repeat(stump.chars().count()))
}

fn start_of_secret(line: &str) -> Option<usize> {
    let after_name = line.match_indices(['=', ':']).find_map(|(at, _)| {
        let is_in_name = |char: char| char.is_alphanumeric() || "_-.".contains(char);
        let before = line[..at].trim_end_matches([' ', '\t', '"', '\'']);
        let name = before.rsplit(|char| !is_in_name(char)).next()?;
        let is_secret = name.contains("headers") || is_secret_name(name) && name != "key";
        (is_secret && !line[at..].starts_with("==")).then_some(at + 1)
    });
    let in_url = line.find("://").map(|at| at + "://".len());
    [after_name, in_url, line.find("$7$"), line.find("$6$")].into_iter().flatten().min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::model::Document;

    #[test]
    fn a_url_keeps_its_host_its_templates_and_its_short_parts() {
        assert_eq!(
            hide_in_url(
                "https://a-rather-long-name.chat.lan/T1/0123456789abcdefghij/{zone}?k=v&z={zone}&YQ=="
            ),
            "https://a-rather-long-name.chat.lan/T1/<hidden…>/{zone}?k=<hidden…>&z={zone}&<hidden…>"
        );
    }

    #[test]
    fn no_excerpt_shows_a_secret_wherever_its_line_is_cut() {
        let secret = "hunter2".repeat(12);
        for line in [
            "broker.users.a.password_hash = $7$101$SECRET PAD",
            "mqtt.password = \"SECRET PAD",
            "routes.r = { on = 'a', url = 'http://a/?k=SECRET', description = 'PAD', timeout = 'x' }",
            "routes.r = { on = 'a', url = 'http://a', headers.X = 'SECRET', description = 'PAD', oops = 1 }",
            "[routes.r.headers]\nX-Api-Key = 'SECRET' PAD oops",
            "routes.r = {\non = 'a',\nurl = 'http://a/SECRET',\ntopic = 'PAD' }",
        ] {
            for pad in 0..150 {
                let text = line.replace("SECRET", &secret).replace("PAD", &"x".repeat(pad));
                let error = Config::parse(&[Document { name: "a.toml".into(), text }]).unwrap_err();
                let shown = hide_in_excerpts(&error.as_error());
                assert!(!shown.contains("ter2") && shown.contains("a.toml"), "{shown}");
            }
        }
    }

    #[test]
    fn other_lines_are_shown_whole() {
        let message =
            "error: see https://a\n3 | match = \"login(token == 'x')\"\n4 | key_file = 'k'\n";
        assert_eq!(hide_in_excerpts(message), message);
    }
}
