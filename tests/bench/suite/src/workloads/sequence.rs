//! An `a` and then a `b` of one source within ten seconds. There is an event each millisecond, up to
//! 500 ms out of order, and four in five are of a type that no rule wants.

use fastrand::Rng;

use super::{Draft, EPOCH, between};

const WITHIN: usize = 10_000;

const CONFIG: &str = r#"[stability]
window = "1s"

[rules.pair]
match = "a -> b"
by = "source"
within = "10s"
emit = "pair"
"#;

pub fn make(random: &mut Rng, keys: usize, count: usize) -> Draft {
    let mut draft = Draft { config: CONFIG.into(), ..Draft::default() };
    let mut begun = vec![None; keys];
    let mut arrivals = Vec::with_capacity(count);
    for time in EPOCH..EPOCH + count {
        let key = random.usize(..keys);
        let waited = begun[key].map(|start| time - start).filter(|waited| *waited <= WITHIN);
        // Engines differ on a second start and on a wait of exactly the limit, so there is neither.
        let kind = match (random.u8(..10), waited) {
            (0, None) => {
                begun[key] = Some(time);
                'a'
            }
            (1, None) => 'b',
            (1, Some(..WITHIN)) => {
                begun[key] = None;
                draft.expected.add(time * 1_000, "pair", "pair", &format!("k{key}"));
                'b'
            }
            _ => 'c',
        };
        let value = between(random, 0.0, 100.0);
        let line =
            format!(r#"{{"type":"{kind}","time":{time},"source":"k{key}","value":{value:.1}}}"#);
        arrivals.push((time * 1_000 + random.usize(..500_000), line));
    }
    arrivals.sort_by_key(|(arrival, _)| *arrival);
    draft.lines = arrivals.into_iter().map(|(_, line)| line).collect();
    draft
}
