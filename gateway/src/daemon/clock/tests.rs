//! The clock in virtual time. Times are in milliseconds from the start of the run.

use super::link::{HOLD, LONGEST_BACKLOG, LONGEST_HOLD};
use super::wall::{SETTLING, STEP_PATIENCE};
use super::*;

const START: Time = Time::from_secs(1_800_000_000);
const HOUR: i64 = 3_600_000;

fn at(millis: i64) -> Time {
    START + Duration::from_millis(millis)
}

fn millis(time: Time) -> i64 {
    span(time - START)
}

fn span(duration: Duration) -> i64 {
    (duration.micros() + 500).div_euclid(1_000)
}

/// A clock, driven as the intake drives it.
struct Run {
    clock: Clock,
    now: i64,
    /// How far the system's clock is ahead of true time.
    error: i64,
    deadline: Option<i64>,
    backlog: u64,
    journal: Vec<Record>,
}

impl Run {
    fn start(is_embedded: bool, last: Option<i64>, error: i64) -> Self {
        let clock =
            Clock::new(is_embedded, last.map(at), Reading { uptime: at(0), system: at(error) });
        Self { clock, now: 0, error, deadline: None, backlog: 0, journal: Vec::new() }
    }

    /// One that has had markers for ten seconds.
    fn online() -> Self {
        let mut run = Self::start(false, None, 0);
        assert!(!run.connect(false));
        run.marked_until(10_000);
        run
    }

    fn wake(&mut self, now: i64) {
        self.now = now;
        let due =
            Due { deadline: self.deadline.map(at), wait: Duration::ZERO, backlog: self.backlog };
        let reading = Reading { uptime: at(now), system: at(now + self.error) };
        self.journal.extend(self.clock.wake(reading, due));
    }

    fn connect(&mut self, resumed: bool) -> bool {
        self.journal.extend(self.clock.hear());
        self.clock.subscribed(resumed)
    }

    fn marker(&mut self, sent: i64) {
        self.journal.extend(self.clock.hear());
        self.journal.extend(self.clock.marker(at(sent)));
    }

    fn message(&mut self) -> (i64, Postmark) {
        self.journal.extend(self.clock.hear());
        let (received, postmark) = self.clock.postmark();
        (millis(received), postmark)
    }

    /// Does something every half second.
    fn until(&mut self, end: i64, mut each: impl FnMut(&mut Self)) {
        while self.now < end {
            self.wake(end.min(self.now + 500));
            each(self);
            self.journal.extend(self.clock.tick());
        }
    }

    fn silent_until(&mut self, end: i64) {
        self.until(end, |_| {});
    }

    fn marked_until(&mut self, end: i64) {
        self.until(end, |run| run.marker(run.now));
    }

    fn flooded_until(&mut self, end: i64) {
        self.until(end, |run| (0..100).for_each(|_| _ = run.message()));
    }

    /// The records since it was last asked.
    fn told(&mut self) -> Vec<String> {
        let brief = |record| match record {
            Record::Gap { at, until } => format!("gap {}..{}", millis(at), millis(until)),
            other => format!("clock {}", millis(other.time())),
        };
        self.journal.drain(..).map(brief).collect()
    }
}

#[test]
fn a_deadline_is_journaled_once_when_it_comes_and_markers_never() {
    let mut run = Run::online();
    run.deadline = Some(20_200);
    run.marked_until(20_000);
    assert_eq!(span(run.clock.sleep()), 200);
    run.marked_until(HOUR);
    assert_eq!(run.told(), ["clock 20500"]);
}

#[test]
fn a_silent_cut_stops_the_clock_and_its_backlog_comes_before_the_deadline() {
    let mut run = Run::online();
    run.deadline = Some(11_001);
    run.silent_until(14_000);
    assert_eq!(run.clock.health(), Health::Unsure);
    run.silent_until(30_000);
    assert_eq!((run.clock.health(), run.told().len()), (Health::CutOff, 0));
    let (received, postmark) = run.message();
    assert_eq!((received, span(postmark.lag), span(postmark.undated)), (10_000, 20_000, 0));
    assert_eq!(run.told(), ["gap 10000..30000"]);
    run.marked_until(30_500);
    assert_eq!((run.clock.health(), run.told()), (Health::Good, vec!["clock 30500".to_owned()]));
}

