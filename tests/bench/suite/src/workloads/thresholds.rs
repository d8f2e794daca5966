//! A rule for each device, which reports when its readings turn high. One in a hundred is high.

use fastrand::Rng;

use super::{Draft, EPOCH};

pub fn make(random: &mut Rng, devices: usize, count: usize) -> Draft {
    let mut draft = Draft::default();
    for device in 0..devices {
        let selector = format!("t(source == 'd{device}' and value > {})", 30 + device % 10);
        draft.config += &format!("[rules.r{device}]\nmatch = \"first {selector}\"\nemit = 'hot'\n");
    }
    let mut was_high = vec![false; devices];
    for time in EPOCH..EPOCH + count {
        let (device, is_high) = (random.usize(..devices), random.u8(..100) == 0);
        if is_high && !was_high[device] {
            draft.expected.add(time * 1_000, &format!("r{device}"), "hot", &format!("d{device}"));
        }
        was_high[device] = is_high;
        let value = if is_high { 45 } else { 20 };
        draft
            .lines
            .push(format!(r#"{{"type":"t","time":{time},"source":"d{device}","value":{value}}}"#));
    }
    draft
}
