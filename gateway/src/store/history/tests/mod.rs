//! The history on a real file: commits, crashes and versions.

mod alerts;
mod changes;
mod contexts;
mod evidence;
mod failures;
mod outbox;
mod texts;

use std::fs;

use crate::model::{Alert, Output, RecordId};
use crate::store::codec::{self, CodecError};
use crate::store::testing::{Site, alert, all_alerts, as_if_killed, change, ids};
use crate::store::{Answer, Evidence, Query, Store, ask_stopped};

#[test]
fn a_crash_keeps_what_was_committed_and_the_position_that_goes_with_it() {
    let mut site = Site::new();
    site.store.history.set_timezone("Europe/Rome");
    let reading = site.receive(1, "36");
    site.announce(alert("kept", 1), &[reading]);
    let position = site.store.journal.handle().end();
    let reading = site.receive(2, "37");
    site.store.history.add(change(alert("pending", 2), &[reading]));

    let killed = as_if_killed(&site);
    assert_eq!(ids(ask_stopped(killed.path(), &all_alerts()).unwrap()), "kept");
    let timezone = ask_stopped(killed.path(), &Query::Timezone).unwrap();
    assert!(matches!(timezone, Answer::Timezone(Some(name)) if name == "Europe/Rome"));
    assert_eq!(Store::open(as_if_killed(&site).path()).unwrap().history.position(), position);
}

#[test]
fn an_idle_gateway_writes_nothing() {
    let mut site = Site::new();
    site.store.history.set_timezone("UTC");
    site.commit();
    let file = site.folder.path().join("history.redb");
    let before = fs::read(&file).unwrap();
    site.store.history.set_timezone("UTC");
    site.receive(1, "makes no output");
    site.commit();
    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn an_output_that_is_not_stored_moves_the_position_and_nothing_moves_it_back() {
    let mut site = Site::new();
    let late = site.receive(1, "36");
    let journal = site.store.journal.handle();
    for position in [journal.end(), RecordId(0)] {
        site.store.history.add(Output::Late(late.clone()));
        site.store.history.commit(position, journal).unwrap();
        assert_eq!(site.store.history.position(), journal.end());
    }
}

/// A new field needs a default, or this fails.
#[test]
fn values_of_version_1_are_read_and_those_of_a_later_one_refused() {
    assert_eq!(codec::decode::<Alert>(include_bytes!("alert-1.bin")).unwrap(), alert("a", 1));
    let evidence: Evidence = codec::decode(include_bytes!("evidence-1.bin")).unwrap();
    assert_eq!(evidence.root().causes().next().unwrap().message().unwrap().payload, "36");
    assert!(matches!(codec::decode::<Alert>(&[2, 0]), Err(CodecError::Version(2))));
}
