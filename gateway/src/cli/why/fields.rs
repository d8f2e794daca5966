//! The fields that a rule reads, and the values that events had in them.

use std::collections::BTreeSet;

use weir_expr::{Dialect, Expr, Field, Number, Read, Scope, did_you_mean};

use super::steps::Step;
use crate::cli::print::excerpt;
use crate::config;
use crate::engine::Intake;
use crate::model::{Event, Map, Value};

/// The settings that are conditions or expressions over the events that a rule holds.
const SETTINGS: [&str; 4] = ["when", "where", "having", "per"];

/// How many names of fields are remembered, and how many are listed.
const MOST_NAMES: usize = 200;
const LISTED: usize = 12;

/// How many values that are no numbers are remembered.
const MOST_VALUES: usize = 6;

/// Where a field is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// In the condition of the step of this index.
    Step(usize),
    Key,
    Setting(&'static str),
}

pub struct Probe {
    /// The path as it is written.
    pub written: String,
    pub used: Use,
    /// The path from the event on.
    path: Expr,
    /// The step whose events it is read of, or none for any.
    step: Option<usize>,
    pub events: u64,
    /// How many of those had a value in it.
    pub present: u64,
    range: Option<(Number, Number)>,
    others: BTreeSet<String>,
    /// The fields that the events had, for as long as none had this one.
    names: BTreeSet<String>,
}

pub fn of(rule: &config::Rule, intake: &Intake, steps: &[Step]) -> Vec<Probe> {
    let conditions = steps.iter().enumerate();
    let conditions = conditions
        .filter_map(|(index, step)| Some((Use::Step(index), step.selector.condition.clone()?)));
    let settings = SETTINGS.into_iter().filter_map(|key| {
        let expr = Expr::parse(rule.uses.written.get(key)?.as_str()?, Dialect::REPORT).ok()?;
        Some((Use::Setting(key), expr))
    });
    let key = intake.key.iter().map(|part| (Use::Key, part.clone()));
    let mut probes: Vec<Probe> = Vec::new();
    for (used, expr) in conditions.chain(key).chain(settings) {
        let arguments = expr.aggregates().into_iter().flat_map(|it| &it.arguments);
        for read in arguments.chain([&expr]).flat_map(Expr::reads) {
            if !probes.iter().any(|probe| probe.used == used && probe.written == read.path) {
                probes.extend(Probe::new(read, used, steps));
            }
        }
    }
    probes
}

impl Probe {
    fn new(read: Read, used: Use, steps: &[Step]) -> Option<Self> {
        let named = steps.iter().position(|step| step.name.as_deref() == Some(read.name));
        let own = if let Use::Step(index) = used { Some(index) } else { None };
        let (path, step) = match named.filter(|_| used != Use::Key && named != own) {
            Some(step) => (read.path.split_once('.')?.1, Some(step)),
            None => (read.path, own),
        };
        Some(Self {
            written: read.path.to_owned(),
            used,
            path: Expr::parse(path, Dialect::RULE).ok()?,
            step,
            events: 0,
            present: 0,
            range: None,
            others: BTreeSet::new(),
            names: BTreeSet::new(),
        })
    }

    /// Looks at an event of the type of some step.
    pub fn look(&mut self, event: &Event, scope: &dyn Scope, steps: &[Step]) {
        if self.step.is_some_and(|step| !steps[step].is_of_type(event)) {
            return;
        }
        self.events += 1;
        let value = self.path.eval(scope);
        self.present += u64::from(!value.is_null());
        match (value.as_number(), value) {
            (Some(number), _) => {
                let (least, most) = self.range.unwrap_or((number, number));
                self.range = Some((least.min(number), most.max(number)));
            }
            (None, Value::Null) if self.present == 0 => self.note_names(event),
            (None, Value::Null) => {}
            (None, other) if self.others.len() <= MOST_VALUES => {
                self.others.insert(excerpt(&serde_json::json!(other).to_string(), 40));
            }
            (None, _) => {}
        }
    }

    fn note_names(&mut self, event: &Event) {
        let set = [(Field::Subject, event.subject.is_some()), (Field::Zone, event.zone.is_some())];
        let set = set.into_iter().chain([(Field::Source, true)]).filter(|(_, is_set)| *is_set);
        self.names.extend(set.map(|(field, _)| field.name().to_owned()));
        add_names(&event.data, "", &mut self.names);
    }

    pub fn is_never_seen(&self) -> bool {
        self.events > 0 && self.present == 0
    }

    /// Whether it is an attribute in the site model, as `zone.kind` is.
    pub fn is_attribute(&self) -> bool {
        self.path.reads().first().is_some_and(|read| {
            read.member.is_some()
                && matches!(read.field, Some(Field::Zone | Field::Source | Field::Subject))
        })
    }

    /// The nearest field that was seen, in brackets, or else the first few.
    pub fn hint(&self) -> String {
        let path = self.path.text();
        let names = || self.names.iter().map(String::as_str);
        let hint = did_you_mean(path.strip_prefix("data.").unwrap_or(path), names());
        if !hint.is_empty() {
            return hint;
        }
        format!(" (they have {})", names().take(LISTED).collect::<Vec<_>>().join(", "))
    }

    /// The values that it had: `from 18 to 24.5`.
    pub fn values(&self) -> String {
        let range = self.range.map(|(least, most)| {
            if least == most { least.to_string() } else { format!("from {least} to {most}") }
        });
        let more = (self.others.len() > MOST_VALUES).then(|| "and others".to_owned());
        let others = self.others.iter().take(MOST_VALUES).cloned();
        let all: Vec<_> = range.into_iter().chain(others).chain(more).collect();
        if all.is_empty() { "never seen".to_owned() } else { all.join(", ") }
    }
}

fn add_names(data: &Map, above: &str, names: &mut BTreeSet<String>) {
    for (name, value) in data.iter() {
        let path = format!("{above}{}", &name[..name.floor_char_boundary(100)]);
        match value {
            _ if names.len() >= MOST_NAMES => return,
            Value::Null => {}
            Value::Map(inner) => add_names(inner, &format!("{path}."), names),
            _ => drop(names.insert(path)),
        }
    }
}
