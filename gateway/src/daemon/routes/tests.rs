use serde_json::json;

use super::Routing;
use super::shape::View;
use crate::config::{Config, Target};
use crate::model::{Content, Document, Event, Origin, Revision, Time};

const SITE: &str = r##"
    gateway.may_publish = "pager/"
    zones.lab = { desk = "floor2/east", desks = { critical = "a/b" }, odd = "a/#", own = "weir/main/in/x" }
"##;

/// One route, on a site whose zone `hall` was set over MQTT.
fn routing(keys: &str) -> Routing {
    let text = format!("{SITE}\n[routes.r]\non = '*'\n{keys}");
    let hall = Content::Table("desk = 'doors/open'\nname = 'hall'".to_owned());
    let overrides = [("zones/hall".parse().unwrap(), hall)].into();
    let config = Config::parse_with(&[Document { name: String::new(), text }], &overrides, None);
    Routing::of(&config.unwrap(), &Revision { overrides, ..Revision::default() })
}

fn alert(zone: &str, subject: &str) -> Event {
    let mut event = Event::new("alert.raised", Time::EPOCH, "probe 3");
    (event.id, event.zone, event.subject) = ("a1".into(), Some(zone.into()), Some(subject.into()));
    event.origin = Origin::Rule { gateway: "main".into(), rule: "fall".into() };
    event.data.insert("severity", "critical");
    event
}

fn topic(template: &str, zone: &str, subject: &str) -> String {
    let routing = routing(&format!("topic = \"{template}\""));
    let Target::Topic(target) = &routing.routes[0].target else { panic!() };
    let topic = View::new(&alert(zone, subject), &routing, None).topic(target);
    topic.map_or_else(|cause| cause, String::from)
}

fn body(keys: &str) -> Vec<u8> {
    let routing = routing(&format!("topic = 't'\n{keys}"));
    View::new(&alert("lab", "a\"b"), &routing, None).body(&routing.routes[0]).0.into()
}

#[test]
fn text_from_an_event_stays_one_level_and_an_attribute_does_not() {
    for (template, expected) in [
        ("p/{subject}/{rule}", "p/a%2F%23/fall"),
        ("p/{zone.desk}", "p/floor2/east"),
        ("p/{attr('zones', zone, 'desk')}", "p/floor2/east"),
        ("p/{zone.desks[severity]}", "p/a/b"),
        ("p/{coalesce(zone.none, 'x/y')}", "p/x/y"),
        ("p/{coalesce(zone.none, subject)}", "p/a%2F%23"),
    ] {
        assert_eq!(topic(template, "lab", "a/#"), expected);
    }
    assert!(topic("p/{subject}", "lab", &"x".repeat(70_000)).len() < 100);
}

#[test]
fn a_topic_that_comes_out_wrong_is_refused() {
    for (template, cause) in [
        ("{zone.none}", "is empty"),
        ("{zone.odd}", "+ or #"),
        ("{zone.own}", "the gateway's own"),
        ("weir/main/{subject}", "the gateway's own"),
    ] {
        assert!(topic(template, "lab", "status").contains(cause), "{template}");
    }
}

#[test]
fn an_attribute_from_mqtt_leads_nowhere_that_the_files_do_not_allow() {
    for template in ["{zone.desk}", "site/{zone.desk}", "{zone.name}/set"] {
        assert!(topic(template, "hall", "").contains("may_publish"), "{template}");
    }
    assert_eq!(topic("pager/{zone.desk}", "hall", ""), "pager/doors/open");
    assert_eq!(topic("site/{zone.name}", "hall", ""), "site/hall");
}

#[test]
fn a_payload_takes_its_format() {
    assert_eq!(body("payload = 'ON {subject}'"), b"ON a\"b");
    assert_eq!(body("payload = { who = '{subject}', n = 1 }"), br#"{"who":"a\"b","n":1}"#);
    assert_eq!(body("payload = '{rule}'\nformat = 'json'"), b"\"fall\"");
    let cbor: serde_json::Value = ciborium::from_reader(&*body("format = 'cbor'")).unwrap();
    assert_eq!(cbor, json!(alert("lab", "a\"b")));
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&body("format = 'cloudevents'")).unwrap(),
        json!({
            "specversion": "1.0", "id": "a1", "type": "alert.raised", "source": "probe%203",
            "time": "1970-01-01T00:00:00Z", "subject": "a\"b", "zone": "lab", "rule": "fall",
            "gateway": "main", "datacontenttype": "application/json",
            "data": {"severity": "critical"},
        })
    );
}

#[test]
fn text_from_an_event_stays_one_value_in_a_url_or_header() {
    let routing = routing(
        "url = 'http://h/{secret}/{zone}?who={subject}'\nheaders.A = '{subject}'\nsecret_file = 's'",
    );
    let (event, webhook) = (alert("..", "é&b=/\r\nX: 1"), routing.routes[0].webhook().unwrap());
    let view = View::new(&event, &routing, Some("T0/B1".into()));
    assert_eq!(
        view.url(&webhook.url),
        "http://h/T0/B1/%252E%252E?who=%C3%A9%26b%3D%2F%0D%0AX%3A%201"
    );
    assert_eq!(view.header(&webhook.headers[0].1), "%C3%A9&b=/%0D%0AX: 1");
}
