//! Reads a backup into an empty folder, and checks all of it.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path};

use flate2::bufread::GzDecoder;

use super::{
    BackupError, Contents, DATA, FORMAT, LABEL, Label, MANIFEST, Manifest, Summed, VERSION,
};
use crate::store::file::{self, cannot};
use crate::store::{Folder, FolderError};

/// Room in the manifest for 100,000 files.
const MAX_JSON: u64 = 32 << 20;
const MAX_FILES: usize = 100_000;

/// A tar ends in zeros, of which one block of `tar`'s own is the most.
const MAX_PADDING: u64 = 10_240;

const GZIP: u8 = 0x1f;

pub fn unpack(backup: impl Read, folder: &Path) -> Result<Contents, BackupError> {
    let mut backup = BufReader::with_capacity(64 << 10, backup);
    if backup.fill_buf().map_err(damaged)?.first() != Some(&GZIP) {
        return Err(BackupError::Foreign);
    }
    let mut archive = tar::Archive::new(GzDecoder::new(backup));
    // Raw, so that no entry can rename or resize the next.
    let mut entries = archive.entries().map_err(damaged)?.raw(true);
    let (label, sum) = read_label(entries.next())?;
    let mut contents = Contents { taken: label.taken, files: 0, bytes: 0 };
    let mut found = Manifest::from([(LABEL.to_owned(), sum)]);
    let mut folders = BTreeSet::new();
    let listed: Manifest = loop {
        let entry =
            entries.next().ok_or_else(|| damaged("it has no manifest"))?.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        if name == Path::new(MANIFEST) {
            let manifest = BufReader::new(entry.take(MAX_JSON));
            break serde_json::from_reader(manifest).map_err(damaged)?;
        }
        let inner = name.strip_prefix(DATA).ok().filter(|inner| is_plain(inner));
        let inner = inner.filter(|_| entry.header().entry_type().is_file());
        let path = folder.join(inner.ok_or_else(|| BackupError::Stray(name.clone()))?);
        if path.exists() || found.len() > MAX_FILES {
            return Err(damaged(format_args!("{} is one too many", name.display())));
        }
        let parent = path.parent().unwrap_or(folder);
        file::create_folder(parent)?;
        folders.extend(parent.ancestors().take_while(|it| *it != folder).map(Path::to_owned));
        let mut content = Summed::new(entry);
        write(&mut content, &path)?;
        (contents.files, contents.bytes) = (contents.files + 1, contents.bytes + content.len);
        found.insert(name.to_string_lossy().into_owned(), content.finish());
    };
    if entries.next().transpose().map_err(damaged)?.is_some() {
        return Err(damaged("it goes on after its manifest"));
    }
    // Only at its end does gzip check its own sum.
    io::copy(&mut archive.into_inner().take(MAX_PADDING), &mut io::sink()).map_err(damaged)?;
    if let Some(name) =
        listed.keys().chain(found.keys()).find(|it| listed.get(*it) != found.get(*it))
    {
        return Err(damaged(format_args!("{name} does not fit the manifest")));
    }
    folders.iter().try_for_each(|folder| file::sync(folder))?;
    match Folder::purpose_of(folder) {
        Ok(_) => Ok(contents),
        Err(FolderError::Newer { .. }) => Err(BackupError::Newer(label.release)),
        Err(_) => Err(damaged(format_args!("it has no {FORMAT} that can be read"))),
    }
}

/// The label in the first entry, and its checksum.
fn read_label(
    entry: Option<io::Result<tar::Entry<impl Read>>>,
) -> Result<(Label, String), BackupError> {
    let entry = match entry {
        Some(Ok(entry)) if *entry.path_bytes() == *LABEL.as_bytes() => entry,
        Some(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => Err(damaged(error))?,
        _ => return Err(BackupError::Foreign),
    };
    let mut text = Summed::new(entry.take(MAX_JSON));
    match serde_json::from_reader(&mut text).map_err(damaged)? {
        label @ Label { version: ..=VERSION, .. } => Ok((label, text.finish())),
        label => Err(BackupError::Newer(label.release)),
    }
}

/// Whether a path leads somewhere within its folder.
fn is_plain(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// Unlike `io::copy`, it tells a bad backup from a bad disk.
fn write(content: &mut impl Read, path: &Path) -> Result<(), BackupError> {
    let (mut file, mut buffer) = (file::open_or_create(path)?, vec![0; 64 << 10]);
    loop {
        match content.read(&mut buffer).map_err(damaged)? {
            0 => return Ok(file.sync_all().map_err(cannot("sync", path))?),
            len => file.write_all(&buffer[..len]).map_err(cannot("write", path))?,
        }
    }
}

fn damaged(cause: impl ToString) -> BackupError {
    BackupError::Damaged(cause.to_string())
}
