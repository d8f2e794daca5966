//! Reads the text of a `match` into its steps.

use std::ops::Range;

use weir_sdk::Duration;
use weir_sdk::expr::{Dialect, Selector, SyntaxError, Text};

/// The greatest n in `T{n}`, which is how many events one match may have to count out.
const MAX_COUNT: u32 = 10_000;
/// The most selectors in one pattern. Each may take two of the 64 that the gateway allows.
pub const MAX_ATOMS: usize = 30;
/// The most atoms in a group. An `and` is searched by the subsets of its atoms.
pub const MAX_GROUP: usize = 8;

type Parsed<T> = Result<T, SyntaxError>;

/// Which moments of the events that meet its selector an atom takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick {
    Each,
    First,
    Nth(u32),
    Last,
    For(Duration),
}

#[derive(Debug)]
pub struct Atom {
    pub pick: Pick,
    pub selector: Selector,
    pub count: u16,
    pub name: Option<Text>,
    pub span: Range<usize>,
}

/// How a step takes events for its atoms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Join {
    /// For each of them, in any order. A step that is no group is this too.
    And,
    /// For one of them.
    Or,
    /// `T{n,}`: every event of its one atom that lies between its neighbours.
    Every,
}

#[derive(Debug)]
pub enum Step {
    Take(Join, Vec<Atom>),
    /// The atom is plain. The duration is that of its `for`.
    Not(Atom, Option<Duration>),
}

