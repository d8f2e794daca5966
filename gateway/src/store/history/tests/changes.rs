//! An alert changes over its life, and the index and the log of changes follow.

use crate::model::{Alert, AlertChange, Output, Severity, Signature};
use crate::store::testing::{Site, alert, at, change, output};
use crate::store::{Answer, Bookmark, ChangePage, Filter, Query};

fn add(site: &mut Site, alert: &Alert, event: Option<&str>) {
    let event = event.map(|kind| output("e", kind, at(5), &[]));
    let change = AlertChange { alert: alert.clone(), event, causes: [].into() };
    site.store.history.add(Output::Alert(change.into()));
}

fn page(site: &Site, filter: &Filter, from: Option<Bookmark>) -> ChangePage {
    let answer = site.ask(Query::Changes { filter: filter.clone(), from });
    let Answer::Changes(page) = answer else { panic!("no changes: {answer:?}") };
    page
}

fn log(site: &Site, filter: Filter) -> String {
    let changes = page(site, &filter, Some(Bookmark::default())).changes.into_iter();
    let brief = changes.map(|it| format!("{} {}", it.kind.name(), it.alert.count));
    brief.collect::<Vec<_>>().join(", ")
}

/// An alert goes through every state, with a further report between each two.
fn live(site: &mut Site, mut after_each: impl FnMut(&mut Site)) -> Alert {
    type Step = (fn(&mut Alert), Option<&'static str>);
    let steps: [Step; 7] = [
        (|alert| alert.suppressed = true, None),
        (|alert| alert.suppressed = false, Some("alert.raised")),
        (|alert| alert.severity = Severity::Critical, Some("alert.escalated")),
        (|_| (), Some("alert.escalated")),
        (|alert| alert.suppressed = true, None),
        (|alert| alert.acked = Some(at(7)), None),
        (|alert| alert.cleared = Some(at(9)), None),
    ];
    let mut alert = alert("a", 1);
    for (step, event) in steps {
        step(&mut alert);
        add(site, &alert, event);
        if alert.cleared.is_none() {
            alert.count += 1;
            add(site, &alert, None);
        }
        after_each(site);
    }
    site.commit();
    alert
}

#[test]
fn each_change_is_logged_with_the_alert_as_it_was_wherever_commits_fall() {
    for after_each in [|_: &mut Site| (), Site::commit] {
        let mut site = Site::new();
        let last = live(&mut site, after_each);
        assert_eq!(
            log(&site, Filter::default()),
            "raised 1, announced 2, escalated 3, escalated 4, suppressed 5, acked 6, cleared 7"
        );
        assert_eq!(site.store.history.queries().alert("a").unwrap(), Some(last));
    }
}

#[test]
fn the_change_that_takes_an_alert_out_of_a_filter_is_still_told() {
    let mut site = Site::new();
    live(&mut site, |_| ());
    let all = Filter::default;
    assert!(log(&site, Filter { active: true, ..all() }).ends_with("acked 6, cleared 7"));
    assert!(log(&site, Filter { unacked: true, ..all() }).ends_with("suppressed 5, acked 6"));
    let critical = Filter { severity: Some(Severity::Critical), ..all() };
    assert!(log(&site, critical).starts_with("escalated 3"));
    assert_eq!(log(&site, Filter { since: Some(at(2)), ..all() }), "");
}

#[test]
fn the_index_follows_an_alert_through_its_life() {
    let all = Filter::default;
    let filters = [
        Filter { severity: Some(Severity::Warning), ..all() },
        Filter { severity: Some(Severity::Critical), ..all() },
        Filter { unacked: true, ..all() },
        Filter { active: true, ..all() },
    ];
    let mut listed = Vec::new();
    live(&mut Site::new(), |site| {
        site.commit();
        listed.push(filters.clone().map(|filter| format!("{:-<1}", site.list(filter))).concat());
    });
    assert_eq!(listed, ["a-aa", "a-aa", "-aaa", "-aaa", "-aaa", "-a-a", "-a--"]);
}

#[test]
fn a_flood_of_reports_waits_as_two_changes() {
    let mut site = Site::new();
    site.announce(alert("a", 1), &[]);
    (2..1_000).for_each(|count| add(&mut site, &Alert { count, ..alert("a", 1) }, None));
    assert_eq!(site.store.history.pending(), 2);
    site.commit();
    assert_eq!((site.case("a").alert.count, &*log(&site, Filter::default())), (999, "raised 1"));
}

#[test]
fn an_alert_that_has_cleared_is_acknowledged_in_place() {
    for event in [None, Some("alert.acked")] {
        let mut site = Site::new();
        let (hot, cool) = (site.receive(1, "36"), site.receive(9, "20"));
        site.announce(alert("ab", 1), &[hot]);
        site.announce(Alert { cleared: Some(at(9)), ..alert("ab", 1) }, &[cool]);
        let (before, queries) = (site.case("ab"), site.store.history.queries().clone());
        assert_eq!(queries.alert("a").unwrap(), None);

        let mut past = Alert { acked: Some(at(60)), ..queries.alert("ab").unwrap().unwrap() };
        past.handling.acked = Some(Signature { by: Some("ann".into()), note: None });
        add(&mut site, &past, event);
        site.commit();
        let after = site.case("ab");
        assert!(after.trees().eq(before.trees()));
        assert_eq!(after.alert, past);
        assert_eq!(site.list(Filter { unacked: true, ..Filter::default() }), "");
        assert_eq!(log(&site, Filter::default()), "raised 1, cleared 1, acked 1");
    }
}

#[test]
fn a_bookmark_outlasts_a_restart_and_pages_hold_each_change_once() {
    let mut site = Site::new();
    site.announce(alert("old", 1), &[]);
    let mut bookmark = page(&site, &Filter::default(), None).next;
    let mut site = site.restart(|_| ());
    for n in 0..10 {
        let long = Alert { message: "x".repeat(300_000).into(), ..alert(&n.to_string(), 9 - n) };
        site.store.history.add(change(long, &[]));
    }
    site.commit();
    let mut pages = Vec::new();
    for _ in 0..4 {
        let ChangePage { changes, next, more } = page(&site, &Filter::default(), Some(bookmark));
        pages.push((changes.iter().map(|change| &*change.alert.id).collect::<String>(), more));
        bookmark = next;
    }
    let expected = [("0123", true), ("4567", true), ("89", false), ("", false)];
    assert_eq!(pages, expected.map(|(ids, more)| (ids.to_owned(), more)));
}
