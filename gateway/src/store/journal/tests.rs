//! The journal on real files, which are cut and spoilt at every byte.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::model::{
    Address, Content, Digest, Document, Duration, Files, Record, RecordId, Revision, WarmUp,
};
use crate::store::testing::faults::{Disk, Failure};
use crate::store::testing::{at, message};

type Records = Vec<(RecordId, Record)>;

fn open(folder: &Path) -> Journal {
    Journal::open(folder, RecordId::default()).unwrap()
}

fn write(journal: &mut Journal, records: impl IntoIterator<Item = Record>) -> Records {
    let append = |record| (journal.append(&record).unwrap(), record);
    let written = records.into_iter().map(append).collect();
    journal.flush().unwrap();
    written
}

/// All records, and the offsets at which damage is reported.
fn read(journal: &Journal) -> (Records, Vec<u64>) {
    let (mut records, mut damage) = (Vec::new(), Vec::new());
    for item in journal.handle().read_from(RecordId::default()) {
        match item {
            Ok(record) => records.push(record),
            Err(JournalError::Damaged { offset, .. }) => damage.push(offset),
            Err(error) => panic!("{error}"),
        }
    }
    (records, damage)
}

/// A journal with five records in its first segment and one in its second.
struct Sample {
    folder: TempDir,
    records: Records,
    first: PathBuf,
    bytes: Vec<u8>,
}

impl Sample {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut journal = open(folder.path());
        journal.segment_size = 100;
        let mut records = write(&mut journal, (0..5).map(|n| message(n, "x".repeat(n as usize))));
        records.extend(write(&mut journal, [Record::Clock(at(5))]));
        let first = segment::path(folder.path(), 0);
        Self { bytes: fs::read(&first).unwrap(), first, folder, records }
    }

    /// Where each frame of the first segment starts and ends. The first is the label.
    fn frames(&self) -> Vec<(u64, u64)> {
        let starts = || self.records[..5].iter().map(|(id, _)| id.0);
        [0].into_iter().chain(starts()).zip(starts().chain([self.bytes.len() as u64])).collect()
    }

    /// The records of the first segment that end within so many bytes.
    fn within(&self, len: usize) -> Records {
        let whole = self.frames()[1..].iter().filter(|(_, end)| *end <= len as u64).count();
        self.records[..whole].to_vec()
    }
}

#[test]
fn records_read_back_in_order_from_any_id_and_one_by_one() {
    let Sample { folder, mut records, .. } = Sample::new();
    let mut journal = open(folder.path());
    records.extend(write(&mut journal, [message(6, vec![7; 1 << 20]), message(7, "")]));
    for (index, (id, record)) in records.iter().enumerate() {
        let rest: Records = journal.handle().read_from(*id).map(Result::unwrap).collect();
        assert_eq!(rest, records[index..]);
        assert_eq!(journal.handle().get(*id).unwrap().as_ref(), Some(record));
    }
}

#[test]
fn an_id_that_no_record_has_finds_nothing() {
    let sample = Sample::new();
    let journal = open(sample.folder.path());
    let ids = (0..journal.handle().end().0 + 20).chain([u64::MAX]).map(RecordId);
    let found = ids.filter_map(|id| Some((id, journal.handle().get(id).unwrap()?)));
    assert_eq!(found.collect::<Records>(), sample.records);
}

#[test]
fn a_reader_follows_a_journal_that_is_being_written_and_synced() {
    let folder = TempDir::new().unwrap();
    let mut journal = open(folder.path());
    journal.segment_size = 8 << 10;
    let handle = journal.handle().clone();
    let writer = std::thread::spawn(move || {
        let batches = (0..200).map(|n| write(&mut journal, (0..n % 9).map(|n| message(n, "x"))));
        batches.flatten().collect::<Records>()
    });
    let (mut reader, mut seen) = (handle.read_from(RecordId::default()), Vec::new());
    while !writer.is_finished() {
        seen.extend(reader.by_ref().map(Result::unwrap));
        handle.sync().unwrap();
    }
    seen.extend(reader.by_ref().map(Result::unwrap));
    assert_eq!(seen, writer.join().unwrap());
    assert_eq!(reader.position(), handle.end());
}

#[test]
fn a_tail_torn_at_any_byte_costs_only_itself() {
    let sample = Sample::new();
    for len in 0..=sample.bytes.len() {
        // A power cut can also leave a file its full length, with zeros for what never got there.
        for zeros in [0, 64] {
            let folder = TempDir::new().unwrap();
            let torn = [&sample.bytes[..len], &vec![0; zeros]].concat();
            let same = torn.iter().zip(&sample.bytes).take_while(|(a, b)| a == b).count();
            fs::write(segment::path(folder.path(), 0), torn).unwrap();
            let mut journal = open(folder.path());
            let later = write(&mut journal, [message(9, "later")]);
            assert_eq!(read(&journal), ([sample.within(same), later].concat(), vec![]), "{len}");
        }
    }
}

