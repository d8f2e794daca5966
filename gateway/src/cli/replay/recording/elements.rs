//! Cuts JSON arrays, and objects that follow one another, into their objects in bounded memory.
//!
//! Sound JSON is cut by its brackets alone. Once an object proves broken those cannot be trusted,
//! and it is cut where the layout shows another to start, so that it costs only itself.

use weir_expr::MAX_DEPTH;

use super::lines::MAX_LINE;
use super::{Place, Take};
use crate::ingest::too_large;

#[derive(Default)]
pub struct Elements {
    layout: Layout,
    /// The place of the latest element.
    place: Place,
    open: Option<Element>,
}

/// Where the next byte stands on the page.
#[derive(Default)]
struct Layout {
    lines_before: u64,
    after_return: bool,
    indent: usize,
    past_indent: bool,
    /// The line has had more than the punctuation between elements.
    has_content: bool,
    /// The last two bytes that were not white space.
    last: [u8; 2],
}

/// An object whose end has not been read, or text that stands where one should.
#[derive(Default)]
struct Element {
    /// Its bytes, up to a limit.
    bytes: Vec<u8>,
    len: usize,
    indent: usize,
    /// What closes each bracket that is open.
    closers: Vec<u8>,
    in_text: bool,
    escaped: bool,
    broken: bool,
    /// The offset and line of each object in it that is laid out like an element.
    lookalikes: Vec<(usize, u64)>,
}

impl Elements {
    pub fn feed(&mut self, block: &[u8], take: &mut impl Take) -> anyhow::Result<()> {
        for &byte in block {
            if byte == b'{' && self.is_next_element() {
                self.close(take)?;
            }
            // The marks of a file's encoding stay between files that were joined.
            if self.open.is_none() && !b"[], \t\r\n\0\x1a\xef\xbb\xbf".contains(&byte) {
                self.place = self.place.next(self.layout.line());
                let (indent, broken) = (self.layout.indent, byte != b'{');
                self.open = Some(Element { indent, broken, ..Element::default() });
            }
            if self.open.as_mut().is_some_and(|open| open.add(byte, self.layout.last[1])) {
                self.open.iter_mut().for_each(|open| open.lookalikes.clear());
                self.close(take)?;
            }
            self.layout.advance(byte);
        }
        Ok(())
    }

    /// Hands over what is still open, if the text is `whole`. Returns the place of its end.
    pub fn end(&mut self, whole: bool, take: &mut impl Take) -> anyhow::Result<Place> {
        if whole {
            self.close(take)?;
        }
        Ok(Place::line(self.layout.line()))
    }

    /// Whether a `{` here starts another element, though one is open.
    fn is_next_element(&mut self) -> bool {
        let (Some(open), layout) = (&mut self.open, &self.layout) else { return false };
        let looks_it = !layout.has_content && layout.indent <= open.indent;
        let in_object = open.closers.last() == Some(&b'}');
        let misplaced = !open.in_text && in_object && layout.last[1] != b':';
        if open.broken || misplaced || open.len > MAX_LINE && looks_it {
            open.broken = true;
            let on_its_line = layout.line() == self.place.line
                && (layout.last == *b"}," || misplaced && layout.last[1] == b',');
            return looks_it || on_its_line || open.closers.is_empty() && layout.last[1] != b':';
        }
        // Text that lacks its closing quote runs on into the next element.
        let runs_on = open.in_text && layout.last == *b"}," && open.len < MAX_LINE;
        if looks_it || runs_on {
            open.lookalikes.push((open.len, layout.line()));
        }
        false
    }

    fn close(&mut self, take: &mut impl Take) -> anyhow::Result<()> {
        let Some(open) = self.open.take() else { return Ok(()) };
        let mut start = 0;
        let ends = open.lookalikes.into_iter().map(|(end, line)| (end, Some(line)));
        for (end, next_line) in ends.chain([(open.len, None)]) {
            let piece = open.bytes.get(start..end).ok_or_else(|| too_large((end - start) as u64));
            take(self.place, piece.map(without_punctuation))?;
            (start, self.place) = (end, next_line.map_or(self.place, |line| self.place.next(line)));
        }
        Ok(())
    }
}

/// A piece of a broken element still has what stood between it and the next.
fn without_punctuation(mut piece: &[u8]) -> &[u8] {
    while let [rest @ .., b',' | b']' | b' ' | b'\t' | b'\r' | b'\n'] = piece {
        piece = rest;
    }
    piece
}

impl Element {
    /// Says whether this byte ends it. `last` is the byte before that was not white space.
    fn add(&mut self, byte: u8, last: u8) -> bool {
        self.len += 1;
        if self.len <= 2 * MAX_LINE {
            self.bytes.push(byte);
        }
        match byte {
            _ if self.broken => {}
            b'\n' | b'\r' if self.in_text => self.broken = true,
            _ if std::mem::take(&mut self.escaped) => {}
            b'\\' if self.in_text => self.escaped = true,
            b'"' if self.in_text => self.in_text = false,
            _ if self.in_text || byte.is_ascii_whitespace() => {}
            // A quote too many or too few shows as text that starts or ends in the wrong place.
            b'"' if !b"{[,:".contains(&last) => self.broken = true,
            _ if last == b'"' && !b":,]}".contains(&byte) => self.broken = true,
            b'"' => self.in_text = true,
            b'{' | b'[' if self.closers.len() > MAX_DEPTH => self.broken = true,
            b'{' => self.closers.push(b'}'),
            b'[' => self.closers.push(b']'),
            b'}' | b']' => {
                self.broken = self.closers.pop_if(|closer| *closer == byte).is_none();
                return self.closers.is_empty();
            }
            _ => {}
        }
        false
    }
}

impl Layout {
    fn line(&self) -> u64 {
        self.lines_before + 1
    }

    fn advance(&mut self, byte: u8) {
        let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
        match byte {
            b'\n' if after_return => {}
            b'\n' | b'\r' => {
                self.lines_before += 1;
                (self.indent, self.past_indent, self.has_content) = (0, false, false);
            }
            b' ' | b'\t' | b'[' => self.indent += usize::from(!self.past_indent),
            b'}' | b']' | b',' => self.past_indent = true,
            _ => (self.past_indent, self.has_content) = (true, true),
        }
        if !byte.is_ascii_whitespace() {
            self.last = [self.last[1], byte];
        }
    }
}
