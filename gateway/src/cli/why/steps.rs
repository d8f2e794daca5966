//! The selectors of a rule as its author wrote them. Those that a plugin asks for may be wider: a
//! run also takes the events that end it.

use weir_expr::{Dialect, Expr, Scope, Selector};

use crate::config;
use crate::engine::Intake;
use crate::model::{Event, Text, Value};

#[derive(Clone)]
pub struct Step {
    pub selector: Selector,
    /// The name by which conditions read its event.
    pub name: Option<Text>,
    /// The parts of its condition that read nothing but its own event.
    pub parts: Vec<Expr>,
    /// The rule needs an event for one step of each group. A `not` or a `reset` is in none.
    pub group: Option<usize>,
    /// Which events make it ignore an older one.
    pub newest: Option<Newest>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Newest {
    OfKey,
    OfThing,
}

impl Step {
    fn new(selector: Selector, group: Option<usize>) -> Self {
        Self { selector, name: None, parts: Vec::new(), group, newest: None }
    }

    pub fn is_of_type(&self, event: &Event) -> bool {
        self.selector.kind.matches(&event.kind, event.rule().is_some())
    }

    pub fn admits(&self, event: &Event, scope: &dyn Scope) -> bool {
        self.is_of_type(event) && self.parts.iter().all(|part| part.holds(scope))
    }
}

pub fn of(rule: &config::Rule, intake: &Intake) -> Vec<Step> {
    let setting = |key| rule.uses.written.get(key);
    let written = match &*rule.uses.plugin {
        "pattern" => setting("match").and_then(Value::as_str).and_then(of_match),
        "state" => setting("latest").and_then(of_latest),
        _ => None,
    };
    let mut steps = written.unwrap_or_else(|| {
        let reset = setting("reset").and_then(selector).map(|reset| reset.to_string());
        let group = |selector: &Selector| (Some(selector.to_string()) != reset).then_some(0);
        intake
            .selectors
            .iter()
            .map(|selector| Step::new(selector.clone(), group(selector)))
            .collect()
    });
    // In `latest`, a name is for `when` alone.
    let names = steps.iter().filter(|step| step.newest != Some(Newest::OfKey));
    let names: Vec<_> = names.filter_map(|step| step.name.clone()).collect();
    let is_own =
        |part: &Expr| part.reads().iter().all(|read| !names.iter().any(|it| it == read.name));
    for step in &mut steps {
        step.parts =
            step.selector.condition.iter().flat_map(Expr::conjuncts).filter(is_own).collect();
    }
    steps
}

fn selector(text: &Value) -> Option<Selector> {
    Selector::parse(text.as_str()?, Dialect::RULE).ok()
}

fn of_latest(latest: &Value) -> Option<Vec<Step>> {
    let step = |(group, (name, text)): (usize, (&Text, &Value))| {
        let step = Step::new(selector(text)?, Some(group));
        Some(Step { name: Some(name.clone()), newest: Some(Newest::OfKey), ..step })
    };
    latest.as_map()?.iter().enumerate().map(step).collect()
}

/// The atoms of a `match` that its plugin has accepted.
fn of_match(mut rest: &str) -> Option<Vec<Step>> {
    let (mut steps, mut group) = (Vec::new(), 0);
    loop {
        rest = rest.trim_start_matches(|char: char| char.is_whitespace() || char == '(');
        let is_not = take_prefix(&mut rest, "not");
        let mut is_run = take_prefix(&mut rest, "first") || take_prefix(&mut rest, "last");
        if let Some((_, after)) = rest.split_once(')').filter(|_| word(rest) == "nth") {
            (rest, is_run) = (after, true);
        }
        let (selector, end) = Selector::parse_prefix(rest, Dialect::RULE).ok()?;
        let mut step = Step::new(selector, (!is_not).then_some(group));
        rest = &rest[end..];
        let joint = loop {
            match take_word(&mut rest) {
                "as" => step.name = Some(take_word(&mut rest).into()),
                "for" => is_run = !is_not,
                joint @ ("" | "->" | "and" | "or") => break joint,
                _ => {}
            }
        };
        steps.push(Step { newest: is_run.then_some(Newest::OfThing), ..step });
        match joint {
            "" => return Some(steps),
            "or" => {}
            _ => group += 1,
        }
    }
}

/// The word or mark that a text starts with.
fn word(text: &str) -> &str {
    let len = text.find(|char: char| !char.is_alphanumeric() && char != '_').unwrap_or(text.len());
    match len {
        0 if text.starts_with("->") => "->",
        0 => &text[..text.ceil_char_boundary(text.len().min(1))],
        len => &text[..len],
    }
}

fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_start();
    let (word, after) = text.split_at(word(text).len());
    *rest = after;
    word
}

/// Without a selector after it, a keyword is a type of event.
fn take_prefix(rest: &mut &str, keyword: &str) -> bool {
    let after = rest.strip_prefix(keyword).filter(|after| after.starts_with(char::is_whitespace));
    let selects = |after: &&str| {
        !["", "as", "and", "or", "for", "->", "(", ")", "{", "+"].contains(&word(after))
    };
    after.map(str::trim_start).filter(selects).map(|after| *rest = after).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_atoms_of_a_match_are_found_with_their_names_and_groups() {
        let text = "first a(v > 1) as x->(b{2} or nth(3) c.d) -> not e(f == '->') -> last as l \
                    -> g(h) for 1m30s as y -> not i for 5m";
        let describe = |step: Step| {
            let name = step.name.unwrap_or_default();
            format!("{} {name} {:?} {}", step.selector, step.group, step.newest.is_some())
        };
        assert_eq!(
            of_match(text).unwrap().into_iter().map(describe).collect::<Vec<_>>(),
            [
                "a(v > 1) x Some(0) true",
                "b  Some(1) false",
                "c.d  Some(1) true",
                "e(f == '->')  None false",
                "last l Some(3) false",
                "g(h) y Some(4) true",
                "i  None false",
            ]
        );
    }
}
