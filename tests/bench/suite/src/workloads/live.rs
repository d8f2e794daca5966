//! Temperatures on MQTT topics, of which one in a hundred is too high.

use fastrand::Rng;
use serde::Deserialize;

use super::{Draft, EPOCH, between, is_each};

const CONFIG: &str = r#"[sources.site]
topic = "site/{source}/temp"
type = "t"

[rules.hot]
match = "t(value > 35)"
emit = "hot"
"#;

/// A line of the input, which is a capture that `weir replay` can read too.
#[derive(Deserialize)]
pub struct Captured {
    pub topic: String,
    pub payload: String,
}

pub fn make(random: &mut Rng, topics: usize, count: usize) -> Draft {
    let mut draft = Draft { config: CONFIG.into(), ..Draft::default() };
    for number in 0..count {
        let (time, device) = (EPOCH + number, format!("dev{}", random.usize(..topics)));
        let is_hot = is_each(100, number);
        let value = if is_hot { between(random, 36.0, 45.0) } else { between(random, 15.0, 30.0) };
        if is_hot {
            draft.expected.add_untimed(&device);
        }
        draft.lines.push(format!(
            r#"{{"tst":{time},"topic":"site/{device}/temp","payload":"{{\"value\": {value:.1}}}"}}"#
        ));
    }
    draft
}