#[test]
fn a_blip_is_a_gap_and_no_alert() {
    let mut run = Run::online();
    run.clock.cut_off();
    run.until(12_000, |run| assert_eq!(run.clock.health(), Health::Unsure));
    assert!(!run.clock.wants_markers());
    assert!(run.connect(false), "the session is lost");
    assert_eq!(run.told(), ["gap 10000..15000"]);
    // The broker may have restarted, and its devices are still to come back.
    run.marked_until(14_500);
    assert_eq!(run.message().0, 10_000);
    run.marked_until(15_000);
    assert_eq!((run.message().0, run.told().len()), (15_000, 0));
}

#[test]
fn a_broker_that_is_not_there_at_the_start_is_an_alert_and_a_gap() {
    let mut run = Run::start(false, None, 0);
    run.silent_until(6_000);
    assert_eq!(run.clock.health(), Health::CutOff);
    assert!(!run.connect(false));
    assert_eq!(run.told(), ["gap 0..6000"]);
}

#[test]
fn a_long_backlog_holds_the_clock_and_a_marker_of_the_last_connection_does_not_end_it() {
    let mut run = Run::online();
    run.clock.cut_off();
    run.silent_until(HOUR);
    run.marker(10_500);
    run.connect(true);
    run.flooded_until(HOUR + 60_000);
    assert_eq!((run.message().0, run.clock.is_hearing()), (10_012, false));
    run.marker(HOUR + 3_000);
    assert_eq!(run.told(), ["gap 10000..3603000", "gap 10012..3660000"]);
    // What was sent just after that marker is still to come.
    assert_eq!(run.message().0, HOUR + 3_000);
}

#[test]
fn a_slow_link_is_followed_at_its_distance_until_the_broker_drops_markers() {
    let mut run = Run::online();
    let mut sent = 10_000;
    run.until(30_000, |run| {
        sent = (sent + 250).max(run.now - 4_000);
        run.marker(sent);
    });
    assert_eq!((run.message().0, run.told().len()), (26_000, 0));
    run.marker(29_500);
    assert_eq!(run.told(), ["gap 26000..30000"]);
}

#[test]
fn without_the_right_to_markers_it_follows_wall_time_and_says_so() {
    for is_busy in [false, true] {
        let mut run = Run::start(false, Some(-60_000), 0);
        run.connect(true);
        match is_busy {
            true => run.flooded_until(span(LONGEST_BACKLOG) + 12_000),
            false => run.until(12_000, |run| _ = run.message()),
        }
        assert_eq!((run.message().0, run.clock.health()), (run.now, Health::Unmarked));
        run.marked_until(run.now + 500);
        assert_eq!(run.clock.health(), Health::Good);
    }
}

#[test]
fn markers_that_stop_on_a_live_connection_hold_an_alarm_back_only_briefly() {
    let mut run = Run::online();
    run.silent_until(20_000);
    run.message();
    run.silent_until(25_000);
    assert_eq!(run.message().0, 25_000);
}

#[test]
fn the_embedded_broker_holds_the_clock_after_a_restart_or_a_suspend_but_not_at_first() {
    let mut first = Run::start(true, None, 0);
    first.connect(false);
    assert!(first.clock.is_hearing() && !first.clock.wants_markers() && first.told().is_empty());
    first.wake(HOUR);
    assert_eq!((first.message().0, first.told()), (0, vec!["gap 0..3603000".to_owned()]));

    let mut run = Run::start(true, Some(-9_000), 0);
    assert!(!run.connect(false));
    run.silent_until(span(HOLD) - 1);
    assert_eq!((run.message().0, run.told()), (-9_000, vec!["gap -9000..3000".to_owned()]));
    run.silent_until(span(HOLD));
    assert_eq!(run.message().0, span(HOLD));
}

