//! A pack in JSON, as devices write it.

use weir_sdk::Value;

/// The records of a pack. One record by itself is taken for a pack.
pub fn pack(payload: &[u8]) -> Result<Vec<Value>, String> {
    let text = String::from_utf8_lossy(payload);
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}');
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let value = serde_json::from_str(text)
        .or_else(|error| serde_json::from_str(&finite(text)).map_err(|_| error))
        .map_err(|error| format!("not SenML in JSON or CBOR: {error}"))?;
    match value {
        Value::List(records) => Ok(records.to_vec()),
        Value::Map(_) => Ok(vec![value]),
        _ => Err("not SenML: a pack is a list of records".to_owned()),
    }
}

/// With null for each bare `nan` or `inf`, which is how a failed sensor's value gets printed.
fn finite(text: &str) -> String {
    let (mut out, mut quoted, mut escaped) = (String::new(), false, false);
    for piece in text.split_inclusive(['"', '\\', ':', ',', '}']) {
        let word = piece.trim_end_matches([',', '}']);
        let bare = word.trim().trim_start_matches(['-', '+']);
        if !quoted && ["nan", "inf", "infinity"].iter().any(|odd| bare.eq_ignore_ascii_case(odd)) {
            out.push_str("null");
            out.push_str(&piece[word.len()..]);
        } else {
            out.push_str(piece);
        }
        let is_literal = escaped && piece.len() == 1;
        quoted ^= piece.ends_with('"') && !is_literal;
        escaped = piece.ends_with('\\') && !is_literal;
    }
    out
}
