//! Each page's commands are run as they are written, with what the page presumes.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::configurations::write_private;
use super::reader::Reader;
use super::{ROOT, elsewhere, pages, read};
use crate::live::rig::{Client, Process, SMOKE, eventually};
use crate::ran::Ran;

/// Makes a test of each walk, which fails if it leaves a command of its page out.
macro_rules! walks {
    ($($(#[$needs:meta])? $name:ident: $walk:ident($page:literal),)+) => {
        const WALKED: &[&str] = &[$($page),+];
        $(#[test]
        $(#[$needs])?
        fn $name() {
            let mut reader = Reader::of($page);
            $walk(&mut reader);
            leaves_nothing_out($page, reader);
        })+
    };
}

walks! {
    #[ignore = "needs mosquitto"]
    the_readme: first_alert("README.md"),
    handling_alerts: handle("docs/alerts.md"),
    #[ignore = "needs graphviz"]
    reviewing_alerts: review("docs/alerts-cli.md"),
    backups: back_up("docs/backup.md"),
    #[ignore = "needs mosquitto"]
    configuring: configure("docs/configuring.md"),
    devices: discover("docs/devices.md"),
    monitoring: monitor("docs/monitoring.md"),
    questions: ask("docs/questions.md"),
    #[ignore = "needs mosquitto"]
    replaying: replay("docs/replay.md"),
    running: run("docs/running.md"),
    #[ignore = "needs mosquitto and openssl"]
    security: secure("docs/security.md"),
    testing: fail_a_test("docs/testing.md"),
    upstream: campus("docs/upstream.md"),
    #[ignore = "needs mosquitto"]
    writing_plugins: push_a_plugin("docs/writing-plugins.md"),
    plugins_in_rust: start_a_plugin("docs/sdk/rust.md"),
    plugins_in_c: start_a_plugin("docs/sdk/c.md"),
    plugins_in_javascript: start_a_plugin("docs/sdk/javascript.md"),
    plugins_in_python: start_a_plugin("docs/sdk/python.md"),
}

#[test]
fn a_page_without_a_walk_has_no_command_that_needs_one() {
    for page in pages().iter().filter(|page| !WALKED.contains(&page.as_str())) {
        leaves_nothing_out(page, Reader::of(page));
    }
}

fn leaves_nothing_out(page: &str, reader: Reader) {
    let rest = reader.rest();
    assert!(rest.is_empty(), "{page}: run these in walks.rs, or see elsewhere.rs: {rest:#?}");
}

impl Reader {
    /// A gateway that has raised an alert about smoke in the lab, and the alert's id.
    fn smoke(&mut self) -> (Process, String) {
        let (gateway, mut client) = self.site.start(SMOKE);
        client.send(json!({"type": "smoke", "zone": "lab"}));
        (gateway, self.first_alert())
    }

    fn first_alert(&self) -> String {
        eventually(|| self.site.alerts("list").pop())["id"].as_str().unwrap().to_owned()
    }

    /// Runs a command that the page presumes, and gives what it prints.
    fn weir(&self, args: &str) -> String {
        Ran::new(&mut self.site.weir(args)).printed()
    }

    /// The gateway's broker stands in for this one.
    fn fill_broker(&mut self, url: &str) {
        let (scheme, _) = url.split_once("://").unwrap();
        self.fill(url, format!("{scheme}://127.0.0.1:{}", self.site.port.number));
    }
}

/// The starter, as it was built for a release.
fn stuck() -> Vec<u8> {
    fs::read(format!("{ROOT}/tests/fixtures/released/1.0.0/stuck.wasm")).unwrap()
}

fn first_alert(reader: &mut Reader) {
    reader.save("weir.toml", reader.block("toml", "[rules.overheat]"));
    let gateway = reader.start("weir run").once_it_logs("ready");
    let mut listener = reader.start("mosquitto_sub");
    reader.run_from("now=");
    listener.logs("lab reached 36.5 °C after ac-1 failed");
    let id = reader.first_alert();
    reader.fill(" ID", format!(" {}", &id[..4]));
    let printed = reader.run_from("weir alerts list");
    let varying = ["1c42463f4c1aafee3203", "1s878ms", "866ms"];
    reader.sees_like("critical overheat", &printed, &varying);

    reader.run_from("weir config set");
    eventually(|| reader.site.alerts("list --unacked").is_empty().then_some(()));
    gateway.stop(Signal::TERM);
}

fn handle(reader: &mut Reader) {
    let (_gateway, id) = reader.smoke();
    reader.fill("e898", &id[..4]);
    reader.run_from("weir alerts ack");
    let alert =
        eventually(|| reader.site.alerts("list").pop().filter(|it| it["cleared"].is_string()));
    assert_eq!([&alert["acked_by"], &alert["acked_note"]], ["ann", "on my way"]);
    assert!(reader.weir("status").contains("kitchen"));
}

fn review(reader: &mut Reader) {
    let config = read("tests/e2e/manual/lab/weir.toml");
    reader.save("weir.toml", &config);
    reader.save("events.jsonl", read("tests/e2e/manual/lab/events.jsonl"));
    reader.weir("replay events.jsonl --data weir-data");
    reader.sees("RAISED", &reader.weir("alerts list"));
    reader.sees("Raised per", &reader.weir("alerts stats"));
    reader.sees("SINCE", &reader.weir("context"));
    reader.run("weir alerts show");
    let tree = reader.run("weir alerts explain");
    reader.sees("Rule hot", &tree);
    reader.run("weir alerts explain");
    assert!(fs::read_to_string(reader.site.path("e898.svg")).unwrap().contains("site/lab/probe"));

    fs::remove_dir_all(reader.site.path("weir-data")).unwrap();
    let held = config.replace(r#"is hot" }"#, r#"is hot", hold = "1s", clear = "cool" }"#);
    let (_gateway, mut client) = reader.site.start(&format!("stability.window = '50ms'\n{held}"));
    let mut watch = reader.start("weir alerts watch").once_it_logs("Watching");
    client.publish("site/lab/probe", r#"{"temp": 36}"#);
    let mut lines = vec![watch.logs("raised"), watch.logs("announced")];
    let ack = ["alerts", "ack", &reader.first_alert(), "--by", "ann", "--note", "on my way"];
    reader.site.try_run(&ack).unwrap();
    lines.push(watch.logs("acked"));
    client.send(json!({"type": "cool", "zone": "lab"}));
    lines.push(watch.logs("cleared") + "\n");
    reader.sees_like("announced", &lines.join("\n"), &["e89864359ffd228367f1", "6m"]);
    reader.run_from("weir alerts list");
}

fn back_up(reader: &mut Reader) {
    let (_gateway, id) = reader.smoke();
    reader.fill("/mnt/usb/", "");
    reader.fill("ssh spare weir restore - --data /var/lib/weir", "weir restore - --data spare");
    reader.fill("/var/lib/weir", "restored");
    reader.run_from("weir backup");
    for copy in ["restored", "spare"] {
        assert_eq!(reader.site.alerts(&format!("list --data {copy}"))[0]["id"], id);
    }
}

fn configure(reader: &mut Reader) {
    reader.save("fall.wasm", stuck());
    let (_gateway, _) = reader.site.start("[zones.floor2]");
    reader.run_from("weir config set");
    let items = reader.weir("config get");
    assert!(items.contains("rules/smoke") && !items.contains("plugins/fall"), "{items}");

    reader.weir("config remove rules/smoke");
    let mut answers = reader.start("mosquitto_sub");
    for item in ["rules/smoke", "plugins/fall"] {
        reader.run("mosquitto_pub");
        assert!(answers.logs(&format!("applied/{item}")).contains(r#""ok":true"#));
        eventually(|| reader.weir("config get").contains(item).then_some(()));
    }
}

fn discover(reader: &mut Reader) {
    let (topic, payload) = ("zigbee2mqtt/fridge", r#"{"temperature": 4, "linkquality": 90}"#);
    let (_gateway, mut client) = reader.site.start("");
    client.retain(topic, payload);
    let message = json!({"tst": "2026-01-05T08:00:00Z", "topic": topic, "payload": payload});
    let mut capture = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    serde_json::to_writer(&mut capture, &message).unwrap();
    reader.save("capture.jsonl.gz", capture.finish().unwrap());
    reader.fill_broker("mqtt://broker.lan");
    reader.fill("--for 5m", "--for 3s");
    for command in ["weir discover --broker", "weir discover capture"] {
        reader.run(command);
        let config = fs::read_to_string(reader.site.path("weir.toml")).unwrap();
        assert!(config.contains(r#"profile = "zigbee2mqtt""#), "{config}");
        reader.weir("check");
    }
}

fn monitor(reader: &mut Reader) {
    let _gateway = reader.site.start("");
    reader.run_from("weir status");
}

fn ask(reader: &mut Reader) {
    let config = "stability.window = '50ms'\n\
        rules.overheat = { match = 'temperature(valeu > 35)', alert = {} }\n\
        rules.seen = { match = 'temperature(value > 36)', emit = 'seen' }";
    let (gateway, mut client) = reader.site.start(config);
    [36, 37]
        .into_iter()
        .for_each(|value| client.send(json!({"type": "temperature", "value": value})));
    client.next("events/seen");
    gateway.stop(Signal::TERM);
    reader.sees("valeu", &reader.weir("why overheat"));
}

fn replay(reader: &mut Reader) {
    let cold = "rules.cold = { match = 'temperature(value < 5)', emit = 'cold' }";
    let (_gateway, mut client) = reader.site.start(&format!("{SMOKE}{cold}"));
    let listener = reader.start("mosquitto_sub");
    let capture = || fs::read_to_string(reader.site.path("capture.jsonl")).ok();
    eventually(|| capture().filter(|it| it.contains("weir/main/status")));
    client.retain("weir/main/in/lab", r#"{"type": "smoke", "zone": "lab"}"#);
    eventually(|| capture().filter(|it| it.contains("weir/main/in/lab")));
    listener.stop(Signal::INT);
    reader.save("fridge.csv.gz", "Timestamp,Temp\n2026-01-05 08:00,4.5\n");
    let printed = reader.run_from("weir replay");
    assert!(printed.contains("active  smoke") && printed.contains(r#""type":"cold""#), "{printed}");

    reader.save("hex.jsonl", reader.run_quoted("mosquitto_sub -F '", "-t 'weir/main/in/#' -C 1"));
    assert!(reader.weir("replay hex.jsonl").contains("alert.raised"));

    let late = [(0, 100), (1, 4_200), (2, 4_500), (3, 5_412)].map(|(second, delay)| {
        let time = 1_767_600_000_000_i64 + second * 1_000;
        json!({"type": "reading", "time": time, "received": time + delay}).to_string()
    });
    reader.save("late.jsonl", late.join("\n"));
    let replayed = Ran::new(&mut reader.site.weir("replay --no-config late.jsonl"));
    reader.sees("would have held", &replayed.stderr);
}

fn run(reader: &mut Reader) {
    reader.save("weir.toml", SMOKE);
    let gateway = reader.start("weir run").once_it_logs("ready");
    reader.site.client_once_online();
    gateway.stop(Signal::TERM);

    reader.save("hub.toml", "broker = { cert_file = 'server.pem', key_file = 'server.key' }");
    let hub =
        format!("run --config hub.toml --data hub --name hub --listen {}", reader.site.port.number);
    let _hub = Process::start(&mut reader.site.weir(&hub)).once_it_logs("ready");
    reader.save("weir.toml", format!("mqtt.ca_file = 'ca.pem'{SMOKE}"));
    reader.fill_broker("mqtts://broker.lan");
    reader.start("weir run --broker").once_it_logs("ready").stop(Signal::TERM);
}

/// A change reaches a gateway through a Mosquitto that has the manual's settings, certificate and hash.
fn secure(reader: &mut Reader) {
    let generated = reader.run("weir password --generate");
    write_private(&reader.site, "mqtt-password", generated.lines().next().unwrap());
    reader.fill("weir password", "weir password <mqtt-password");
    let hash = reader.run("weir password");
    reader.run_from("new=");

    write_private(&reader.site, "passwords", &format!("weir:{hash}root:{hash}"));
    write_private(&reader.site, "acl", &reader.block("acl", "user weir"));
    let (plain, secure) = (reader.port(), reader.port());
    let queues = Reader::of("docs/running.md").block("conf", "max_queued_messages");
    let settings = (queues + &reader.block("conf", "acl_file"))
        .replace("persistence true", "persistence true\npersistence_location /etc/mosquitto/")
        .replace("listener 1883", &format!("listener {plain}"))
        .replace("listener 8883", &format!("listener {secure} 127.0.0.1"))
        .replace("/etc/mosquitto/", reader.site.path("").to_str().unwrap());
    reader.site.start_mosquitto(&settings);
    let login = reader.block("toml", "[mqtt]");
    let login = &login[login.find("username").unwrap()..];
    reader.save(
        "weir.toml",
        format!("gateway.control = 'all'\n[mqtt]\nurl = '127.0.0.1:{plain}'\n{login}"),
    );
    let _gateway = Process::start(&mut reader.site.weir("run")).once_it_logs("ready");
    let root = "--ca-file ca.pem --username root --password-file mqtt-password";
    reader.weir(&format!("config set zones/lab {{}} --broker mqtts://127.0.0.1:{secure} {root}"));
}

fn fail_a_test(reader: &mut Reader) {
    reader.save(
        "weir.toml",
        reader.block("toml", "[[tests]]").replace(r#"at = "10m""#, r#"at = "5m""#),
    );
    reader.sees("FAILED", &Ran::new(&mut reader.site.weir("test weir.toml")).stdout);
}

fn campus(reader: &mut Reader) {
    fs::create_dir_all(reader.site.path("examples/campus/floor")).unwrap();
    for file in ["examples/campus/weir.toml", "examples/campus/floor/weir.toml"] {
        reader.save(file, read(file).replace(":1883", &format!(":{}", reader.site.port.number)));
    }
    let mut gateways = vec![reader.start("weir run").once_it_logs("ready")];
    let mut building = Client::mute(reader.site.port.number);
    building.subscribe("weir/building/from/#");
    for floor in 1..=3 {
        let port = reader.port();
        reader.fill(&format!("--listen {}", 1883 + floor), format!("--listen {port}"));
        gateways.push(reader.start("weir run"));
        building.next_on(&format!("weir/building/from/floor{floor}"));
    }
    assert!(reader.run_from("weir status").contains("floor3"));
}

/// `.ci/languages` runs the real `build.sh` of every language, which needs its toolchain.
fn start_a_plugin(reader: &mut Reader) {
    for command in ["set -- rust c js python", "./build.sh"] {
        assert!(elsewhere::is_in(".ci/languages", command));
    }
    reader.save("built.wasm", stuck());
    reader.fill("./build.sh", "test -x build.sh && cp ../built.wasm stuck.wasm");
    assert!(reader.run_from("weir plugin new").contains("tests passed"));
}

fn push_a_plugin(reader: &mut Reader) {
    start_a_plugin(reader);
    reader.folder.push("stuck");
    let mut run = reader.site.weir(&format!("run --listen {}", reader.site.port.number));
    let _gateway = Process::start(run.current_dir(&reader.folder)).once_it_logs("ready");
    let mut watch = reader.start("weir alerts watch").once_it_logs("Watching");
    reader.run_from("weir plugin push");
    assert!(watch.logs("raised").ends_with("probe-1 is stuck"));
}