#[test]
fn the_embedded_broker_holds_it_while_devices_send_their_queues_but_not_for_ever() {
    for (sending, held) in [(10_000, 11_000), (60_000, span(LONGEST_HOLD) - 1_000)] {
        let mut run = Run::start(true, Some(-9_000), 0);
        run.connect(false);
        run.until(sending.min(held), |run| run.backlog += 1);
        run.silent_until(held);
        assert_eq!(run.message().0, -9_000);
        run.until(held + 2_000, |run| run.backlog += u64::from(run.now < sending));
        assert_eq!(run.message().0, held + 2_000);
    }
}

#[test]
fn a_suspend_is_a_gap_and_no_step() {
    let mut run = Run::online();
    run.wake(HOUR);
    assert_eq!((run.message().0, run.clock.doubt()), (10_000, None));
    assert_eq!(run.told(), ["gap 10000..3600000"]);
}

#[test]
fn after_long_idleness_an_event_without_a_time_is_recent_unless_a_deadline_waits_for_it() {
    for (deadline, expected) in [(None, -120_000), (Some(-4 * HOUR), -4 * HOUR - 1_000)] {
        let mut run = Run::start(false, Some(-5 * HOUR), 0);
        run.deadline = deadline;
        run.wake(0);
        let times = [(); 2].map(|()| {
            let undated = run.message().1.undated;
            run.clock.last + undated
        });
        assert!(times[0] < times[1]);
        assert_eq!(millis(times[0]), expected);
    }
}

#[test]
fn a_step_forward_waits_until_it_passes_no_deadline() {
    let mut run = Run::online();
    (run.error, run.deadline) = (HOUR, Some(40_000));
    run.marked_until(39_000);
    let (received, postmark) = run.message();
    assert_eq!((received, span(postmark.skew), postmark.doubt), (39_000, HOUR, true));
    run.marked_until(40_000);
    run.deadline = None;
    run.marked_until(42_000);
    assert_eq!(run.told(), ["clock 40000", "gap 41000..3641000"]);
    assert_eq!((run.message().0, run.clock.doubt()), (HOUR + 42_000, Some(Doubt::Settling)));
    run.marked_until(42_000 + span(SETTLING));
    assert_eq!(run.clock.doubt(), None);
}

#[test]
fn a_step_forward_does_not_wait_for_ever() {
    let mut run = Run::online();
    (run.error, run.deadline) = (2 * HOUR, Some(HOUR));
    run.marked_until(11_000 + span(STEP_PATIENCE));
    assert_eq!(run.told(), ["gap 610500..7810500", "clock 7811000"]);
}

#[test]
fn a_step_back_is_worked_off_gently_and_time_goes_on() {
    let mut run = Run::online();
    run.error = -10_000;
    run.marked_until(110_000);
    let (received, postmark) = run.message();
    assert_eq!((received, span(postmark.skew), postmark.doubt), (108_000, -8_000, true));
    run.marked_until(HOUR);
    let (received, postmark) = run.message();
    assert!((received - (HOUR - 10_000)).abs() <= 10);
    assert_eq!((postmark, run.told().len()), (Postmark::default(), 0));
}

#[test]
fn after_a_boot_in_1970_time_runs_on_from_the_journal_until_the_date_is_known() {
    let mut run = Run::start(true, Some(-HOUR), -span(START - Time::EPOCH));
    run.connect(false);
    run.silent_until(20_000);
    assert_eq!((run.message().0, run.clock.doubt()), (20_000 - HOUR, Some(Doubt::Unset)));
    run.error = 0;
    run.silent_until(22_000);
    assert_eq!(run.message().0, 22_000);
}

#[test]
fn in_a_tree_a_silent_site_has_a_record_each_second_while_it_is_heard() {
    let mut run = Run::start(false, None, 0);
    run.clock = run.clock.beating(true);
    run.connect(false);
    run.marked_until(3_000);
    run.clock.cut_off();
    run.silent_until(20_000);
    assert_eq!(run.told(), ["clock 1000", "clock 2000", "clock 3000"]);
}
