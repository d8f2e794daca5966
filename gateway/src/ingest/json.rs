//! JSON as devices write it.
//!
//! Strict readers lose a whole message to a bare `nan`, and digits to a long tag id. This one reads
//! `nan` and `inf` in any case as null, an integer beyond 64 bits as text, half a surrogate pair as
//! U+FFFD and a control character in text as itself. All else must be JSON.

use std::borrow::Cow;

use weir_expr::{MAX_DEPTH, Number};

use crate::model::{Map, Text, Value};

/// Why text is not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("not JSON: expected {wanted} at byte {}", at + 1)]
    Expected { wanted: &'static str, at: usize },
    #[error("not JSON: it is cut short where {0} should follow")]
    CutShort(&'static str),
    #[error("it nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
}

/// Reads all of `text` as one value.
pub fn value(text: &str) -> Result<Value, JsonError> {
    let mut reader = Reader { text, at: 0 };
    let value = reader.value(0)?;
    reader.end().map(|()| value)
}

/// Reads all of `text` as one object, and hands over its entries without building it.
pub fn entries(text: &str, entry: impl FnMut(&str, Value)) -> Result<(), JsonError> {
    let mut reader = Reader { text, at: 0 };
    reader.expect(b'{', "`{`")?;
    reader.object(1, entry)?;
    reader.end()
}

/// Most names and values are short, and then need no call.
#[inline]
pub fn text(text: &str) -> Text {
    if text.len() < size_of::<Text>() { Text::new_inline(text) } else { Text::new(text) }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while matches!(self.byte(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        self.byte()
    }

    #[inline]
    fn accept(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, byte: u8, wanted: &'static str) -> Result<(), JsonError> {
        if self.accept(byte) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    #[cold]
    fn expected(&self, wanted: &'static str) -> JsonError {
        if self.at < self.text.len() {
            JsonError::Expected { wanted, at: self.at }
        } else {
            JsonError::CutShort(wanted)
        }
    }

    fn end(&mut self) -> Result<(), JsonError> {
        self.peek().map_or(Ok(()), |_| Err(self.expected("the end")))
    }

    /// `depth` is the number of lists and objects around the value.
    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<Value, JsonError> {
        match self.peek() {
            Some(b'"') => Ok(Value::Text(text(&self.string()?))),
            Some(b'0'..=b'9' | b'-') => self.number(),
            Some(open @ (b'{' | b'[')) => self.nested(open, depth + 1),
            _ => self.word(),
        }
    }

    #[inline(never)]
    fn nested(&mut self, open: u8, depth: usize) -> Result<Value, JsonError> {
        if depth > MAX_DEPTH {
            return Err(JsonError::TooDeep);
        }
        self.at += 1;
        if open == b'{' {
            let mut entries = Vec::new();
            self.object(depth, |name, value| entries.push((text(name), value)))?;
            return Ok(Map::from(entries).into());
        }
        let mut items = Vec::new();
        self.separated(b']', "`,` or `]`", |reader| {
            reader.value(depth).map(|item| items.push(item))
        })?;
        Ok(items.into())
    }

    #[inline]
    fn object(
        &mut self,
        depth: usize,
        mut entry: impl FnMut(&str, Value),
    ) -> Result<(), JsonError> {
        self.separated(b'}', "`,` or `}`", |reader| {
            if reader.peek() != Some(b'"') {
                return Err(reader.expected("a name in double quotes"));
            }
            let name = reader.string()?;
            reader.expect(b':', "`:`")?;
            entry(&name, reader.value(depth)?);
            Ok(())
        })
    }

    #[inline]
    fn separated(
        &mut self,
        close: u8,
        wanted: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        if self.accept(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.accept(b',') {
                return self.expect(close, wanted);
            }
        }
    }

    fn word(&mut self) -> Result<Value, JsonError> {
        let rest = &self.text[self.at..];
        let unsigned = rest.strip_prefix(['-', '+']).unwrap_or(rest);
        let letters = &unsigned[..unsigned.bytes().take_while(u8::is_ascii_alphabetic).count()];
        let word = &rest[..rest.len() - unsigned.len() + letters.len()];
        let value = match word {
            "true" | "false" => (word == "true").into(),
            "null" => Value::Null,
            _ if ["nan", "inf", "infinity"].iter().any(|odd| odd.eq_ignore_ascii_case(letters)) => {
                Value::Null
            }
            _ => return Err(self.expected("a value")),
        };
        self.at += word.len();
        Ok(value)
    }

    /// Takes digits, and returns their number. They are added to `whole`, which wraps.
    #[inline]
    fn digits(&mut self, whole: &mut i64) -> Result<usize, JsonError> {
        let start = self.at;
        while let Some(digit @ b'0'..=b'9') = self.byte() {
            *whole = whole.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            self.at += 1;
        }
        if self.at > start { Ok(self.at - start) } else { Err(self.expected("a digit")) }
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Value, JsonError> {
        let start = self.at;
        let negative = self.byte() == Some(b'-');
        self.at += usize::from(negative);
        let (first, mut whole) = (self.byte(), 0);
        let Ok(digits) = self.digits(&mut whole) else {
            self.at = start;
            return self.word();
        };
        if first == Some(b'0') && digits > 1 {
            return Err(JsonError::Expected {
                wanted: "a number without a leading zero, or text in quotes",
                at: start,
            });
        }
        let integer_end = self.at;
        if self.byte() == Some(b'.') {
            self.at += 1;
            self.digits(&mut 0)?;
        }
        if matches!(self.byte(), Some(b'e' | b'E')) {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            self.digits(&mut 0)?;
        }
        let written = &self.text[start..self.at];
        Ok(match digits {
            _ if self.at > integer_end => written.parse::<f64>().ok().into(),
            ..=18 => Value::from(if negative { -whole } else { whole }),
            _ => written
                .parse()
                .ok()
                .and_then(Number::from_integer)
                .map_or_else(|| written.into(), Value::from),
        })
    }

    /// Reads from an opening quote.
    #[inline(always)]
    fn string(&mut self) -> Result<Cow<'a, str>, JsonError> {
        self.at += 1;
        match self.plain_run()? {
            (run, b'"') => Ok(Cow::Borrowed(run)),
            (run, _) => self.escaped(run.to_owned()).map(Cow::Owned),
        }
    }

    /// The text up to the next quote or backslash, and that byte.
    #[inline]
    fn plain_run(&mut self) -> Result<(&'a str, u8), JsonError> {
        let rest = &self.text[self.at..];
        let len = rest
            .bytes()
            .position(|byte| matches!(byte, b'"' | b'\\'))
            .ok_or(JsonError::CutShort("a closing quote"))?;
        self.at += len + 1;
        Ok((&rest[..len], rest.as_bytes()[len]))
    }

    /// Reads from just after a backslash to the closing quote.
    fn escaped(&mut self, mut text: String) -> Result<String, JsonError> {
        const ESCAPES: [(u8, char); 8] = [
            (b'"', '"'),
            (b'\\', '\\'),
            (b'/', '/'),
            (b'b', '\x08'),
            (b'f', '\x0c'),
            (b'n', '\n'),
            (b'r', '\r'),
            (b't', '\t'),
        ];
        loop {
            if let Some((_, char)) = ESCAPES.iter().find(|(byte, _)| Some(*byte) == self.byte()) {
                text.push(*char);
                self.at += 1;
            } else {
                self.at -= 1;
                let units: Vec<u16> = std::iter::from_fn(|| self.code_unit()).collect();
                if units.is_empty() {
                    return Err(self.expected("a known escape"));
                }
                text.push_str(&String::from_utf16_lossy(&units));
            }
            let (run, stop) = self.plain_run()?;
            text.push_str(run);
            if stop == b'"' {
                return Ok(text);
            }
        }
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self
            .text
            .get(self.at..self.at + 6)?
            .strip_prefix("\\u")
            .filter(|digits| !digits.starts_with('+'))?;
        u16::from_str_radix(digits, 16).ok().inspect(|_| self.at += 6)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn written(text: &str) -> String {
        serde_json::to_string(&value(text).unwrap()).unwrap()
    }

    #[test]
    fn what_a_broken_probe_writes_is_null() {
        assert_eq!(
            written("[nan, NaN, -nan, INF, -Infinity, +inf, 1e999]"),
            "[null,null,null,null,null,null,null]"
        );
    }

    #[test]
    fn integers_keep_every_digit() {
        let text = r#"[9007199254740993,18446744073709551615,-9223372036854775808,"18446744073709551616"]"#;
        assert_eq!(written(&text.replace('"', "")), text);
    }

    #[test]
    fn half_a_surrogate_pair_costs_only_itself() {
        assert_eq!(value(r#""\ud83d\ude00 \ud83d\n""#), Ok("😀 \u{fffd}\n".into()));
    }

    #[test]
    fn a_fault_is_named_with_its_place() {
        assert_eq!(
            value(r#"{"a" 1}"#).unwrap_err().to_string(),
            "not JSON: expected `:` at byte 6"
        );
        assert_eq!(value(r#"{"a":1,"hu"#), Err(JsonError::CutShort("a closing quote")));
        for text in [
            "[1,]",
            "{a:1}",
            "[007]",
            "[1.]",
            "-",
            "nano",
            "-true",
            "{} {}",
            r#""\x""#,
            r#""\u12é""#,
            "'a'",
        ] {
            assert!(value(text).is_err(), "{text}");
        }
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| value(&("[".repeat(depth) + &"]".repeat(depth)));
        assert_eq!(nested(64).unwrap().depth(), 64);
        assert_eq!(nested(65), Err(JsonError::TooDeep));
        assert_eq!(nested(500_000), Err(JsonError::TooDeep));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_agrees_with_a_strict_reader(text in r#"(\[|\]|\{"é":|\}|,| |"a\\n\\u00e9"|"|\\|-|0|1|25|\.5|e2 |true|null){1,7}"#) {
            prop_assert_eq!(value(&text).ok(), serde_json::from_str::<Value>(&text).ok());
        }
    }
}
