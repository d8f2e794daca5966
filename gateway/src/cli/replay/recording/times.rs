//! The times of one file. What one of them leaves open, the others may settle.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::tz::TimeZone;
use weir_expr::Number;

use super::rewrite::Fault;
use super::{Reading, quoted};
use crate::ingest::{self, DateOrder};
use crate::model::{Duration, Time};

const ORDERS: [DateOrder; 3] = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];

/// What a time that is a number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Unit {
    S,
    Ms,
    Us,
    Ns,
    /// As spreadsheets count them, from the end of 1899
    Days,
}

pub struct Times<'a> {
    reading: &'a Reading,
    /// The orders that fit every date so far.
    orders: Vec<DateOrder>,
    /// The first time that was a number. A count of seconds passes through every range.
    first_number: Option<Number>,
    latest: Option<Time>,
}

/// Whether text is a date that can be read only in a known order.
pub fn needs_order(text: &str) -> bool {
    let reads = |order| ingest::read_written(text, order, &TimeZone::UTC, None).is_some();
    let opens_with_year = text.bytes().take_while(u8::is_ascii_digit).count() >= 4;
    !opens_with_year && !reads(None) && ORDERS.into_iter().map(Some).any(reads)
}

/// Whether text is a date, in any order.
pub fn is_date(text: &str) -> bool {
    ingest::read_written(text, None, &TimeZone::UTC, None).is_some() || needs_order(text)
}

impl<'a> Times<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        let orders = reading.options.date_order.map_or(ORDERS.to_vec(), |order| vec![order]);
        Self { reading, orders, first_number: None, latest: None }
    }

    /// Narrows the order by a date that needs one. While it is `early`, dates that contradict one
    /// another leave none; later, one that contradicts the rest is just wrong.
    pub fn learn(&mut self, text: &str, early: bool) {
        if self.reading.options.date_order.is_none() && (early || !self.is_settled()) {
            self.orders.retain(|order| {
                ingest::read_written(text, Some(*order), &TimeZone::UTC, None).is_some()
            });
        }
    }

    pub fn is_settled(&self) -> bool {
        self.orders.len() == 1
    }

    pub fn written(&mut self, text: &str) -> Result<Time, Fault> {
        let (zone, near) = (&self.reading.timezone, self.latest);
        let read = |order| ingest::read_written(text, order, zone, near);
        let time = match self.orders.as_slice() {
            [order] => read(Some(*order)),
            _ if !needs_order(text) => read(None),
            orders => {
                let orders = if orders.is_empty() { &ORDERS } else { orders };
                let fits: Vec<_> =
                    orders.iter().filter_map(|order| Some((order, read(Some(*order))?))).collect();
                if fits.iter().any(|(_, time)| *time != fits[0].1) {
                    let flags: Vec<_> = fits.iter().map(|(order, _)| flag(**order)).collect();
                    return Err(Fault::Doubt(format!(
                        "the date {} can be read in more than one way; say which with {}",
                        quoted(text),
                        flags.join(" or ")
                    )));
                }
                fits.first().map(|(_, time)| *time)
            }
        };
        self.latest = time.or(near);
        time.ok_or_else(|| {
            let advice = match self.orders.as_slice() {
                [order] if needs_order(text) => format!(" as the others are, by {}", flag(*order)),
                _ if is_time_of_day(text) => "; map the column with its date to it too".to_owned(),
                _ => "; write one like 2026-01-05 08:00:00, or an epoch number".to_owned(),
            };
            Fault::Bad(format!("{} is not a time{advice}", quoted(text)))
        })
    }

    pub fn counted(&mut self, number: Number) -> Result<Time, Fault> {
        // From 1982 to 2064 as days, and the first hours of 1970 as seconds.
        let may_be_days = |number: Number| (30_000.0..60_000.0).contains(&number.as_f64());
        let first = *self.first_number.get_or_insert(number);
        let scaled = |nanos: i32| {
            let micros = match number.as_integer() {
                Some(whole) => i64::try_from(whole * i128::from(nanos) / 1_000).ok()?,
                None => Duration::rounded(number.as_f64() * f64::from(nanos) / 1e3)?.micros(),
            };
            jiff::Timestamp::from_microsecond(micros).ok().map(Time::from)
        };
        let time = match self.reading.options.time_unit {
            Some(Unit::S) => scaled(1_000_000_000),
            Some(Unit::Ms) => scaled(1_000_000),
            Some(Unit::Us) => scaled(1_000),
            Some(Unit::Ns) => scaled(1),
            Some(Unit::Days) => match spreadsheet_day(number) {
                Some(local) => return self.written(&local.to_string()),
                None => None,
            },
            None if may_be_days(first) && may_be_days(number) => {
                return Err(Fault::Doubt(format!(
                    "{number} can be a spreadsheet's date or a count of seconds; \
                     say which with --time-unit days or --time-unit s"
                )));
            }
            None => match run_together(first).and_then(|_| run_together(number)) {
                Some(local) => return self.written(&local.to_string()),
                None => ingest::read_time(&number.into(), &TimeZone::UTC, None).ok(),
            },
        };
        time.ok_or_else(|| Fault::Bad(format!("{number} is not a time")))
    }
}

/// Whether text is like `08:00` or `8:00:01.5 PM`.
pub fn is_time_of_day(text: &str) -> bool {
    text.contains(':') && !is_date(text) && is_date(&format!("2000-01-01 {text}"))
}

fn flag(order: DateOrder) -> &'static str {
    match order {
        DateOrder::Dmy => "--date-order dmy",
        DateOrder::Mdy => "--date-order mdy",
        DateOrder::Ymd => "--date-order ymd",
    }
}

/// A spreadsheet keeps milliseconds.
fn spreadsheet_day(days: Number) -> Option<DateTime> {
    let since = SignedDuration::from_millis((days.as_f64() * 86_400e3).round() as i64);
    civil::date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since).ok()
}

/// A date of this century such as `20260105080000`. As an epoch number it would be decades off.
fn run_together(number: Number) -> Option<DateTime> {
    let digits = number.as_integer()?.to_string();
    let fits = digits.starts_with("20") && matches!(digits.len(), 8 | 12 | 14);
    fits.then(|| DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok())?
}
