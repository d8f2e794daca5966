use std::io::{Read, Write};

use clap::Parser;
use flate2::write::GzEncoder;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Default, PartialEq)]
struct Found {
    events: Vec<Value>,
    /// Rejections, then warnings or a refusal.
    said: Vec<String>,
}

fn read_from(file: impl Read, flags: &str) -> Found {
    let options = Flags::parse_from(format!("weir {flags}").split_whitespace()).options;
    let reading = Reading::new(options, &TimeZone::UTC, ["value".into()].into()).unwrap();
    let (mut file, mut found) = (Recording::new("f", file, &reading).unwrap(), Found::default());
    loop {
        let more = file.read(|place, entry| {
            match entry.and_then(crate::ingest::line_value) {
                Ok(event) => found.events.push(serde_json::to_value(event)?),
                Err(reason) => found.said.push(format!("f:{place}: {reason}")),
            }
            Ok(())
        });
        match more {
            Ok(true) => continue,
            Ok(false) => found.said.extend(file.warnings()),
            Err(refusal) => found.said.push(refusal.to_string()),
        }
        return found;
    }
}

/// Gives one byte at a time, as a slow pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

fn read(file: impl AsRef<[u8]>, flags: &str) -> Found {
    let found = read_from(file.as_ref(), flags);
    assert_eq!(read_from(Trickle(file.as_ref()), flags), found);
    found
}

impl Found {
    fn column(&self, name: &str) -> Value {
        self.events.iter().map(|event| event[name].clone()).collect()
    }

    #[track_caller]
    fn says(&self, starts: &[&str]) -> &Self {
        let mut pairs = self.said.iter().zip(starts);
        let agrees = pairs.all(|(said, start)| said.starts_with(start));
        assert!(agrees && self.said.len() == starts.len(), "{self:#?}");
        self
    }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::none());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

const CLEAN: &str = "time,zone,value\n2026-01-13 08:00,café,1036.5\n2026-01-05 20:00:30,lab,-2\n";

fn clean() -> Vec<Value> {
    vec![
        json!({"type": "t", "time": "2026-01-13T08:00:00Z", "zone": "café", "value": 1036.5}),
        json!({"type": "t", "time": "2026-01-05T20:00:30Z", "zone": "lab", "value": -2}),
    ]
}

#[test]
fn a_table_reads_the_same_however_it_is_laid_out() {
    let (a, b) = ("2026-01-13 08:00", "2026-01-05 20:00:30");
    for file in [
        CLEAN.to_owned(),
        CLEAN.replace(',', "\t").replace('\n', "\r"),
        CLEAN.replace(',', " "),
        CLEAN.replace('\n', ",\r\n\r\n,,,\r\n"),
        format!("# {CLEAN}"),
        format!("sep=~\n{}", CLEAN.replace(',', "~")),
        format!(
            "Lab report, by zone\n\nSource,Probe 3\n# time is UTC\n{CLEAN}# end\nTotal,,1034.5"
        ),
        format!("Details;;Values\nTIME ; Zone ; Value\n;;°C\n{a};café;1.036,5\n{b};lab;−2,0"),
        format!("time,zone,value\n{a}, \"café\" ,\"1,036.5\"\n\u{feff}value,time,zone\n-2,{b},lab"),
        format!(
            "| time | zone | value |\n|---|---|--:|\n| {a} | café | 1 036,5 |\n| {b} | lab | -2 |"
        ),
        format!("time  \tzone\t\tvalue\t\n----\t--\t--\n{a}\t\tcafé\t\t1036.5\n{b} \tlab\t\t\t-2"),
        format!("\"time\",\"zone\",\"value\"\n\"1\",{a},café,1036.5\n\"2\",{b},lab,-２e+00"),
        ",date,time,zone,value\n0,2026-01-13,08:00,café,1036.5\n1,2026-01-05,20:00:30,lab,-2"
            .into(),
        "time,zone,value\n13.01.2026 8:00,café,1036.5\n05.01.2026 20:00:30,lab,-2".into(),
        "time,zone,value\n1/13/26 8:00 AM,café,1036.5\n1/5/26 8:00:30 PM,lab,-2".into(),
        "time,zone,value\n20260113080000,café,1036.5\n20260105200030,lab,-2".into(),
    ] {
        assert_eq!(read(&file, "--type t").says(&[]).events, clean(), "{file}");
    }
}

#[test]
fn a_name_may_have_a_space_in_an_aligned_table() {
    let file = "Start time \tEnd time\tPlace\n2026-01-05 08:00\t\t2026-01-05 09:00\t\tHall";
    let event = json!({"type": "t", "time": "2026-01-05T08:00:00Z", "End time": "2026-01-05 09:00", "Place": "Hall"});
    assert_eq!(read(file, "--type t --map start_time=time").events, [event]);
    assert!(read(file, "--type t").said[0].contains("add --map \"Start time\"=time"));
}

