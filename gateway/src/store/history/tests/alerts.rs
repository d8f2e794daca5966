//! Alerts are found by id, and listed by filter.

use crate::model::{Alert, AlertChange, Output, Severity};
use crate::store::testing::{Site, alert, at, change};
use crate::store::{Answer, Filter, Lookup, Query};

fn site_with(alerts: impl IntoIterator<Item = Alert>) -> Site {
    let mut site = Site::new();
    alerts.into_iter().for_each(|alert| site.store.history.add(change(alert, &[])));
    site.commit();
    site
}

fn unannounced(alert: Alert) -> Output {
    Output::Alert(Box::new(AlertChange { alert, event: None, causes: [].into() }))
}

#[test]
fn alerts_are_listed_newest_first_by_any_filter() {
    let site = site_with([
        Alert { rule: "fall".into(), subject: Some("ann".into()), ..alert("c", 30) },
        Alert { severity: Severity::Critical, acked: Some(at(11)), ..alert("a", 10) },
        Alert { zone: Some("ward".into()), ..alert("b", 20) },
        Alert { cleared: Some(at(50)), ..alert("c2", 30) },
    ]);
    let all = Filter::default;
    for (filter, expected) in [
        (all(), "c2 c b a"),
        (Filter { since: Some(at(20)), ..all() }, "c2 c b"),
        (Filter { until: Some(at(30)), ..all() }, "b a"),
        (Filter { since: Some(at(30)), until: Some(at(10)), ..all() }, ""),
        (Filter { rule: Some("overheat".into()), ..all() }, "c2 b a"),
        (Filter { zone: Some("ward".into()), ..all() }, "b"),
        (Filter { subject: Some("ann".into()), ..all() }, "c"),
        (Filter { subject: Some("lab".into()), ..all() }, ""),
        (Filter { severity: Some(Severity::Critical), ..all() }, "a"),
        (Filter { active: true, ..all() }, "c b a"),
        (Filter { unacked: true, ..all() }, "c2 c b"),
        (Filter { active: true, unacked: true, zone: Some("lab".into()), ..all() }, "c"),
    ] {
        assert_eq!(site.list(filter.clone()), expected, "{filter:?}");
    }
}

#[test]
fn a_long_list_comes_in_pages_of_bounded_size() {
    let long =
        |n: i64| Alert { message: "x".repeat(300_000).into(), ..alert(&n.to_string(), n / 3) };
    let site = site_with((0..10).map(long));
    let first = site.ask(Query::Alerts { filter: Filter::default(), from: None, limit: 10 });
    assert!(matches!(first, Answer::Alerts(page) if page.alerts.len() == 4 && page.next.is_some()));
    let active = site.store.history.queries().active_alerts().unwrap();
    assert!(active.into_iter().eq((0..10).rev().map(long)));
}

#[test]
fn an_alert_is_counted_and_cleared_in_place() {
    let mut site = site_with([alert("a", 1), alert("b", 2)]);
    for (id, second, count) in [("a", 1, 2), ("b", 2, 2), ("a", 1, 3)] {
        site.store.history.add(unannounced(Alert { count, ..alert(id, second) }));
    }
    let cleared = Alert { count: 2, cleared: Some(at(9)), ..alert("b", 2) };
    site.announce(cleared.clone(), &[]);
    assert_eq!((site.case("a").alert.count, site.case("b").alert), (3, cleared));
    assert_eq!(site.list(Filter::default()), "b a");
    assert_eq!(site.list(Filter { active: true, ..Filter::default() }), "a");
}

#[test]
fn an_alert_that_was_never_announced_is_stored_too() {
    let mut site = Site::new();
    site.store.history.add(unannounced(Alert { suppressed: true, ..alert("a", 1) }));
    site.commit();
    assert_eq!(site.case("a").raised_by.root().event().kind, "alert.raised");
}

#[test]
fn a_prefix_is_enough_if_one_id_has_it() {
    let site = site_with(["ab", "abc", "abd1", "b"].map(|id| alert(id, 1)));
    assert_eq!(site.case("abd").alert.id, "abd1");
    assert_eq!(site.case("ab").alert.id, "ab");
    assert!(matches!(site.ask(Query::Alert("ac".into())), Answer::Alert(Lookup::Unknown)));
    assert!(matches!(
        site.ask(Query::Alert("a".into())),
        Answer::Alert(Lookup::Ambiguous { alerts, more: false }) if alerts.len() == 3
    ));
}

#[test]
fn filters_together_find_what_looking_at_every_alert_would_from_either_end() {
    let made = |n: i64| Alert {
        rule: format!("r{}", n % 3).into(),
        zone: Some(format!("z{}", n % 5).into()),
        acked: (n % 7 > 1).then(|| at(n)),
        ..alert(&n.to_string(), n / 2)
    };
    let site = site_with((0..200).map(made));
    for (rule, zone, unacked) in (0..32).map(|n| (n % 4, n / 4 % 4, n >= 16)) {
        let filter = Filter {
            rule: Some(format!("r{rule}").into()),
            zone: Some(format!("z{zone}").into()),
            unacked,
            since: Some(at(10)),
            until: Some(at(90)),
            ..Filter::default()
        };
        let meets = |n: &i64| n % 3 == rule && n % 5 == zone && (!unacked || n % 7 <= 1);
        let expected: Vec<_> = (20..180).rev().filter(meets).map(|n| n.to_string()).collect();
        assert_eq!(site.list(filter.clone()), expected.join(" "));
        let Answer::Oldest(page) = site.ask(Query::Oldest { filter, from: None }) else { panic!() };
        assert!(page.alerts.iter().map(|alert| &*alert.id).eq(expected.last().map(|id| &**id)));
    }
}
