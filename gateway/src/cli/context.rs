//! `weir context`

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use serde_json::{Value as Json, json};
use weir_expr::Fields;

use super::data::Asking;
use super::print::{self, Format};
use super::site::Site;
use super::tell;
use crate::model::{Event, Text, Value};
use crate::store::ContextSlot;

/// Those of JSON and CSV, on which scripts rely.
const FIELDS: [&str; 6] = ["name", "key", "value", "previous", "since", "rule"];

type Row = (ContextSlot, Arc<Event>);

#[derive(clap::Args)]
pub struct Args {
    /// Only the values of this context
    name: Option<Text>,
    #[command(flatten)]
    asking: Asking,
}

pub fn run(Args { name, asking: Asking { data, format } }: Args) -> anyhow::Result<()> {
    let (mut site, mut out) = (Site::open(&data.path)?, BufWriter::new(io::stdout().lock()));
    if format == Format::Csv {
        print::csv(&mut out, [FIELDS.map(Json::from)])?;
    }
    let mut page = site.contexts(name.clone(), None)?;
    if page.values.is_empty() && format == Format::Table {
        tell(name.map_or("No context has a value.".to_owned(), |name| {
            format!("The context {name:?} has no value; `weir context` lists those that have.")
        }));
        return Ok(());
    }
    loop {
        print_page(&mut out, &page.values, format, &site)?;
        let Some(next) = page.next else { return Ok(out.flush()?) };
        page = site.contexts(name.clone(), Some(next))?;
    }
}

fn print_page(out: &mut impl Write, rows: &[Row], format: Format, site: &Site) -> io::Result<()> {
    match format {
        Format::Table => {
            let since = format!("SINCE ({})", site.timezone_name);
            let header = ["NAME", "KEY", "VALUE", &since, "RULE"].map(str::to_owned);
            let rows = rows.iter().map(|row| table_row(row, site));
            print::table(out, [header].into_iter().chain(rows))
        }
        Format::Json => rows.iter().try_for_each(|row| {
            print::json(out, &FIELDS.into_iter().zip(fields(row)).collect::<Json>())
        }),
        Format::Csv => print::csv(out, rows.iter().map(fields)),
    }
}

fn fields((slot, event): &Row) -> [Json; FIELDS.len()] {
    let [key, value, previous] = ["key", "value", "previous"].map(|name| json!(event.data(name)));
    [json!(slot.name), key, value, previous, json!(event.time), json!(event.rule())]
}

fn table_row((slot, event): &Row, site: &Site) -> [String; 5] {
    let cell = |value: Value| value.to_text().as_deref().unwrap_or("-").to_owned();
    let (key, value) = (cell(event.data("key")), cell(event.data("value")));
    [slot.name.to_string(), key, value, site.time(event.time), cell(event.rule().cloned().into())]
}
