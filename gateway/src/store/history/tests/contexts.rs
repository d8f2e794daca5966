//! The values of contexts.

use crate::model::{Derived, Event, Output, Value};
use crate::store::testing::{Site, at};
use crate::store::{Answer, Query};

fn set(site: &mut Site, name: &str, key: impl Into<Value>, value: &str) {
    let data = [("key", key.into()), ("value", value.into())].into_iter().collect();
    let event = Event { data, ..Event::new(format!("context.{name}"), at(0), "probe") }.into();
    site.store.history.add(Output::Event(Derived { event, causes: [].into(), publish: true }));
}

/// The keys on each page.
fn pages(site: &Site, name: Option<&str>) -> Vec<Vec<Value>> {
    let (mut pages, mut from) = (Vec::new(), None);
    loop {
        let answer = site.ask(Query::Contexts { name: name.map(Into::into), from });
        let Answer::Contexts(page) = answer else { panic!("no page: {answer:?}") };
        pages.push(page.values.iter().map(|(slot, _)| slot.key.value()).collect());
        let Some(next) = page.next else { return pages };
        from = Some(next);
    }
}

#[test]
fn a_number_and_its_text_are_two_keys() {
    let mut site = Site::new();
    set(&mut site, "bed", 7, "free");
    set(&mut site, "bed", "7", "taken");
    set(&mut site, "bed", 7.0, "taken");
    site.commit();
    assert_eq!(pages(&site, None), [[7.into(), "7".into()]]);
}

#[test]
fn long_values_come_in_pages_that_stay_within_the_name() {
    let (mut site, long) = (Site::new(), "x".repeat(600_000));
    for (name, key) in [("notes", "e"), ("note", "d"), ("note", "bb"), ("note", "c"), ("no", "a")] {
        set(&mut site, name, key, &long);
    }
    site.commit();
    assert_eq!(pages(&site, Some("note")), [vec!["bb".into(), "c".into()], vec!["d".into()]]);
    assert_eq!(pages(&site, None).concat(), ["a", "bb", "c", "d", "e"].map(Value::from));
}
