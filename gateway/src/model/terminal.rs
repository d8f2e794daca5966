//! Keeps text from devices and users from acting on a terminal.

use std::fmt::{self, Write};

/// Writes text with its control characters, and those that reorder a line, as escapes.
#[derive(Clone, Copy, Debug)]
pub struct Printable<T>(pub T);

impl<T: AsRef<str>> fmt::Display for Printable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().chars().try_for_each(|char| {
            if char.is_control()
                || matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            {
                write!(f, "{}", char.escape_default())
            } else {
                f.write_char(char)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escape_sequence_is_shown_and_not_obeyed() {
        assert_eq!(
            Printable("é\x1b[2J\n\u{9b}\u{202e}").to_string(),
            r"é\u{1b}[2J\n\u{9b}\u{202e}"
        );
    }
}