pub fn parse(text: &str) -> Parsed<Vec<Step>> {
    let mut parser = Parser { text, at: 0, atoms: 0 };
    let mut steps = vec![parser.step(true)?];
    while parser.symbol("->") {
        steps.push(parser.step(false)?);
    }
    if parser.rest().is_empty() { Ok(steps) } else { Err(parser.expected("`->` or the end")) }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    atoms: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        self.text[self.at..].trim_start()
    }

    fn start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    fn expected(&self, what: &str) -> SyntaxError {
        SyntaxError::expected(what, self.text, self.at)
    }

    fn refuse<T>(&self, start: usize, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError::new(message, start..self.at))
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        if found {
            self.at = self.start() + symbol.len();
        }
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.symbol(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn token(&mut self) -> &'a str {
        let token = token(self.rest());
        self.symbol(token);
        token
    }

    fn keyword(&mut self, word: &str) -> bool {
        token(self.rest()) == word && self.symbol(word)
    }

    /// A keyword that stands before a selector. Without one after it, it is a type of event.
    fn prefix(&mut self, word: &str) -> bool {
        let Some(after) = self.rest().strip_prefix(word) else { return false };
        let next = after.trim_start();
        let selects =
            next.starts_with(['*', '`']) || !["", "as", "and", "or", "for"].contains(&token(next));
        selects && next.len() < after.len() && self.symbol(word)
    }

    fn step(&mut self, first: bool) -> Parsed<Step> {
        if self.rest().strip_prefix("not").is_some_and(|after| after.trim_start().starts_with('('))
        {
            self.symbol("not");
            return Err(self.expected("a selector; to rule out several, write `not a -> not b`"));
        }
        if self.prefix("not") {
            return self.not();
        }
        let start = self.start();
        let bracketed = self.symbol("(");
        let (join, atoms) = self.group()?;
        if bracketed {
            self.expect(")")?;
        } else if atoms.len() > 1 && (!first || self.rest().starts_with("->")) {
            return self.refuse(start, "a group needs brackets unless it is the whole pattern");
        }
        Ok(Step::Take(join, atoms))
    }

    fn not(&mut self) -> Parsed<Step> {
        let start = self.start();
        let (atom, every) = self.atom()?;
        match atom.pick {
            _ if every || atom.count > 1 || atom.name.is_some() => {
                self.refuse(start, "a `not` takes no event, so it has no count and no name")
            }
            Pick::Each => Ok(Step::Not(atom, None)),
            Pick::For(span) => Ok(Step::Not(Atom { pick: Pick::Each, ..atom }, Some(span))),
            _ => self
                .refuse(start, "a `not` takes a plain selector, without `first`, `nth` or `last`"),
        }
    }

    fn group(&mut self) -> Parsed<(Join, Vec<Atom>)> {
        let start = self.start();
        let (mut atoms, mut joins, mut every) = (Vec::new(), Vec::new(), false);
        loop {
            if self.prefix("not") {
                return self.refuse(start, "a `not` is a step of its own: `a -> not b for 5s`");
            }
            let (atom, open) = self.atom()?;
            atoms.push(atom);
            every |= open;
            match [("and", Join::And), ("or", Join::Or)]
                .into_iter()
                .find(|(word, _)| self.keyword(word))
            {
                Some((_, join)) => joins.push(join),
                None => break,
            }
        }
        match joins.first() {
            None => Ok((if every { Join::Every } else { Join::And }, atoms)),
            Some(_) if every => self.refuse(start, "`+` and `{n,}` cannot stand in a group"),
            Some(_) if atoms.len() > MAX_GROUP => {
                self.refuse(start, format!("a group holds at most {MAX_GROUP} atoms"))
            }
            Some(join) if joins.iter().all(|other| other == join) => Ok((*join, atoms)),
            Some(_) => self.refuse(start, "a group is all `and` or all `or`"),
        }
    }

    /// An atom, and whether its count is open: `+` or `{n,}`.
    fn atom(&mut self) -> Parsed<(Atom, bool)> {
        let start = self.start();
        let mut pick = self.pick()?;
        let (selector, len) = Selector::parse_prefix(&self.text[self.at..], Dialect::RULE)
            .map_err(|error| error.shifted(self.at))?;
        self.at += len;
        let count = self.count()?;
        if self.keyword("for") {
            let span = self.duration()?;
            if pick != Pick::Each || count.is_some() {
                return self
                    .refuse(start, "`for` cannot go with a count, `first`, `nth` or `last`");
            }
            pick = Pick::For(span);
        }
        let name = if self.keyword("as") { Some(self.name()?) } else { None };
        self.atoms += 1;
        if self.atoms > MAX_ATOMS {
            return self.refuse(start, format!("a pattern holds at most {MAX_ATOMS} selectors"));
        }
        let (count, every) = count.unwrap_or((1, false));
        Ok((Atom { pick, selector, count, name, span: start..self.at }, every))
    }

    fn pick(&mut self) -> Parsed<Pick> {
        if self.keyword("nth") {
            self.expect("(")?;
            let nth = self.number(u32::MAX - 1)?;
            return self.expect(")").map(|()| Pick::Nth(nth));
        }
        let picks = [("first", Pick::First), ("last", Pick::Last)];
        Ok(picks
            .into_iter()
            .find(|(word, _)| self.prefix(word))
            .map_or(Pick::Each, |(_, pick)| pick))
    }

    fn count(&mut self) -> Parsed<Option<(u16, bool)>> {
        if !self.symbol("{") {
            return Ok(self.symbol("+").then_some((1, true)));
        }
        let count = (self.number(MAX_COUNT)? as u16, self.symbol(","));
        self.expect("}").map(|()| Some(count))
    }

    fn number(&mut self, most: u32) -> Parsed<u32> {
        let wrong = self.expected(&format!("a whole number from 1 to {most}"));
        self.token().parse().ok().filter(|number| (1..=most).contains(number)).ok_or(wrong)
    }

    fn duration(&mut self) -> Parsed<Duration> {
        let start = self.start();
        match self.token() {
            "" => Err(self.expected("a duration such as 30s")),
            token => token.parse().or_else(|message: String| self.refuse(start, message)),
        }
    }

    fn name(&mut self) -> Parsed<Text> {
        let wrong = self.expected("a name of letters, digits and `_`");
        let name = self.token();
        let reserved = ["and", "or", "not", "in", "true", "false", "null"].contains(&name);
        let plain =
            name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !name.contains(['.', '-']);
        if plain && !reserved { Ok(name.into()) } else { Err(wrong) }
    }
}

/// The word, number, duration or type that `text` starts with.
fn token(text: &str) -> &str {
    let inside = |at: usize, c: char| {
        c.is_alphanumeric()
            || matches!(c, '_' | '.')
            || (c == '-' && at > 0 && !text[at..].starts_with("->"))
    };
    &text[..text.char_indices().find(|(at, c)| !inside(*at, *c)).map_or(text.len(), |(at, _)| at)]
}
