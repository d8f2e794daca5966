//! Schedules.

use proptest::prelude::*;
use weir_expr::{Duration, Schedule, Time};

use crate::world::{MONDAY, rows, seeded};

fn after_monday(text: &str) -> Time {
    MONDAY + text.parse::<Duration>().expect(text)
}

#[test]
fn a_schedule_holds_from_its_start_up_to_but_not_at_its_end() {
    for (text, start, end) in [
        ("Mon-Fri 08:00-18:00", "4d8h", "4d18h"),
        ("22:00-06:00", "-2h", "6h"),
        ("Mon 22:00-06:00", "22h", "1d6h"),
        ("Sat,Sun", "5d", "7d"),
        ("tue, Thursday 8:00 – 24:00", "3d8h", "4d"),
        ("Wed 12:00:30-12:00:30", "2d12h30s", "3d12h30s"),
    ] {
        let schedule: Schedule = text.parse().unwrap();
        let (start, end) = (after_monday(start), after_monday(end));
        let times = [start - Duration::TICK, start, end - Duration::TICK, end];
        assert_eq!(times.map(|time| schedule.contains(time)), [false, true, true, false], "{text}");
    }
}

#[test]
fn a_slip_in_a_schedule_is_named() {
    let table = r#"
        Mon-Fry => "Fry" (did you mean "Fri"?)
        8:3-18:00 => "8:3" is not a time of day
        08:00-+9:00 => "+9:00" is not a time of day
        08:00-24:01 => "24:01" is not a time of day
        8-18 => "8" is not a time of day
    "#;
    for (text, words) in rows(table) {
        let message = text.parse::<Schedule>().unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn nothing_changes_before_the_next_edge(
        text in "(Mon|Sun|Fri-Tue|Sat,Sun|) (00|06|22|24):00-(00|06|22|24):00",
        hour in -200..200_i64,
    ) {
        let schedule: Schedule = text.parse().unwrap();
        let at = |hour| Time::from_secs(hour * 3_600);
        let edge = schedule.next_edge(at(hour)).unwrap();
        prop_assert!(edge > at(hour));
        for later in (hour..).map(at).take_while(|later| *later < edge) {
            prop_assert_eq!(schedule.contains(later), schedule.contains(at(hour)));
        }
    }
}
