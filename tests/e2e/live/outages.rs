//! An external broker that is away, and one that keeps messages for a gateway that is.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Client, Line, PATIENCE, Process, Relay, SMOKE, Site, in_millis, outage};

with_brokers!(external:
    the_gateway_waits_for_its_broker_and_outlives_it,
    an_alert_that_cannot_be_published_waits_even_through_a_kill,
    the_brokers_backlog_is_not_late_and_raises_no_false_alarm,
    a_subscription_of_an_earlier_configuration_brings_no_copies,
    a_link_that_stalls_costs_nothing,
    a_link_that_is_reset_costs_nothing,
    a_message_whose_acknowledgement_was_lost_counts_once,
    markers_reach_neither_the_disk_nor_a_source_on_every_topic,
);

with_brokers!(@one mosquitto_alone, Mosquitto, [ignore = "needs mosquitto"],
    a_restart_of_the_broker_costs_nothing,
    without_the_right_to_markers_alerts_flow_and_one_says_so
);
with_brokers!(@one mosquitto_311_alone, Mosquitto311, [ignore = "needs mosquitto"],
    a_restart_of_the_broker_costs_nothing,
    without_the_right_to_markers_alerts_flow_and_one_says_so
);

const WARD: &str = r#"
    stability.max_ahead = "3s"
    rules.quiet = { plugin = "watchdog", on = "pulse", timeout = "5s", alert = {} }
    rules.ajar = { match = "open -> not close for 5s", by = "zone", alert = { expire = "1h" } }
"#;

/// Devices that go on whatever happens, and queue what they cannot send.
struct Ward {
    client: Option<Client>,
    queued: Vec<Value>,
    sent: u64,
}

impl Ward {
    /// Two doors have been opened, and the gateway knows.
    fn open(site: &Site) -> Self {
        let mut ward = Self { client: Some(site.client_once_online()), queued: vec![], sent: 0 };
        ward.say(json!({"type": "open", "zone": "hall"}));
        ward.say(json!({"type": "open", "zone": "lab"}));
        ward.go_on(Duration::from_secs(1));
        ward
    }

    fn say(&mut self, mut event: Value) {
        event["time"] = in_millis(0).into();
        self.queued.push(event);
        self.sent += 1;
        if let Some(client) = &mut self.client {
            client.send(std::mem::take(&mut self.queued).into());
        }
    }

    fn go_on(&mut self, span: Duration) {
        let end = Instant::now() + span;
        while Instant::now() < end {
            self.say(json!({"type": "pulse", "source": format!("bed-{}", self.sent % 3)}));
            sleep(Duration::from_millis(100));
        }
    }

    /// One door is closed in time, where the gateway cannot hear it.
    fn live_through_outage(&mut self) {
        self.say(json!({"type": "close", "zone": "hall"}));
        self.go_on(outage());
    }

    fn check(mut self, site: &Site, gateway: Process) {
        let is_over = |alerts: Vec<Value>| {
            let has = |rule: &str| alerts.iter().find(|alert| alert["rule"] == rule);
            has("ajar").is_some() && has("weir.link").is_some_and(|it| it["cleared"].is_string())
        };
        let started = Instant::now();
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) && started.elapsed() < PATIENCE {
                    self.go_on(Duration::from_millis(100));
                }
            });
            while !is_over(site.alerts("list")) && started.elapsed() < PATIENCE {
                sleep(Duration::from_millis(500));
            }
            is_done.store(true, Ordering::Relaxed);
        });
        self.go_on(Duration::from_secs(3));
        let mut client = self.client.unwrap();
        client.publish("weir/main/in/test", "{ to know when it has come");
        client.next("rejected");
        let raised = Client::connect(site.port.number).next("active/ajar/lab");
        assert_eq!(raised["uncertain"], true, "{raised}");
        gateway.stop(Signal::TERM);
        let has_all = |status: &Value| status["counts"]["rejected"] == 1;
        let counts = client.status_once(has_all)["counts"].take();
        assert_eq!((&counts["events"], &counts["late"]), (&json!(self.sent), &json!(0)));
        let brief = |it: &Value| format!("{} {} {}", it["rule"], it["severity"], it["count"]);
        let mut alerts: Vec<_> = site.alerts("list").iter().map(brief).collect();
        alerts.sort();
        assert_eq!(alerts, [r#""ajar" "warning" 1"#, r#""weir.link" "critical" 1"#]);
    }
}

fn a_link_that_stalls_costs_nothing(site: Site) {
    cut_link(site, Line::Stalled);
}

fn a_link_that_is_reset_costs_nothing(site: Site) {
    cut_link(site, Line::Reset);
}

fn cut_link(mut site: Site, cut: Line) {
    site.start_broker();
    let relay = Relay::to(site.port.number);
    let gateway = site.launch(WARD, relay.port).once_it_logs("ready");
    let mut ward = Ward::open(&site);
    relay.set(cut);
    ward.live_through_outage();
    relay.set(Line::Open);
    ward.check(&site, gateway);
}

fn a_restart_of_the_broker_costs_nothing(mut site: Site) {
    let folder = site.path("").display().to_string();
    let settings = format!("allow_anonymous true\npersistence true\npersistence_location {folder}");
    site.start_mosquitto(&settings);
    let gateway = site.launch(WARD, site.port.number).once_it_logs("ready");
    let mut ward = Ward::open(&site);
    ward.client = None;
    site.stop_broker();
    ward.live_through_outage();
    site.start_mosquitto(&settings);
    ward.go_on(Duration::from_secs(1));
    ward.client = Some(Client::connect(site.port.number));
    ward.check(&site, gateway);
}

