//! Rules that each set limits of their own to heat, load and speed, over a stream that shifts.
//!
//! In its first half the machine is cool and well loaded, so `heat` rules out nearly every rule, and
//! `load` few. In its second half it is the other way round. `speed` rules out half of them
//! throughout. So no fixed order of attributes suits both halves, and the order in which they are
//! written is the best for the first.

use fastrand::Rng;

use super::{Draft, EPOCH, is_each};

/// The lowest limit.
const BASE: usize = 1_000;

pub fn make(random: &mut Rng, rules: usize, count: usize) -> Draft {
    let mut draft = Draft::default();
    let [heats, loads, speeds] = [(); 3].map(|()| {
        let mut limits = Vec::from_iter(BASE..BASE + rules);
        random.shuffle(&mut limits);
        limits
    });
    for rule in 0..rules {
        let (heat, load, speed) = (heats[rule], loads[rule], speeds[rule]);
        let selector = format!("m(heat >= {heat} and load >= {load} and speed <= {speed})");
        draft.config += &format!("[rules.r{rule}]\nemit = 'hit'\nmatch = '{selector}'\n");
    }
    for number in 0..count {
        let time = EPOCH + number;
        // Now and then the low one reaches the limits of a few rules.
        let low =
            if is_each(100, number) { BASE + random.usize(..5) } else { random.usize(..BASE) };
        let high = BASE + random.usize(rules / 2..rules);
        let (heat, load) = if number < count / 2 { (low, high) } else { (high, low) };
        let speed = BASE + random.usize(..rules);
        if low >= BASE {
            let is_met =
                |it: &usize| heat >= heats[*it] && load >= loads[*it] && speed <= speeds[*it];
            for rule in (0..rules).filter(is_met) {
                draft.expected.add(time * 1_000, &format!("r{rule}"), "hit", "plc");
            }
        }
        let data = format!(r#""heat":{heat},"load":{load},"speed":{speed}"#);
        draft.lines.push(format!(r#"{{"type":"m","time":{time},"source":"plc",{data}}}"#));
    }
    draft
}
