//! A twin that looks at each device's times after the fact.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::testing::{Report, Rig, at, event, json};
use weir_sdk::{ReportKind, Time};

use crate::Watchdog;

/// Device 0 is expected every 4s from the start, and the others get the rule's 7s.
const TIMEOUTS: [u32; 3] = [4, 7, 7];

fn naive(device: usize, heard: &[(u32, usize)]) -> Vec<(Time, ReportKind)> {
    let (mut last, mut told) = ((device == 0).then_some(0), Vec::new());
    for (now, _) in heard.iter().filter(|(_, source)| *source == device) {
        let due = last.replace(*now).map(|last| last + TIMEOUTS[device]).filter(|due| due < now);
        told.extend(
            due.into_iter()
                .flat_map(|due| [(at(due), ReportKind::Begin), (at(*now), ReportKind::End)]),
        );
    }
    told.extend(last.map(|last| (at(last + TIMEOUTS[device]), ReportKind::Begin)));
    told
}

/// At each cut the batch ends and the rule restarts.
fn real(heard: &[(u32, usize)], cuts: &[u32]) -> Vec<Report> {
    let rig = Rig::new(json!({ "timeout": "7s" }))
        .site(json!({ "devices": { "0": { "expect_every": "4s" } } }));
    let mut rule = rig.keyed::<Watchdog>().unwrap();
    heard
        .iter()
        .for_each(|(secs, device)| rule.send(event(*secs, "t", json!({ "source": device }))));
    let reports = cuts.iter().chain(&[999]).flat_map(|cut| {
        rule.restart();
        rule.advance_to(at(*cut))
    });
    reports.collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_the_twin_however_it_is_cut_and_restarted(
        mut heard in prop::collection::vec((0..60u32, 0..3usize), 0..30),
        cuts in prop::collection::btree_set(0..70u32, 0..20),
    ) {
        heard.sort_unstable();
        let reports = real(&heard, &Vec::from_iter(cuts));
        prop_assert_eq!(&reports, &real(&heard, &[]));
        for device in 0..3 {
            let own = reports.iter().filter(|report| report.key.to_string() == device.to_string());
            prop_assert_eq!(own.map(|report| (report.time, report.kind)).collect::<Vec<_>>(), naive(device, &heard));
        }
    }
}
