//! Reads what the payload of `config/…` sets its item to.

use crate::config::render;
use crate::ingest;
use crate::model::{Address, Content, Digest, Map, Value};

/// What an item is to be, or none if it is to go.
pub fn content(
    address: &Address,
    payload: &[u8],
    digest: Digest,
) -> Result<Option<Content>, String> {
    if address.is_plugin() && payload.starts_with(b"\0asm") {
        return Ok(Some(Content::Component(digest)));
    }
    let text = str::from_utf8(payload).map(|text| text.trim_start_matches('\u{feff}'));
    let text = text.map(|text| text.trim_end_matches('\0').trim());
    match text {
        Ok("") => Ok(None),
        _ if address.is_plugin() => Err("the payload must be the WebAssembly component itself; \
                                         only a file may name another file"
            .to_owned()),
        Ok(text) if !text.starts_with('{') => Ok(Some(Content::Table(toml(address, text)))),
        _ => match ingest::read_payload(payload)? {
            Some(Value::Map(table)) => Ok(Some(Content::Table(rendered(address, &table)?))),
            _ => Err("expected a table as JSON, TOML or CBOR".to_owned()),
        },
    }
}

/// TOML is kept as it is written, but for a heading that was copied from a file with it.
fn toml(address: &Address, text: &str) -> String {
    let table = crate::config::plain_table(text);
    match table.as_ref().and_then(|table| under_heading(address, table)) {
        Some(inner) => render::body(inner),
        None => text.replace("\r\n", "\n") + "\n",
    }
}

fn under_heading<'a>(address: &Address, table: &'a Map) -> Option<&'a Map> {
    let only = |table: &'a Map, name| table.get(name)?.as_map().filter(|_| table.len() == 1);
    address.path().into_iter().try_fold(table, only)
}

fn rendered(address: &Address, table: &Map) -> Result<String, String> {
    let table = under_heading(address, table).unwrap_or(table);
    match table.iter().find(|(_, value)| !fits_toml(value)) {
        Some((key, _)) => Err(format!("{key}: a setting holds no bytes, and a list no null")),
        None => Ok(render::body(table)),
    }
}

fn fits_toml(value: &Value) -> bool {
    match value {
        Value::Bytes(_) => false,
        Value::List(items) => items.iter().all(|item| !item.is_null() && fits_toml(item)),
        Value::Map(table) => table.iter().all(|(_, value)| fits_toml(value)),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(address: &str, payload: &[u8]) -> Result<Option<Content>, String> {
        content(&address.parse().unwrap(), payload, Digest::of(payload))
    }

    #[test]
    fn a_table_reads_the_same_in_each_format_and_under_its_heading() {
        for payload in [
            &b"kind = \"room\""[..],
            b"\xef\xbb\xbf[zones.lab]\r\nkind = 'room'\r\n",
            b" {\"kind\": \"room\", \"parent\": null}\0",
            b"{\"zones\": {\"lab\": {\"kind\": \"room\"}}}",
            b"\xa1\x64kind\x64room",
        ] {
            let table = Content::Table("kind = \"room\"\n".to_owned());
            assert_eq!(read("zones/lab", payload), Ok(Some(table)), "{payload:?}");
        }
    }

    #[test]
    fn an_empty_payload_removes_and_an_empty_table_does_not() {
        assert_eq!(read("zones/lab", b"\n"), Ok(None));
        assert_eq!(read("plugins/fall", b""), Ok(None));
        assert_eq!(read("zones/lab", b"{}"), Ok(Some(Content::Table(String::new()))));
    }

    #[test]
    fn what_is_no_table_or_no_component_is_refused() {
        for (address, payload, reason) in [
            ("plugins/fall", &b"file = '/etc/passwd'"[..], "component itself"),
            ("zones/lab", b"{\"kind\": ", "JSON"),
            ("zones/lab", b"{\"adjacent\": [null]}", "adjacent"),
            ("zones/lab", b"\x82\x01\x02", "expected a table"),
        ] {
            let error = read(address, payload).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
}
