//! A rule whose plugin is no longer the one that saved its state.

use serde_json::{Value as Json, json};
use weir::model::{Digest, Output, Record, RecordId, Text};
use weir::pipeline::{Pipeline, Program, Saved};

use super::twins::{PLUGINS, bytes_of, config, event, warming};
use crate::story::time;

/// A gateway whose plugin `own` is a build of another.
struct Site {
    config: String,
    own: (&'static str, u8),
    pipeline: Pipeline,
    records: Vec<Record>,
}

fn start(config: weir::config::Config, (plugin, build): (&str, u8)) -> Program {
    let own = (Digest::of(&[plugin.as_bytes(), &[build]].concat()), PLUGINS[plugin].1.clone());
    Program::start(config, &[("own".into(), own)].into()).unwrap()
}

impl Site {
    fn new(plugin: &'static str, keys: &str, warm_up: &str) -> Self {
        let text = format!(
            "storage.warm_up = '{warm_up}'\nplugins.own.file = 'unruly.wasm'\n\
             [rules.r]\nplugin = 'own'\n{keys}"
        );
        let pipeline = Pipeline::new(start(config(&text), (plugin, 1)), Some(time(0.0)));
        Self { config: text, own: (plugin, 1), pipeline, records: Vec::new() }
    }

    fn push(&mut self, record: Record) {
        self.pipeline.push(RecordId(self.records.len() as u64 + 1), &record);
        self.records.push(record);
    }

    fn send(&mut self, at: f64, fields: Json) {
        self.push(event(at, fields));
    }

    fn told(&mut self, until: f64) -> Vec<String> {
        self.push(Record::Clock(time(until)));
        let brief = |output: &Output| {
            let event = output.published().filter(|event| !event.kind.starts_with("device."))?;
            let about =
                event.data.get("seen").map_or(event.source.to_string(), |it| it.to_string());
            Some(format!("{} {} {about}", (event.time - time(0.0)).secs(), event.kind))
        };
        self.pipeline.drain().iter().filter_map(brief).collect()
    }

    /// Applies another plugin as a change, and returns the rules that start afresh.
    fn upgrade(&mut self, at: f64, own: (&'static str, u8)) -> Vec<Text> {
        let old = start(config(&self.config), std::mem::replace(&mut self.own, own));
        let (next, past) = (start(config(&self.config), own), time(0.0)..self.pipeline.watermark());
        let warming = next.warm_up(&old.as_predecessor(), past, |_| Vec::new()).map(|it| {
            warming(start(next.rehearsed(config(&self.config), &it), own), &it, &self.records)
        });
        self.pipeline.configure(time(at), next, warming)
    }
}

const PAIR: &str = "match = 'a{2}'\nwithin = '1h'\nemit = 'n'";
/// With this, `pattern` needs of the gateway much the same as `unruly`.
const EACH: &str =
    "match = 'a'\nlate = 'ignore'\nwhere = \"source != 'x'\"\nemit = 'n'\ndata.seen = '{seen}'";
const QUIET: &str = "on = 'a'\ntimeout = '60s'\nalert = {}";

#[test]
fn a_new_build_that_reads_the_old_state_needs_no_warm_up() {
    let mut site = Site::new("watchdog", QUIET, "0s");
    site.send(10.0, json!({"type": "a", "source": "probe"}));
    assert_eq!(site.upgrade(30.0, ("watchdog", 2)), [""; 0]);
    assert_eq!(site.told(100.0), ["70 alert.raised probe"]);
}

#[test]
fn a_plugin_that_cannot_read_it_is_warmed_up() {
    for (warm_up, afresh, told) in [("1h", 0, &["40 n probe"][..]), ("0s", 1, &[])] {
        let mut site = Site::new("unruly", PAIR, warm_up);
        site.send(10.0, json!({"type": "a", "source": "probe"}));
        site.told(20.0);
        assert_eq!(site.upgrade(30.0, ("pattern", 1)).len(), afresh);
        site.send(40.0, json!({"type": "a", "source": "probe"}));
        assert_eq!(site.told(50.0), told);
    }
}

#[test]
fn an_unrelated_plugin_that_takes_the_old_state_and_fails_on_it_starts_again() {
    let mut site = Site::new("pattern", EACH, "0s");
    site.send(1.0, json!({"type": "a", "source": "s"}));
    site.told(4.0);
    assert_eq!(site.upgrade(5.0, ("unruly", 1)), [""; 0]);
    (10..30).for_each(|at| site.send(f64::from(at), json!({"type": "a", "source": "s"})));
    let told = site.told(100.0);
    assert_eq!((told.len(), told[0].as_str()), (17, "13 n 1"));
    assert_eq!(
        site.upgrade(101.0, ("pattern", 1)),
        ["r"],
        "one of the SDK refuses what is not its own"
    );
}

#[test]
fn a_rule_that_is_restored_without_its_state_keeps_its_alerts_and_is_warmed_up() {
    let mut site = Site::new("watchdog", QUIET, "1h");
    site.send(1.0, json!({"type": "a", "source": "dead"}));
    site.send(50.0, json!({"type": "a", "source": "dying"}));
    assert_eq!(site.told(80.0), ["61 alert.raised dead"]);

    let saved = Saved::read(&bytes_of(&site.pipeline.save())).unwrap();
    let build = |config| start(config, ("watchdog", 2));
    let afresh;
    (site.pipeline, afresh) = Pipeline::restore(build(config(&site.config)), saved);
    assert_eq!((afresh.clone(), site.pipeline.active_alerts().count()), (vec!["r".into()], 1));

    let (program, past) = (build(config(&site.config)), time(0.0)..site.pipeline.watermark());
    let warm_up = program.warm_up_of(afresh, past, |_| Vec::new()).unwrap();
    let rehearsed = build(program.rehearsed(config(&site.config), &warm_up));
    site.pipeline.rewarm(warming(rehearsed, &warm_up, &site.records));
    site.send(120.0, json!({"type": "a", "source": "dead"}));
    assert_eq!(site.told(130.0), ["110 alert.raised dying", "120 alert.cleared dead"]);
}
