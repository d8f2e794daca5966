//! Reads the files of passwords, keys and certificates, as editors and other systems save them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tracing::warn;

use crate::config;

/// Several times the authorities of a whole system.
const MAX_FILE: u64 = 4 << 20;

pub fn bytes(path: &Path) -> Result<Vec<u8>, String> {
    let name = path.to_string_lossy();
    if name.contains("-----") {
        return Err("expected the name of a file, and not what it holds".to_owned());
    }
    config::read_up_to(path, MAX_FILE).map_err(|error| format!("cannot read {name}: {error}"))
}

/// What is neither UTF-8 nor UTF-16 is replaced.
pub fn text(bytes: &[u8]) -> String {
    let encoding = config::unmarked_utf16(bytes).unwrap_or(encoding_rs::UTF_8);
    encoding.decode(bytes).0.trim_end_matches('\0').to_owned()
}

pub fn password(path: &Path) -> Result<String, String> {
    let password = text(&bytes(path)?).trim_end_matches(['\r', '\n']).to_owned();
    warn_if_exposed(path);
    Ok(password)
}

/// A group may read it, since that is how a system shares a key between its services.
pub fn warn_if_exposed(path: &Path) {
    if path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o004 != 0) {
        warn!("every user of this machine can read {0}; run `chmod o-r {0}`", path.display());
    }
}
