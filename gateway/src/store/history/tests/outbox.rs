//! The outbox keeps what the broker has not acknowledged.

use crate::store::testing::Site;
use crate::store::{OutboxId, Outgoing};

fn enqueue(site: &mut Site, topic: &str) -> OutboxId {
    let alert = topic.starts_with("alert");
    let payload = vec![0; 1_000].into();
    site.store.history.enqueue(Outgoing { topic: topic.into(), payload, retain: false, alert })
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
    site.store.history.acknowledge(ids[1]);
    site.commit();
    site.store.history.acknowledge(ids[4]);
    site.commit();

    let mut site = site.restart(|_| ());
    assert!(enqueue(&mut site, "f") > ids[4]);
    site.commit();
    assert_eq!(topics(&site), "a c d f");
}

#[test]
fn a_full_outbox_drops_the_oldest_that_are_not_alerts_and_counts_them() {
    let mut site = Site::new();
    site.store.history.outbox_capacity = 3_500;
    let ids = ["alert1", "a", "b", "alert2", "c"].map(|topic| enqueue(&mut site, topic));
    site.commit();
    assert_eq!((&*topics(&site), site.store.history.outbox_dropped()), ("alert1 alert2 c", 2));

    site.store.history.acknowledge(ids[1]);
    for topic in ["alert3", "alert4"] {
        enqueue(&mut site, topic);
    }
    site.commit();
    let site = site.restart(|_| ());
    assert_eq!(topics(&site), "alert1 alert2 alert3 alert4");
    assert_eq!(site.store.history.outbox_dropped(), 3);
}
