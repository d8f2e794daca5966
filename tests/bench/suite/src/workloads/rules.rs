//! Rules of one selector over five attributes. One event in a hundred meets a rule, and each other
//! one misses a rule by a single attribute.

use fastrand::Rng;

use super::{Draft, EPOCH, is_each};

const LINES: usize = 50;

/// The least that meets a rule.
#[derive(Clone, Copy)]
struct Machine {
    line: usize,
    part: usize,
    state: &'static str,
    load: i32,
    heat: i32,
}

pub fn make(random: &mut Rng, rules: usize, count: usize) -> Draft {
    let mut draft = Draft::default();
    let machines = Vec::from_iter((0..rules).map(|rule| Machine {
        line: rule % LINES,
        part: rule / LINES,
        state: if random.bool() { "run" } else { "idle" },
        load: random.i32(0..80),
        heat: random.i32(0..80),
    }));
    for (rule, Machine { line, part, state, load, heat }) in machines.iter().enumerate() {
        let place = format!("line == {line} and part == {part} and state == '{state}'");
        let levels = format!("load >= {load} and load < {} and heat >= {heat}", load + 20);
        draft.config +=
            &format!("[rules.r{rule}]\nemit = 'hit'\nmatch = \"m({place} and {levels})\"\n");
    }
    for number in 0..count {
        let (time, rule) = (EPOCH + number, random.usize(..rules));
        let mut machine = machines[rule];
        if is_each(100, number) {
            draft.expected.add(time * 1_000, &format!("r{rule}"), "hit", "plc");
        } else {
            match random.u8(..5) {
                0 => machine.line = LINES,
                1 => machine.part = rules,
                2 => machine.state = "off",
                3 => machine.load = 100,
                _ => machine.heat = -1,
            }
        }
        let Machine { line, part, state, load, heat } = machine;
        let data =
            format!(r#""line":{line},"part":{part},"state":"{state}","load":{load},"heat":{heat}"#);
        draft.lines.push(format!(r#"{{"type":"m","time":{time},"source":"plc",{data}}}"#));
    }
    draft
}
