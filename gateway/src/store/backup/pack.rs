//! Writes a backup.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::{
    BackupError, Capture, Contents, DATA, LABEL, Label, MANIFEST, Manifest, Summed, VERSION,
};
use crate::model::Time;

impl Capture {
    /// Writes it as a backup. Each file is let go once it is in.
    pub fn pack(self, out: impl Write) -> Result<Contents, BackupError> {
        let Self { taken, files } = self;
        let mut contents = Contents { taken, files: files.len() as u64, bytes: 0 };
        let mut packer = Packer::new(out, taken);
        let label = Label { version: VERSION, release: env!("CARGO_PKG_VERSION").into(), taken };
        packer.add_json(LABEL, &label).map_err(failed(LABEL))?;
        for (name, (mut file, len)) in files {
            let entry = Path::new(DATA).join(&name);
            file.rewind().and_then(|()| packer.add(&entry, file, len)).map_err(failed(name))?;
            contents.bytes += len;
        }
        packer.finish().map_err(failed(MANIFEST))?;
        Ok(contents)
    }
}

fn failed(name: impl AsRef<Path>) -> impl FnOnce(io::Error) -> BackupError {
    move |cause| BackupError::Pack { name: name.as_ref().to_owned(), cause }
}

pub(super) struct Packer<W: Write> {
    pub tar: tar::Builder<GzEncoder<W>>,
    pub manifest: Manifest,
    taken: Time,
}

impl<W: Write> Packer<W> {
    pub fn new(out: W, taken: Time) -> Self {
        // The gateway is at work on the same cores.
        let tar = tar::Builder::new(GzEncoder::new(out, Compression::fast()));
        Self { tar, manifest: Manifest::new(), taken }
    }

    pub fn add(&mut self, name: &Path, content: impl Read, len: u64) -> io::Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_path(name)?;
        header.set_size(len);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime((self.taken.micros() / 1_000_000).max(0).unsigned_abs());
        header.set_cksum();
        let mut content = Summed::new(content.take(len));
        self.tar.append(&header, &mut content)?;
        if content.len < len {
            return Err(io::Error::other("it was cut short meanwhile; try again"));
        }
        self.manifest.insert(name.to_string_lossy().into_owned(), content.finish());
        Ok(())
    }

    pub fn add_json(&mut self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let text = serde_json::to_vec_pretty(value)?;
        self.add(Path::new(name), &*text, text.len() as u64)
    }

    pub fn finish(mut self) -> io::Result<()> {
        let manifest = std::mem::take(&mut self.manifest);
        self.add_json(MANIFEST, &manifest)?;
        self.tar.into_inner()?.finish()?.flush()
    }
}
