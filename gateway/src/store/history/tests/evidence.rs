//! Evidence is whole where it can be, bounded where it cannot, and never wrong.

use std::sync::Arc;

use crate::model::{Alert, Event, Message, Origin, Record, RecordId};
use crate::store::testing::{Site, alert, at, input, output};
use crate::store::{Branch, Evidence, codec};

/// `id(causes)` for an output and the payload for an input; `^` if repeated, `+n` for omitted causes.
fn sketch(branch: Branch) -> String {
    if branch.event().rule().is_none() {
        let payload = branch.message().map_or(&b"?"[..], |message| &message.payload);
        return String::from_utf8_lossy(payload).into();
    }
    if branch.is_repeated() {
        return format!("^{}", branch.event().id);
    }
    let omitted = (branch.causes_omitted() > 0).then(|| format!("+{}", branch.causes_omitted()));
    let causes: Vec<_> = branch.causes().map(sketch).chain(omitted).collect();
    format!("{}({})", branch.event().id, causes.join(" "))
}

fn branches(branch: Branch) -> usize {
    1 + branch.causes().map(branches).sum::<usize>()
}

fn evidence(site: &mut Site, causes: &[Arc<Event>]) -> Evidence {
    site.announce(alert("a", 100), causes);
    site.case("a").raised_by
}

#[test]
fn evidence_reaches_the_messages_across_restarts_and_outlives_the_journal() {
    let mut site = Site::new();
    let readings = [site.receive(1, "36"), site.receive(2, "37")];
    let hot = site.derive("hot", &readings);
    site.commit();

    let mut site = site.restart(|_| ());
    let (door, cool) = (site.receive(3, "open"), site.receive(4, "20"));
    site.announce(alert("a", 3), &[hot, door]);
    site.announce(Alert { cleared: Some(at(4)), ..alert("a", 3) }, &[cool]);

    let site = site.restart(|folder| std::fs::remove_dir_all(folder.join("journal")).unwrap());
    let case = site.case("a");
    assert_eq!(sketch(case.raised_by.root()), "a(hot(36 37) open)");
    assert_eq!(sketch(case.cleared_by.unwrap().root()), "a-end(20)");
}

#[test]
fn inputs_that_share_an_id_stay_apart_and_their_own_causes_lead_nowhere() {
    let mut site = Site::new();
    let readings = ["first", "second"].map(|payload| {
        Arc::new(Event { causes: vec!["hot".into()], ..(*site.receive(1, payload)).clone() })
    });
    let hot = site.derive("hot", &readings);
    let evidence = evidence(&mut site, &[hot]);
    assert_eq!(sketch(evidence.root()), "a(hot(first second))");
    assert_eq!(branches(evidence.root()), 4);
}

#[test]
fn a_cause_with_a_wrong_record_gets_no_message_rather_than_anothers() {
    let mut site = Site::new();
    let real = site.receive(1, "36");
    let Origin::Input { record, .. } = real.origin else { unreachable!() };
    let forged = [0, record, record + 1, u64::MAX].map(|id| Arc::new(input(2, RecordId(id))));
    let causes = [&forged[..], &[real]].concat();
    assert_eq!(sketch(evidence(&mut site, &causes).root()), "a(? ? ? ? 36)");
}

#[test]
fn a_line_of_a_file_is_found_whatever_arrival_it_was_journaled_with() {
    let mut site = Site::new();
    let line = Message {
        received: at(0),
        topic: "".into(),
        payload: "36".into(),
        retained: false,
        postmark: Default::default(),
    };
    let record = site.store.journal.append(&Record::Message(line)).unwrap();
    site.store.journal.flush().unwrap();
    assert_eq!(sketch(evidence(&mut site, &[input(5, record).into()]).root()), "a(36)");
}

#[test]
fn outputs_that_were_made_up_or_cause_themselves_do_no_harm() {
    let mut site = Site::new();
    let invented = output("invented", "hot", at(1), &[site.receive(1, "36")]);
    let circle = site.derive("circle", &[output("circle", "hot", at(1), &[])]);
    let evidence = evidence(&mut site, &[invented, circle]);
    assert_eq!(sketch(evidence.root()), "a(invented(+1) circle(^circle))");
}

#[test]
fn what_two_branches_share_is_explained_once() {
    let mut site = Site::new();
    let mut level = vec![site.receive(1, "36")];
    for depth in 0..25 {
        level = ["l", "r"].map(|side| site.derive(&format!("{side}{depth}"), &level)).into();
    }
    let evidence = evidence(&mut site, &level);
    assert!(sketch(evidence.root()).contains("r2(l1(^l0 ^r0) r1(l0(36) r0(36)))"));
    assert_eq!((evidence.nodes.len(), branches(evidence.root())), (52, 101));
}

#[test]
fn a_deep_chain_is_cut_and_says_so() {
    let mut site = Site::new();
    let reading = site.receive(1, "36");
    let top = (0..100).fold(reading, |cause, depth| site.derive(&depth.to_string(), &[cause]));
    assert!(sketch(evidence(&mut site, &[top]).root()).contains("71(70(+1))"));
}

#[test]
fn a_wide_tree_keeps_its_top_and_the_messages_of_its_latest_branch() {
    let mut site = Site::new();
    let mut window = |n: i64| {
        let readings: Vec<_> = (0..70).map(|k| site.receive(n, format!("{n}.{k}"))).collect();
        site.derive(&format!("w{n}"), &readings)
    };
    let windows: Vec<_> = (0..64).map(&mut window).collect();
    let evidence = evidence(&mut site, &windows);
    let sketch = sketch(evidence.root());
    assert!(sketch.starts_with("a(w0(+70) w1(+70)"));
    assert!(sketch.contains("63.31 63.38") && sketch.ends_with("63.69 +6))"));
    assert_eq!(branches(evidence.root()), 2_000);
}

#[test]
fn a_huge_message_is_cut_and_kept_once_for_all_its_events() {
    let mut site = Site::new();
    let whole = site.receive(1, "x".repeat(1 << 20));
    let event = |n: i64| {
        let mut event = Event { subject: Some("é".repeat(9_000).into()), ..(*whole).clone() };
        event.data.insert("picture", "x".repeat(100_000));
        event.data.insert("value", n);
        Arc::new(event)
    };
    let evidence = evidence(&mut site, &(0..20).map(event).collect::<Vec<_>>());
    let last = evidence.root().causes().last().unwrap();
    assert!(last.is_cut());
    assert_eq!(serde_json::to_string(&last.event().data).unwrap(), r#"{"value":19}"#);
    let message = last.message().unwrap();
    assert_eq!((message.payload.len(), message.omitted), (4_096, (1 << 20) - 4_096));
    assert!(codec::encode(&evidence).unwrap().len() < 16_000);
}
