//! Metrics, the health check, JSON logs and `weir status --check`.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Kind, Port, Process, SMOKE, Site, eventually};

/// The status and the body of the answer to a request line.
fn ask(port: &Port, request: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(("127.0.0.1", port.number)).unwrap();
    write!(stream, "{request} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
}

#[test]
fn metrics_count_what_has_happened_and_a_rules_name_stays_text() {
    let (mut site, http) = (Site::new(Kind::Embedded), Port::reserve());
    let odd = r#"rules.'a"b\' = { match = "smoke -> flame", within = "1m", alert = {} }"#;
    let (_gateway, mut client) =
        site.start(&format!("http.listen = {}\n{SMOKE}\n{odd}", http.number));
    client.send(json!([{"type": "smoke", "zone": "lab"}, {"type": "smoke", "zone": "hall"}, {}]));
    client.next("active/smoke/lab");
    client.next("active/smoke/hall");

    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(("127.0.0.1", http.number))).collect();
    let (status, page) = ask(&http, "GET /metrics");
    assert_eq!(status, 200);
    for line in [
        "weir_healthy 1",
        "weir_messages_received_total 1",
        "weir_events_total 2",
        "weir_events_rejected_total 1",
        r#"weir_alerts_active{rule="smoke",severity="warning"} 2"#,
        r#"weir_alerts_active{rule="a\"b\\",severity="warning"} 0"#,
        r#"weir_rule_inputs_total{rule="a\"b\\"} 2"#,
    ] {
        assert!(page.lines().any(|found| found == line), "{line} is not in:\n{page}");
    }
    assert_eq!([ask(&http, "GET /").0, ask(&http, "POST /metrics").0], [404, 405]);
}

#[test]
fn a_gateway_that_is_cut_off_lives_and_is_not_healthy() {
    let (mut site, http) = (Site::new(Kind::OtherWeir), Port::reserve());
    let (gateway, _client) = site.start(&format!("http.listen = {}", http.number));
    assert_eq!(ask(&http, "GET /health"), (200, "{\"ok\":true,\"problems\":[]}\n".to_owned()));
    assert_eq!(site.try_run(&["status", "--check"]).unwrap(), "The gateway main is healthy.\n");

    site.kill_broker();
    let is_told = |text: &str| text.contains("weir.link: the gateway is cut off");
    let (status, _) = eventually(|| Some(ask(&http, "GET /health")).filter(|it| is_told(&it.1)));
    assert_eq!((status, ask(&http, "GET /live").0), (503, 200));
    let (status, complaint) = site.try_run(&["status", "--check"]).unwrap_err();
    assert!(status == 1 && is_told(&complaint), "{complaint}");

    gateway.stop(Signal::TERM);
    assert!(site.try_run(&["status", "--check"]).unwrap_err().1.contains("it is offline"));
}

#[test]
fn every_line_of_a_log_in_json_is_an_object_and_so_is_a_refusal_to_start() {
    let site = Site::new(Kind::Embedded);
    let start = |config: &str| {
        fs::write(site.path("weir.toml"), config).unwrap();
        Process::start(
            &mut site.weir(&format!("run --log-format json --listen {}", site.port.number)),
        )
    };
    let lines = |log: &str| Vec::<Value>::from_iter(log.lines().map(|it| it.parse().expect(it)));
    let mut gateway = start(SMOKE).once_it_logs("ready");
    site.client_once_online().send(json!({"type": "smoke", "zone": "a\"\nb"}));
    gateway.logs("alert.raised");
    let log = lines(&gateway.stop(Signal::TERM));
    assert!(log.iter().all(|it| ["timestamp", "level", "message"].map(|key| it[key].is_string()) == [true; 3]));

    let (status, log) = start("[stabilty]").end();
    let [last] = &lines(&log)[..] else { panic!("{log}") };
    assert_eq!((status, &last["level"]), (Some(2), &json!("ERROR")));
    assert!(last["message"].as_str().unwrap().contains("weir.toml:1"));
}
