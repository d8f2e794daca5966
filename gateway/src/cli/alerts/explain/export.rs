//! An alert's evidence for programs: one nested object, or a row for each event.

use serde_json::{Map, Value as Json, json};

use super::{Payload, Story, holder};
use crate::cli::alerts::show;
use crate::model::Origin;
use crate::store::{Branch, RawMessage};

/// The columns of CSV after `depth`: fields of an event, or of its `raw`.
const COLUMNS: [&str; 20] = [
    "id",
    "type",
    "time",
    "source",
    "subject",
    "zone",
    "rule",
    "data",
    "late",
    "received",
    "delay",
    "topic",
    "payload",
    "payload_hex",
    "payload_omitted",
    "causes_omitted",
    "cut",
    "repeated",
    "rule_text",
    "held_by",
];

/// The event that is explained, whose `causes` are events.
pub fn object(story: Story) -> Map<String, Json> {
    let mut root = nested(story.evidence.root(), story);
    root.extend(story.alert.map(|alert| ("alert".to_owned(), show::object(alert))));
    if let Some(cleared_by) = story.cleared_by {
        root.insert("cleared_by".to_owned(), nested(cleared_by.root(), story).into());
    }
    root
}

/// A header, and then each event before its causes.
pub fn rows(story: Story) -> Vec<Vec<Json>> {
    let mut rows = vec![["depth"].into_iter().chain(COLUMNS).map(Json::from).collect()];
    for evidence in story.trees() {
        add_rows(evidence.root(), story, 0, &mut rows);
    }
    rows
}

fn add_rows(branch: Branch, story: Story, depth: usize, rows: &mut Vec<Vec<Json>>) {
    let mut fields = fields(branch, story);
    fields.extend(branch.message().map(raw).unwrap_or_default());
    let cells = COLUMNS.map(|name| fields.remove(name).unwrap_or_default());
    rows.push([depth.into()].into_iter().chain(cells).collect());
    branch.causes().for_each(|cause| add_rows(cause, story, depth + 1, rows));
}

fn nested(branch: Branch, story: Story) -> Map<String, Json> {
    let mut fields = fields(branch, story);
    fields.insert("causes".to_owned(), branch.causes().map(|cause| nested(cause, story)).collect());
    fields
}

/// The event as it is published, with what the evidence adds, and without its causes.
fn fields(branch: Branch, story: Story) -> Map<String, Json> {
    let event = branch.event();
    let mut fields = match json!(event) {
        Json::Object(fields) => fields,
        _ => Map::new(),
    };
    fields.retain(|name, _| !matches!(name.as_str(), "causes" | "causes_omitted"));
    if let Origin::Input { received, .. } = event.origin {
        fields.extend(present([
            ("received", Some(json!(received))),
            ("delay", Some(json!((received - event.time).secs()))),
            ("raw", Some(json!(branch.message().map(raw)))),
            ("held_by", holder(branch).map(Json::from)),
            ("cause_ids", (!event.causes.is_empty()).then(|| json!(event.causes))),
        ]));
    }
    let text = branch.text().and_then(|id| story.texts.get(&id));
    fields.extend(present([
        ("rule_text", text.map(|text| json!(text.toml))),
        ("cut", branch.is_cut().then_some(true.into())),
        ("repeated", branch.is_repeated().then_some(true.into())),
        ("causes_omitted", if_any(branch.causes_omitted())),
    ]));
    fields
}

fn raw(message: &RawMessage) -> Map<String, Json> {
    let (payload, omitted) = Payload::of(message);
    let payload = match payload {
        Payload::Text(text) => ("payload", Some(text.into())),
        Payload::Hex(hex) => ("payload_hex", Some(hex.into())),
    };
    let topic = (!message.topic.is_empty()).then(|| json!(message.topic));
    present([("topic", topic), payload, ("payload_omitted", if_any(omitted))])
}

fn if_any(count: u64) -> Option<Json> {
    (count > 0).then(|| count.into())
}

fn present<const N: usize>(fields: [(&str, Option<Json>); N]) -> Map<String, Json> {
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}
