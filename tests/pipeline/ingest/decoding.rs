//! Sources that have a decoder.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use weir::config::{Checked, Config};
use weir::model::{Content, Digest, Document, Message, Output, Record, RecordId};
use weir::pipeline::{Pipeline, Program};

use crate::decoders::{BIRTH, DATA};
use crate::loading::standard;
use crate::story::{Story, assert_each_holds, program, time};

const ECHO: &str = "rules.echo = { match = 'temperature', emit = 'echo', data.data = '{data}' }";
const PLANT: &str = "sources.plant = { topic = 'spBv1.0/#', decoder = 'sparkplug' }";
const ASKING: &str = "topic = '#'\ndecoder = 'sparkplug'\nrebirth = true";

fn senml(keys: &str) -> Story {
    Story::new(&format!("{ECHO}\n[sources.s]\ntopic = 's/{{source}}'\ndecoder = 'senml'\n{keys}"))
}

fn message(topic: &str, payload: &'static [u8], retained: bool) -> Record {
    let (topic, payload) = (topic.into(), payload.into());
    Record::Message(Message {
        received: time(1.0),
        topic,
        payload,
        retained,
        postmark: Default::default(),
    })
}

/// A file, with the source `plant` set over MQTT.
fn remote(file: &str, table: &str) -> Checked<Program> {
    let file = Document { name: "weir.toml".to_owned(), text: file.to_owned() };
    let set = ("sources/plant".parse().unwrap(), Content::Table(table.to_owned()));
    let plugins = [("sparkplug".into(), (Digest::of(b""), standard("sparkplug")))];
    Program::start(Config::parse_with(&[file], &[set].into(), None)?, &plugins.into())
}

/// The requests and refusals that data with no birth leads to.
fn asked(program: Program, topic: &str) -> Vec<String> {
    let mut pipeline = Pipeline::new(program, None);
    pipeline.push(RecordId(1), &message(topic, DATA, false));
    let told = |output| match output {
        Output::Request(request) => Some(format!("ask {}", request.topic)),
        Output::Rejected(it) => Some(it.reason).filter(|reason| reason.contains("publish")),
        _ => None,
    };
    pipeline.drain().into_iter().filter_map(told).collect()
}

#[test]
fn the_source_fills_in_what_an_event_lacks_and_each_problem_is_a_rejection() {
    let mut story = senml(
        "zone = 'lab'\nid = 'x'\ntype = 'no'\npart = '{name}'\ndata = { unit = 'no', line = 4 }\n\
         when = \"type == 'temperature' and name != 'cpu'\"",
    );
    let pack =
        r#"[{"bu":"Cel","n":"in","v":4},{"n":"cpu","v":60},{"v":"x"},{"n":"out","v":9},{"v":[]}]"#;
    assert_eq!(
        story.message(1.0, "s/p", pack).clock(9.0).told(&[
            "/source",
            "/zone",
            "/data/data/unit",
            "/data/data/line"
        ]),
        ["1 echo p/in lab °C 4", "1 echo p/out lab °C 4"]
    );
    assert_each_holds(&story.rejections(), &["sources.s: record 3", "sources.s: record 5"]);
}

