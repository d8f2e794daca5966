//! The history on a disk that fails, and with a file that is damaged.

use std::fs;
use std::os::unix::fs::FileExt;

use crate::model::Alert;
use crate::store::testing::faults::{Disk, Failure};
use crate::store::testing::{Site, alert, all_alerts, at, change};
use crate::store::{Answer, Bookmark, Destination, Filter, OutboxId, Outgoing, Query};

fn try_commit(site: &mut Site) -> bool {
    let journal = site.store.journal.handle();
    site.store.history.commit(journal.end(), journal).is_ok()
}

#[test]
fn whichever_write_or_sync_of_a_commit_fails_all_is_stored_once_in_the_end() {
    for sound in 0.. {
        let mut site = Site::new();
        site.announce(alert("old", 0), &[]);
        let (disk, queries) =
            (Disk::under(site.folder.path()), site.store.history.queries().clone());
        site.store.history.add(change(alert("a", 1), &[]));
        let sent = site.store.history.enqueue(&Destination::Broker, Outgoing::default());
        let mut asked = 0;
        disk.script(move |_, _| {
            asked += 1;
            (asked > sound).then_some(Failure::Short(100))
        });
        if try_commit(&mut site) {
            return assert!(sound > 3);
        }
        assert!(!try_commit(&mut site) && queries.alert("old").unwrap().is_some());

        site.store.history.acknowledge(&Destination::Broker, sent);
        let waiting = site.store.history.enqueue(&Destination::Broker, Outgoing::default());
        disk.heal();
        site.announce(alert("b", 2), &[]);
        let log = Query::Changes { filter: Filter::default(), from: Some(Bookmark::default()) };
        let Answer::Changes(log) = queries.ask(&log).unwrap() else { unreachable!() };
        assert!(log.changes.iter().map(|it| it.alert.id.as_str()).eq(["old", "a", "b"]), "{sound}");
        assert_eq!(queries.outbox(OutboxId(0), 9).unwrap(), [(waiting, Outgoing::default())]);
    }
}

#[test]
fn of_what_waits_too_long_events_go_first_and_the_end_of_a_stored_alert_never() {
    let mut site = Site::new();
    site.announce(alert("stored", 0), &[]);
    site.store.history.add(change(Alert { cleared: Some(at(1)), ..alert("stored", 0) }, &[]));
    for id in ["a", "b"] {
        let reading = site.receive(2, "36");
        site.store.history.add(change(alert(id, 2), &[]));
        site.derive(&format!("hot-{id}"), &[reading]);
    }
    assert_eq!(site.store.history.shed(1 << 20), 0);
    assert_eq!(site.store.history.shed(900), 3);
    site.commit();
    assert_eq!(site.list(Filter::default()), "b stored");
    assert_eq!(site.list(Filter { active: true, ..Filter::default() }), "b");
}

#[test]
fn a_file_that_is_no_history_is_set_aside_as_it_is_and_never_over_another() {
    let mut site = Site::new();
    let whole = fs::read(site.folder.path().join("history.redb")).unwrap();
    let contents = [&b""[..], b"not a database", &whole[..5_000]];
    for content in contents {
        site = site.restart(|folder| fs::write(folder.join("history.redb"), content).unwrap());
        assert!(site.store.troubles[0].to_string().contains("history.redb is damaged"));
        site.announce(alert("a", 1), &[]);
    }
    for (suffix, content) in ["", ".2", ".3"].into_iter().zip(contents) {
        let kept = site.folder.path().join(format!("damaged/history.redb{suffix}"));
        assert!(fs::read(kept).unwrap() == content);
    }
}

#[test]
fn whichever_page_is_damaged_the_history_goes_on() {
    let mut site = Site::new();
    (0..20).for_each(|n| site.store.history.add(change(alert(&format!("a{n}"), n), &[])));
    site.commit();
    let mut whole = Vec::new();
    site.restart(|folder| whole = fs::read(folder.join("history.redb")).unwrap());
    let mut found = 0;
    for (page, _) in whole.chunks(4_096).enumerate().filter(|(_, it)| it.iter().any(|b| *b != 0)) {
        let mut site = Site::new().restart(|folder| {
            let file = fs::File::create(folder.join("history.redb")).unwrap();
            file.write_all_at(&whole, 0).unwrap();
            file.write_all_at(&[0x5a; 200], page as u64 * 4_096).unwrap();
        });
        found += site.store.troubles.len();
        let queries = site.store.history.queries().clone();
        let _ = (queries.ask(&all_alerts()), queries.ask(&Query::Alert("a3".into())));
        site.store.history.add(change(alert("new", 99), &[]));
        assert!(try_commit(&mut site) || try_commit(&mut site), "page {page}");
        assert!(site.list(Filter::default()).starts_with("new"));
        found += site.store.history.take_troubles().len();
    }
    assert!(found > 5);
}

#[test]
fn damage_that_a_question_meets_later_costs_the_past_and_not_the_active_alerts() {
    let (mut site, ids) = (Site::new(), (0..700).map(|n| format!("a{n}.")));
    // More than the cache holds.
    for id in ids.clone() {
        let reading = site.receive(1, [7; 4_000]);
        site.store.history.add(change(alert(&id, 1), &[reading]));
    }
    site.commit();
    let path = site.folder.path().join("history.redb");
    let file = fs::File::options().write(true).open(&path).unwrap();
    for (page, bytes) in fs::read(&path).unwrap().chunks(4_096).enumerate() {
        if bytes[2_000..].starts_with(&[7; 100]) {
            file.write_all_at(&[0x5a; 200], page as u64 * 4_096).unwrap();
        }
    }
    let queries = site.store.history.queries().clone();
    assert!(ids.clone().any(|id| queries.ask(&Query::Alert(id.into())).is_err()));

    site.commit();
    assert!(site.store.history.take_troubles()[0].to_string().contains("damaged/history.redb"));
    assert_eq!(queries.active_alerts().unwrap().len(), ids.len());
}
