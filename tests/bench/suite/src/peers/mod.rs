//! The programs that Weir is measured beside. Their jobs are in `tests/bench/peers`.

pub mod flink;
pub mod mosquitto;
pub mod nats;
pub mod node_red;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::bench::{folder, scratch};
use crate::process::run;

/// Gives a peer's folder. The first time, a command fills it.
fn installed(name: &str, installer: impl Fn(&Path) -> Result<Command>) -> Result<PathBuf> {
    let home = folder("peers")?.join(name);
    if !home.exists() {
        eprintln!("installing {name}");
        let scratch = scratch()?;
        let unfinished = scratch.path().join(name);
        fs::create_dir(&unfinished)?;
        run(&mut installer(&unfinished)?)?;
        fs::rename(unfinished, &home)?;
    }
    Ok(home)
}
