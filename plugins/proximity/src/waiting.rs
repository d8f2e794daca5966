//! Says which pairs are near each other, and who is near nobody.

use weir_sdk::wit::Pending;
use weir_sdk::{Key, Value, Waiting};

use crate::crowd::Crowd;
use crate::tag::Tag;

/// A pair is found under its own key, and under the name of either subject.
pub fn of(crowd: &Crowd, wanted: Option<&[u8]>, limit: usize) -> Vec<Pending> {
    let own_key = |tag: &Tag| Key::new(&tag.name.clone().into());
    let is_wanted = |key: &Key| wanted.is_none_or(|wanted| wanted == key.as_bytes());
    let mut tags: Vec<_> = crowd.tags.iter().map(|(_, tag)| tag).collect();
    tags.sort_unstable_by_key(|tag| &tag.name);
    let mut waiting = Waiting::new(limit);
    for tag in tags {
        if tag.neighbours.is_empty() && is_wanted(&own_key(tag)) {
            let stale = Some(tag.seen.0 + crowd.plan.stale);
            waiting.turn_to(own_key(tag), stale);
            waiting.note_holding("near nobody, until its position goes stale", stale, [&tag.event]);
        }
        let others = tag.neighbours.iter().map(|near| (&crowd.tags[near.slot], near.waiting));
        let mut others: Vec<_> = others.filter(|(other, _)| tag.name < other.name).collect();
        others.sort_unstable_by_key(|(other, _)| &other.name);
        for (other, since) in others {
            let key = Key::new(&Value::from_iter([tag.name.clone(), other.name.clone()]));
            if [&key, &own_key(tag), &own_key(other)].into_iter().any(is_wanted) {
                let until = since.map(|since| since.0 + crowd.plan.lasting);
                let description =
                    until.map_or("reported as near, until they part", |_| "near, and must stay so");
                waiting.turn_to(key, until);
                waiting.note_holding(description, until, [&tag.event, &other.event]);
            }
        }
        if waiting.is_full() {
            break;
        }
    }
    waiting.finish()
}
