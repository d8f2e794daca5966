//! Keeps compiled components on disk. Whatever goes wrong here costs only a compilation.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use wasmtime::Engine;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::model::Digest;

/// Part of each file's name. A file is the compiled code and then its checksum.
const FORMAT: u32 = 1;

/// So that working on a plugin does not fill the disk with its old builds.
const MOST_FILES: usize = 100;
const MOST_BYTES: u64 = 1 << 30;

/// Compiled code, which may be followed by its checksum.
pub enum Code {
    /// It is never written again, so it can be mapped, and only what runs takes memory.
    File(PathBuf),
    Bytes(Vec<u8>),
}

pub struct Cache {
    folder: PathBuf,
    /// Differs for each version of the compiler, its settings and the processor.
    compiler: u64,
}

impl Cache {
    /// `WEIR_CACHE`, or else `weir/compiled` in the user's cache.
    pub fn usual_folder() -> Option<PathBuf> {
        let variable =
            |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users =
            || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        variable("WEIR_CACHE").or_else(|| Some(users()?.join("weir/compiled")))
    }

    /// Compiled code runs outside the sandbox, so a folder that others can write is not used.
    pub fn open(folder: PathBuf, engine: &Engine) -> Option<Self> {
        let metadata = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .and_then(|()| fs::metadata(&folder));
        let reason = match metadata {
            Ok(metadata)
                if metadata.uid() == rustix::process::geteuid().as_raw()
                    && metadata.mode() & 0o022 == 0 =>
            {
                let mut hasher = Xxh3::new();
                engine.precompile_compatibility_hash().hash(&mut hasher);
                return Some(Self { folder, compiler: hasher.finish() });
            }
            Ok(_) => "others can write to it".to_owned(),
            Err(error) => error.to_string(),
        };
        tracing::warn!(
            "plugins are compiled at each start, since {} cannot be the cache: {reason}; set WEIR_CACHE",
            folder.display()
        );
        None
    }

    /// The compiled code of a component, from the cache or else from `compile`.
    pub fn get_or_make(
        &self,
        component: &[u8],
        compile: impl FnOnce() -> Result<Vec<u8>, String>,
    ) -> Result<Code, String> {
        let path = self.folder.join(format!(
            "{}-{:016x}-v{FORMAT}.cwasm",
            Digest::of(component),
            self.compiler
        ));
        if is_whole(&path) {
            return Ok(Code::File(path));
        }
        // Gateways that start together compile a component once.
        let turn = path.with_extension("lock");
        let _held = File::create(&turn).inspect(|file| drop(file.lock()));
        let compiled = match is_whole(&path) {
            true => Ok(Code::File(path)),
            false => compile().map(|compiled| self.keep(path, compiled)),
        };
        let _ = fs::remove_file(turn);
        compiled
    }

    fn keep(&self, path: PathBuf, compiled: Vec<u8>) -> Code {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&compiled)?;
            file.write_all(&xxh3_128(&compiled).to_le_bytes())?;
            file.persist(&path)?;
            self.prune()
        };
        let Err(error) = write() else { return Code::File(path) };
        tracing::warn!("cannot keep a compiled plugin in {}: {error}", self.folder.display());
        Code::Bytes(compiled)
    }

    fn prune(&self) -> io::Result<()> {
        let mut files: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == "cwasm"));
        files.sort_by_cached_key(|path| {
            std::cmp::Reverse(fs::metadata(path).and_then(|metadata| metadata.modified()).ok())
        });
        let mut bytes = 0;
        let fits = |path: &&PathBuf| {
            bytes += fs::metadata(path).map_or(0, |metadata| metadata.len());
            bytes <= MOST_BYTES
        };
        let kept = files.iter().take(MOST_FILES).take_while(fits).count();
        files.iter().skip(kept.max(1)).try_for_each(fs::remove_file)
    }
}

/// Whether a file is there and agrees with its checksum.
fn is_whole(path: &Path) -> bool {
    let check = || {
        let (mut file, mut hasher, mut checksum) = (File::open(path)?, Xxh3::new(), [0; 16]);
        let len = file.metadata()?.len().saturating_sub(checksum.len() as u64);
        let (mut code, mut piece) = ((&mut file).take(len), vec![0; 64 << 10]);
        while let count @ 1.. = code.read(&mut piece)? {
            hasher.update(&piece[..count]);
        }
        file.read_exact(&mut checksum)?;
        io::Result::Ok(checksum == hasher.digest128().to_le_bytes())
    };
    check().unwrap_or(false)
}
