//! The outbox keeps what the broker has not acknowledged.

use crate::store::Destination::{self, Broker};
use crate::store::testing::Site;
use crate::store::{OutboxId, Outgoing};

fn message(topic: &str) -> Outgoing {
    let (alert, payload) = (topic.starts_with("alert"), vec![0; 1_000].into());
    Outgoing { topic: topic.into(), payload, alert, ..Outgoing::default() }
}

fn enqueue(site: &mut Site, topic: &str) -> OutboxId {
    site.store.history.enqueue(&Broker, message(topic))
}

fn dropped(site: &Site) -> Vec<u64> {
    site.store.history.outboxes().map(|(.., dropped)| dropped).collect()
}

/// The topics of the stored messages, read two at a time.
fn topics(site: &Site) -> String {
    let (mut topics, mut from) = (Vec::new(), OutboxId::default());
    loop {
        let page = site.store.history.queries().outbox(from, 2).unwrap();
        let Some((last, _)) = page.last() else { return topics.join(" ") };
        from = OutboxId(last.0 + 1);
        topics.extend(page.into_iter().map(|(_, message)| message.topic));
    }
}

#[test]
fn what_is_not_acknowledged_is_there_in_order_after_a_restart() {
    let mut site = Site::new();
    let ids = ["a", "b", "c", "d", "e"].map(|topic| enqueue(&mut site, topic));
    site.store.history.acknowledge(&Broker, ids[1]);
    site.commit();
    site.store.history.acknowledge(&Broker, ids[4]);
    site.commit();

    let mut site = site.restart(|_| ());
    assert!(enqueue(&mut site, "f") > ids[4]);
    site.commit();
    assert_eq!(topics(&site), "a c d f");
}

#[test]
fn a_full_outbox_drops_the_oldest_that_are_not_alerts_and_counts_them() {
    let mut site = Site::new();
    site.store.history.outbox_room = 3_500;
    let ids = ["alert1", "a", "b", "alert2", "c"].map(|topic| enqueue(&mut site, topic));
    site.commit();
    assert_eq!((&*topics(&site), dropped(&site)), ("alert1 alert2 c", vec![2]));

    site.store.history.acknowledge(&Broker, ids[1]);
    for topic in ["alert3", "alert4"] {
        enqueue(&mut site, topic);
    }
    site.commit();
    let site = site.restart(|_| ());
    assert_eq!(topics(&site), "alert1 alert2 alert3 alert4");
    assert_eq!(dropped(&site), [3]);

    let mut site = site;
    site.store.history.outbox_room = 1_700;
    enqueue(&mut site, "alert5");
    site.commit();
    assert_eq!((&*topics(&site), site.store.history.dropped_alerts()), ("alert3 alert4 alert5", 2));
}

#[test]
fn a_full_webhook_drops_alerts_last_and_takes_no_room_from_the_broker() {
    let (mut site, pager) = (Site::new(), Destination::Webhook("pager".into()));
    site.store.history.outbox_room = 7_000;
    enqueue(&mut site, "a");
    for topic in ["alert1", "alert2", "alert3", "alert4", "b"] {
        site.store.history.enqueue(&pager, message(topic));
    }
    site.commit();
    let site = site.restart(|_| ());
    let waiting = site.store.history.queries().waiting(&pager, OutboxId(0), 9).unwrap();
    assert!(waiting.iter().map(|(_, it)| it.topic.as_str()).eq(["alert2", "alert3", "alert4"]));
    assert_eq!((&*topics(&site), dropped(&site)), ("a", vec![0, 2]));
}
