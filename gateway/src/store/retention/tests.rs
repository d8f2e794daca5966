//! A store whose limits are kept, in the time of its journal.

use std::fs;

use super::*;
use crate::model::{Alert, RecordId};
use crate::store::testing::{Site, alert, at, change, rules};
use crate::store::{Answer, Filter, Lookup, Query};

const DAY: i64 = 86_400;

struct Kept {
    site: Site,
    retention: Retention,
}

impl Kept {
    fn new(mut site: Site, storage: Storage) -> Self {
        let (journal, history) = (site.store.journal.handle(), &mut site.store.history);
        Self { retention: Retention::new(storage, site.folder.path(), journal, history), site }
    }

    /// Lets the oldest checkpoint be at a position.
    fn checkpoint(&self, position: RecordId) {
        let folder = self.site.folder.path().join("checkpoints");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(format!("{:020}.state", position.0)), "").unwrap();
    }

    fn steps(&mut self) -> Findings {
        let mut took_alerts = false;
        loop {
            let found = self.retention.step(&mut self.site.store.history).unwrap();
            took_alerts |= found.took_alerts;
            if !found.more {
                return Findings { took_alerts, ..found };
            }
        }
    }

    /// Commits, takes a checkpoint and prunes.
    fn settle(&mut self) -> Findings {
        self.site.commit();
        self.checkpoint(self.site.store.journal.handle().end());
        self.steps()
    }

    /// A message from which an event is derived, which raises an alert that clears at once.
    fn incident(&mut self, id: &str, second: i64, payload: &[u8]) {
        let reading = self.site.receive(second, payload);
        let causes = [self.site.derive(&format!("hot-{id}"), &[reading])];
        let (raised, history) = (alert(id, second), &mut self.site.store.history);
        history.add(change(raised.clone(), &causes));
        history.add(change(Alert { cleared: Some(at(second)), ..raised }, &[]));
    }

    /// The number of records, the ids of events, and those of alerts.
    fn left(&self) -> (usize, String, String) {
        let outputs = Query::Outputs { span: Time::MIN..Time::MAX, from: None };
        let Answer::Outputs(page) = self.site.ask(outputs) else { unreachable!() };
        let events: Vec<_> = page.events.iter().map(|event| &*event.id).collect();
        let records = self.site.store.journal.handle().read_from(RecordId(0)).count();
        (records, events.join(" "), self.site.list(Filter::default()))
    }

    fn size(&self) -> u64 {
        file::size(self.site.folder.path())
    }
}

fn with_max_size(max_size: u64) -> Storage {
    Storage { max_size, ..Storage::default() }
}

#[test]
fn input_and_events_go_after_their_time_cleared_alerts_after_theirs_and_active_ones_never() {
    let storage = Storage { keep_alerts: Duration::from_secs(20 * DAY), ..Storage::default() };
    let mut kept = Kept::new(Site::new(), storage);
    kept.site.store.history.add(rules("first"));
    kept.site.announce(alert("active", 0), &[]);
    kept.incident("a", 0, b"36");
    kept.site.store.history.add(rules("second"));
    kept.incident("b", 6 * DAY, b"37");
    kept.settle();
    assert_eq!(kept.left(), (2, "hot-b hot-a".into(), "b a active".into()));

    kept.site.receive(8 * DAY, "");
    kept.settle();
    assert_eq!(kept.left(), (2, "hot-b".into(), "b a active".into()));
    let case = kept.site.case("a");
    let reading = case.raised_by.root().causes().next().unwrap().causes().next().unwrap();
    assert_eq!((&*reading.message().unwrap().payload, case.texts.len()), (&b"36"[..], 1));

    kept.site.receive(21 * DAY, "");
    kept.settle();
    assert_eq!(kept.left(), (1, String::new(), "b active".into()));
    kept.site.receive(27 * DAY, "");
    kept.settle();
    assert_eq!(kept.left().2, "active");
    assert!(matches!(kept.site.ask(Query::Alert("b".into())), Answer::Alert(Lookup::Unknown)));
}

