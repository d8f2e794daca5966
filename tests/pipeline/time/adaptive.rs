//! The `adaptive` mode on made-up sites.

use serde_json::json;
use weir::model::{Duration, Time};

use crate::story::{Story, time};

const ADAPTIVE: &str = "[stability]\nmode = 'adaptive'\nconfidence = 0.99";

/// A seeded source of chance.
struct Dice(u64);

impl Dice {
    /// Between 0 and 1.
    fn roll(&mut self) -> f64 {
        self.0 += 1;
        (xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) >> 11) as f64 / 2_f64.powi(53)
    }

    fn exponential(&mut self, mean: f64) -> f64 {
        -mean * (1.0 - self.roll()).ln()
    }
}

/// The arrival, time, source and type of each event.
#[derive(Default)]
struct Site(Vec<(f64, f64, String, &'static str)>);

impl Site {
    /// Adds sources that send for so many seconds, with gaps and with delays that may depend on the time.
    fn with(
        mut self,
        (name, count, seconds): (&'static str, u32, f64),
        gap: impl Fn(&mut Dice) -> f64,
        delay: impl Fn(&mut Dice, f64) -> f64,
    ) -> Self {
        let dice = &mut Dice(self.0.len() as u64 * 1_000);
        for number in 0..count {
            let mut at = dice.roll();
            while at < seconds {
                self.0.push((at + delay(dice, at), at, format!("{name}{number}"), name));
                at += gap(dice);
            }
        }
        self
    }

    fn punctual() -> Self {
        Self::default().with(("steady", 4, 600.0), |_| 1.0, quick)
    }

    fn tell(mut self, config: &str) -> Story {
        let mut story = Story::new(config);
        self.0.sort_by(|left, right| left.0.total_cmp(&right.0));
        for (received, at, source, kind) in self.0 {
            story.delayed(at, received, kind, json!({"source": source, "id": null}));
        }
        story.outputs();
        story
    }
}

fn quick(dice: &mut Dice, _: f64) -> f64 {
    0.02 + dice.exponential(0.03)
}

fn late_share(story: &Story) -> f64 {
    story.pipeline.counts().late as f64 / story.pipeline.counts().events as f64
}

fn behind(story: &Story) -> f64 {
    (story.pipeline.clock().unwrap_or(Time::MAX) - story.pipeline.watermark()).secs()
}

#[track_caller]
fn assert_within(story: &Story, share: f64, wait: f64) {
    let figures = (late_share(story), story.pipeline.mean_wait());
    assert!(figures.0 <= share && figures.1 <= wait, "{figures:?}");
}

#[test]
fn a_steady_source_that_stalls_is_waited_for_and_only_then() {
    // It stalls for the first 3 s of each minute, which no fixed window below 3 s would hold.
    let stalling = |dice: &mut Dice, at: f64| quick(dice, at).max(3.0 - 0.9 * (at % 60.0));
    let site = Site::punctual().with(("phone", 1, 600.0), |_| 1.0, stalling);
    assert_within(&site.tell(ADAPTIVE), 0.002, 0.25);
}

#[test]
fn confidence_bounds_the_late_share_of_irregular_sources() {
    let heavy_tail = |dice: &mut Dice, _| 0.05 / (1.0 - dice.roll()).sqrt();
    let gaps: [fn(&mut Dice) -> f64; 3] = [
        |dice| dice.exponential(0.5),
        |dice| if dice.roll() < 0.95 { 0.05 } else { dice.exponential(10.0) },
        |dice| if dice.roll() < 0.8 { 0.5 } else { 1.0 },
    ];
    for gap in gaps {
        for (confidence, wait) in [(0.95, 0.8), (0.995, 2.5)] {
            let site = Site::default().with(("irregular", 8, 600.0), gap, heavy_tail);
            let config = format!("[stability]\nmode = 'adaptive'\nconfidence = {confidence}");
            assert_within(&site.tell(&config), 1.0 - confidence, wait);
        }
    }
}

#[test]
fn a_rare_slow_source_is_not_drowned_out_by_busy_quick_ones() {
    let door = |dice: &mut Dice| 20.0 + dice.exponential(20.0);
    let site = Site::punctual().with(("door", 1, 600.0), door, |dice, _| 3.0 + dice.roll() / 2.0);
    let door = &site.tell(ADAPTIVE).pipeline.sources()[0];
    assert!(door.events > 10 && door.late <= 2, "{door:?}");
}

#[test]
fn events_without_a_delay_do_not_use_up_the_confidence_or_cause_a_wait() {
    let untimed = || Site::default().with(("untimed", 10, 600.0), |_| 0.5, |_, _| 0.0);
    assert_within(&untimed().tell(ADAPTIVE), 0.0, 0.02);
    let delay = |dice: &mut Dice, _| dice.exponential(0.2);
    let site = untimed().with(("timed", 4, 600.0), |dice| dice.exponential(0.5), delay);
    let story = site.tell(ADAPTIVE);
    assert!(story.pipeline.counts().late <= 4_800 / 100, "{:?}", story.pipeline.counts());
}

#[test]
fn a_source_that_is_gone_is_given_up() {
    let site = Site::punctual().with(("dying", 1, 100.0), |_| 1.0, quick).with(
        ("slow", 1, 100.0),
        |dice| dice.exponential(1.0),
        |_, _| 1.5,
    );
    let story = site.tell(ADAPTIVE);
    assert_within(&story, 0.01, 0.6);
    assert!(behind(&story) < 0.2);
}

#[test]
fn a_clock_that_is_behind_is_waited_for_unless_no_wait_would_do() {
    let site = |offset| {
        Site::punctual().with(
            ("behind", 1, 550.0),
            |_| 1.0,
            move |dice, at| offset + quick(dice, at),
        )
    };
    assert_within(&site(5.0).tell(ADAPTIVE), 0.01, 6.0);
    let story = site(45.0).tell(ADAPTIVE);
    assert!(story.pipeline.mean_wait() < 0.1);
    assert!(story.pipeline.counts().late < 550 + 10);
}

#[test]
fn each_type_of_a_source_has_its_own_pace() {
    let mut site = Site::punctual();
    let slower = |(received, at, source, _)| (received + 0.3, at, source, "second");
    site.0.extend(site.0.clone().into_iter().map(slower));
    assert_within(&site.tell(ADAPTIVE), 0.002, 0.5);
}

#[test]
fn one_backlog_does_not_slow_the_site_for_long() {
    let outage = |dice: &mut Dice, at: f64| {
        if (100.0..200.0).contains(&at) { 200.0 - at } else { quick(dice, at) }
    };
    let site = Site::punctual().with(("cut", 1, 600.0), |dice| dice.exponential(1.0), outage);
    assert_within(&site.tell(ADAPTIVE), 0.05, 2.0);
}

#[test]
fn it_starts_from_the_window_and_keeps_what_it_has_learned_through_a_new_configuration() {
    let mut story = Story::new(&format!("{ADAPTIVE}\nwindow = '5s'"));
    assert_eq!(story.clock(60.0).pipeline.watermark(), time(55.0));
    let mut story = Site::punctual().tell(ADAPTIVE);
    story.configure(600.5, &format!("{ADAPTIVE}\n{}", super::SEEN)).clock(700.0);
    assert!(story.pipeline.watermark() > time(700.0) - Duration::from_millis(200));
}
