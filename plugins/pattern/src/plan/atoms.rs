//! Divides each atom's condition between the gateway, which tests whatever reads no name, and
//! the plugin.

use weir_sdk::expr::{Dialect, Expr, Field, Selector, SyntaxError};
use weir_sdk::wit;

use super::checks::{members, names_read};
use super::{Atom, Role, Slots};
use crate::syntax::{self, Pick};

/// An atom as it was written, and where it stands.
pub struct Placed {
    pub atom: syntax::Atom,
    pub role: Role,
    pub step: usize,
    pub every: bool,
}

pub fn resolve(
    all: &[Placed],
    selectors: &mut Vec<wit::Selector>,
) -> Result<Vec<Atom>, SyntaxError> {
    let resolve = |(index, placed): (usize, &Placed)| {
        let resolver = Resolver { all, placed };
        resolver
            .check_name(index)
            .and_then(|()| resolver.atom(selectors))
            .map_err(|why| SyntaxError::new(why, placed.atom.span.clone()))
    };
    all.iter().enumerate().map(resolve).collect()
}

struct Resolver<'a> {
    all: &'a [Placed],
    placed: &'a Placed,
}

impl Resolver<'_> {
    fn reads(&self, expr: &Expr) -> Slots {
        names_read(expr, self.all.iter().map(|placed| placed.atom.name.as_ref()))
    }

    fn check_name(&self, index: usize) -> Result<(), String> {
        let name = &self.placed.atom.name;
        match name
            .as_ref()
            .filter(|_| self.all[..index].iter().any(|earlier| earlier.atom.name == *name))
        {
            Some(name) => Err(format!("the name `{name}` is given twice")),
            None => Ok(()),
        }
    }

    fn atom(&self, selectors: &mut Vec<wit::Selector>) -> Result<Atom, String> {
        let Placed { atom, role, step, every } = self.placed;
        let matters = |whole: &&Expr| self.reads(whole) != 0 || atom.pick == Pick::Last;
        let conjuncts = atom.selector.condition.iter().filter(matters).flat_map(Expr::conjuncts);
        let (ties, own): (Vec<_>, Vec<_>) =
            conjuncts.partition(|conjunct| self.reads(conjunct) != 0);
        let reads = ties.iter().fold(0, |all, tie| all | self.reads(tie));
        self.check_reads(reads)?;
        self.check_possible(&own)?;

        let mut select = |text: String| {
            let wanted =
                wit::Selector { text: Some(text), even_late: matches!(role, Role::Closing(_)) };
            selectors.iter().position(|known| *known == wanted).unwrap_or_else(|| {
                selectors.push(wanted);
                selectors.len() - 1
            })
        };
        let own: Vec<_> = own.iter().map(|conjunct| format!("({conjunct})")).collect();
        let whole = ties.is_empty().then(|| atom.selector.to_string());
        Ok(Atom {
            text: atom.selector.to_string(),
            role: *role,
            step: *step,
            pick: atom.pick,
            count: atom.count,
            repeats: *every || atom.count > 1,
            name: atom.name.clone(),
            selector: select(whole.unwrap_or_else(|| joined(&atom.selector, &own))),
            ender: (atom.pick != Pick::Each).then(|| select(ender(&atom.selector))),
            context_calls: ties
                .iter()
                .flat_map(context_calls)
                .map(|call| self.keyed(call))
                .collect::<Result<_, _>>()?,
            ties,
            reads,
        })
    }

    fn check_reads(&self, reads: Slots) -> Result<(), String> {
        for read in members(reads).map(|index| &self.all[index]) {
            let name = read.atom.name.as_deref().unwrap_or_default();
            let why = match read.step.cmp(&self.placed.step) {
                _ if self.placed.atom.pick != Pick::Each => "the condition of a run reads no names",
                _ if self.placed.role != Role::Taken => continue,
                std::cmp::Ordering::Less => continue,
                std::cmp::Ordering::Equal => "it is a name of this same step",
                std::cmp::Ordering::Greater => "it is the name of a later step",
            };
            return Err(format!(
                "`{name}` cannot be read here: {why}; test it in `where`, or write `data.{name}` if you mean a field"
            ));
        }
        Ok(())
    }

    fn check_possible(&self, conjuncts: &[Expr]) -> Result<(), String> {
        let always = |conjunct: &Expr| conjunct.constant().is_some_and(|value| value.is_true());
        let atom = &self.placed.atom;
        if atom.pick == Pick::Last && conjuncts.iter().all(always) {
            return Err("`last` needs a condition, or its run would never end".to_owned());
        }
        let names: Vec<_> =
            self.all.iter().filter_map(|placed| placed.atom.name.as_deref()).collect();
        let checked = atom.selector.condition.iter().try_for_each(|it| it.check_possible(&names));
        checked.map_err(|error| error.message)
    }

    /// A context is read as of the atom's own event, so its key must be known by then.
    fn keyed(&self, call: Expr) -> Result<(Expr, Option<usize>), String> {
        match members(self.reads(&call)).collect::<Vec<_>>()[..] {
            [] => Ok((call, None)),
            [read] if self.all[read].step < self.placed.step => Ok((call, Some(read))),
            _ => Err(format!(
                "the key of `{call}` may read only one name, of an earlier step; or test it in `where`"
            )),
        }
    }
}