#[test]
fn a_clock_that_leaps_years_ahead_makes_nothing_older_also_over_a_restart() {
    let (mut kept, later) = (Kept::new(Site::new(), Storage::default()), 3_000 * DAY);
    kept.incident("a", 0, b"");
    kept.settle();
    kept.incident("b", DAY, b"");
    kept.steps();
    kept.settle();
    let mut kept = Kept::new(kept.site.restart(|_| ()), Storage::default());
    kept.incident("c", later, b"");
    kept.settle();
    assert_eq!(kept.left(), (3, "hot-c hot-b hot-a".into(), "c b a".into()));

    kept.site.receive(later + 13 * DAY / 2, "");
    kept.settle();
    assert_eq!(kept.left(), (3, "hot-c hot-b".into(), "c b a".into()));
}

#[test]
fn input_that_a_recovery_needs_stays_until_there_is_a_newer_checkpoint() {
    let mut kept = Kept::new(Site::new(), with_max_size(2_000_000));
    (0..30).for_each(|second| drop(kept.site.receive(second, vec![0; 100_000])));
    let found = kept.steps();
    assert!(found.wants_checkpoint && found.excess.is_some() && kept.left().0 == 30);

    let found = kept.settle();
    assert!(found.excess.is_none() && found.input_left.is_some() && !found.took_alerts);
    assert!((1_000_000..=2_000_000).contains(&kept.size()), "{}", kept.size());
}

#[test]
fn a_folder_stops_growing_gives_up_alerts_last_and_shrinks_with_its_limit() {
    const MAX_SIZE: u64 = 4_000_000;
    let mut kept = Kept::new(Site::new(), with_max_size(MAX_SIZE));
    kept.site.announce(alert("active", 0), &[]);
    let (mut took_alerts, mut sizes) = (None, Vec::new());
    for second in 0..800 {
        kept.incident(&format!("a{second}."), second, &[7; 2_000]);
        let causes = [kept.site.receive(second, [7; 2_000])];
        (0..4).for_each(|n| drop(kept.site.derive(&format!("e{second}-{n}"), &causes)));
        if second % 10 == 9 {
            if kept.settle().took_alerts && took_alerts.is_none() {
                took_alerts = Some((second, kept.left()));
            }
            sizes.push((kept.size(), kept.site.store.history.file_size()));
        }
    }
    assert!(sizes.iter().all(|(all, _)| *all <= MAX_SIZE), "{sizes:?}");
    assert!(sizes[60..].iter().all(|(_, history)| *history == sizes[60].1), "{sizes:?}");
    let (second, (records, events, alerts)) = took_alerts.unwrap();
    let (events, alerts) = (events.split(' ').count(), alerts.split(' ').count());
    let seconds = second as usize;
    let is_in_order = records < 2 * seconds && events < 3 * seconds && alerts > seconds * 3 / 4;
    assert!(is_in_order, "{second} {records} {events} {alerts}");

    let mut kept = Kept::new(kept.site.restart(|_| ()), with_max_size(MAX_SIZE / 2));
    (0..2).for_each(|_| drop(kept.settle()));
    assert!(kept.size() <= MAX_SIZE / 2, "{} {}", kept.size(), kept.site.store.history.file_size());
    let alerts = kept.left().2;
    assert!(alerts.starts_with("a799. a798.") && alerts.ends_with("active"), "{alerts}");
}

#[test]
fn a_damaged_segment_is_told_once_and_outlasts_its_time() {
    let mut kept = Kept::new(Site::new(), Storage::default());
    kept.incident("a", 0, b"36");
    let path = kept.site.store.journal.handle().path_of(RecordId(0));
    let mut bytes = fs::read(&path).unwrap();
    bytes[45] ^= 1;
    fs::write(&path, &bytes).unwrap();
    for told in [1, 0] {
        kept.left();
        assert_eq!(kept.steps().damage.len(), told);
    }
    kept.site.receive(8 * DAY, "");
    kept.settle();
    let place = kept.site.folder.path().join("damaged").join(path.file_name().unwrap());
    kept.retention.make_way();
    assert_eq!((path.exists(), fs::read(place).unwrap()), (false, bytes));
}
