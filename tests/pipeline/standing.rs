//! `state`, `watchdog` and `clock`, where they rest on the gateway's contexts, site and time zone.

use serde_json::json;

use crate::story::Story;

#[test]
fn a_door_that_is_heard_of_late_is_unsafe_only_since_the_alarm_was_set() {
    let mut story = Story::new(
        "[rules.armed]\nmatch = 'keypad'\ncontext = { name = 'armed' }\n\
         [rules.r]\nplugin = 'state'\nlatest = { door = 'contact' }\n\
         when = \"door.open and context('armed')\"\nfor = '30s'\nemit = 'unsafe'",
    );
    story.event(60.0, "keypad", json!({})).delayed(50.0, 70.0, "contact", json!({"open": true}));
    assert_eq!(story.clock(200.0).told(&[]), ["60 context.armed", "90 unsafe"]);
}

#[test]
fn a_watchdog_learns_its_on_and_the_devices_that_join_and_leave_the_site() {
    let rule = "[rules.r]\nplugin = 'watchdog'\non = '*(source.cold)'\nalert = {}\n\
                [devices.pump]\nexpect_every = '5s'";
    let with =
        |device: &str| format!("{rule}\n[devices.{device}]\nexpect_every = '10s'\ncold = true");
    // Rules start and change at the watermark, which is 2s behind the clock.
    let mut story = Story::new(&with("fridge"));
    story.configure(32.0, &with("freezer"));
    assert_eq!(
        story.clock(99.0).told(&["/source"]),
        [
            "8 device.silent fridge",
            "8 alert.raised fridge",
            "30 alert.cleared fridge",
            "40 device.silent freezer",
            "40 alert.raised freezer"
        ]
    );
}

#[test]
fn a_clock_follows_a_change_of_the_time_zone() {
    let rule = "[rules.r]\nplugin = 'clock'\nat = '09:00'\nemit = 'nine'";
    let mut story = Story::new(rule);
    story.configure(100.0, &format!("{rule}\n[site]\ntimezone = '+02:00'"));
    assert_eq!(story.clock(86_000.0).told(&[]), ["25200 nine"]);
}
