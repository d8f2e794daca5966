//! What all measurements share: the binary under trial, the folders, and how long to go on.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::process::run;
use crate::usage::Usage;
use crate::workloads::{Input, Workload};

pub struct Bench {
    pub binary: PathBuf,
    pub runs: usize,
    /// The share of the standard number of events, and of the standard waits.
    pub fraction: f64,
    /// Whether Flink and Node-RED run.
    pub with_peers: bool,
}

/// One of the things that are compared.
pub type Contender<'a> = Box<dyn Fn() -> Result<Usage> + 'a>;

/// A path in the repository.
pub fn in_repository(path: &str) -> PathBuf {
    let mut root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    for _ in Path::new("tests/bench/suite") {
        root.pop();
    }
    root.join(path)
}

/// A folder for what the suite makes. It is not in `/tmp`, which may have no disk behind it.
pub fn folder(name: &str) -> Result<PathBuf> {
    let folder = in_repository("target/bench").join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(folder)
}

/// A folder for one run.
pub fn scratch() -> Result<TempDir> {
    Ok(TempDir::with_prefix_in("run-", folder("runs")?)?)
}

impl Bench {
    /// Weir, deaf to the user's settings. `wrapper` is a command that will run it.
    pub fn weir(&self, wrapper: Option<Command>) -> Result<Command> {
        let mut command = match wrapper {
            Some(mut wrapper) => {
                wrapper.arg(&self.binary);
                wrapper
            }
            None => Command::new(&self.binary),
        };
        unset(&mut command, "WEIR_");
        command.env("WEIR_CACHE", folder("")?.join("compiled"));
        Ok(command)
    }

    /// Compiles the plugins of a configuration, so that no measurement includes that.
    pub fn compile(&self, config: &Path) -> Result<()> {
        run(self.weir(None)?.arg("check").arg(config))
    }

    /// Writes a workload with the chosen share of its events, and compiles its plugins.
    pub fn prepare(&self, workload: Workload) -> Result<Input> {
        let events = (workload.events as f64 * self.fraction).ceil() as usize;
        let input = workload.with_events(events).write(&folder("inputs")?)?;
        self.compile(&input.config)?;
        Ok(input)
    }

    /// The least that each takes. They run in turns, so that a busy spell hits all alike.
    pub fn best(&self, contenders: &[Contender]) -> Result<Vec<Usage>> {
        let round = || contenders.iter().map(|run| run()).collect::<Result<Vec<_>>>();
        let mut best = round()?;
        for _ in 1..self.runs {
            best = best.into_iter().zip(round()?).map(|(best, last)| best.least(last)).collect();
        }
        Ok(best)
    }
}

/// Builds the release.
pub fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` has set them. A dependency watches them, and so all would be built again.
    unset(&mut cargo, "CARGO_PKG_");
    unset(&mut cargo, "CARGO_MANIFEST_");
    let status = cargo
        .current_dir(in_repository(""))
        .args(["build", "--locked", "--release", "--bin=weir", "--target-dir=target"])
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "cannot build the gateway");
    Ok(in_repository("target/release/weir"))
}

/// Keeps the environment's variables that begin so from a command.
fn unset(command: &mut Command, prefix: &str) {
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(prefix.as_bytes()) {
            command.env_remove(name);
        }
    }
}
