//! Finds where a value differs from what a test expects, and writes values as a test would.

use serde_json::Value as Json;

/// TOML has no null, so a test writes this for what must be null or absent.
const NULL: &str = "<null>";

/// A place at which two values differ.
#[derive(Debug, PartialEq)]
pub struct Difference<'a> {
    /// Such as `data.ports[2]`.
    pub path: String,
    pub wanted: &'a Json,
    pub got: &'a Json,
}

/// The first difference. A table need only have the keys that are wanted; a list must be whole.
pub fn difference<'a>(wanted: &'a Json, got: &'a Json) -> Option<Difference<'a>> {
    let agrees = match (wanted, got) {
        (Json::Object(fields), Json::Object(_)) => {
            return fields.iter().find_map(|(name, wanted)| {
                Some(difference(wanted, &got[name])?.within(key(name)))
            });
        }
        (Json::Array(wanted), Json::Array(got)) if wanted.len() == got.len() => {
            return wanted.iter().zip(got).enumerate().find_map(|(index, (wanted, got))| {
                Some(difference(wanted, got)?.within(format!("[{index}]")))
            });
        }
        (Json::Number(left), Json::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64().zip(right.as_f64()).is_some_and(|(left, right)| is_close(left, right))
        }
        (wanted, got) if wanted == NULL => got.is_null(),
        (wanted, got) => wanted == got,
    };
    (!agrees).then_some(Difference { path: String::new(), wanted, got })
}

/// Nobody should have to write out the last digits of an average.
fn is_close(left: f64, right: f64) -> bool {
    (left - right).abs() <= (1e-9 * left.abs().max(right.abs())).max(1e-6)
}

impl Difference<'_> {
    fn within(self, outer: String) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        Self { path: format!("{outer}{dot}{}", self.path), ..self }
    }
}

/// A value as inline TOML, which can be pasted into `expect`.
pub fn inline(value: &Json) -> String {
    match value {
        Json::Null => Json::from(NULL).to_string(),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Json::Object(fields) if !fields.is_empty() => {
            let field = |(name, value): (&String, _)| format!("{} = {}", key(name), inline(value));
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        plain => plain.to_string(),
    }
}

fn key(name: &str) -> String {
    let is_bare = |char: char| char.is_ascii_alphanumeric() || "_-".contains(char);
    if !name.is_empty() && name.chars().all(is_bare) {
        name.to_owned()
    } else {
        Json::from(name).to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn path(wanted: Json) -> Option<String> {
        let got = json!({"zone": "lab", "data": {"mean": 1.0 / 3.0, "ports": [22, 80], "on": true,
            "tag": 9_007_199_254_740_993_u64, "was": null}});
        difference(&wanted, &got).map(|difference| difference.path)
    }

    #[test]
    fn only_the_listed_fields_count_and_fractions_need_only_be_close() {
        assert_eq!(path(json!({"data": {"mean": 0.333333, "ports": [22.0, 80]}})), None);
        assert_eq!(path(json!({"subject": NULL, "data": {"was": NULL}})), None);
    }

    #[test]
    fn a_difference_is_named_by_its_path() {
        for (wanted, place) in [
            (json!({"zone": NULL}), "zone"),
            (json!({"position": {"x": NULL}}), "position"),
            (json!({"data": {"mean": 0.3333}}), "data.mean"),
            (json!({"data": {"ports": [22]}}), "data.ports"),
            (json!({"data": {"ports": [22, "80"]}}), "data.ports[1]"),
            (json!({"data": {"on": 1}}), "data.on"),
            (json!({"data": {"tag": 9_007_199_254_740_992_u64}}), "data.tag"),
        ] {
            assert_eq!(path(wanted).as_deref(), Some(place));
        }
    }

    #[test]
    fn what_is_shown_can_be_pasted_into_a_test() {
        let got = json!({"a b": [1.5, null, {}], "text": "é\n\"\u{1}"});
        let pasted: Json = toml::from_str(&format!("it = {}", inline(&got))).unwrap();
        assert_eq!(difference(&pasted["it"], &got), None);
    }
}
