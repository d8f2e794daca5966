use std::fs;
use std::io::Cursor;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tar::EntryType;
use tempfile::TempDir;

use super::pack::Packer;
use super::*;
use crate::store::copy::{self, Frozen};
use crate::store::testing::{Site, alert, all_alerts, at, case, ids};
use crate::store::{Destination, Outgoing, Query, Store, ask_stopped};

fn rows(site: &Site) -> Vec<u8> {
    let mut rows = Vec::new();
    copy::send(site.store.history.queries(), &mut rows).unwrap();
    rows
}

fn capture(folder: &Path, mut rows: impl FnMut() -> Vec<u8>) -> Result<Capture, BackupError> {
    let freeze = || Frozen::sent(Cursor::new(rows())).map_err(BackupError::History);
    Capture::take(folder, folder, at(0), freeze)
}

fn packed(capture: Capture) -> Vec<u8> {
    let mut backup = Vec::new();
    capture.pack(&mut backup).unwrap();
    backup
}

fn backup(site: &Site) -> Vec<u8> {
    packed(capture(site.folder.path(), || rows(site)).unwrap())
}

fn site_with(id: &str) -> Site {
    let mut site = Site::new();
    let cause = site.receive(1, "36.5");
    site.announce(alert(id, 1), &[cause]);
    site
}

fn put(folder: &Path, name: &str) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), name).unwrap();
}

fn listed(folder: &Path) -> String {
    ids(ask_stopped(folder, &all_alerts()).unwrap())
}

/// Why a backup is refused. It must leave nothing behind.
fn refusal(backup: &[u8]) -> String {
    let parent = TempDir::new().unwrap();
    let error = restore(backup, &parent.path().join("data"), false).unwrap_err();
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    error.to_string()
}

/// A backup of a folder of this format, with whatever else is added.
fn made(version: u32, format: u32, add: impl FnOnce(&mut Packer<&mut Vec<u8>>)) -> Vec<u8> {
    let mut backup = Vec::new();
    let mut packer = Packer::new(&mut backup, at(0));
    packer.add_json(LABEL, &Label { version, release: "9.1".into(), taken: at(0) }).unwrap();
    let format = serde_json::json!({"format": format, "purpose": "gateway"});
    packer.add_json("data/format.json", &format).unwrap();
    add(&mut packer);
    packer.finish().unwrap();
    backup
}

/// If this fails for a table that "cannot be copied", add its types to `SHAPES` in history/copy.rs.
#[test]
fn every_row_of_every_table_comes_back() {
    let mut site = site_with("a");
    // More than one commit of the copy holds.
    for _ in 0..20 {
        let message = Outgoing { payload: vec![7; 8 << 10].into(), ..Outgoing::default() };
        site.store.history.enqueue(&Destination::Webhook("pager".into()), message);
    }
    site.commit();
    let folder = TempDir::new().unwrap();
    restore(&*backup(&site), folder.path(), false).unwrap();
    let evidence = case(ask_stopped(folder.path(), &Query::Alert("a".into())).unwrap()).raised_by;
    assert_eq!(evidence, site.case("a").raised_by);
    let restored = Site { store: Store::open(folder.path()).unwrap(), folder };
    assert!(rows(&restored) == rows(&site));
    assert_eq!(restored.store.journal.handle().end(), site.store.journal.handle().end());
}

#[test]
fn unknown_files_come_back_for_the_owner_alone_and_leftovers_do_not() {
    let (site, target) = (site_with("a"), TempDir::new().unwrap());
    let kept = ["notes/today", "config/desk", "config/requests-00000001", "checkpoints/1.state"];
    let left = ["damaged/old", "config/.draft-x", ".tmpx", "replaced-x/status", "trail"];
    kept.iter().chain(&left).for_each(|name| put(site.folder.path(), name));
    restore(&*backup(&site), target.path(), false).unwrap();
    for name in kept {
        let path = target.path().join(name);
        assert_eq!(fs::read_to_string(&path).unwrap(), name);
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([mode(&path), mode(path.parent().unwrap())], [0o600, 0o700]);
    }
    assert!(!left.iter().any(|name| target.path().join(name).exists()));
}

#[test]
fn what_is_added_or_deleted_after_the_capture_changes_nothing() {
    let (mut site, target) = (site_with("a"), TempDir::new().unwrap());
    let end = site.store.journal.handle().end();
    let capture = capture(site.folder.path(), || rows(&site)).unwrap();
    let cause = site.receive(2, "37");
    site.announce(alert("b", 2), &[cause]);
    drop(site);
    restore(&*packed(capture), target.path(), false).unwrap();
    assert_eq!(listed(target.path()), "a");
    assert_eq!(Store::open(target.path()).unwrap().journal.handle().end(), end);
}

