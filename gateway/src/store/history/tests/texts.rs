//! Evidence has each rule's text as it was then.

use crate::model::Alert;
use crate::store::history::texts;
use crate::store::testing::{Site, alert, at, rules};
use crate::store::{Branch, Case};

fn stored(site: &Site) -> Vec<String> {
    let all = site.store.history.queries().read(texts::all).unwrap();
    all.iter().map(ToString::to_string).collect()
}

fn text<'a>(case: &'a Case, branch: Branch) -> (&'a str, bool) {
    let text = &case.texts[&branch.text().unwrap()];
    (&text.toml, text.in_force)
}

#[test]
fn each_event_has_the_text_under_which_it_was_made_also_after_a_restart() {
    let mut site = Site::new();
    site.store.history.add(rules("first"));
    let reading = site.receive(1, "36");
    let hot = site.derive("hot", &[reading]);
    site.store.history.add(rules("second"));
    site.commit();
    let mut site = site.restart(|_| ());
    site.announce(alert("a", 2), &[hot]);
    site.store.history.add(rules("third"));
    site.announce(Alert { cleared: Some(at(9)), ..alert("a", 2) }, &[]);

    let case = site.case("a");
    let (root, end) = (case.raised_by.root(), case.cleared_by.as_ref().unwrap().root());
    let hot = root.causes().next().unwrap();
    assert_eq!(
        [hot, root, end].map(|branch| text(&case, branch)),
        [("first", false), ("second", false), ("third", true)]
    );
    assert_eq!(hot.causes().next().unwrap().text(), None);
}

#[test]
fn a_text_is_kept_once_and_only_while_something_names_it() {
    let mut site = Site::new();
    for text in ["used", "never used", "used"] {
        site.store.history.add(rules(text));
        site.commit();
    }
    site.announce(alert("a", 1), &[]);
    site.store.history.add(rules("of an event"));
    let reading = site.receive(1, "36");
    site.derive("hot", &[reading]);
    site.store.history.add(rules("in force"));
    site.commit();
    assert_eq!(stored(&site), ["in force", "of an event", "used"]);
    site.store.history.forget_events().unwrap();
    assert_eq!(stored(&site), ["in force", "used"]);

    // As a second replay under other rules does.
    site.announce(alert("a", 1), &[]);
    let case = site.case("a");
    assert_eq!(text(&case, case.raised_by.root()), ("in force", true));
    assert_eq!(stored(&site), ["in force"]);
}
