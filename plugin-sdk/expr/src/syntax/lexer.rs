//! Cuts an expression into tokens, one at a time.

use std::ops::Range;

use super::SyntaxError;
use crate::number::literal_len;
use crate::{Duration, Number, Value};

/// Longer ones first, so that `<=` is not taken for `<`.
const SYMBOLS: [&str; 17] =
    ["==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "/", "%", "(", ")", "[", "]", ",", "."];

/// What other languages write, and what this one does.
const HABITS: [(&str, &str); 4] = [("&&", "and"), ("||", "or"), ("=", "=="), ("!", "not")];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Literal(Value),
    /// A name or a keyword.
    Word(&'a str),
    /// A name in backticks, which is never a keyword.
    Quoted(&'a str),
    Symbol(&'static str),
    /// The end of the text, or something that belongs to the text around the expression.
    End,
}

/// The first token at or after byte `from`.
pub(super) fn next(text: &str, from: usize) -> Result<(Token<'_>, Range<usize>), SyntaxError> {
    let rest = text[from..].trim_start();
    let start = text.len() - rest.len();
    let (token, len) = token(rest).map_err(|error| error.shifted(start))?;
    Ok((token, start..start + len))
}

fn token(text: &str) -> Result<(Token<'_>, usize), SyntaxError> {
    let Some(first) = text.chars().next() else { return Ok((Token::End, 0)) };
    match first {
        '0'..='9' => number(text),
        '\'' | '"' => quoted_text(text, first),
        '`' => {
            let len = text[1..]
                .find('`')
                .ok_or_else(|| SyntaxError::new("this ` is never closed", 0..1))?;
            Ok((Token::Quoted(&text[1..=len]), len + 2))
        }
        '‘' | '’' | '“' | '”' => Err(SyntaxError::new(
            "write a straight quote, ' or \", in place of this curly one",
            0..first.len_utf8(),
        )),
        _ if first.is_alphabetic() || first == '_' => {
            let len = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
            Ok((Token::Word(&text[..len]), len))
        }
        _ => symbol(text),
    }
}

fn symbol(text: &str) -> Result<(Token<'_>, usize), SyntaxError> {
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Ok((Token::Symbol(symbol), symbol.len()));
    }
    match HABITS.into_iter().find(|(habit, _)| text.starts_with(habit)) {
        Some((habit, ours)) => {
            Err(SyntaxError::new(format!("write `{ours}` in place of `{habit}`"), 0..habit.len()))
        }
        None => Ok((Token::End, 0)),
    }
}

fn number(text: &str) -> Result<(Token<'_>, usize), SyntaxError> {
    let len = literal_len(text);
    if !text[len..].starts_with(char::is_alphabetic) {
        let number = Number::parse(&text[..len])
            .ok_or_else(|| SyntaxError::new("this number is too large", 0..len))?;
        return Ok((Token::Literal(number.into()), len));
    }
    let len = text.find(|c: char| !c.is_alphanumeric() && c != '.').unwrap_or(text.len());
    let duration: Duration =
        text[..len].parse().map_err(|message| SyntaxError::new(message, 0..len))?;
    Ok((Token::Literal(duration.into()), len))
}

/// A backslash escapes only a quote or a backslash, so that `'\d+'` reaches `matches` as written.
fn quoted_text(text: &str, quote: char) -> Result<(Token<'_>, usize), SyntaxError> {
    let mut content = String::new();
    let mut chars = text.char_indices().skip(1).peekable();
    while let Some((at, char)) = chars.next() {
        if char == quote {
            return Ok((Token::Literal(content.into()), at + 1));
        }
        let escaped = chars.next_if(|(_, next)| char == '\\' && matches!(next, '\'' | '"' | '\\'));
        content.push(escaped.map_or(char, |(_, next)| next));
    }
    Err(SyntaxError::new(format!("this {quote} is never closed"), 0..1))
}
