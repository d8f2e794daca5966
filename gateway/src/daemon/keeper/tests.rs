//! The keeper without its thread, on a disk that fails.

use std::fs;

use super::*;
use crate::daemon::bell::{Bell, Call};
use crate::store::Store;
use crate::store::testing::faults::{Disk, Failure};
use crate::store::testing::{alert, change, message};

/// The calls since the last look, in short.
fn calls(bell: &Bell) -> Vec<String> {
    let short = |call| match call {
        Call::Notice(it) => Some(format!("{} {}", it.severity().name(), it.subject().1)),
        Call::Checkpoint => Some("checkpoint".to_owned()),
        _ => None,
    };
    bell.calls().into_iter().filter_map(short).collect()
}

fn is_answered(keeper: &mut Keeper) -> bool {
    let (done, mut committed) = oneshot::channel();
    keeper.obey(Order::Commit(done)).unwrap();
    committed.try_recv().is_ok()
}

#[test]
fn a_full_disk_is_told_once_costs_old_input_and_claims_nothing_until_it_is_back() {
    let data = tempfile::tempdir().unwrap();
    let Store { mut journal, history, .. } = Store::open(data.path()).unwrap();
    let (disk, bell) = (Disk::under(data.path()), Arc::new(Bell::here()));
    let (handle, queries) = (journal.handle().clone(), history.queries().clone());
    let books = Books { tallies: Default::default(), runner: bell.clone() };
    let outboxes = Outboxes::open(&history).unwrap().into();
    let mut keeper =
        Keeper::new(history, handle.clone(), outboxes, books, Storage::default(), data.path());
    journal.set_segment_size(1);
    let mut receive = |second| {
        journal.append(&message(second, "36")).unwrap();
        journal.flush().unwrap();
        handle.end()
    };
    let [checkpoint, _] = [0, 1].map(&mut receive);
    fs::create_dir(data.path().join("checkpoints")).unwrap();
    fs::write(data.path().join(format!("checkpoints/{}.state", checkpoint.0)), "").unwrap();

    disk.fail(Failure::Full);
    let (outputs, position) = (vec![change(alert("a", 2), &[])], receive(2));
    keeper.obey(Order::Keep { outputs, messages: Post::new(), position }).unwrap();
    for _ in 0..3 {
        assert!(!is_answered(&mut keeper));
        keeper.prune();
    }
    assert_eq!(calls(&bell), ["critical disk", "warning free space"]);
    assert_eq!((handle.start(), keeper.history.position()), (checkpoint, RecordId(0)));

    disk.heal();
    assert!(is_answered(&mut keeper) && queries.alert("a").unwrap().is_some());
    assert_eq!((handle.written(), keeper.history.position()), (position, position));
    assert_eq!(calls(&bell), ["checkpoint"]);
}
