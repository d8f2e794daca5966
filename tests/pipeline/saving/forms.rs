//! The bytes of a saved pipeline.

use serde_json::json;
use weir::model::{Record, RecordId};
use weir::pipeline::{Pipeline, Saved, Unreadable};

use super::twins::{SITE, Twins, bytes_of, event, program};
use crate::story::time;

const HEADING: &[u8] = b"weir-state\x01";

#[test]
fn bytes_that_are_no_saved_state_are_refused_with_the_reason() {
    let whole = bytes_of(&Pipeline::new(program(""), None).save());
    let reason = |bytes: &[u8]| Saved::read(bytes).err().unwrap();
    assert_eq!(reason(b"weir-state\x02\xa0"), Unreadable::Version(2));
    for (bytes, cause) in [
        (b"{}".to_vec(), "heading"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        ([&whole[..], &[0]].concat(), "after its end"),
        ([HEADING, b"\xa0"].concat(), "missing field"),
        ([HEADING, b"\x9b\0\0\0\xff\0\0\0\0"].concat(), "cut short"),
        ([HEADING, &[0x81; 1_000]].concat(), "too deeply"),
    ] {
        assert!(reason(&bytes).to_string().contains(cause), "{}", reason(&bytes));
    }
}

#[test]
fn a_damaged_byte_gives_an_error_or_a_pipeline_that_runs() {
    let mut twins = Twins::new(format!("stability.mode = 'adaptive'\n{SITE}"), Some(0.0), 6);
    for _ in 0..50 {
        let record = twins.anything();
        twins.push(record);
    }
    let (whole, mut restored) = (bytes_of(&twins.steady.save()), 0);
    for index in (HEADING.len()..whole.len()).step_by(whole.len() / 30) {
        let mut bytes = whole.clone();
        bytes[index] ^= 1;
        let Ok(saved) = Saved::read(&bytes) else { continue };
        let (mut pipeline, _) = Pipeline::restore(program(&twins.config), saved);
        pipeline.push(RecordId(99), &Record::Clock(time(100.0)));
        restored += usize::from(!pipeline.drain().is_empty());
    }
    assert!(restored > 5);
}

#[test]
fn a_cause_that_many_alerts_share_is_saved_once() {
    let rule = |number| format!("rules.r{number} = {{ match = 'a', alert.hold = '1h' }}\n");
    let mut twins = Twins::new((0..20).map(rule).collect(), Some(0.0), 0);
    twins.push(event(1.0, json!({"type": "a", "note": "n".repeat(100_000)})));
    twins.push(Record::Clock(time(10.0)));
    twins.restart();
    assert!((100_000..150_000).contains(&bytes_of(&twins.stopped.save()).len()));
    twins.push(Record::Clock(time(9_000.0)));
}
