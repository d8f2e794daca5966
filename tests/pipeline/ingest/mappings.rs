//! The language in which sources and profiles are written.

use weir::model::{Message, Record};

use super::ECHO;
use crate::story::{Story, assert_each_holds, program, time};

fn story(source: &str) -> Story {
    Story::new(&format!("{ECHO}\n[sources.s]\n{source}"))
}

fn retained(at: f64, topic: &str, payload: &'static str) -> Record {
    let (topic, payload) = (topic.into(), payload.into());
    Record::Message(Message {
        received: time(at),
        topic,
        payload,
        retained: true,
        postmark: Default::default(),
    })
}

#[test]
fn the_events_of_one_message_share_its_fields_and_are_not_each_others_duplicates() {
    let mut story = story(
        "topic = 'a/{source}'\nid = '{n}'\nlet = { c = '{t / 10}', hot = '{c > 30}' }
        events = [{ when = 'hot', type = 'hot', data = { by = '{c - 30}' } }]
        readings = { temperature = '{c}', humidity = '{h}' }",
    );
    for payload in [r#"{"n":1,"t":350,"h":"48"}"#, r#"{"n":1,"t":350}"#, r#"{"n":2,"h":"err"}"#] {
        story.message(1.0, "a/p", payload);
    }
    assert_eq!(
        story.clock(9.0).told(&["/source", "/data/data"]),
        ["1 echo p {by:5}", "1 echo p {value:35}", "1 echo p {value:48}"]
    );
}

#[test]
fn a_repeat_is_measured_from_the_last_event_that_was_made() {
    let mut story = story("topic = 'a/+'\ntype = 't'\ndistinct = '5s'");
    for (at, topic, value) in
        [(1, "a/p", "7"), (2, "a/q", "7"), (6, "a/p", "7"), (7, "a/p", "7"), (8, "a/p", "8")]
    {
        story.message(at.into(), topic, value);
    }
    assert_eq!(story.clock(20.0).told(&[]), ["1 echo", "2 echo", "7 echo", "8 echo"]);
}

#[test]
fn a_state_that_the_rules_never_got_is_no_reason_to_drop_one() {
    let mut story =
        story("topic = 'a'\ntype = 't'\ntime = '{ts}'\ndata.on = '{on}'\ndistinct = true");
    story.record(&retained(1.0, "a", r#"{"on":true}"#)).message(2.0, "a", r#"{"on":true}"#);
    story.record(&retained(3.0, "a", r#"{"on":true}"#)).message(4.0, "a", r#"{"on":true}"#);
    story.record(&retained(5.0, "a", r#"{"on":false}"#)).message(6.0, "a", r#"{"on":true}"#);
    story.message(7.0, "a", r#"{"on":false,"ts":"soon"}"#).message(8.0, "a", r#"{"on":false}"#);
    assert_eq!(story.clock(20.0).told(&[]), ["2 echo", "6 echo", "8 echo"]);
}

#[test]
fn mappings_of_one_topic_track_their_own_changes_and_share_one_rejection() {
    let mut story =
        story("topic = 'a'\nchanged = 'n'\nmappings = [{ type = 'x' }, { type = 'y' }]");
    for payload in [r#"{"n":1}"#, r#"{"n":"1"}"#, r#"{"n":"#, r#"{"n":2}"#] {
        story.message(1.0, "a", payload);
    }
    assert_eq!(story.clock(9.0).told(&[]), ["1 echo", "1 echo"]);
    assert_eq!(story.pipeline.counts().rejected, 1);
}

#[test]
fn a_schedule_in_a_source_goes_by_the_arrival() {
    let mut story = story("topic = 'a'\ntype = 't'\nwhen = \"during('00:01-00:02')\"");
    story.message(59.0, "a", "1").message(60.0, "a", "1");
    assert_eq!(story.clock(99.0).told(&[]), ["60 echo"]);
}

#[test]
fn a_message_cannot_cost_without_bound() {
    let mut story = story(
        "mappings = [
          { topic = 'note', remember = 'k', data = '{payload}' },
          { topic = 'wide', each = 'payload', type = 't', when = 'x' },
        ]",
    );
    let entries: Vec<_> = (0..50_000).map(|n| format!("\"{n}\":0")).collect();
    story.message(1.0, "note", "x".repeat(2_000));
    story.message(1.0, "wide", format!("{{{}}}", entries.join(",")));
    story.message(1.0, "wide", format!("[{}{:?}]", "0,".repeat(999), "x".repeat(99_999)));
    story.message(1.0, "wide", format!("[{}0]", "0,".repeat(50_000)));
    let reasons = ["the limit is 1024", "50000 items, too many", "1000 items, too many"];
    assert_each_holds(&story.rejections(), &reasons);
}

#[test]
fn a_source_that_cannot_work_is_refused_with_the_reason() {
    let cases = [
        ("profile = 'tasmoto'", r#"did you mean "tasmota""#),
        ("profil = 'tasmota'", r#"did you mean "profile""#),
        ("profile = 'zebra'\ntype = 't'", "change a copy of devices/profiles/zebra.toml"),
        ("profile = 'zebra'\ntopic = 'a/#/b'", "sources.s.topic: `#` must be the last"),
        ("profile = 'tasmota'\ntopic = '{x...}'", "sources.s.topic: a topic can have only one"),
        ("profile = 'zebra'\ntimezone = 'Mars'", "sources.s.timezone: unknown time zone"),
        ("topic = 'a'\nevents = [{ when = 'x' }]", r#""type" is missing"#),
        ("topic = 'a'\nevents = [{ type = 't', each = 'x' }]", r#"unknown key "each""#),
        ("topic = 'a'\nreadings = { temperature = 'temp' }", "a template such as"),
        ("topic = 'a'\nremember = '{k}'", "say what to remember"),
        ("topic = 'a'\ntype = 't'\nlet.key = 1", "has a meaning already"),
        ("mappings = [{ type = 't' }]", r#""topic" is missing"#),
    ];
    let refusal = |(source, _)| {
        program(&format!("[sources.s]\n{source}")).err().map(|error| error.to_string())
    };
    let refusals = cases.map(|case| refusal(case).unwrap_or_default());
    assert_each_holds(&refusals, &cases.map(|(_, reason)| reason));
}
