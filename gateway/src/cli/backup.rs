//! `weir backup`

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::data::DataDir;
use super::{counted, tell, wrong_call};
use crate::daemon::control::Client;
use crate::daemon::system_time;
use crate::store::backup::{Capture, Contents};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, a gzipped tar; - is standard output
    file: PathBuf,
    /// Replace a file of that name, once the new one is whole
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    data: DataDir,
}

pub fn run(Args { file, replace, data: DataDir { path: data } }: Args) -> Result<()> {
    let client = Client::new(&data)?;
    // Each file of the folder is open at once. If that cannot be, the error says so.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    let capture =
        |scratch: &Path| Capture::take(&data, scratch, system_time(), || client.freeze_history());
    let contents = if file == Path::new("-") {
        if io::stdout().is_terminal() {
            return Err(wrong_call("a backup is no text; name a file, or pipe it somewhere"));
        }
        capture(&data)?.pack(BufWriter::new(io::stdout().lock()))?
    } else {
        write(&file, replace, &data, capture)?
    };
    tell(format_args!("Backed up {} of {}.", describe(&contents), data.display()));
    Ok(())
}

/// The file gets its name only once it is whole and on the disk.
fn write(
    file: &Path,
    replace: bool,
    data: &Path,
    capture: impl FnOnce(&Path) -> Result<Capture>,
) -> Result<Contents> {
    let name = file.display();
    if let Ok(found) = file.symlink_metadata() {
        ensure!(found.is_file(), "{name} is not a plain file; name one, or - for standard output");
        ensure!(replace, "{name} exists; name another file, or give --replace");
    }
    let cannot_write = || format!("cannot write {name}");
    let parent = file.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    let parent = parent.canonicalize().with_context(cannot_write)?;
    ensure!(
        !parent.starts_with(data.canonicalize()?),
        "{name} is within the data folder, and would be lost with it; name a file elsewhere"
    );
    let capture = capture(&parent)?;
    let draft = tempfile::Builder::new().prefix(".weir-backup-").tempfile_in(&parent);
    let draft = draft.with_context(cannot_write)?;
    let contents = capture.pack(BufWriter::new(draft.as_file())).with_context(cannot_write)?;
    let finish = || -> io::Result<()> {
        draft.as_file().sync_all()?;
        if replace { draft.persist(file) } else { draft.persist_noclobber(file) }?;
        File::open(&parent)?.sync_all()
    };
    finish().with_context(cannot_write).map(|()| contents)
}

/// `12 files (3.4 MB)`.
pub(super) fn describe(Contents { files, bytes, .. }: &Contents) -> String {
    format!("{} ({:.1} MB)", counted(*files, "file"), *bytes as f64 / 1e6)
}
