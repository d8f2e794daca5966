//! The form of values in the history and on the control socket: a version byte, then CBOR.
//!
//! Fields are stored under their names, so a type can gain one that has a default without a new
//! version, and an older release passes over it.

use serde::Serialize;
use serde::de::DeserializeOwned;

const VERSION: u8 = 1;

/// Why a value cannot be written or read.
#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    /// It is of a version that this release does not know.
    #[error("a value has version {0}, and this release of Weir reads version {VERSION}")]
    Version(u8),
    /// It is not what was expected.
    #[error("a value is malformed: {0}")]
    Malformed(String),
}

/// A value as bytes.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    let mut bytes = vec![VERSION];
    ciborium::into_writer(value, &mut bytes).map_err(malformed)?;
    Ok(bytes)
}

/// The value that [`encode`] made these bytes of.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    match bytes {
        // Ciborium refuses a text that is longer than its buffer, which is 4 KiB by default.
        [VERSION, cbor @ ..] => {
            ciborium::de::from_reader_with_buffer(cbor, &mut vec![0; cbor.len()]).map_err(malformed)
        }
        [other, ..] => Err(CodecError::Version(*other)),
        [] => Err(malformed("it is empty")),
    }
}

fn malformed(cause: impl ToString) -> CodecError {
    CodecError::Malformed(cause.to_string())
}
