//! Builds the tree of an expression by recursive descent.

use std::ops::Range;

use super::lexer::{self, Token};
use super::{Name, Node, Path, Step, SyntaxError, call};
use crate::operator::{Arithmetic, Comparison};
use crate::{Dialect, MAX_DEPTH, Value};

type Parsed<T> = Result<T, SyntaxError>;
type Placed = (Node, Range<usize>);

/// Parses as much of `text` as is one expression, and says where that ends.
pub(crate) fn parse_prefix(text: &str, dialect: Dialect) -> Parsed<(Node, usize)> {
    let (token, span) = lexer::next(text, 0)?;
    let mut parser = Parser { text, dialect, token, span, end: 0, depth: 0 };
    Ok((parser.expression()?, parser.end))
}

struct Parser<'a> {
    text: &'a str,
    dialect: Dialect,
    token: Token<'a>,
    span: Range<usize>,
    /// Where the last token that was taken ends.
    end: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Parsed<Token<'a>> {
        self.end = self.span.end;
        let (token, span) = lexer::next(self.text, self.end)?;
        self.span = span;
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn at(&self, text: &str) -> bool {
        matches!(self.token, Token::Word(found) | Token::Symbol(found) if found == text)
    }

    fn accept(&mut self, text: &str) -> Parsed<bool> {
        if self.at(text) { self.take().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text)? { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> SyntaxError {
        SyntaxError::expected(what, self.text, self.span.start)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed<Node>) -> Parsed<Node> {
        if self.depth > MAX_DEPTH {
            return Err(SyntaxError::new(
                format!("the expression nests deeper than {MAX_DEPTH} levels"),
                self.span.clone(),
            ));
        }
        self.depth += 1;
        let node = parse(self);
        self.depth -= 1;
        node
    }

    fn expression(&mut self) -> Parsed<Node> {
        self.nested(Self::or)
    }

    /// One or more of something, each with its place in the text. All but the last go to `earlier`,
    /// so that one alone takes no allocation.
    fn separated(
        &mut self,
        separator: &str,
        parse: fn(&mut Self) -> Parsed<Node>,
        earlier: &mut Vec<Placed>,
    ) -> Parsed<Placed> {
        loop {
            let start = self.span.start;
            let item = (parse(self)?, start..self.end);
            if !self.accept(separator)? {
                return Ok(item);
            }
            earlier.push(item);
        }
    }

    fn or(&mut self) -> Parsed<Node> {
        let mut earlier = Vec::new();
        self.separated("or", Self::and, &mut earlier).map(|last| join(earlier, last, Node::Or))
    }

    fn and(&mut self) -> Parsed<Node> {
        let mut earlier = Vec::new();
        self.separated("and", Self::not, &mut earlier).map(|last| join(earlier, last, Node::And))
    }

    fn not(&mut self) -> Parsed<Node> {
        if self.accept("not")? {
            Ok(Node::Not(self.nested(Self::not)?.into()))
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Parsed<Node> {
        let left = self.sum()?;
        let negated = self.accept("not")?;
        if negated && !self.at("in") {
            return Err(self.expected("`in`"));
        }
        let Some(comparison) = self.operator(&Comparison::ALL)? else { return Ok(left) };
        let node = Node::Compare(comparison, [left, self.sum()?].into());
        if Comparison::ALL.iter().any(|(symbol, _)| self.at(symbol)) {
            return Err(SyntaxError::new(
                "comparisons do not chain; write `a < b and b < c`",
                self.span.clone(),
            ));
        }
        Ok(if negated { Node::Not(node.into()) } else { node })
    }

    fn operator<T: Copy>(&mut self, operators: &[(&str, T)]) -> Parsed<Option<T>> {
        match operators.iter().find(|(symbol, _)| self.at(symbol)) {
            Some((_, operator)) => self.take().map(|_| Some(*operator)),
            None => Ok(None),
        }
    }

    fn chain(
        &mut self,
        operators: &[(&str, Arithmetic)],
        parse: fn(&mut Self) -> Parsed<Node>,
    ) -> Parsed<Node> {
        let first = parse(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.operator(operators)? {
            rest.push((operator, parse(self)?));
        }
        Ok(if rest.is_empty() { first } else { Node::Arithmetic(first.into(), rest) })
    }

    fn sum(&mut self) -> Parsed<Node> {
        self.chain(&[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed<Node> {
        self.chain(
            &[("*", Arithmetic::Multiply), ("/", Arithmetic::Divide), ("%", Arithmetic::Remainder)],
            Self::signed,
        )
    }

    fn signed(&mut self) -> Parsed<Node> {
        if !self.accept("-")? {
            return self.access();
        }
        Ok(match self.nested(Self::signed)? {
            Node::Literal(value) => Node::Literal(value.negated()),
            node => Node::Negate(node.into()),
        })
    }

    fn access(&mut self) -> Parsed<Node> {
        let start = self.span.start;
        let base = self.primary()?;
        let mut steps = Vec::new();
        loop {
            if self.accept("[")? {
                steps.push(Step::Index(self.expression()?));
                self.expect("]")?;
            } else if self.accept(".")? {
                let (Token::Word(name) | Token::Quoted(name)) = self.token else {
                    return Err(self.expected("a name (an odd one goes in backticks)"));
                };
                steps.push(Step::Member(Name::new(name)));
                self.take()?;
            } else {
                break;
            }
        }
        Ok(match base {
            base if steps.is_empty() => base,
            Node::Path(path) if path.steps.is_empty() => {
                Node::Path(Path { steps, span: start..self.end, ..path })
            }
            base => Node::Access(base.into(), steps),
        })
    }

    fn primary(&mut self) -> Parsed<Node> {
        let span = self.span.clone();
        if self.accept("(")? {
            let node = self.expression()?;
            return self.expect(")").map(|()| node);
        }
        if self.accept("[")? {
            return Ok(list(self.items("]")?.into_iter().map(|(node, _)| node).collect()));
        }
        if matches!(
            self.token,
            Token::End | Token::Symbol(_) | Token::Word("and" | "or" | "not" | "in")
        ) {
            return Err(self.expected("a value"));
        }
        Ok(match self.take()? {
            Token::Literal(value) => Node::Literal(value),
            Token::Word(word @ ("true" | "false")) => Node::Literal((word == "true").into()),
            Token::Word("null") => Node::Literal(Value::Null),
            Token::Word(name) if self.accept("(")? => {
                let arguments = self.items(")")?;
                call::resolve(self.text, name, span.start..self.end, arguments, self.dialect)?
            }
            Token::Word(name) | Token::Quoted(name) => {
                Node::Path(Path { root: Name::new(name), steps: Vec::new(), span })
            }
            Token::End | Token::Symbol(_) => return Err(self.expected("a value")),
        })
    }

    /// What stands between commas, up to and including the closing bracket.
    fn items(&mut self, close: &str) -> Parsed<Vec<Placed>> {
        let mut items = Vec::new();
        if !self.at(close) {
            self.separated(",", Self::expression, &mut items).map(|last| items.push(last))?;
        }
        self.expect(close).map(|()| items)
    }
}

fn join(mut operands: Vec<Placed>, last: Placed, operator: fn(Vec<Placed>) -> Node) -> Node {
    if operands.is_empty() {
        return last.0;
    }
    operands.push(last);
    operands.shrink_to_fit();
    operator(operands)
}

/// A list of literals is built once, here.
fn list(items: Vec<Node>) -> Node {
    let literal =
        |node: &Node| if let Node::Literal(value) = node { Some(value.clone()) } else { None };
    items.iter().map(literal).collect::<Option<Value>>().map_or(Node::List(items), Node::Literal)
}
