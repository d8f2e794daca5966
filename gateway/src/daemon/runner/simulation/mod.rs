//! Crashes a gateway at thousands of points, on a disk that fails, and compares all that it has
//! delivered and stored with a run that nothing disturbed.
//!
//! The journal, the history, checkpoints, outboxes and plugins are the real ones. Only the threads
//! are gone: a seed says which part moves next. `WEIR_CRASHES` says how many crashes are wanted.

mod life;
mod plot;

use std::path::Path;

use self::life::{Life, Told};
use self::plot::{Dice, Plot};
use crate::model::Notice;
use crate::store::checkpoint::Checkpoints;
use crate::store::testing::faults::{Disk, Failure};

/// What has happened to a gateway, so that a test can see that it was not spared.
#[derive(Debug, Default)]
struct Ordeal {
    crashes: u32,
    from_checkpoints: u32,
    on_failing_disks: u32,
}

fn undisturbed(plot: &Plot) -> Told {
    let folder = plot.folder();
    let mut life = Life::start(folder.path(), Told::default());
    life.hear(&plot.records);
    life.finish()
}

fn disturbed(plot: &Plot, dice: &mut Dice, ordeal: &mut Ordeal) -> Told {
    let folder = plot.folder();
    let (disk, mut told) = (Disk::under(folder.path()), Told::default());
    loop {
        ordeal.from_checkpoints += u32::from(!Checkpoints::of(folder.path()).list().is_empty());
        let mut life = Life::start(folder.path(), told);
        // What the journal does not have, the broker sends again.
        let mut unheard = &plot.records[life.journaled()..];
        let mut is_failing = false;
        for _ in 0..dice.below(40) {
            match dice.below(20) {
                0..6 => {
                    let (heard, rest) = unheard.split_at(dice.below(10).min(unheard.len()));
                    life.hear(heard);
                    unheard = rest;
                }
                6..10 => life.step(),
                10..12 => life.keep(dice.below(4)),
                12 => life.commit(),
                13 => life.runner.saver.hurry(),
                14..16 => life.write_checkpoint(),
                16..18 => life.deliver(1 + dice.below(20), dice.below(4) > 0),
                18 => {
                    let (mut dice, one_in) = (dice.fork(), 1 + dice.below(6));
                    disk.script(move |_, _| {
                        let failures =
                            [Failure::Full, Failure::Short(dice.below(500)), Failure::Broken];
                        (dice.below(one_in) == 0).then(|| failures[dice.below(3)])
                    });
                    is_failing = true;
                }
                _ => {
                    disk.heal();
                    is_failing = false;
                }
            }
        }
        if unheard.is_empty() && dice.below(2) == 0 {
            disk.heal();
            return life.finish();
        }
        told = std::mem::take(&mut life.told);
        disk.kill(life);
        disk.heal();
        ordeal.crashes += 1;
        ordeal.on_failing_disks += u32::from(is_failing);
    }
}

#[test]
fn crashes_and_failing_writes_never_change_the_outputs() {
    let wanted = std::env::var("WEIR_CRASHES").map_or(100, |count| count.parse().unwrap());
    let (mut ordeal, mut seed) = (Ordeal::default(), 0);
    while ordeal.crashes < wanted {
        let mut dice = Dice::new(seed);
        let plot = Plot::new(seed, &mut dice);
        let expected = undisturbed(&plot);
        assert!(expected.alerts.len() > 10 && expected.events.len() > 100, "seed {seed} is dull");
        disturbed(&plot, &mut dice, &mut ordeal).assert_same(&expected, seed);
        seed += 1;
    }
    println!("{ordeal:?} with {seed} seeds");
    assert!(ordeal.from_checkpoints > wanted / 2 && ordeal.on_failing_disks > wanted / 5);
}

