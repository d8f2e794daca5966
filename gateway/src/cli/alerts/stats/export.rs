//! Stats for programs: one object, or a row for each group.

use serde_json::{Value as Json, json};

use super::{COLUMNS, Report, noisiest};
use crate::model::Duration;
use crate::store::{Tally, Waits};

const WAITS: [&str; 3] = ["median", "p90", "longest"];

pub fn object(report: &Report) -> Json {
    let counts = |tally: Tally| COLUMNS.map(|(name, count)| (name, json!(count(&tally))));
    let list = |field, groups: Vec<(Json, Tally)>| -> Json {
        let group = |(name, tally)| [(field, name)].into_iter().chain(counts(tally));
        groups.into_iter().map(|named| group(named).collect::<Json>()).collect()
    };
    let waits = |waits: &Waits| -> Json {
        let times = WAITS.into_iter().zip(seconds(waits));
        [("alerts", json!(waits.count()))].into_iter().chain(times).collect()
    };
    let [(_, buckets), (_, rules), (_, zones)] = groups(report);
    let parts = [
        ("bucket", json!(report.buckets.as_ref().map(|buckets| buckets.name))),
        ("buckets", list("start", buckets)),
        ("rules", list("rule", rules)),
        ("zones", list("zone", zones)),
        ("until_acked", waits(&report.stats.until_acked)),
        ("until_cleared", waits(&report.stats.until_cleared)),
    ];
    counts(report.stats.total).into_iter().chain(parts).collect()
}

pub fn rows(report: &Report) -> Vec<Vec<Json>> {
    let header = ["group", "name"].into_iter().chain(COLUMNS.map(|(name, _)| name)).chain(WAITS);
    let mut rows = vec![header.map(Json::from).collect::<Vec<_>>()];
    let total = ("total", vec![(Json::Null, report.stats.total)]);
    for (group, members) in [total].into_iter().chain(groups(report)) {
        rows.extend(members.into_iter().map(|(name, tally)| {
            let counts = COLUMNS.map(|(_, count)| json!(count(&tally)));
            [json!(group), name]
                .into_iter()
                .chain(counts)
                .chain(WAITS.map(|_| Json::Null))
                .collect()
        }));
    }
    let stats = &report.stats;
    for (name, waits) in [("acked", &stats.until_acked), ("cleared", &stats.until_cleared)] {
        let start = [json!("until"), json!(name), json!(waits.count())];
        let blanks = COLUMNS[1..].iter().map(|_| Json::Null);
        rows.push(start.into_iter().chain(blanks).chain(seconds(waits)).collect());
    }
    rows
}

fn groups(report: &Report) -> [(&'static str, Vec<(Json, Tally)>); 3] {
    let (rules, zones) = (noisiest(&report.stats.rules), noisiest(&report.stats.zones));
    [
        ("bucket", report.over_time().map(|(start, tally)| (json!(start), tally)).collect()),
        ("rule", rules.into_iter().map(|(rule, tally)| (json!(rule), *tally)).collect()),
        ("zone", zones.into_iter().map(|(zone, tally)| (json!(zone), *tally)).collect()),
    ]
}

fn seconds(waits: &Waits) -> [Json; WAITS.len()] {
    [waits.percentile(50), waits.percentile(90), waits.longest()]
        .map(|wait| json!(wait.map(Duration::secs)))
}