#[test]
fn every_form_reads_the_same_however_it_is_encoded() {
    let pretty = |value: &Value| format!("{value:#}");
    for text in [
        CLEAN.to_owned(),
        json!(clean()).to_string(),
        pretty(&json!(clean())),
        clean().iter().map(pretty).collect(),
        clean().iter().map(|event| format!("{event}\r\n")).collect(),
    ] {
        let marked = format!("\u{feff}{text}");
        let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (first, second) = text.as_bytes().split_at(30);
        for file in [
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
            [gzipped(first), gzipped(second)].concat(),
            gzipped(&little),
            little,
            marked.into(),
        ] {
            assert_eq!(read(file, "--type t").events, clean(), "{text}");
        }
    }
}

#[test]
fn what_can_be_read_two_ways_is_refused_with_its_flag() {
    for (row, refusal, flag, field, value) in [
        (
            "01/02/2026;1",
            "--date-order dmy",
            "--date-order dmy",
            "time",
            json!("2026-02-01T00:00:00Z"),
        ),
        (
            "01/02/2026;1",
            "--date-order mdy",
            "--date-order mdy",
            "time",
            json!("2026-01-02T00:00:00Z"),
        ),
        (
            "26/01/13;1",
            "--date-order ymd",
            "--date-order ymd",
            "time",
            json!("2026-01-13T00:00:00Z"),
        ),
        (
            "46027,5;1",
            "--time-unit days",
            "--time-unit days",
            "time",
            json!("2026-01-05T12:00:00Z"),
        ),
        ("0;1,234", "--decimal comma", "--decimal comma", "value", json!(1.234)),
        ("0;1,234", "--decimal point", "--decimal point", "value", json!(1234)),
        ("0;1.234", "--decimal comma", "--decimal comma", "value", json!(1234)),
    ] {
        let file = format!("time;value\n{row}\n{row}");
        let refused = read(&file, "--type t");
        assert!(refused.says(&["f:2: column "]).said[0].contains(refusal), "{refused:?}");
        assert_eq!(read(&file, &format!("--type t {flag}")).column(field), json!([value, value]));
    }
}

#[test]
fn a_row_far_down_settles_those_above_it() {
    let file = format!("time;value\n{}13/02/2026;0,5", "01/02/2026;1,234\n".repeat(1_000));
    let first = json!({"type": "t", "time": "2026-02-01T00:00:00Z", "value": 1.234});
    assert_eq!(read(file, "--type t").says(&[]).events[0], first);
    let lines = "{\"time\": \"01/02/2026\"}\n{\"time\": \"01/13/2026\"}";
    assert_eq!(read(lines, "").events[0]["time"], "2026-01-02T00:00:00Z");
}

#[test]
fn an_id_keeps_every_digit() {
    let ids = ["007", "4512E200", "303400000000000000000001", "10.125.131.117", "0"];
    let rows: String = ids.iter().map(|id| format!("0;{id};{id}\n")).collect();
    let file =
        format!("time;subject;epc\n{rows}0;=\"01\";9007199254740993\n0;3,03E+23;1\n0;1;3.03E+23");
    let found = read(file, "--type t --decimal comma");
    assert_eq!(found.column("subject"), json!([ids[0], ids[1], ids[2], ids[3], "0", "01"]));
    assert_eq!(
        found.column("epc"),
        json!([ids[0], ids[1], ids[2], ids[3], 0, 9007199254740993_u64])
    );
    found.says(&[
        "f:8: column \"subject\": a spreadsheet has rounded this id to \"3,03E+23\"",
        "f:9: column \"epc\": a spreadsheet has rounded this id",
    ]);
}

#[test]
fn a_bad_row_costs_only_itself() {
    let file = "time,note,value\n1,\"a, \"\"b\"\"\nc\",1\n2,\"open,2\n3,x\n4,x,36,5\nsoon,x,5\n\
                6,\"\",NA\n1.76757E+12,x,7\n8,TRUE,8 kg";
    let found = read(file, "--type t");
    assert_eq!(found.column("note"), json!(["a, \"b\"\nc", null, true]));
    assert_eq!(found.column("value"), json!([1, null, "8 kg"]));
    found.says(&[
        "f:4: the quote that opens cell 2 is never closed",
        "f:5: it has 2 cells, and the table 3",
        "f:6: it has 4 cells",
        "f:7: column \"time\": \"soon\" is not a time",
        "f:9: column \"time\": a spreadsheet has rounded this time",
        "f:10: column \"value\": \"8 kg\" is not a number",
    ]);
}

#[test]
fn text_among_numbers_is_warned_of_once() {
    let file = "time,value,note\n1,about 3,fine\n2,4,fine\n3,low,fine";
    read(file, "--type t").says(&["f:2: column \"value\": \"about 3\" is not a number"]);
}

