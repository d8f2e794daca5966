//! From a revision to a program. A plugin is compiled and loaded once, however many revisions use it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::{self, Checked, Config, ConfigError};
use crate::model::{Content, Digest, Document, Files, RecordId, Revision, Text};
use crate::pipeline::{Components, Program};
use crate::sandbox::{Plugin, Sandbox};
use crate::store::Folder;
use crate::store::checkpoint::trail;

/// The bytes of TOML in one revision, which must fit in a record of the journal.
const MAX_TEXT: usize = 40 << 20;

/// Components that the data folder may not have yet.
pub type Fresh = BTreeMap<Digest, Cow<'static, [u8]>>;

/// Makes programs of the revisions of one data folder, which it only reads.
pub struct Builder {
    sandbox: Arc<Sandbox>,
    pub(super) folder: PathBuf,
    loaded: Mutex<BTreeMap<Digest, Plugin>>,
    skipped: Mutex<BTreeSet<RecordId>>,
}

/// A revision that is known to run.
pub struct Built {
    /// The revision.
    pub revision: Revision,
    /// What it says.
    pub config: Config,
    /// Its rules, ready to start.
    pub program: Program,
}

impl Builder {
    /// A builder that takes components from this data folder.
    pub fn new(folder: &Path) -> anyhow::Result<Self> {
        Ok(Self::with(Sandbox::new()?, folder))
    }

    pub(super) fn with(sandbox: Sandbox, folder: &Path) -> Self {
        let skipped = trail::skipped(folder).into();
        Self {
            sandbox: sandbox.into(),
            folder: folder.to_owned(),
            loaded: Mutex::default(),
            skipped,
        }
    }

    /// One for another folder, with the plugins that this one has loaded.
    #[cfg(test)]
    pub(super) fn for_folder(&self, folder: &Path) -> Self {
        let (sandbox, loaded) = (self.sandbox.clone(), self.loaded().clone().into());
        Self { sandbox, folder: folder.to_owned(), loaded, skipped: Mutex::default() }
    }

    /// The records of the folder that its programs do not run.
    pub(super) fn skipped(&self) -> MutexGuard<'_, BTreeSet<RecordId>> {
        self.skipped.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where its plugins run.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Checks a revision whole, in each of its modes, with the standard plugins of this release.
    /// Those are added to `fresh`.
    pub fn check(&self, mut revision: Revision, fresh: &mut Fresh) -> Checked<Built> {
        check_size(&revision)?;
        let config = parse(&revision, None)?;
        config.check_under_its_name()?;
        for mode in &config.other_modes {
            let in_mode = parse(&revision, Some(mode.clone())).and_then(|config| {
                revision.standard = standard(&config, fresh)?;
                self.start(&revision, config, fresh)
            });
            in_mode.map_err(|error| error.in_mode(mode))?;
        }
        revision.standard = standard(&config, fresh)?;
        let program = self.start(&revision, config.clone(), fresh)?;
        Ok(Built { revision, config, program })
    }

    /// Starts a revision that was in force before, with the plugins of its time.
    pub fn rebuild(&self, revision: Revision) -> Checked<Built> {
        let config = parse(&revision, None)?;
        let program = self.start(&revision, config.clone(), &Fresh::new())?;
        Ok(Built { revision, config, program })
    }

    /// Starts a configuration with the plugins of a revision.
    pub fn start(&self, revision: &Revision, config: Config, fresh: &Fresh) -> Checked<Program> {
        let mut plugins = BTreeMap::new();
        for (name, digest) in revision.plugins() {
            let plugin = self.load(digest, fresh);
            let plugin = plugin.map_err(|cause| config.unusable(&name, cause))?;
            plugins.insert(name, (digest, plugin));
        }
        Ok(Program::start(config, &plugins)?.skipping(self.skipped().clone()))
    }

    /// Lets go of the plugins that the revision in force does not use.
    pub fn forget_others(&self, revision: &Revision) {
        let used = revision.plugins();
        self.loaded().retain(|digest, _| used.values().any(|used| used == digest));
    }

    fn load(&self, digest: Digest, fresh: &Fresh) -> anyhow::Result<Plugin> {
        if let Some(plugin) = self.loaded().get(&digest) {
            return Ok(plugin.clone());
        }
        let plugin = match fresh.get(&digest) {
            Some(component) => self.sandbox.load(component)?,
            None => self.sandbox.load(&Folder::component_in(&self.folder, digest)?)?,
        };
        self.loaded().insert(digest, plugin.clone());
        Ok(plugin)
    }

    fn loaded(&self) -> MutexGuard<'_, BTreeMap<Digest, Plugin>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// These documents, with the components that they declare, which are added to `fresh`.
pub fn gather_files(documents: Vec<Document>, fresh: &mut Fresh) -> Checked<Files> {
    let mut plugins = BTreeMap::new();
    for (name, plugin) in config::declared_plugins(&documents)? {
        let component = plugin.component()?.unwrap_or_default();
        let digest = Digest::of(&component);
        plugins.insert(name, digest);
        fresh.insert(digest, component.into());
    }
    Ok(Files { documents, plugins })
}

pub(super) fn parse(revision: &Revision, mode: Option<Text>) -> Checked<Config> {
    let mut config = Config::parse_with(&revision.files.documents, &revision.overrides, mode)?;
    config.gateway = revision.gateway.clone();
    Ok(config)
}

fn standard(config: &Config, fresh: &mut Fresh) -> Checked<BTreeMap<Text, Digest>> {
    static DIGESTS: Mutex<BTreeMap<Text, Digest>> = Mutex::new(BTreeMap::new());
    let mut known = DIGESTS.lock().unwrap_or_else(PoisonError::into_inner);
    let name_it = |(name, component): (Text, &'static [u8])| {
        let digest = *known.entry(name.clone()).or_insert_with(|| Digest::of(component));
        fresh.insert(digest, component.into());
        (name, digest)
    };
    Ok(Components::standard(config)?.into_iter().map(name_it).collect())
}

fn check_size(Revision { files, overrides, .. }: &Revision) -> Checked<()> {
    let set = overrides.iter().map(|(address, content)| match content {
        Content::Table(text) => text.len() + address.name.as_ref().map_or(0, |name| name.len()),
        Content::Component(_) => 0,
    });
    if files.documents.iter().map(|file| file.text.len()).chain(set).sum::<usize>() > MAX_TEXT {
        let limit = MAX_TEXT >> 20;
        return Err(ConfigError::new(format!("the configuration is larger than {limit} MiB")));
    }
    Ok(())
}
