//! What an operator asks of alerts, on `command/…`.

use serde::{Deserialize, Serialize};
use weir_expr::unknown;

use super::{Duration, Map, RecordId, Signature, Text, Time, Value};

/// The longest `by` or `note`, in bytes. Both are kept for as long as their alert.
const MAX_TEXT: usize = 1_000;

/// The longest silence. A rule that is to be quiet for longer is better disabled.
const MAX_SILENCE: Duration = Duration::from_secs(366 * 86_400);

/// A command, and who gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// What to do.
    pub action: Action,
    /// Who asks, by their own word.
    pub by: Option<Text>,
    /// Why.
    pub note: Option<Text>,
}

/// What a command does.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Acknowledges the alert with this id.
    Ack(Text),
    /// Clears the alert with this id.
    Clear(Text),
    /// Keeps alerts from being announced, for so long. Zero ends the silence of that same scope.
    Silence(Scope, Duration),
}

/// The alerts that meet all that is given. At least one is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    /// Their rule.
    pub rule: Option<Text>,
    /// Their zone, or one that encloses it.
    pub zone: Option<Text>,
    /// Their subject.
    pub subject: Option<Text>,
}

/// A time in which some alerts are not announced and do not escalate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Silence {
    /// Which alerts.
    pub scope: Scope,
    /// When it was set.
    pub from: Time,
    /// The first time that it does not cover.
    pub until: Time,
    /// Who set it.
    pub signature: Signature,
}

/// A command that the pipeline has taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Obeyed {
    /// The record that held it.
    pub record: RecordId,
    /// Its place in the stream.
    pub at: Time,
    /// The command.
    pub command: Command,
    /// False if it names an alert that no rule has active, or if there was no room for its silence.
    pub found: bool,
}

impl Command {
    /// Its `by` and `note`.
    pub fn signature(&self) -> Signature {
        Signature { by: self.by.clone(), note: self.note.clone() }
    }

    /// Reads the payload of `command/<verb>`.
    pub fn parse(verb: &str, payload: &Value) -> Result<Self, String> {
        let own_keys: &[&str] = match verb {
            "ack" | "clear" => &["alert"],
            "silence" => &["rule", "zone", "subject", "for"],
            _ => return Err(unknown("command", verb, ["ack", "clear", "silence", "rollback"])),
        };
        let Some(fields) = payload.as_map() else {
            return Err(format!("expected an object with {:?}", own_keys[0]));
        };
        let known = || own_keys.iter().copied().chain(["by", "note"]);
        if let Some((key, _)) = fields.iter().find(|(key, _)| known().all(|known| known != *key)) {
            return Err(unknown("key", key, known()));
        }
        let alert = || text(fields, "alert")?.ok_or_else(|| "\"alert\" is missing".to_owned());
        let action = match verb {
            "ack" => Action::Ack(alert()?),
            "clear" => Action::Clear(alert()?),
            _ => silence(fields)?,
        };
        Ok(Self { action, by: text(fields, "by")?, note: text(fields, "note")? })
    }
}

fn silence(fields: &Map) -> Result<Action, String> {
    let [rule, zone, subject] = ["rule", "zone", "subject"].map(|key| text(fields, key));
    let scope = Scope { rule: rule?, zone: zone?, subject: subject? };
    if scope == Scope::default() {
        return Err("give a rule, a zone or a subject, or every alarm of the site would be \
                    silenced"
            .to_owned());
    }
    let span = text(fields, "for")?.ok_or("\"for\" is missing: give a duration such as \"1h\"")?;
    match span.parse().map_err(|message| format!("for: {message}"))? {
        span if span < Duration::ZERO => Err("for: the duration is negative".to_owned()),
        span if span > MAX_SILENCE => Err("for: a silence lasts at most 366d".to_owned()),
        span => Ok(Action::Silence(scope, span)),
    }
}

fn text(fields: &Map, key: &str) -> Result<Option<Text>, String> {
    let Some(value) = fields.get(key).filter(|value| !value.is_null()) else { return Ok(None) };
    match value.to_text().filter(|_| value.as_str().is_some() || value.as_number().is_some()) {
        None => Err(format!("{key}: expected text")),
        Some(text) if text.len() > MAX_TEXT => {
            Err(format!("{key}: it is longer than {MAX_TEXT} bytes"))
        }
        Some(text) => Ok(Some(text).filter(|text| !text.is_empty())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(verb: &str, payload: serde_json::Value) -> Result<Command, String> {
        Command::parse(verb, &serde_json::from_value(payload).unwrap())
    }

    #[test]
    fn a_number_is_a_name_and_an_empty_field_is_none() {
        let ack = parse("ack", json!({"alert": "a1", "by": 7, "note": ""}));
        let action = Action::Ack("a1".into());
        assert_eq!(ack, Ok(Command { action, by: Some("7".into()), note: None }));
        let silence = parse("silence", json!({"zone": 12, "rule": null, "for": "1m"})).unwrap();
        let scope = Scope { zone: Some("12".into()), ..Scope::default() };
        assert_eq!(silence.action, Action::Silence(scope, Duration::from_secs(60)));
    }

    #[test]
    fn a_bad_command_is_refused_with_its_cause() {
        for (verb, payload, cause) in [
            ("clean", json!({}), "did you mean \"clear\""),
            ("ack", json!("a1"), "expected an object with \"alert\""),
            ("clear", json!({"by": "ann"}), "\"alert\" is missing"),
            ("ack", json!({"alert": ["a1"]}), "alert: expected text"),
            ("ack", json!({"alert": "a1", "note": "x".repeat(1_001)}), "note: it is longer"),
            ("silence", json!({"rule": "r", "zones": "z", "for": "1h"}), "did you mean \"zone\""),
            ("silence", json!({"zone": "", "for": "1h"}), "every alarm of the site"),
            ("silence", json!({"rule": "r"}), "\"for\" is missing"),
            ("silence", json!({"rule": "r", "for": "soon"}), "for: "),
            ("silence", json!({"rule": "r", "for": "-1h"}), "negative"),
            ("silence", json!({"rule": "r", "for": "367d"}), "at most 366d"),
        ] {
            let error = parse(verb, payload).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