#[test]
fn a_broken_element_costs_only_itself() {
    let faults = [
        r#"{"n": 2"#,
        r#"{"n": "2}"#,
        r#"{"n: 2}"#,
        r#"{"n": 2]"#,
        r#"{"n": oops}"#,
        "oops",
        "{\n    \"n\" {\n      \"m\": 2\n    }\n  }",
    ];
    let separately = faults.iter().chain(&[r#"{"n": [2"#, r#"{"n":"#]).map(|fault| (fault, "\n  "));
    for (fault, gap) in separately.chain(faults[..6].iter().map(|fault| (fault, ""))) {
        let file = format!(r#"[{gap}{{"n": 1}},{gap}{fault},{gap}{{"n": 3}},{gap}{{"n": 4}}]"#);
        let found = read(&file, "");
        assert_eq!(found.column("n"), json!([1, 3, 4]), "{file}");
        found.says(&[if gap.is_empty() { "f:1: element 2: not JSON" } else { "f:3: not JSON" }]);
    }
}

#[test]
fn columns_and_keys_are_mapped_alike() {
    let flags = "--map day=time --map at=time --map tag.epc=subject --map x=position.x \
                 --map y=position.y --map junk= --map kind=type --source r1 --timezone +01:00";
    let event = json!({
        "type": "read", "time": "2026-01-05T07:00:00Z", "source": "r1", "subject": "007",
        "position": {"x": 1, "y": 2.5}, "data": {"type": "PIR"},
    });
    for file in [
        "At,Day,tag.epc,x,y,junk,kind,type\n08:00,2026-01-05,007,1,2.5,j,read,PIR",
        r#"{"at":"08:00","day":"2026-01-05","tag":{"epc":"007"},"x":1,"y":2.5,"junk":0,"kind":"read","type":"PIR"}"#,
    ] {
        assert_eq!(read(file, flags).says(&[]).events, std::slice::from_ref(&event));
    }
    for file in ["stamp,n\n1,2", r#"{"stamp": 1}"#] {
        let found = read(file, "--type t --map stmap=time");
        assert!(found.said[0].contains("\"stmap\" (did you mean \"stamp\"?)"), "{found:?}");
    }
}

#[test]
fn a_table_that_lacks_our_names_is_told_which_flags_it_needs() {
    let found = read("n,stamp\n1,2026-01-05", "");
    assert!(found.says(&["f:1: no column is the type"]).said[0].contains("--map stamp=time"));
    read("1767571200,5", "").says(&["f:1: it is neither JSON nor a table with a header"]);
    assert_eq!(read("1767571200,5", "--type t --columns time,n").column("n"), json!([5]));
}

#[test]
fn what_a_cut_archive_still_has_is_read_and_its_half_row_is_not() {
    let file = gzipped(b"time,value\n1,1\n2,36.5\n");
    let found = read(&file[..file.len() - 12], "--type t");
    assert_eq!(found.says(&["f:3: the file is damaged or cut short"]).column("value"), json!([1]));
}

#[test]
fn an_endless_line_or_element_costs_only_itself() {
    for (start, end) in [("{}\n", "\n{}"), ("[{},{\"a\":\"", "\"},{}]"), ("time\n1\n", "\n2")] {
        let endless = io::repeat(b'x').take(2 * lines::MAX_LINE as u64 + 1);
        let found = read_from(start.as_bytes().chain(endless).chain(end.as_bytes()), "--type t");
        assert!(found.events.len() == 2 && found.said[0].contains("the limit is"), "{found:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_file_panics_or_depends_on_how_it_is_cut(
        file in r#"(time,a\n|time;a;\n|\[\{|sep=)?(time|[,;\t "\n\n\r#=é{}\[\]:+-]|1|2\.5|1/2/2026|8:00|GMT){0,30}"#
    ) {
        read(file, "--type t");
    }

    #[test]
    fn any_cells_that_are_written_as_csv_are_read_back(
        zones in prop::collection::vec(r#"[a-c]([,;\t "\n#é]{0,4}[a-c])?"#, 1..6),
        separator in prop::sample::select(b",;\t|".to_vec()),
    ) {
        let mut file = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        file.write_record(["zone", "time"]).unwrap();
        zones.iter().for_each(|zone| file.write_record([zone, "1767571200"]).unwrap());
        prop_assert_eq!(read(file.into_inner().unwrap(), "--type t").column("zone"), json!(zones));
    }
}

#[test]
fn a_quoted_header_is_found_though_it_has_no_name_of_ours_and_the_rows_are_numbered() {
    let rows = "\"1\",\"2026-01-05 14:19:00\",23.7\n\"2\",\"2026-01-05 14:20:00\",23.8\n";
    let found = read_from(format!("\"date\",\"Temp\"\n{rows}").as_bytes(), "--type t");
    assert!(found.said.concat().contains("\"date\", \"Temp\""), "{found:?}");
}
