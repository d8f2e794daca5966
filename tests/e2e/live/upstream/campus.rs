//! `examples/campus`, twice side by side, with one floor's link cut in one of them.
//!
//! For a cut of a minute: `WEIR_TEST_OUTAGE=60 cargo test --test e2e campus`.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::live::rig::{Client, Kind, Line, Process, Relay, Site, in_millis, outage};
use crate::manual::ROOT;

struct Floor {
    relay: Relay,
    readers: Client,
    _gateway: (Process, Site),
}

struct Campus {
    floors: Vec<Floor>,
    dashboard: Client,
    _gateway: (Process, Site),
}

/// A file of the example, with one setting changed.
fn example(file: &str, written: &str, wanted: &str) -> String {
    let text = fs::read_to_string(format!("{ROOT}/examples/campus/{file}")).unwrap();
    assert!(text.contains(written));
    text.replace(written, wanted)
}

impl Campus {
    fn start() -> Self {
        let start = |config: String| {
            let site = Site::new(Kind::Embedded);
            (site.launch(&config, site.port.number).once_it_logs("ready"), site)
        };
        let building = start(example("weir.toml", "for 3m", "for 3s"));
        let mut dashboard = Client::mute(building.1.port.number);
        for level in ["events", "context", "alerts"] {
            dashboard.subscribe(&format!("weir/building/{level}/#"));
        }
        let floor = |number| {
            let relay = Relay::to(building.1.port.number);
            let config = example("floor/weir.toml", ":1883", &format!(":{}", relay.port));
            let gateway = start(format!("gateway.name = 'floor{number}'\n{config}"));
            Floor { relay, readers: Client::mute(gateway.1.port.number), _gateway: gateway }
        };
        Self { floors: (1..=3).map(floor).collect(), dashboard, _gateway: building }
    }

    /// What its rules have put out up to the first context of this subject.
    fn outputs_until(&mut self, subject: &str) -> Vec<Value> {
        self.dashboard.next_on(&format!("weir/building/context/floor/{subject}"));
        let of_rules = self.dashboard.rest().into_iter().filter(|it| !it.topic.contains("/weir."));
        of_rules.map(|message| serde_json::from_slice(&message.payload).unwrap()).collect()
    }
}

#[test]
fn a_building_whose_floor_is_cut_off_puts_out_what_an_uncut_one_does() {
    let mut twins = [Campus::start(), Campus::start()];
    let walk = |twins: &mut [Campus], tag: &str, floor: usize, zone: &str| {
        // A little ahead, so that a busy machine makes it late on neither.
        let read = json!({"tag": tag, "time": in_millis(2_000)}).to_string();
        for campus in twins {
            campus.floors[floor - 1].readers.publish(&format!("reader/{zone}"), read.clone());
        }
        sleep(Duration::from_millis(300));
    };
    let ada = "E28011700000020F";
    let round = |twins: &mut [Campus]| {
        for floor in [1, 2, 3, 2] {
            ["stairs", "ward", "stairs"].iter().for_each(|zone| walk(twins, ada, floor, zone));
        }
        walk(twins, ada, 1, "ward");
    };
    round(&mut twins);
    twins[1].floors[1].relay.set(Line::Stalled);
    let cut = Instant::now();
    while cut.elapsed() < outage() {
        round(&mut twins);
    }
    walk(&mut twins, "bob", 2, "stairs");
    walk(&mut twins, "cy", 1, "stairs");
    walk(&mut twins, "cy", 2, "ward");
    sleep(Duration::from_secs(8));
    twins[1].floors[1].relay.set(Line::Open);
    walk(&mut twins, "last", 3, "ward");

    let [uncut, cut] = twins.each_mut().map(|campus| campus.outputs_until("last"));
    assert_eq!(cut, uncut);
    let of = |kind: &'static str| uncut.iter().filter(move |output| output["type"] == kind);
    assert!(of("floor.changed").count() >= 9);
    let alarms: Vec<_> = of("alert.raised").map(|alert| &alert["subject"]).collect();
    assert!(alarms.contains(&&json!("bob")) && !alarms.contains(&&json!("cy")), "{alarms:?}");
}