#[test]
fn distinct_tells_values_apart_by_name() {
    let mut story = senml("distinct = true");
    for (at, out) in [(1.0, 9), (2.0, 9), (3.0, 8)] {
        let pack = format!(r#"[{{"bu":"Cel","n":"in","v":4}},{{"n":"out","v":{out}}}]"#);
        story.message(at, "s/p", pack);
    }
    let told = story.clock(9.0).told(&["/data/data/value"]);
    assert_eq!(told, ["1 echo 4", "1 echo 9", "3 echo 8"]);
}

#[test]
fn a_retained_birth_is_learnt_but_is_news_only_if_the_source_says_so() {
    let keen = PLANT.replace(" }", ", retained = true }");
    for (source, told) in [(PLANT, &["2 echo 21.5"][..]), (&keen, &["1 echo 20", "2 echo 21.5"])] {
        let mut story = Story::new(&format!("{source}\n{ECHO}"));
        story.record(&message("spBv1.0/g/NBIRTH/n", BIRTH, true));
        story.message(2.0, "spBv1.0/g/NDATA/n", DATA);
        assert_eq!(story.clock(9.0).told(&["/data/data/value"]), told);
    }
}

#[test]
fn a_source_keeps_its_births_through_a_change_unless_it_is_renamed() {
    for (name, told) in [("plant", &["20 echo g/n hall"][..]), ("works", &[])] {
        let mut story = Story::new(PLANT);
        let changed = PLANT.replace("plant", name).replace(" }", ", zone = 'hall' }");
        story.message(1.0, "spBv1.0/g/NBIRTH/n", BIRTH).clock(9.0);
        story.configure(10.0, &format!("{changed}\n{ECHO}"));
        story.message(20.0, "spBv1.0/g/NDATA/n", DATA);
        assert_eq!(story.clock(30.0).told(&["/source", "/zone"]), told);
    }
}

#[test]
fn a_warm_up_reads_data_whose_birth_is_older_than_the_rules_span() {
    let config = |limit| {
        format!(
            "{PLANT}\nrules.hot = {{ match = 'temperature(value > {limit}) for 1m', emit = 'hot' }}"
        )
    };
    let mut story = Story::new(&config(21.0));
    story.message(1.0, "spBv1.0/g/NBIRTH/n", BIRTH).message(1_000.0, "spBv1.0/g/NDATA/n", DATA);
    story.clock(1_010.0).configure(1_020.0, &config(21.2));
    assert_eq!(story.clock(2_000.0).told(&[]), ["1060 hot"]);
}

#[test]
fn a_request_goes_out_only_where_it_may() {
    let of_file = || program(&format!("[sources.plant]\n{ASKING}")).unwrap();
    let lost = "spBv1.0/g/NDATA/n";
    assert_eq!(asked(of_file(), lost), ["ask spBv1.0/g/NCMD/n"]);
    assert_each_holds(&asked(of_file(), "weir/x/spBv1.0/g/NDATA/n"), &["the gateways' own"]);

    let asking = ASKING.replace('#', "spBv1.0/#");
    let barred = remote("", &asking).unwrap();
    assert!(barred.warnings[0].to_string().contains("does not cover spBv1.0/#"));
    assert_each_holds(&asked(barred, lost), &["may_publish"]);
    let allowed = remote("gateway.may_publish = 'spBv1.0'", &asking).unwrap();
    assert!(allowed.warnings.is_empty());
    assert_eq!(asked(allowed, lost), ["ask spBv1.0/g/NCMD/n"]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let refused = |keys| program(&format!("[sources.s]\ntopic = 's'\n{keys}")).err().unwrap();
    for (keys, cause, line) in [
        ("decoder = 'senm'", "did you mean \"senml\"", 3),
        ("decodr = 'senml'", "did you mean \"decoder\"", 3),
        ("decoder = 'sparkplug'\nrebrith = true", "did you mean \"rebirth\"", 4),
        ("decoder = 'senml'\nformat = 'json'", "cannot stand beside \"decoder\"", 4),
        ("decoder = 'senml'\nprofile = 'ttn'", "cannot stand beside \"decoder\"", 4),
        ("decoder = 'watchdog'", "cannot use watchdog here", 3),
    ] {
        let error = refused(keys).to_string();
        assert!(error.contains(cause) && error.ends_with(&format!(".toml:{line}")), "{error}");
    }
    assert_eq!(refused("decoder = 'own'").lack(), Some(("plugins", &"own".into())));
    let raised = remote("", &format!("{ASKING}\nlimits.keys = 200000")).err().unwrap();
    assert!(raised.to_string().contains("only a file can raise \"keys\""));
}
