//! What MQTT may not do.

use serde_json::json;

use super::{assert_refused, revision};
use crate::live::rig::{Kind, SMOKE, Site};

#[test]
fn a_bad_change_is_answered_with_its_cause_and_changes_nothing() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    let cut_off = &super::PLUGIN[..1_000];
    for (item, payload, reason) in [
        ("rules/a", &b"match = 'a -> b'\nwhithin = '1m'"[..], "did you mean \"within\""),
        ("rules/a", b"{\"match\": \"a(\"}", "rules.a.match"),
        ("rules/a", b"{\"match\": ", "JSON"),
        ("rules/a", b"match = 'a'\nemit = 'a'", "circle"),
        ("rules/a", b"match = 'a'\nlimits.memory = '4GiB'", "only a file can raise"),
        ("rules/weir.off", b"match = 'a'", "the gateway's own"),
        ("rules/never-set", b"", "unknown item"),
        ("plugins/p", b"file = '/etc/passwd'", "component itself"),
        ("plugins/p", cut_off, "does not compile"),
        ("gateway", b"control = 'off'", "only in files"),
        ("mqtt/url", b"mqtt://elsewhere", "only in files"),
        ("site", b"timezone = 'Europe/Roma'", "did you mean \"Europe/Rome\""),
    ] {
        assert_refused(&client.set(item, payload), reason);
    }
    client.publish("weir/main/config/zones/big", vec![b' '; 2 << 20]);
    assert_refused(&client.next("applied/zones/big"), "the limit is 1 MiB");
    assert_eq!(revision(client.set("zones/lab", "{}")), 2);
}

#[test]
fn on_anothers_broker_nothing_is_taken_until_the_files_say_so() {
    let mut site = Site::new(Kind::OtherWeir);
    let (gateway, mut client) = site.start(SMOKE);
    let silence = json!({"rule": "smoke", "for": "1h"});
    assert_refused(&client.set("zones/lab", "{}"), "control = \"all\"");
    assert_refused(&client.command("silence", silence.clone()), "control = \"commands\"");
    site.try_run(&["config", "set", "zones/lab", "{}"]).unwrap();
    drop(gateway);

    let (_gateway, mut client) = site.start(&format!("gateway.control = 'commands'\n{SMOKE}"));
    assert_refused(&client.set("zones/hall", "{}"), "control = \"all\"");
    assert_refused(&client.command("rollback", json!({})), "control = \"all\"");
    assert_eq!(client.command("silence", silence)["ok"], true);
}

#[test]
fn mqtt_cannot_bring_back_files_that_allowed_more() {
    let mut site = Site::new(Kind::Embedded);
    drop(site.start("gateway.may_publish = ['doors/']"));
    let (_gateway, mut client) = site.start("");
    assert_refused(&client.command("rollback", json!({"revision": 1})), "had other files");
    assert_refused(&client.command("rollback", json!({"revision": 9})), "from 1 to 2 are kept");
}
