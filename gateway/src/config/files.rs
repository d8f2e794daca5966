//! Reads configuration files as editors save them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::ConfigError;
use crate::model::Document;

/// Room for several times 50,000 rules.
const MAX_FILE: u64 = 64 << 20;

/// The file at `path`, or every `*.toml` of the folder there in order of name.
pub fn read(path: &Path) -> Result<Vec<Document>, ConfigError> {
    let unreadable =
        |path: &Path, error| ConfigError::new(format!("cannot read {}: {error}", path.display()));
    let files = if path.is_dir() {
        toml_files(path).map_err(|error| unreadable(path, error))?
    } else {
        vec![path.to_owned()]
    };
    if files.is_empty() {
        return Err(ConfigError::new(format!("the folder {} has no .toml file", path.display())));
    }
    let document = |file: &PathBuf| {
        let bytes = read_up_to(file, MAX_FILE).map_err(|error| unreadable(file, error))?;
        Ok(Document { name: file.display().to_string(), text: decode(&bytes) })
    };
    files.iter().map(document).collect()
}

/// The content of a file, unless it has more than `limit` bytes.
pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// Hidden files are the leavings of editors and file managers.
fn toml_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        let hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !hidden
            && !file.is_dir()
            && file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    });
    files.sort();
    Ok(files)
}

/// The encoding of a text file that has no byte order mark, if it is UTF-16: such a file opens
/// with an ASCII character, one of whose two bytes is zero.
pub fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=127, 0, _, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, 0, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// What is neither UTF-8 nor UTF-16 is taken as the code page of Windows in the West.
fn decode(bytes: &[u8]) -> String {
    let narrow = if str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { WINDOWS_1252 };
    let (text, ..) = unmarked_utf16(bytes).unwrap_or(narrow).decode(bytes);
    text.trim_end_matches(['\0', '\x1a']).replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let saved = [
            b"\xef\xbb\xbfa = '\xc2\xb0C'\r\n".to_vec(),
            b"a = '\xb0C'\r".to_vec(),
            utf16("\u{feff}a = '°C'\r\n"),
            utf16("a = '°C'\n"),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes), "a = '°C'\n");
        }
    }
}
