//! `weir config get` and `export`.

use std::io::Write;
use std::path::Path;

use serde_json::json;
use weir_expr::unknown;

use crate::cli::print::{self, Format};
use crate::cli::tell;
use crate::config::{self, Listed, render};
use crate::daemon::Verdict;
use crate::model::{Address, Map, Printable, Revision};
use crate::store::Folder;
use crate::store::ledger::Desk;

pub fn get(
    out: &mut impl Write,
    revision: &Revision,
    desk: &Desk,
    wanted: Option<String>,
    format: Format,
) -> anyhow::Result<()> {
    let (all, _) = config::list(revision)?;
    let is_wanted = |address: &Address| {
        wanted.as_ref().is_none_or(|it| address.section == *it || address.to_string() == *it)
    };
    tell_of_refused(desk, is_wanted);
    let items: Vec<_> = all.iter().filter(|item| is_wanted(&item.address)).collect();
    let sections = || Address::NAMED.iter().chain(Address::WHOLE).chain(Address::FIXED).copied();
    if let Some(wanted) =
        wanted.as_ref().filter(|it| items.is_empty() && sections().all(|s| s != *it))
    {
        let names: Vec<_> = all.iter().map(|item| item.address.to_string()).collect();
        anyhow::bail!(unknown("item", wanted, names.iter().map(String::as_str).chain(sections())));
    }
    let row =
        |item: &Listed| [json!(item.address.to_string()), json!(from(item)), json!(item.shown())];
    match format {
        Format::Json => items.iter().try_for_each(|item| {
            let [item, from, settings] = row(item);
            print::json(out, &json!({ "item": item, "from": from, "settings": settings }))
        })?,
        Format::Csv => {
            let header = ["item", "from", "settings"].map(|name| json!(name));
            print::csv(out, [header].into_iter().chain(items.into_iter().map(row)))?;
        }
        Format::Table if wanted.is_some() => {
            let texts =
                items.iter().map(|item| format!("# {}\n{}", Printable(from(item)), item.text()));
            write!(out, "{}", texts.collect::<Vec<_>>().join("\n"))?;
        }
        Format::Table => {
            tell(format_args!("Revision {}", revision.number));
            let rows = items.iter().map(|item| [item.address.to_string(), from(item)]);
            print::table(out, [["ITEM", "FROM"].map(String::from)].into_iter().chain(rows))?;
        }
    }
    Ok(())
}

fn from(item: &Listed) -> String {
    if item.place.is_remote() { "set".to_owned() } else { item.place.to_string() }
}

/// Whoever looks for an item that is not in force should learn why.
fn tell_of_refused(desk: &Desk, is_wanted: impl Fn(&Address) -> bool) {
    for (address, standing) in desk.items.iter().filter(|(address, _)| is_wanted(address)) {
        if let Ok(Verdict { error: Some(cause), .. }) = serde_json::from_str(&standing.answer) {
            let state = if standing.waiting.is_some() { "waits" } else { "was refused" };
            tell(Printable(format!("The last change of {address} {state}: {cause}")));
        }
    }
}

/// Plugins are named by their copies in the data folder, which never change.
pub fn export(out: &mut impl Write, revision: &Revision, data: &Path) -> anyhow::Result<()> {
    let (items, tests) = config::list(revision)?;
    let (plugins, data) = (revision.plugins(), std::path::absolute(data)?);
    writeln!(out, "# Revision {} of the gateway {}.", revision.number, revision.gateway)?;
    for mut item in items {
        let name = item.address.name.as_ref().filter(|_| item.address.is_plugin());
        if let Some(digest) = name.and_then(|name| plugins.get(name)) {
            let file = Folder::component_path(&data, *digest).display().to_string();
            item.settings = Map::from_iter([("file", file)]);
        }
        let text = item.text();
        if text.contains(render::HIDDEN) {
            let address = Printable(item.address.to_string());
            tell(format_args!(
                "warning: {address} has secrets, which are left out; copy them from {}",
                item.place
            ));
        }
        write!(out, "\n{text}")?;
    }
    Ok(tests.iter().try_for_each(|test| write!(out, "\n[[tests]]\n{}", render::body(test)))?)
}
