//! From the names in a header to the fields of an event.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::super::column::Column;
use super::super::names::{self, folded};
use super::super::{Place, Reading, Refusal, cell, quoted, times};
use super::header::Header;
use crate::model::Text;

/// A field, and the index of each cell that it is made of.
pub type Columns = Vec<(Rc<Column>, Vec<usize>)>;

pub fn assign(header: &Header, place: Place, reading: &Reading) -> Result<Columns, Refusal> {
    let names = distinct(&header.names);
    let named = |name: &str| {
        let exact = names.iter().position(|other| other == name);
        let mut alike = (0..names.len()).filter(|at| folded(&names[*at]) == folded(name));
        exact.or_else(|| alike.next().filter(|_| alike.next().is_none()))
    };
    let mut fields: Vec<(usize, Text)> = Vec::new();
    for mapping in &reading.options.map {
        let refusal = || mapping.refusal(place, "column", names.iter().map(String::as_str));
        fields.push((named(&mapping.column).ok_or_else(refusal)?, mapping.field.clone()));
    }
    let mapped: HashSet<_> = fields.iter().map(|(at, _)| *at).collect();

    // A `time` that is only the time of day belongs with its date.
    let cells = |at: usize| header.sample.iter().filter_map(move |row| row.get(at));
    let clock = named("time").filter(|at| cells(*at).any(|cell| times::is_time_of_day(cell)));
    let has_date = fields.iter().any(|(at, field)| field == "time" && Some(*at) != clock);
    let date = named("date").filter(|at| clock.is_some() && !has_date && !mapped.contains(at));
    let (exact, spellings) = (names.iter().collect::<HashSet<_>>(), spellings(reading));
    for (at, name) in names.iter().enumerate().filter(|(at, _)| !mapped.contains(at)) {
        // `Type` gives way to `--type`, and to a column that is spelt as ours is.
        let ours = names::ours(name).filter(|ours| {
            ours == name || !(reading.has_default(ours) || exact.contains(&(*ours).to_owned()))
        });
        let spelling = spellings.get(&folded(name)).filter(|spelling| {
            !reading.spellings.contains(name.as_str()) && !exact.contains(&spelling.to_string())
        });
        let field = match ours {
            _ if [clock, date].contains(&Some(at)) => "time".into(),
            // Row numbers, as pandas and R write them.
            _ if at == 0 && header.names[0].is_empty() => continue,
            Some(ours) => names::unmapped(ours, reading),
            None => names::unmapped(spelling.map_or(name, |name| name.as_str()), reading),
        };
        fields.push((at, field));
    }
    fields.retain(|(_, field)| !field.is_empty());
    fields.sort();
    check_enough(&fields, &names, header, reading).map_err(|reason| Refusal::new(place, reason))?;

    let mut columns = Columns::new();
    for (at, field) in fields {
        let is_time = names::is_time(&field);
        match is_time.then(|| columns.iter_mut().find(|(of, _)| of.field == field)).flatten() {
            Some((_, parts)) => parts.push(at),
            None => columns.push((Column::new(names[at].as_str().into(), field, true), vec![at])),
        }
    }
    Ok(columns)
}

/// The names that rules use, by what is left of each without its case.
fn spellings(reading: &Reading) -> HashMap<String, &Text> {
    let data = reading.spellings.iter().filter(|name| names::ours(name).is_none());
    data.map(|name| (folded(name), name)).collect()
}

/// A column with no name is `column_3`, and a second `value` is `value_2`.
fn distinct(names: &[String]) -> Vec<String> {
    let mut seen = HashMap::<&str, usize>::default();
    let mut distinct = Vec::new();
    for (number, name) in (1..).zip(names) {
        let count = seen.entry(name).and_modify(|count| *count += 1).or_insert(1);
        distinct.push(match *count {
            _ if name.is_empty() => format!("column_{number}"),
            1 => name.clone(),
            count => format!("{name}_{count}"),
        });
    }
    distinct
}

/// Without a type and a time, every row would be rejected for the same reason.
fn check_enough(
    fields: &[(usize, Text)],
    names: &[String],
    header: &Header,
    reading: &Reading,
) -> Result<(), String> {
    let has = |name| reading.has_default(name) || fields.iter().any(|(_, field)| field == name);
    let mut advice = Vec::new();
    if !(has("type") || has("topic") && (has("payload") || has("payload_hex"))) {
        advice.push("no column is the type: add --type NAME, or --map COLUMN=type".to_owned());
    }
    if !["time", "received", "tst"].into_iter().any(has) {
        let is_time = |text: &String| {
            let count = cell::Numeral::of(text).plain();
            count.map_or_else(|| times::is_date(text), |count| count.as_f64() > 1e9)
        };
        let likely = header.sample.iter().find_map(|row| names.get(row.iter().position(is_time)?));
        advice.push(match likely {
            Some(name)
                if name.chars().all(|char| char.is_alphanumeric() || "._".contains(char)) =>
            {
                format!("no column is the time: add --map {name}=time")
            }
            Some(name) => format!("no column is the time: add --map {}=time", quoted(name)),
            None => "no column is the time: add --map COLUMN=time, or --set time=TIME".to_owned(),
        });
    }
    if advice.is_empty() {
        return Ok(());
    }
    let more = if names.len() > 30 { ", …" } else { "" };
    let listed: Vec<_> = names.iter().take(30).map(|name| quoted(name)).collect();
    Err(format!("{} (the columns are {}{more})", advice.join("; "), listed.join(", ")))
}