fn a_message_whose_acknowledgement_was_lost_counts_once(mut site: Site) {
    let config = format!("gateway.control = 'commands'\n{SMOKE}");
    site.start_broker();
    let relay = Relay::to(site.port.number);
    let mut gateway = site.launch(&config, relay.port).once_it_logs("ready");
    let mut client = site.client_once_online();
    relay.set(Line::OneWay);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.publish("weir/main/command/silence", r#"{"zone": "attic", "for": "1m"}"#);
    client.publish("weir/main/in/test", "{ to know when it has come");
    gateway.logs("rejected a message");
    drop(gateway);
    relay.set(Line::Reset);

    let (_gateway, mut client) = site.start(&config);
    let counts = client.status_once(|status| status["counts"]["received"] == 8)["counts"].take();
    assert_eq!((&counts["events"], &counts["duplicates"]), (&json!(2), &json!(4)));
}

fn markers_reach_neither_the_disk_nor_a_source_on_every_topic(mut site: Site) {
    let (gateway, mut client) =
        site.start("sources.all = { topic = '#', except = 'weir/hub/#', type = 'any' }");
    let journal = || {
        let segments = std::fs::read_dir(site.path("weir-data/journal")).unwrap();
        segments.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>()
    };
    let before = journal();
    client.publish("weir/other/tick", "{}");
    client.subscribe("weir/main/tick");
    (0..4).for_each(|_| drop(client.next("tick")));
    assert_eq!(journal(), before);
    gateway.stop(Signal::TERM);
}

fn without_the_right_to_markers_alerts_flow_and_one_says_so(mut site: Site) {
    std::fs::write(site.path("acl"), "topic deny weir/main/tick\ntopic readwrite #\n").unwrap();
    site.start_mosquitto(&format!("allow_anonymous true\nacl_file {}", site.path("acl").display()));
    let (_gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    let message = client.next("active/weir.link/tick")["data"]["message"].take();
    assert!(message.as_str().unwrap().contains("weir/main/tick"), "{message}");
}

fn the_gateway_waits_for_its_broker_and_outlives_it(mut site: Site) {
    let mut gateway = site.launch(SMOKE, site.port.number).once_it_logs("waiting for the broker");
    site.start_broker();
    let mut client = site.client_once_online();
    client.send(json!({"type": "smoke", "zone": "lab"}));
    let raised = client.next("alerts/smoke");

    site.kill_broker();
    gateway.logs("lost the connection");
    site.start_broker();
    let mut client = site.client_once_online();
    assert_eq!(client.next("active/smoke/lab")["id"], raised["id"]);
    client.send(json!({"type": "smoke", "zone": "hall"}));
    client.next("active/smoke/hall");

    site.kill_broker();
    gateway.stop(Signal::TERM);
}

fn an_alert_that_cannot_be_published_waits_even_through_a_kill(mut site: Site) {
    site.start_broker();
    let relay = Relay::deaf_to_outputs(site.port.number);
    let mut gateway = site.launch(SMOKE, relay.port).once_it_logs("ready");
    let mut client = Client::connect(site.port.number);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    gateway.logs("alert.raised");
    let stored = site.alerts("list");
    drop(gateway);

    let (_gateway, _) = site.start(SMOKE);
    assert_eq!(client.next("alerts/smoke")["id"], stored[0]["id"]);
}

fn the_brokers_backlog_is_not_late_and_raises_no_false_alarm(mut site: Site) {
    let config = r#"
        stability.window = "50ms"
        rules.ajar = { match = "open -> not close for 6s", by = "zone", late = "accept", alert = {} }
    "#;
    let (gateway, mut client) = site.start(config);
    let closed = in_millis(5_900);
    client.send(json!([{"type": "open", "zone": "hall"}, {"type": "open", "zone": "lab"}]));
    client.publish("weir/main/in/test", "{ to know when it has come");
    client.next("rejected");
    gateway.stop(Signal::TERM);
    client.last_counts();

    client.send(json!({"type": "close", "zone": "hall", "time": closed}));
    // Both deadlines pass while the gateway is down.
    sleep(Duration::from_millis(6_200));
    let (gateway, _) = site.start(config);
    assert_eq!(client.next("alerts/ajar")["zone"], "lab");
    gateway.stop(Signal::TERM);
    assert_eq!(client.last_counts()["late"], 0);
}

fn a_subscription_of_an_earlier_configuration_brings_no_copies(mut site: Site) {
    let config = |topic| format!("{SMOKE}\nsources.s = {{ topic = '{topic}', type = 'smoke' }}");
    site.start(&config("lab/#")).0.stop(Signal::TERM);
    for (topic, forget) in [("lab/+", false), ("+/1", true)] {
        if forget {
            std::fs::remove_dir_all(site.path("weir-data")).unwrap();
        }
        let (gateway, mut client) = site.start(&config(topic));
        client.publish("lab/1", "{}");
        client.publish("weir/main/in/test", "{ to know when it has come");
        client.next("rejected");
        gateway.stop(Signal::TERM);
        assert_eq!(client.last_counts()["received"], 2, "{topic}");
    }
}
