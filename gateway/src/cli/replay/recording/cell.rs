//! What the text of a cell means. Whatever may be an id stays text, digit for digit.

use std::str::FromStr;

use weir_expr::Number;

use super::quoted;
use crate::ingest;
use crate::model::Value;

/// How programs and spreadsheets say that there is no value.
const MISSING: &str = "na n/a nan -nan null inf +inf -inf infinity -infinity \\n \
                       #n/a #div/0! #value! #ref! #num! #name? #null!";

/// A decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

/// The marks that numbers have shown beyond doubt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    point: bool,
    comma: bool,
}

/// What a cell is as a number, under each mark.
#[derive(Clone, Copy, Debug)]
pub struct Numeral {
    point: Option<Number>,
    comma: Option<Number>,
}

impl FromStr for Mark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err("write point or comma"),
        }
    }
}

impl Marks {
    pub fn with(self, numeral: Numeral) -> Self {
        let (point, comma) = (numeral.point.is_some(), numeral.comma.is_some());
        Self { point: self.point || point && !comma, comma: self.comma || comma && !point }
    }

    /// The mark, if they all agree.
    pub fn agreed(self) -> Option<Mark> {
        (self.point != self.comma).then_some(if self.point { Mark::Point } else { Mark::Comma })
    }
}

impl Numeral {
    pub fn of(text: &str) -> Self {
        // The full-width forms of East Asian keyboards stand in the order of ASCII.
        const WIDE: std::ops::RangeInclusive<char> = '＋'..='９';
        if !text.is_ascii() && text.contains(|char| WIDE.contains(&char)) {
            let narrow = |char| match WIDE.contains(&char) {
                true => char::from(b'+' + (char as u32 - *WIDE.start() as u32) as u8),
                false => char,
            };
            return Self::of(&text.chars().map(narrow).collect::<String>());
        }
        if !text.contains(['.', ',']) {
            let number = number(text, '.', ',');
            return Self { point: number, comma: number };
        }
        Self { point: number(text, '.', ','), comma: number(text, ',', '.') }
    }

    pub fn is_number(self) -> bool {
        self.point.or(self.comma).is_some()
    }

    /// Whether it is another number under each mark, as `1,234` is.
    pub fn is_ambiguous(self) -> bool {
        self.point.zip(self.comma).is_some_and(|(point, comma)| point != comma)
    }

    pub fn under(self, mark: Mark) -> Option<Number> {
        if mark == Mark::Point { self.point } else { self.comma }
    }

    /// The number, if it is the same under each mark that makes it one.
    pub fn plain(self) -> Option<Number> {
        self.point.or(self.comma).filter(|_| !self.is_ambiguous())
    }
}

fn number(text: &str, decimal: char, thousands: char) -> Option<Number> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['-', '+', '−']).unwrap_or(text);
    if !unsigned.starts_with(|char: char| char.is_ascii_digit() || char == decimal) {
        return None;
    }
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, ""));
    let (whole, fraction) =
        mantissa.split_once(decimal).map_or((mantissa, None), |(whole, rest)| (whole, Some(rest)));
    let groups = || whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let is_grouped = || {
        // Four groups with points are an IP address.
        let most = if whole.contains('.') && fraction.is_none() { 3 } else { 7 };
        let fits = |(index, group): (usize, &str)| {
            index < most && is_digits(group) && (group.len() == 3 || index == 0 && group.len() < 3)
        };
        !whole.starts_with('0') && groups().enumerate().all(fits)
    };
    let has_exponent = mantissa.len() < unsigned.len();
    let is_number = match fraction {
        Some(fraction) => {
            is_digits(fraction) && (whole.is_empty() || is_digits(whole) || is_grouped())
        }
        // `4512E200` is a tag, and `1e-05` a number.
        None if has_exponent => is_digits(whole) && exponent.starts_with(['+', '-']),
        None if is_digits(whole) => whole == "0" || !whole.starts_with('0'),
        None => is_grouped(),
    };
    if !is_number {
        return None;
    }
    let mut plain = String::from(if text.starts_with(['-', '−']) { "-" } else { "" });
    plain.extend(groups());
    match (fraction, has_exponent) {
        (None, false) => return Number::from_integer(plain.parse().ok()?),
        (_, false) => plain.extend([".", fraction?]),
        (_, true) => plain.extend([".", fraction.unwrap_or("0"), "e", exponent]),
    }
    Number::from_f64(plain.parse().ok()?)
}

pub fn is_missing(text: &str) -> bool {
    !text.ends_with(|char: char| char.is_ascii_digit())
        && MISSING.split(' ').any(|word| word.eq_ignore_ascii_case(text))
}

/// The value of a cell that is no number.
pub fn word(text: &str) -> Value {
    let json = || ingest::line_value(text.as_bytes()).ok();
    match text {
        _ if text.eq_ignore_ascii_case("true") => true.into(),
        _ if text.eq_ignore_ascii_case("false") => false.into(),
        _ => text.starts_with(['{', '[']).then(json).flatten().unwrap_or_else(|| text.into()),
    }
}

/// Refuses a long number that a spreadsheet has cut to its first digits, as in `3.03E+23`.
pub fn check_unrounded(text: &str, what: &str) -> Result<(), String> {
    let is_rounded = text.split_once(['E', 'e']).is_some_and(|(mantissa, exponent)| {
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).count();
        let places = exponent.strip_prefix('+').and_then(|places| places.parse::<usize>().ok());
        // A time in whole seconds has ten digits, and may end in some zeros.
        let needed = |places: usize| if what == "time" { 7 } else { places + 1 };
        places.is_some_and(|places| places >= 9 && digits < needed(places))
            && Numeral::of(text).is_number()
    });
    if !is_rounded {
        return Ok(());
    }
    Err(format!(
        "a spreadsheet has rounded this {what} to {}, and its digits are lost; \
         export it again with the column formatted as text",
        quoted(text)
    ))
}

/// Whether a column of this name holds ids, going by its last word.
pub fn names_ids(column: &str) -> bool {
    let last = column.rsplit(|char: char| !char.is_alphabetic()).find(|word| !word.is_empty());
    let mut words = "id epc tid uid rfid tag tagid serial mac imei eui deveui barcode".split(' ');
    column.ends_with("Id")
        || column.ends_with("ID")
        || last.is_some_and(|last| words.any(|word| word.eq_ignore_ascii_case(last)))
}

/// Whether text is a number with something beside it, as `21.5 °C`, `$3` and `(4.2)` are.
pub fn is_dressed_number(text: &str) -> bool {
    let bare = text.trim_start_matches(['(', '$', '€', '£', '<', '>', '~']);
    let bare = bare.trim_end_matches(|char: char| !char.is_ascii_digit());
    bare.len() < text.len() && Numeral::of(bare).is_number()
}
