//! What becomes of a damaged file: it is kept under `damaged/`, and the operator is told.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use super::file::{self, DAMAGED, FileError};
use crate::model::{Notice, Severity};

/// Moves a file out of the way, and says so: what is wrong with it, and what that costs.
pub fn set_aside(
    data: &Path,
    path: &Path,
    cause: impl Display,
    cost: &str,
) -> Result<Notice, FileError> {
    let place = file::set_aside(data, path)?;
    Ok(notice(data, path, &format!("{cause}; {cost}. It is now {}", place.display())))
}

/// As [`set_aside`], for a file that can as well stay if it cannot be moved.
pub fn try_to_set_aside(data: &Path, path: &Path, cause: impl Display, cost: &str) -> Notice {
    set_aside(data, path, &cause, cost)
        .unwrap_or_else(|error| notice(data, path, &format!("{cause}; {cost} ({error})")))
}

/// Gives a file that is still of use a second name, which outlasts the first. Says so, unless it
/// has one already.
pub fn preserve(data: &Path, path: &Path, what: &str) -> Option<Notice> {
    let folder = data.join(DAMAGED);
    let place = folder.join(path.file_name()?);
    if place.exists() {
        return None;
    }
    let is_kept = file::create_folder(&folder).is_ok()
        && (fs::hard_link(path, &place).is_ok() || fs::copy(path, &place).is_ok());
    let kept = if is_kept { format!(". It is kept as {}", place.display()) } else { String::new() };
    Some(notice(data, path, &format!("{what}{kept}")))
}

fn notice(data: &Path, path: &Path, what: &str) -> Notice {
    Notice::Trouble {
        rule: Notice::STORAGE,
        about: path.strip_prefix(data).unwrap_or(path).to_string_lossy().as_ref().into(),
        severity: Severity::Warning,
        message: format!("{} is damaged: {what}", path.display()),
    }
}