#[test]
fn damage_to_any_byte_costs_one_record_and_is_reported_there() {
    let sample = Sample::new();
    for (start, end) in sample.frames() {
        let spared = sample.records.iter().filter(|(id, _)| id.0 != start);
        let expected = (spared.cloned().collect(), vec![start]);
        for (offset, flip) in (start..end).flat_map(|offset| [(offset, 0x01), (offset, 0xff)]) {
            let mut bytes = sample.bytes.clone();
            bytes[offset as usize] ^= flip;
            fs::write(&sample.first, bytes).unwrap();
            assert_eq!(read(&open(sample.folder.path())), expected, "{offset}");
        }
    }
}

#[test]
fn to_start_reading_within_a_record_is_no_damage() {
    let sample = Sample::new();
    let journal = open(sample.folder.path());
    for position in (0..journal.handle().end().0).map(RecordId) {
        let read: Records = journal.handle().read_after(position).map(Result::unwrap).collect();
        let later = sample.records.iter().filter(|(id, _)| *id >= position);
        assert_eq!(read, Vec::from_iter(later.cloned()));
    }
    assert_eq!(journal.handle().take_damage(), []);
}

#[test]
fn an_earlier_segment_cut_at_any_byte_is_reported_and_the_next_is_read() {
    let sample = Sample::new();
    for len in 0..sample.bytes.len() {
        fs::write(&sample.first, &sample.bytes[..len]).unwrap();
        let (records, damage) = read(&open(sample.folder.path()));
        assert_eq!(records, [&sample.within(len), &sample.records[5..]].concat());
        let lost = sample.frames().into_iter().find(|(_, end)| *end > len as u64).unwrap();
        assert_eq!(damage[0], lost.0);
    }
}

#[test]
fn a_payload_that_holds_frames_is_not_taken_for_records_after_damage() {
    let folder = TempDir::new().unwrap();
    let records = [message(0, Sample::new().bytes), message(1, "real")];
    let written = write(&mut open(folder.path()), records);
    let path = segment::path(folder.path(), 0);
    let mut bytes = fs::read(&path).unwrap();
    bytes[written[0].0.0 as usize..][..4].fill(0xff);
    fs::write(path, bytes).unwrap();
    assert_eq!(read(&open(folder.path())).0, written[1..]);
}

#[test]
fn damage_to_records_that_the_history_reflects_is_kept_and_their_ids_are_not_used_again() {
    let folder = TempDir::new().unwrap();
    let mut journal = open(folder.path());
    let written = write(&mut journal, [message(0, "a"), message(1, "b")]);
    let (floor, path) = (journal.handle().end(), segment::path(folder.path(), 0));
    File::options().write(true).open(&path).unwrap().set_len(floor.0 - 1).unwrap();

    let mut journal = Journal::open(folder.path(), floor).unwrap();
    let later = write(&mut journal, [message(2, "c")]);
    assert!(later[0].0 >= floor);
    assert_eq!(read(&journal).0, [&written[..1], &later].concat());
    assert_eq!(path.metadata().unwrap().len(), floor.0 - 1);
}

#[test]
fn what_the_disk_does_not_take_is_read_from_memory_and_written_when_it_is_back() {
    for failure in [Failure::Full, Failure::Short(30), Failure::Broken] {
        let folder = TempDir::new().unwrap();
        let (disk, mut journal) = (Disk::under(folder.path()), open(folder.path()));
        journal.segment_size = 200;
        let handle = journal.handle().clone();
        let (mut follower, mut followed) = (handle.read_from(RecordId(0)), Vec::new());
        let mut records = Vec::new();
        for second in 0..30 {
            match second {
                2 | 20 => disk.fail(failure),
                12 | 25 => disk.heal(),
                _ => {}
            }
            records.extend(write(&mut journal, [message(second, "x")]));
            assert_eq!(handle.sync().is_err(), matches!(second, 2..12 | 20..25));
            followed.extend(follower.by_ref().map(Result::unwrap));
            assert_eq!((&followed, read(&journal)), (&records, (records.clone(), vec![])));
            assert!(records.iter().all(|(id, it)| handle.get(*id).unwrap().as_ref() == Some(it)));
        }
        disk.kill(journal);
        assert_eq!(read(&open(folder.path())), (records, vec![]));
    }
}

#[test]
fn what_does_not_fit_in_memory_is_a_counted_hole_that_a_reader_who_keeps_up_never_meets() {
    let folder = TempDir::new().unwrap();
    let (disk, mut journal) = (Disk::under(folder.path()), open(folder.path()));
    let mut follower = journal.handle().read_from(RecordId(0));
    disk.fail(Failure::Full);
    for second in 0..50 {
        write(&mut journal, [message(second, vec![0; 400_000])]);
        assert_eq!(follower.by_ref().map(Result::unwrap).count(), 1);
    }
    let ((held, holes), lost) = (read(&journal), journal.handle().take_lost());
    assert_eq!((held.len() as u64 + lost, holes.len()), (50, 1));
    assert!(
        held.len() * 400_000 <= backlog::CAPACITY
            && held.last().unwrap().1 == message(49, vec![0; 400_000])
    );

    disk.heal();
    journal.handle().sync().unwrap();
    assert!(read(&open(folder.path())).0 == held);
}