/// Lives a life in which a checkpoint is taken after each of so many records, and is killed.
fn leave_checkpoints(plot: &Plot, folder: &Path, after: &[usize]) -> Told {
    let (disk, mut life) = (Disk::under(folder), Life::start(folder, Told::default()));
    for &count in after {
        life.hear(&plot.records[life.journaled()..count]);
        life.checkpoint();
    }
    let told = std::mem::take(&mut life.told);
    disk.kill(life);
    told
}

#[test]
fn a_damaged_checkpoint_is_set_aside_and_costs_nothing() {
    let plot = Plot::new(0, &mut Dice::new(0));
    let expected = undisturbed(&plot);
    for damaged in 1..=2 {
        let folder = plot.folder();
        let told = leave_checkpoints(&plot, folder.path(), &[50, 100, 150]);
        for (_, path) in Checkpoints::of(folder.path()).list().iter().rev().take(damaged) {
            let mut bytes = std::fs::read(path).unwrap();
            bytes[1_000] ^= 1;
            std::fs::write(path, bytes).unwrap();
        }
        let mut life = Life::start(folder.path(), told);
        life.hear(&plot.records[150..]);
        let told = life.finish();
        told.assert_same(&expected, 0);
        assert!(told.own.iter().any(|alert| alert.message.contains("checksum does not fit")));
        assert_eq!(std::fs::read_dir(folder.path().join("damaged")).unwrap().count(), damaged);
    }
}

#[test]
fn a_start_runs_only_the_records_after_its_checkpoint() {
    let plot = Plot::new(1, &mut Dice::new(1));
    let folder = plot.folder();
    let told = leave_checkpoints(&plot, folder.path(), &[plot.records.len()]);
    std::fs::remove_dir_all(folder.path().join("journal")).unwrap();
    Life::start(folder.path(), told).finish().assert_same(&undisturbed(&plot), 1);
}

#[test]
fn a_lost_history_gets_the_active_alerts_back() {
    let plot = Plot::new(2, &mut Dice::new(2));
    let folder = plot.folder();
    leave_checkpoints(&plot, folder.path(), &[150]);
    let active = |told: Told| -> Vec<_> {
        let active = told.alerts.into_iter().filter(|alert| alert.cleared.is_none());
        active
            .map(|alert| alert.id)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    };
    let before = active(Life::start(folder.path(), Told::default()).finish());
    std::fs::remove_file(folder.path().join("history.redb")).unwrap();
    assert_eq!(active(Life::start(folder.path(), Told::default()).finish()), before);
    assert!(!before.is_empty());
}

#[test]
fn a_record_that_kills_the_gateway_twice_is_skipped_and_no_other() {
    let mut plot = Plot::new(0, &mut Dice::new(0));
    let expected = undisturbed(&plot);
    let at = plot.records[99].time();
    let fatal = plot::message(at, "in/sim", format!(r#"{{"type":"{}"}}"#, life::FATAL));
    plot.records.insert(100, fatal);

    // Its event kills when the window releases it, at a later record. With a checkpoint between the
    // two, that later record is all that the journal shows.
    for checkpoint in [50, 101] {
        let folder = plot.folder();
        let told = leave_checkpoints(&plot, folder.path(), &[checkpoint]);
        let (disk, mut deaths) = (Disk::under(folder.path()), 0);
        let told = loop {
            let (unheard, told) = (&plot.records, told.clone());
            let lived = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                let mut life = Life::start(folder.path(), told);
                life.hear(&unheard[life.journaled()..]);
                life.finish()
            }));
            match lived {
                Ok(told) => break told,
                Err(_) => deaths += 1,
            }
            assert!(deaths <= 2);
        };
        drop(disk);
        assert_eq!(deaths, 2);
        told.assert_same(&expected, 0);
        let skipped = told.own.iter().find(|alert| alert.message.contains("is skipped")).unwrap();
        assert!(skipped.rule == Notice::STORAGE && skipped.message.contains(&at.to_string()));
    }
}
