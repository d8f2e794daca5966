//! Dates as spreadsheets and people spell them: `5 Jan 2026 8:00 PM`, `05.01.2026`, `1/5/26`.

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// The order of a date that is all numbers and does not open with a year of four digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Year, month, day.
    Ymd,
}

/// The same in RFC 3339, whose reader checks the ranges.
pub fn respell(text: &str, order: Option<DateOrder>) -> Option<String> {
    const LONGEST: usize = 80;
    if text.len() > LONGEST {
        return None;
    }
    let text = text.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm");
    // JavaScript ends with the zone's name in brackets, after its offset.
    let text = text.split_once(" (").filter(|_| text.contains("gmt")).map_or(&*text, |cut| cut.0);
    let colon = text.find(':').unwrap_or(text.len());
    let start = match colon < text.len() {
        true => text[..colon].trim_end_matches(|char: char| char.is_ascii_digit()).len(),
        false => colon,
    };
    let (before, rest) = text.split_at(start);
    let (clock, after) = rest.split_at(
        rest.find(|char: char| !char.is_ascii_digit() && !":.,".contains(char))
            .unwrap_or(rest.len()),
    );
    let before = before
        .strip_suffix(['t', '_'])
        .filter(|date| date.ends_with(|char: char| char.is_ascii_digit()))
        .unwrap_or(before);

    let (mut date, mut half, mut zone) = (vec![before], None, String::new());
    for word in after.split_whitespace() {
        match word.trim_start_matches("utc").trim_start_matches("gmt") {
            "am" | "pm" => half = Some(word == "pm"),
            "" | "z" if zone.is_empty() => zone = "Z".to_owned(),
            offset if offset.starts_with(['+', '-']) => {
                let pad = if offset.split(':').next()?.len() == 2 { "0" } else { "" };
                zone = format!("{}{pad}{}", &offset[..1], &offset[1..]);
            }
            _ => date.push(word),
        }
    }
    Some(format!("{}T{}{zone}", calendar(&date.join(" "), order)?, time_of_day(clock, half)?))
}

fn calendar(text: &str, order: Option<DateOrder>) -> Option<String> {
    let place = |names: &str, word: &str| {
        names.split(' ').position(|name| word.len() >= 3 && name.starts_with(word))
    };
    let (mut numbers, mut named) = (Vec::new(), None);
    for word in text.split(|char: char| char.is_whitespace() || "/-.,年月日".contains(char)) {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
        match digits.unwrap_or(word) {
            _ if matches!(word, "" | "at") || place(WEEKDAYS, word).is_some() => {}
            digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => numbers.push(digits),
            _ if named.is_none() => named = Some((place(MONTHS, word)? + 1).to_string()),
            _ => return None,
        }
    }
    let (year, month, day) = match (numbers.as_slice(), named.as_deref(), order) {
        (&[year, day], Some(month), _) if year.len() == 4 => (year, month, day),
        (&[year, day], Some(month), Some(DateOrder::Ymd)) if day.len() < 4 => (year, month, day),
        (&[day, year], Some(month), _) => (year, month, day),
        (&[year, month, day], None, _) if year.len() == 4 => (year, month, day),
        (&[day, month, year], None, Some(DateOrder::Dmy))
        | (&[month, day, year], None, Some(DateOrder::Mdy))
        | (&[year, month, day], None, Some(DateOrder::Ymd)) => (year, month, day),
        (&[date], None, _) if date.len() == 8 => (&date[..4], &date[4..6], &date[6..]),
        _ => return None,
    };
    // As in POSIX, two digits are a year from 1969 to 2068.
    let century = match year.len() {
        4 => "",
        2 if year < "69" => "20",
        2 => "19",
        _ => return None,
    };
    Some(format!("{century}{year}-{month:0>2}-{day:0>2}"))
}

fn time_of_day(clock: &str, afternoon: Option<bool>) -> Option<String> {
    if clock.is_empty() {
        return Some("00:00".to_owned());
    }
    let (hour, rest) = clock.trim_end_matches(',').split_once(':')?;
    let hour = match (hour.parse::<u8>().ok()?, afternoon) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(afternoon)) => hour % 12 + 12 * u8::from(afternoon),
        _ => return None,
    };
    Some(format!("{hour:02}:{rest}"))
}
