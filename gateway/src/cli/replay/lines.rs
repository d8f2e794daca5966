//! Cuts a file into lines, whatever its encoding and line ends, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::config::unmarked_utf16;
use crate::model::MAX_MESSAGE;

/// Room for a captured message of the greatest size in which every byte is an escape.
const MAX_LINE: usize = 7 * MAX_MESSAGE;

/// How much is read at once.
const BLOCK: usize = 64 << 10;

/// The lines of a file.
pub struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    /// The start of a line whose end has not been read, up to the limit, and its whole length.
    open: (Vec<u8>, u64),
    number: u64,
    after_return: bool,
}

/// A line, or its length if it is too long.
pub type Content<'a> = Result<&'a [u8], u64>;

impl<'a> Lines<'a> {
    pub fn new(file: impl Read + 'a) -> io::Result<Self> {
        let mut file = BufReader::new(file);
        let encoding = unmarked_utf16(file.fill_buf()?);
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file);
        Ok(Self {
            reader: BufReader::with_capacity(BLOCK, Box::new(decoded)),
            open: (Vec::new(), 0),
            number: 0,
            after_return: false,
        })
    }

    /// Reads once, and hands over each line that is now whole with its number. Says whether more
    /// may follow.
    pub fn read<E: From<io::Error>>(
        &mut self,
        mut take: impl FnMut(u64, Content) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Self { reader, open: (kept, open_len), number, after_return } = self;
        let block = reader.fill_buf()?;
        let (len, mut start) = (block.len(), 0);
        let file_end = (len == 0 && *open_len > 0).then_some(0);
        for end in memchr::memchr2_iter(b'\n', b'\r', block).chain(file_end) {
            let part = &block[std::mem::replace(&mut start, end + 1)..end];
            let second_half = std::mem::replace(after_return, block.get(end) == Some(&b'\r'))
                && block.get(end) == Some(&b'\n');
            if second_half && part.is_empty() && *open_len == 0 {
                continue;
            }
            *number += 1;
            match std::mem::take(open_len) + part.len() as u64 {
                whole if whole > MAX_LINE as u64 => take(*number, Err(whole))?,
                _ if kept.is_empty() => take(*number, Ok(part))?,
                _ => {
                    kept.extend_from_slice(part);
                    take(*number, Ok(kept))?;
                }
            }
            kept.clear();
        }
        let rest = block.get(start..).unwrap_or_default();
        *open_len += rest.len() as u64;
        kept.extend_from_slice(if kept.len() <= MAX_LINE { rest } else { &[] });
        reader.consume(len);
        Ok(len > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(file: impl Read) -> Vec<(u64, Result<String, u64>)> {
        let (mut lines, mut found) = (Lines::new(file).unwrap(), Vec::new());
        let mut take = |number, line: Content| {
            found.push((number, line.map(|line| String::from_utf8_lossy(line).into_owned())));
            io::Result::Ok(())
        };
        while lines.read(&mut take).unwrap() {}
        found
    }

    #[test]
    fn lines_are_the_same_however_the_file_was_saved() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let files: [Vec<u8>; 5] = [
            "{é\n\nb\n".into(),
            "\u{feff}{é\r\n\r\nb".into(),
            "{é\r\rb\r".into(),
            utf16("\u{feff}{é\r\n\r\nb"),
            utf16("{é\n\nb"),
        ];
        for file in files {
            assert_eq!(
                lines(file.as_slice()),
                [(1, Ok("{é".into())), (2, Ok(String::new())), (3, Ok("b".into()))]
            );
        }
    }

    #[test]
    fn a_line_end_may_be_split_between_two_reads() {
        assert_eq!(
            lines(b"first\r".chain(&b"\nsec"[..]).chain(&b"ond"[..])),
            [(1, Ok("first".into())), (2, Ok("second".into()))]
        );
    }

    #[test]
    fn an_endless_line_costs_only_itself() {
        let len = 3 * MAX_LINE as u64;
        assert_eq!(
            lines(io::repeat(b'x').take(len).chain(&b"\nnext"[..])),
            [(1, Err(len)), (2, Ok("next".into()))]
        );
    }
}