#[test]
fn readers_here_and_in_other_processes_pass_over_segments_that_are_removed() {
    let data = TempDir::new().unwrap();
    let mut journal = open(&data.path().join("journal"));
    journal.segment_size = 1;
    let records: Records = (0..4).flat_map(|n| write(&mut journal, [message(n, "x")])).collect();
    let handles = [journal.handle().clone(), JournalHandle::of_folder(data.path()).unwrap()];
    let mut readers = handles.clone().map(|handle| handle.read_from(RecordId(0)));
    readers.iter_mut().for_each(|reader| assert!(reader.next().is_some()));
    (0..3).for_each(|_| journal.handle().remove_oldest().unwrap());
    for (handle, mut reader) in handles.into_iter().zip(readers) {
        assert_eq!(reader.next_whole().unwrap().as_ref(), records.last());
        assert_eq!(handle.get(records[1].0).unwrap(), None);
        assert_eq!(handle.read_since(at(0)).unwrap().count(), 1);
        assert!(handle.take_damage().is_empty());
    }
    journal.handle().sync().unwrap();
}

#[test]
fn a_segment_that_cannot_be_read_costs_only_itself() {
    for unreadable in 0..2 {
        let Sample { folder, records, .. } = Sample::new();
        let path =
            segment::path(folder.path(), segment::starts(folder.path()).unwrap()[unreadable]);
        fs::remove_file(&path).unwrap();
        fs::create_dir(&path).unwrap();
        let mut journal = open(folder.path());
        let later = write(&mut journal, [message(9, "later")]);
        let left = [&records[5..], &records[..5]][unreadable];
        assert_eq!(read(&journal).0, [left, &later].concat());
        assert_eq!(journal.handle().take_damage()[0].0, path);
    }
}

#[test]
fn a_segment_of_another_version_is_refused_and_left_alone() {
    let folder = TempDir::new().unwrap();
    let mut bytes = [&[0; frame::HEAD][..], b"weir journal 2"].concat();
    frame::seal(&mut bytes, 0);
    bytes.extend(b"a layout that is yet to be invented");
    let path = segment::path(folder.path(), 0);
    fs::write(&path, &bytes).unwrap();
    assert!(matches!(Journal::open(folder.path(), RecordId(0)), Err(JournalError::Newer(_))));
    assert_eq!(fs::read(path).unwrap(), bytes);
}

#[test]
fn reading_since_a_time_starts_at_the_first_record_of_it_in_whichever_segment() {
    let folder = TempDir::new().unwrap();
    let mut journal = open(folder.path());
    journal.segment_size = 100;
    for second in [1, 2, 2, 2, 2, 2, 2, 2, 5, 6, 7, 8, 9, 9] {
        journal.append(&Record::Clock(at(second))).unwrap();
        journal.flush().unwrap();
    }
    let left = |second| journal.handle().read_since(at(second)).unwrap().count();
    assert_eq!([0, 2, 3, 9, 10].map(left), [14, 13, 6, 2, 0]);
}

/// Records are stored by the order of their variants and fields, so only new variants at the end
/// leave this test passing.
#[test]
fn a_segment_of_version_1_is_read() {
    let Record::Message(mut start) = message(2, "{") else { unreachable!() };
    start.postmark = crate::model::Postmark {
        ticket: Some(crate::model::Ticket { sender: 9, packet: 300 }),
        lag: Duration::DAY,
        undated: Duration::from_secs(7),
        skew: Duration::from_secs(-5),
        doubt: true,
    };
    let digest = Digest::of(b"component");
    let revision = Box::new(Revision {
        number: 7,
        gateway: "main".into(),
        files: Files {
            documents: vec![Document { name: "weir.toml".into(), text: "[site]".into() }],
            plugins: [("fall".into(), digest)].into(),
        },
        overrides: [
            (Address::new("zones", "lab"), Content::Table("kind = 'room'".into())),
            (Address::new("plugins", "drift"), Content::Component(digest)),
        ]
        .into(),
        standard: [("pattern".into(), digest)].into(),
    });
    let contexts = vec![("night".into(), vec![0xf6], vec![0xf5])];
    let warm_up = Some(Box::new(WarmUp {
        rules: vec!["hot".into()],
        since: at(0),
        window: Duration::DAY,
        contexts,
    }));
    let expected = [
        Record::Configure { at: at(0), revision, warm_up },
        message(1, "36.5"),
        Record::Oversized { message: start, len: 2 << 20 },
        Record::Clock(at(3)),
        Record::Redelivered(at(4)),
        Record::Gap { at: at(5), until: at(6) },
    ];
    let folder = TempDir::new().unwrap();
    fs::write(segment::path(folder.path(), 0), include_bytes!("version-1.seg")).unwrap();
    let (records, _) = read(&open(folder.path()));
    assert_eq!(records.into_iter().map(|(_, record)| record).collect::<Vec<_>>(), expected);
}
