//! Tells the form of a file from its start.

use crate::ingest;

/// How many lines of other text may stand above JSON, such as the end of a line that `tail` cut.
const PREAMBLE: usize = 4;

/// No more than this is kept to decide.
const ENOUGH: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A JSON value on each line.
    Lines,
    /// JSON whose objects are not one to a line.
    Elements,
    Table,
}

impl Form {
    /// The form, if it shows yet. One line of JSON is enough, since a pipe may be slow with the next.
    pub fn of(start: &[u8], is_all: bool) -> Option<Self> {
        let is_all = is_all || start.len() >= ENOUGH;
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let whole = if is_all { start.len() } else { memchr::memrchr2(b'\n', b'\r', start)? };
        let lines = start[..whole.min(ENOUGH)].split(is_end).map(<[u8]>::trim_ascii);
        let mut others = 0;
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")) {
            // A title may be in brackets, and an id in braces.
            let next = line[1..].trim_ascii_start().first();
            match (line[0], next) {
                (b'[', None | Some(b'{' | b'[' | b']')) => return Some(Self::Elements),
                (b'[', _) if ingest::line_value(line).is_ok() => return Some(Self::Elements),
                (b'{', None | Some(b'"' | b'\'' | b'}')) => {
                    let is_whole = ingest::line_value(line).is_ok();
                    return Some(if is_whole { Self::Lines } else { Self::Elements });
                }
                _ if others == PREAMBLE => return Some(Self::Table),
                _ => others += 1,
            }
        }
        is_all.then_some(Self::Table)
    }
}
