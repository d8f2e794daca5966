//! The data folder as a whole, filled by a gateway or by replays.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::ledger::{Desk, Entry, Ledger};
use super::testing::faults::{Disk, Failure};
use super::testing::{Site, alert, all_alerts, at, case, change, ids, input, message, output};
use super::*;
use crate::model::{Alert, Derived, Output, Revision};

/// Everything below a folder, in order.
fn paths(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> = children.flat_map(|path| [paths(&path), vec![path]].concat()).collect();
    all.sort();
    all
}

fn refusal(folder: &Path) -> String {
    Store::open(folder).err().unwrap().to_string()
}

/// Replays one reading, from which a rule derives an event that raises an alert.
fn replay(folder: &Path, id: &str, second: i64) -> Recorder {
    let mut recorder = Recorder::open(folder, "Europe/Rome").unwrap();
    let reading = input(second, recorder.append(&message(second, id)).unwrap()).into();
    let causes = [reading];
    let event = output(&format!("hot-{id}"), "hot", at(second), &causes);
    let derived = Derived { event: event.clone(), causes: causes.into(), publish: true };
    recorder.add(Output::Event(derived)).unwrap();
    recorder.add(change(alert(id, second), &[event])).unwrap();
    recorder
}

#[test]
fn a_new_folder_and_all_in_it_are_the_owners_alone() {
    let parent = TempDir::new().unwrap();
    let store = Store::open(&parent.path().join("var/data")).unwrap();
    store.folder.keep_component(b"component").unwrap();
    let paths = paths(parent.path());
    assert_eq!(paths.len(), 8, "{paths:?}");
    for path in paths {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_second_gateway_is_refused_until_the_first_has_stopped() {
    let site = Site::new();
    assert!(refusal(site.folder.path()).contains("is in use by another weir process"));
    site.restart(|_| ());
}

#[test]
fn a_folder_of_a_newer_format_is_refused_and_left_alone() {
    let folder = TempDir::new().unwrap();
    let (label, text) = (folder.path().join("format.json"), r#"{"format":2,"purpose":[]}"#);
    fs::write(&label, text).unwrap();
    assert!(refusal(folder.path()).contains("has format 2, from a newer release"));
    assert_eq!(fs::read_to_string(&label).unwrap(), text);
    assert_eq!(paths(folder.path()), [label]);
}

#[test]
fn a_damaged_component_is_refused_until_it_is_kept_again() {
    let site = Site::new();
    let folder = &site.store.folder;
    let digest = folder.keep_component(b"component").unwrap();
    fs::write(folder.path().join(format!("plugins/{digest}.wasm")), "tampered").unwrap();
    assert!(matches!(folder.component(digest), Err(FolderError::Damaged { .. })));
    folder.keep_component(b"component").unwrap();
    assert_eq!(folder.component(digest).unwrap(), b"component");
    assert_eq!(
        fs::read(folder.path().join(format!("damaged/{digest}.wasm"))).unwrap(),
        b"tampered"
    );
}

#[test]
fn after_the_journal_is_lost_new_records_still_count_as_new() {
    let mut site = Site::new();
    let reading = site.receive(1, "36");
    site.announce(alert("a", 1), &[reading]);
    let mut site = site.restart(|folder| fs::remove_dir_all(folder.join("journal")).unwrap());
    let id = site.store.journal.append(&message(2, "37")).unwrap();
    assert!(id >= site.store.history.position());
}

#[test]
fn a_replay_leaves_its_alerts_with_their_evidence_and_no_journal() {
    let folder = TempDir::new().unwrap();
    replay(folder.path(), "a", 1).finish().unwrap();
    assert_eq!(
        paths(folder.path()),
        ["format.json", "history.redb"].map(|name| folder.path().join(name))
    );
    let case = case(ask_stopped(folder.path(), &Query::Alert("a".into())).unwrap());
    let reading = case.raised_by.root().causes().next().unwrap().causes().next().unwrap();
    assert_eq!(reading.message().unwrap().payload, "a");
}

#[test]
fn replays_into_one_folder_add_up_and_the_latest_has_the_last_word() {
    let folder = TempDir::new().unwrap();
    let mut first = replay(folder.path(), "a", 1);
    first.add(change(Alert { cleared: Some(at(9)), ..alert("a", 1) }, &[])).unwrap();
    first.finish().unwrap();
    replay(folder.path(), "b", 2).finish().unwrap();
    replay(folder.path(), "a", 1).finish().unwrap();
    assert_eq!(ids(ask_stopped(folder.path(), &all_alerts()).unwrap()), "b a");
    let case = case(ask_stopped(folder.path(), &Query::Alert("a".into())).unwrap());
    assert_eq!((case.alert.cleared, case.cleared_by), (None, None));
}

#[test]
fn a_gateway_and_a_replay_never_share_a_folder() {
    Site::new().restart(|folder| {
        let refusal = Recorder::open(folder, "UTC").err().unwrap().to_string();
        assert!(refusal.contains("belongs to a gateway"));
    });
    let folder = TempDir::new().unwrap();
    replay(folder.path(), "a", 1).finish().unwrap();
    assert!(refusal(folder.path()).contains("holds the alerts of a replay"));
}

#[test]
fn a_file_that_cannot_be_written_whole_leaves_the_old_one_and_no_draft() {
    let site = Site::new();
    let (folder, disk) = (&site.store.folder, Disk::under(site.folder.path()));
    folder.write("note", b"old").unwrap();
    let before = paths(folder.path());
    disk.fail(Failure::Short(2));
    assert!(folder.write("note", b"new").is_err());
    assert_eq!(fs::read(folder.path().join("note")).unwrap(), b"old");

    let site = site.restart(|folder| {
        disk.heal();
        fs::write(folder.join("journal/.draft-left"), "by a crash").unwrap();
    });
    assert_eq!(paths(site.folder.path()), before);
}

#[test]
fn a_store_that_is_killed_keeps_what_it_had_committed() {
    let mut site = Site::new();
    let disk = Disk::under(site.folder.path());
    site.announce(alert("a", 1), &[]);
    site.store.history.add(change(alert("b", 2), &[]));
    disk.kill(site.store);
    let site = Site { store: Store::open(site.folder.path()).unwrap(), folder: site.folder };
    assert_eq!(site.list(Filter::default()), "a");
}

#[test]
fn a_folder_that_others_can_read_is_made_the_owners_unless_it_has_their_files_too() {
    for (files, mode) in [(&[][..], 0o700), (&["index.html"], 0o755)] {
        let folder = TempDir::new().unwrap();
        for path in files.iter().map(|name| folder.path().join(name)) {
            fs::write(&path, "").unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
        }
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        Store::open(folder.path()).unwrap();
        assert_eq!(folder.path().metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

/// A site with two revisions, the second of which is in force.
fn configured() -> Site {
    let site = Site::new();
    let ledger = Ledger::of(site.folder.path());
    for number in [1, 2] {
        let revision = Revision { number, ..Revision::default() };
        ledger.add(&Entry { revision, at: at(0), origin: "start".into() }).unwrap();
    }
    ledger.set_desk(&Desk { head: 2, ..Desk::default() }).unwrap();
    site
}

#[test]
fn a_damaged_label_desk_or_revision_is_set_aside_and_the_rest_is_used() {
    for (name, head) in [("format.json", 2), ("config/desk", 2), ("config/revision-00000002", 1)] {
        let site = configured().restart(|folder| fs::write(folder.join(name), "\0\0").unwrap());
        let (folder, troubles) = (site.folder.path(), &site.store.troubles);
        assert!(troubles.len() == 1 && troubles[0].subject().1 == name, "{troubles:?}");
        let kept = folder.join("damaged").join(Path::new(name).file_name().unwrap());
        assert_eq!(fs::read(kept).unwrap(), b"\0\0");
        let left = Ledger::of(folder).salvage().unwrap();
        assert_eq!((left.desk.head, left.head.unwrap().revision.number), (2, head));
        assert_eq!(Folder::purpose_of(folder).unwrap(), Purpose::Gateway);
    }
}

#[test]
fn a_desk_of_a_newer_release_is_no_damage() {
    let Site { store, folder } = configured();
    drop(store);
    fs::write(folder.path().join("config/desk"), [2, 0xa0]).unwrap();
    assert!(refusal(folder.path()).contains("written by a newer release"));
    assert!(!folder.path().join("damaged").exists());
}