#[test]
fn it_starts_again_if_the_journal_from_its_checkpoint_may_be_gone() {
    let site = site_with("a");
    let (folder, mut tries) = (site.folder.path(), 0);
    put(folder, "checkpoints/1.state");
    let capture = capture(folder, || {
        tries += 1;
        let _ = fs::remove_file(folder.join("checkpoints/1.state"));
        put(folder, &format!("checkpoints/{}.state", tries + 1));
        rows(&site)
    });
    let files = capture.unwrap().files;
    // The third was taken after the history's commit was chosen.
    let checkpoints = files.keys().filter(|name| name.starts_with("checkpoints"));
    assert_eq!(Vec::from_iter(checkpoints), [Path::new("checkpoints/2.state")]);
}

#[test]
fn a_gateway_that_stops_halfway_gives_no_backup() {
    let site = site_with("a");
    let all = rows(&site);
    for len in [0, 9, all.len() / 2, all.len() - 9] {
        let error = capture(site.folder.path(), || all[..len].to_vec()).err().unwrap();
        assert!(error.to_string().contains("the gateway stopped"), "{error}");
    }
}

#[test]
fn a_file_that_is_cut_off_or_altered_is_refused() {
    let backup = made(1, 1, |packer| packer.add_json("data/status", &"some figures").unwrap());
    restore(&*backup, TempDir::new().unwrap().path(), false).unwrap();
    for len in 1..backup.len() {
        assert!(refusal(&backup[..len]).contains("cut off"), "at {len}");
    }
    for place in (10..backup.len()).step_by(7) {
        let mut altered = backup.clone();
        altered[place] ^= 0xff;
        refusal(&altered);
    }
    assert_eq!([refusal(b""), refusal(b"{}")], ["it is not a backup of Weir"; 2]);
}

#[test]
fn a_file_that_does_not_fit_the_manifest_is_named() {
    let changes: [fn(&mut Manifest); 3] = [
        |manifest| manifest.get_mut("data/status").unwrap().replace_range(..4, "0000"),
        |manifest| drop(manifest.remove("data/status")),
        |manifest| drop(manifest.insert("data/status-2".into(), String::new())),
    ];
    for change in changes {
        let backup = made(1, 1, |packer| {
            packer.add_json("data/status", &1).unwrap();
            change(&mut packer.manifest);
        });
        assert!(refusal(&backup).contains("data/status"));
    }
}

#[test]
fn a_newer_backup_or_folder_is_refused() {
    for backup in [made(2, 1, |_| ()), made(1, 1_000, |_| ())] {
        assert!(refusal(&backup).contains("made by Weir 9.1, in a newer format"));
    }
}

#[test]
fn links_and_paths_that_leave_the_folder_are_refused() {
    let outside = TempDir::new().unwrap();
    let absolute = outside.path().join("x").display().to_string();
    for (name, kind) in [
        ("data/../../x", EntryType::Regular),
        ("../../x", EntryType::Regular),
        (&absolute, EntryType::Regular),
        ("data", EntryType::Regular),
        ("data/x", EntryType::Symlink),
        ("data/x", EntryType::Link),
        ("data/x", EntryType::GNULongName),
    ] {
        let backup = made(1, 1, |packer| {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(kind);
            header.set_link_name(outside.path()).unwrap();
            header.set_size(0);
            header.set_cksum();
            packer.tar.append(&header, &[][..]).unwrap();
        });
        assert!(refusal(&backup).contains("not a plain file"), "{name}");
    }
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[test]
fn a_folder_with_data_is_replaced_only_when_free_and_asked_for_and_by_a_sound_backup() {
    let (backup, Site { store, folder }) = (backup(&site_with("new")), site_with("old"));
    let error = |backup, replace| restore(backup, folder.path(), replace).unwrap_err().to_string();
    assert!(error(&*backup, true).contains("in use"));
    drop(store);
    assert!(error(&*backup, false).contains("--replace"));
    assert!(error(&backup[..backup.len() - 1], true).contains("cut off"));
    assert_eq!(listed(folder.path()), "old");

    let aside = restore(&*backup, folder.path(), true).unwrap().aside.unwrap();
    assert_eq!([listed(folder.path()), listed(&aside)], ["new", "old"]);
    Store::open(&aside).unwrap();
}

#[test]
fn a_folder_of_other_files_is_never_replaced() {
    let folder = TempDir::new().unwrap();
    put(folder.path(), "thesis.tex");
    let error = restore(&*made(1, 1, |_| ()), folder.path(), true).unwrap_err();
    assert!(matches!(error, BackupError::Occupied(_)));
}
