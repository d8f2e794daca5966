//! Both ends of the control socket together.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};

use super::*;
use crate::daemon::{Snapshot, Verdict};
use crate::store::testing::{Site, alert, all_alerts, as_if_killed, change, ids};
use crate::store::{History, JournalHandle, Store};

/// A gateway that commits only when it is asked to.
#[derive(Clone)]
struct Unhurried(Arc<Mutex<History>>, JournalHandle);

impl Host for Unhurried {
    async fn commit(&self) {
        self.0.lock().unwrap().commit(self.1.end(), &self.1).unwrap();
    }

    async fn snapshot(&self) -> Option<Snapshot> {
        None
    }

    async fn change(&self, _: ledger::Request) -> Option<Verdict> {
        None
    }
}

fn list(folder: &Path) -> String {
    ids(Client::new(folder).unwrap().ask(all_alerts()).unwrap())
}

/// Lists the alerts with several commands at once.
fn lists(folder: &Path) -> [String; 4] {
    std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| list(folder))).map(|command| command.join().unwrap())
    })
}

#[tokio::test]
async fn a_running_gateway_lists_what_it_has_not_committed_yet_however_long_its_path() {
    for name in ["data".to_owned(), "long".repeat(50)] {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join(name);
        let Store { journal, mut history, folder, .. } = Store::open(&path).unwrap();
        history.add(change(alert("fresh", 1), &[]));

        let (queries, journal) = (history.queries().clone(), journal.handle().clone());
        let host = Unhurried(Arc::new(Mutex::new(history)), journal);
        let server = tokio::spawn(Server::bind(&folder).unwrap().serve(queries, host));
        let socket = path.join(SOCKET);
        assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let listed = tokio::task::spawn_blocking(move || lists(&path)).await.unwrap();
        assert_eq!(listed, ["fresh"; 4]);

        server.abort();
        assert!(server.await.is_err() && !socket.exists());
    }
}

#[tokio::test]
async fn what_a_killed_gateway_left_is_read_by_several_commands_and_taken_over() {
    let mut site = Site::new();
    site.announce(alert("a", 1), &[]);
    let killed = as_if_killed(&site);
    drop(UnixListener::bind(killed.path().join(SOCKET)).unwrap());
    assert_eq!(lists(killed.path()), ["a"; 4]);
    Server::bind(&Store::open(killed.path()).unwrap().folder).unwrap();
}

#[test]
fn a_command_whose_gateway_stops_before_it_answers_reads_the_files() {
    let mut site = Site::new();
    site.announce(alert("a", 1), &[]);
    let listener = UnixListener::bind(site.folder.path().join(SOCKET)).unwrap();
    std::thread::scope(|scope| {
        let command = scope.spawn(|| list(site.folder.path()));
        drop((listener.accept().unwrap(), listener, site.store));
        assert_eq!(command.join().unwrap(), "a");
    });
}