fn joined(selector: &Selector, parts: &[String]) -> String {
    match parts {
        [] => selector.kind.to_string(),
        _ => format!("{}({})", selector.kind, parts.join(" and ")),
    }
}

/// The events of a run's type that have any of the `data` fields that its condition reads, but
/// not those about a thing that can have no run.
fn ender(selector: &Selector) -> String {
    let reads = selector.condition.iter().flat_map(Expr::reads);
    let fields = reads.filter_map(|read| match (read.field, read.member) {
        (None, _) => Some(format!("`{}` != null", read.name)),
        (Some(Field::Data), Some(member)) => Some(format!("data.`{member}` != null")),
        (Some(Field::Data), None) => Some(format!("{} != null", read.path)),
        (Some(_), _) => None,
    });
    let mut fields: Vec<_> = fields.collect();
    fields.dedup();
    let speaks = (!fields.is_empty()).then(|| format!("({})", fields.join(" or ")));
    let conjuncts = selector.condition.iter().flat_map(Expr::conjuncts);
    let parts: Vec<_> =
        conjuncts.filter_map(|conjunct| possible_things(&conjunct)).chain(speaks).collect();
    joined(selector, &parts)
}

/// If a conjunct only compares the source, or only the subject, the events whose thing may pass it.
/// A thousand rules that each name one device then do not each hear the other 999.
fn possible_things(conjunct: &Expr) -> Option<String> {
    // With no call in it, nothing but the event decides it.
    let reads = Some(conjunct.reads())
        .filter(|reads| !reads.is_empty() && !conjunct.text().contains('('))?;
    let only = |field| reads.iter().all(|read| read.field == Some(field) && read.member.is_none());
    let another_thing = [(Field::Source, "subject != null"), (Field::Subject, "subject == null")];
    another_thing
        .iter()
        .find(|(field, _)| only(*field))
        .map(|(_, other)| format!("({conjunct} or {other})"))
}

/// Each call of `context` in an expression: the shortest text from that word on that parses.
fn context_calls(expr: &Expr) -> Vec<Expr> {
    let text = expr.text();
    let call = |start: usize| {
        let rest = &text[start..];
        let parsed = rest
            .match_indices(')')
            .find_map(|(end, _)| Expr::parse(&rest[..=end], Dialect::RULE).ok());
        parsed.filter(|call| !call.contexts().is_empty())
    };
    let opens =
        |(start, word): &(usize, &str)| text[start + word.len()..].trim_start().starts_with('(');
    text.match_indices("context").filter(opens).filter_map(|(start, _)| call(start)).collect()
}
