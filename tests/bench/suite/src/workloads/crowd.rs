//! Tags in a square with 100 m² for each. Every second each takes a step of up to a metre along
//! both axes, and sends its position.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{Draft, EPOCH, between};

const NEAR: f64 = 2.0;

const CONFIG: &str = "[rules.near]\nplugin = \"proximity\"\non = \"position\"\ndistance = 2\n";

pub fn make(random: &mut Rng, tags: usize, count: usize) -> Draft {
    let mut draft = Draft { config: CONFIG.into(), ..Draft::default() };
    let side = (100.0 * tags as f64).sqrt();
    let mut places =
        Vec::from_iter((0..tags).map(|_| [(); 2].map(|()| between(random, 0.0, side))));
    // The tags that have sent, in bands from south to north, each as wide as `NEAR`.
    let mut bands = vec![Vec::new(); (side / NEAR) as usize + 3];
    let band = |[_, y]: [f64; 2]| 1 + (y / NEAR) as usize;
    let mut neighbours = vec![BTreeSet::new(); tags];
    for number in 0..count {
        let (tag, time) = (number % tags, EPOCH * 1_000 + number * 1_000_000 / tags);
        bands[band(places[tag])].retain(|other| *other != tag);
        let stepped = places[tag].map(|it| (it + between(random, -1.0, 1.0)).rem_euclid(side));
        let [x, y] = stepped.map(|it| (it * 1e3).round() / 1e3);
        // Off the grid of millimetres, so that no pair is exactly as far apart as the limit.
        let x = x + between(random, 0.0, 1e-4);
        places[tag] = [x, y];

        let own = band([x, y]);
        let is_near = |other: &usize| (places[*other][0] - x).hypot(places[*other][1] - y) <= NEAR;
        let around = bands[own - 1..].iter().take(3).flatten().copied();
        let now = BTreeSet::from_iter(around.filter(is_near));
        bands[own].push(tag);
        for other in &now ^ &neighbours[tag] {
            let kind = if now.contains(&other) {
                neighbours[other].insert(tag);
                "proximity.near"
            } else {
                neighbours[other].remove(&tag);
                "proximity.apart"
            };
            let mut pair = [format!("t{tag}"), format!("t{other}")];
            pair.sort();
            draft.expected.add(time, "near", kind, &pair.join(" "));
        }
        neighbours[tag] = now;
        draft.lines.push(format!(
            r#"{{"type":"position","time":{time},"subject":"t{tag}","position":{{"x":{x},"y":{y}}}}}"#
        ));
    }
    draft
}
