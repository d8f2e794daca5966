//! Messages in, events out.

mod decoding;
mod mappings;
mod profiles;

use serde_json::json;
use weir::model::{Message, Record};

use crate::story::{Story, assert_each_holds, time};

const ECHO: &str = "[rules.echo]\nmatch = '*'\nemit = 'echo'\ndata = { data = '{data}' }";
const IN: &str = "weir/main/in/lab";

#[test]
fn cbor_reads_like_json() {
    let events = json!([{"type": "t", "time": 1_767_571_201.5, "subject": 7, "value": 36.5}, {"type": "t", "data": {"list": [1, null]}}]);
    let mut cbor = Vec::new();
    ciborium::into_writer(&events, &mut cbor).unwrap();
    let told = [cbor, events.to_string().into_bytes()]
        .map(|payload| Story::new(ECHO).message(2.0, IN, payload).clock(9.0).published());
    assert_eq!(told[0].len(), 2);
    assert_eq!(told[0], told[1]);
}

#[test]
fn flat_keys_are_folded_into_data_which_wins() {
    let mut story = Story::new(ECHO);
    story.message(1.0, IN, r#"{"data": {"a": 1}, "type": "t", "a": 2, "b": 3}"#).message(
        2.0,
        IN,
        r#"{"type": "t", "data": 4}"#,
    );
    assert_eq!(
        story.clock(9.0).told(&["/source", "/data/data"]),
        ["1 echo weir/main/in/lab {a:1,b:3}", "2 echo weir/main/in/lab {value:4}"]
    );
}

#[test]
fn a_bad_event_costs_no_other_in_its_message() {
    let mut story = Story::new(ECHO);
    story.message(1.0, IN, r#"[{"type": "a"}, {"value": 1}, 7, {"type": "b"}]"#).clock(9.0);
    assert_eq!(story.told(&[]), ["1 echo", "1 echo"]);
    assert_eq!(story.rejections(), [r#"event 2: the event has no "type" (and 1 more)"#]);
    assert_eq!(story.pipeline.counts().rejected, 2);
}

#[test]
fn each_rejection_names_its_cause() {
    let deep = format!(r#"{{"type": "t", "x": {}{}}}"#, "[".repeat(64), "]".repeat(64));
    let cases = [
        (r#"{"type": "t""#, "cut short"),
        ("21.5", "an event is an object"),
        (r#"{"type": 5}"#, r#""type" must be text"#),
        (r#"{"type": "alert.raised"}"#, "only the gateway"),
        (r#"{"type": "t", "time": "soon"}"#, r#""soon" is not a time"#),
        (r#"{"type": "t", "source": {}}"#, r#""source" must be text"#),
        (r#"{"type": "t", "position": {"lat": 91, "lon": 0}}"#, r#""position" must be"#),
        (r#"{"type": "t", "causes": [[]]}"#, r#""causes" must be"#),
        (&deep, "deeper than 64"),
    ];
    let mut story = Story::new(ECHO);
    for (payload, _) in cases {
        story.message(1.0, IN, payload);
    }
    assert_each_holds(&story.rejections(), &cases.map(|(_, cause)| cause));
}

#[test]
fn a_padded_type_is_still_heard() {
    let mut story = Story::new("[rules.r]\nmatch = 'smoke'\nemit = 'fire'");
    assert_eq!(
        story.message(1.0, IN, r#"{"type": " smoke\r\n"}"#).clock(9.0).told(&[]),
        ["1 fire"]
    );
}

#[test]
fn a_receiver_without_a_fix_still_alarms() {
    let mut story = Story::new(ECHO);
    story.message(1.0, IN, r#"{"type": "panic", "position": {"lat": nan, "lon": null}}"#);
    assert_eq!(story.clock(9.0).told(&["/position"]), ["1 echo"]);
}

#[test]
fn an_id_is_remembered_from_its_first_arrival_and_no_longer() {
    let mut story = Story::new(&format!("[stability]\nremember = '10s'\n{ECHO}"));
    for at in [0.0, 6.0, 10.0, 10.5, 20.0, 100.0] {
        story.event(at, "t", json!({"id": 7}));
    }
    assert_eq!(story.clock(200.0).told(&[]), ["0 echo", "10.5 echo", "100 echo"]);
}

#[test]
fn a_retained_message_is_no_event_but_is_the_last_value() {
    let mut story = Story::new(&format!(
        "[sources.button]\ntopic = 'b'\ntype = 'push'\nchanged = 'count'\n{ECHO}"
    ));
    for (topic, payload) in
        [("b", r#"{"count": 4}"#), ("b", r#"{"count": 5}"#), (IN, r#"{"type": "old"}"#)]
    {
        story.record(&Record::Message(Message {
            received: time(1.0),
            topic: topic.into(),
            payload: payload.into(),
            retained: true,
            postmark: Default::default(),
        }));
    }
    story.message(2.0, "b", r#"{"battery": 80}"#).message(3.0, "b", r#"{"count": 6}"#);
    assert_eq!(story.clock(9.0).told(&[]), ["3 echo"]);
}

#[test]
fn a_message_is_given_once_to_each_source_that_matches() {
    let sources = "[sources.a]\ntopic = ['x/+', 'x/#']\ntype = 't'\nsource = 'a'\n[sources.b]\ntopic = 'x/{source}'\ntype = 't'";
    let mut story = Story::new(&format!("{sources}\n{ECHO}"));
    assert_eq!(
        story.message(1.0, "x/b", "1").clock(9.0).told(&["/source"]),
        ["1 echo a", "1 echo b"]
    );
}

#[test]
fn a_source_reads_bytes() {
    let source = "[sources.raw]\ntopic = 'raw'\nformat = 'bytes'\ntype = 't'\nsubject = '{hex(payload)}'\ndata = { t = '{(payload[0] * 256 + payload[1]) / 10}' }";
    let mut story = Story::new(&format!("{source}\n{ECHO}"));
    assert_eq!(
        story
            .message(1.0, "raw", [0x01, 0x6d, 0x00])
            .clock(9.0)
            .told(&["/subject", "/data/data/t"]),
        ["1 echo 016D00 36.5"]
    );
}
