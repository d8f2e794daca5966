//! The tarball, whose script installs it in `/usr/local`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::contents::{Contents, Layout, even_out_modes};
use super::{VERSION, tool};

const LAYOUT: Layout = Layout { prefix: "/usr/local", zsh: "share/zsh/site-functions" };

pub fn make(contents: &Contents, stage: &Path, out: &Path) -> Result<PathBuf> {
    let name = format!("weir-{VERSION}-{}", contents.binary.architecture.name);
    let tree = stage.join(&name);
    contents.lay_out(&LAYOUT, &tree, &tree.join("etc"))?;
    contents.script("install.sh", &tree.join("install.sh"))?;
    even_out_modes(&tree)?;

    let path = out.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-czf"]);
    tool::run(tar.arg(&path).arg(name).current_dir(stage))?;
    Ok(path)
}
