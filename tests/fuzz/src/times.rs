//! Times, durations and time zones. An input is a text, which is tried as each. Its first eight
//! bytes are also a number of microseconds, which is written in many ways and read back.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use weir::config::{self, Config, SiteModel};
use weir::ingest::{DateOrder, read_time, read_written};
use weir::model::Document;
use weir_expr::{Duration, Site, Time, TimeOfDay, Value};

use crate::project;
use crate::values::MONDAY;

/// Clocks that move by an hour, by half of one and by a whole day, and one behind UTC.
static SITES: LazyLock<[Arc<SiteModel>; 4]> = LazyLock::new(|| {
    ["Europe/Rome", "Australia/Lord_Howe", "Pacific/Apia", "America/St_Johns"].map(|zone| {
        let text = format!("site.timezone = '{zone}'");
        Config::parse(&[Document { name: String::new(), text }]).unwrap().site
    })
});

const SPELLINGS: [(&str, Option<DateOrder>); 8] = [
    ("%Y-%m-%d %H:%M:%S%.f", None),
    ("%Y/%m/%d %H:%M:%S%.f", None),
    ("%a, %d %b %Y %H:%M:%S%.f", None),
    ("%B %-d, %Y at %-I:%M:%S%.f %p", None),
    ("%a %b %e %H:%M:%S%.f %Y", None),
    ("%Y年%-m月%-d日 %-H:%M:%S%.f", None),
    ("%d.%m.%Y %H:%M:%S%.f", Some(DateOrder::Dmy)),
    ("%-m/%-d/%Y %-I:%M:%S%.f%P", Some(DateOrder::Mdy)),
];

/// The short texts in the project that start with a digit or name a zone, and each spelling.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut texts = project::texts();
    texts.retain(|text| {
        let is_figure = text.starts_with(|char: char| char.is_ascii_digit());
        text.len() < 60 && (is_figure || config::timezone(text).is_some())
    });
    let monday = MONDAY.timestamp().to_zoned_datetime(SITES[0].timezone.clone());
    texts.extend(SPELLINGS.map(|(form, _)| monday.strftime(form).to_string()));
    texts.extend([monday.to_string(), "2026-10-25 02:30".into(), "2026-03-29 02:30".into()]);
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain([MONDAY.micros().to_le_bytes().into()])
        .collect()
}

/// Checks one input.
pub fn check(bytes: &[u8]) {
    let site = &SITES[bytes.len() % SITES.len()];
    match (str::from_utf8(bytes), bytes.first_chunk()) {
        (Ok(text), _) => read(text, site),
        (_, Some(micros)) => write(i64::from_le_bytes(*micros), site),
        _ => {}
    }
}

fn read(text: &str, site: &SiteModel) {
    let zone = &site.timezone;
    if let Ok(duration) = text.parse::<Duration>() {
        assert_eq!(duration.to_string().parse(), Ok(duration));
        let twice = format!("{text} {}", duration.abs()).parse::<Duration>();
        assert_eq!(twice.ok().map(Duration::micros), duration.micros().checked_mul(2));
    }
    if let Ok(TimeOfDay(since_midnight)) = text.parse() {
        assert!((Duration::ZERO..=Duration::DAY).contains(&since_midnight));
    }
    if let Some(named) = config::timezone(text) {
        let local = named.to_datetime(MONDAY.timestamp()).to_string();
        assert_eq!(read_written(&local, None, &named, None), Some(MONDAY));
    }

    let time = read_time(&text.into(), zone, None).ok();
    if let Ok(strict) = text.parse::<Timestamp>() {
        assert_eq!(time, Some(strict.into()), "jiff reads it otherwise");
    }
    if let Some(time) = time {
        assert_eq!(read_time(&time.to_string().into(), zone, None), Ok(time));
        assert_eq!(read_time(&text.into(), zone, Some(time)), Ok(time));
        let later = read_time(&text.into(), zone, Some(time + Duration::DAY)).unwrap();
        assert!((time..=time + Duration::DAY).contains(&later), "{time} or {later}");
    }
    let unordered = read_written(text, None, zone, None);
    for order in [DateOrder::Dmy, DateOrder::Mdy] {
        let ordered = read_written(text, Some(order), zone, None);
        assert!(unordered.is_none() || ordered == unordered, "{order:?} changes a plain date");
    }
    read_written(text, Some(DateOrder::Ymd), zone, None);
}

fn write(micros: i64, site: &SiteModel) {
    let duration = Duration::from_micros(micros.max(-i64::MAX));
    assert_eq!(duration.to_string().parse(), Ok(duration));
    let any = Time::from_micros(micros);
    let shown = read_time(&any.to_string().into(), &TimeZone::UTC, None);
    assert_eq!(shown, Ok(any.timestamp().into()));
    site.moment(any);

    // From 1980 to 2100, and for every other number on a quarter of an hour, where clocks change.
    let within = 315_532_800_000_000 + micros.rem_euclid(3_786_912_000_000_000);
    let time = Time::from_micros(within - if micros % 2 == 0 { within % 900_000_000 } else { 0 });
    let first = site.moment(site.local(time));
    assert!(first <= time && site.local(first) == site.local(time), "{time} or {first}");
    let zoned = time.timestamp().to_zoned_datetime(site.timezone.clone());
    for (form, order) in SPELLINGS {
        let text = zoned.strftime(form).to_string();
        assert_eq!(read_written(&text, order, &site.timezone, Some(time)), Some(time), "{text}");
        assert_eq!(read_written(&text, order, &site.timezone, None), Some(first), "{text}");
        let text = format!("{text} {}", zoned.strftime("%z"));
        assert_eq!(read_written(&text, order, &TimeZone::UTC, None), Some(time), "{text}");
    }
    for unit in [1, 1_000, 1_000_000] {
        let whole = Time::from_micros(time.micros() / unit * unit);
        assert_eq!(read_time(&Value::from(time.micros() / unit), &site.timezone, None), Ok(whole));
    }
}
