//! Lays out the files that both kinds of package have.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::binary::Binary;
use super::{licences, tool};

pub struct Contents<'a> {
    pub root: &'a Path,
    pub binary: &'a Binary,
    /// One that runs here, to write the man pages and the completions.
    pub native: &'a Binary,
}

/// Where a kind of package installs.
pub struct Layout {
    /// What the files of `packaging/` call `/usr`.
    pub prefix: &'static str,
    /// The folder below the prefix in which zsh looks for completions.
    pub zsh: &'static str,
}

impl Contents<'_> {
    /// Fills `usr` with what belongs below the prefix, and `etc` with the configuration.
    pub fn lay_out(&self, layout: &Layout, usr: &Path, etc: &Path) -> Result<()> {
        fs::create_dir_all(usr.join("bin"))?;
        self.binary.strip_to(&usr.join("bin/weir"))?;
        for (name, folder) in
            [("weir.service", usr.join("lib/systemd/system")), ("weir.toml", etc.join("weir"))]
        {
            let text = self.source(name)?.replace("/usr/", &format!("{}/", layout.prefix));
            write(&folder.join(name), text)?;
        }
        for (shell, path) in [
            ("bash", usr.join("share/bash-completion/completions/weir")),
            ("fish", usr.join("share/fish/vendor_completions.d/weir.fish")),
            ("zsh", usr.join(layout.zsh).join("_weir")),
        ] {
            write(&path, tool::output(self.weir().args(["completions", shell]))?)?;
        }
        let man = usr.join("share/man/man1");
        tool::run(self.weir().arg("man-pages").arg(&man))?;
        tool::run(Command::new("gzip").args(["-9", "--no-name", "--recursive"]).arg(&man))?;

        let doc = usr.join("share/doc/weir");
        write(&doc.join("THIRD-PARTY"), licences::of(self.root, self.binary.architecture)?)?;
        let manual = ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples", "wit"];
        tool::run(Command::new("cp").arg("-RL").args(manual).arg(&doc).current_dir(self.root))
    }

    /// A file of `packaging/`.
    pub fn source(&self, name: &str) -> Result<String> {
        let path = self.root.join("packaging").join(name);
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Writes a script of `packaging/` to `path`, to be run.
    pub fn script(&self, name: &str, path: &Path) -> Result<()> {
        let next_steps = self.source("next-steps.txt")?;
        write(path, self.source(name)?.replace("@NEXT_STEPS@", next_steps.trim_end()))?;
        tool::run(Command::new("chmod").arg("u+x").arg(path))
    }

    fn weir(&self) -> Command {
        Command::new(&self.native.path)
    }
}

pub fn write(path: &Path, text: String) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Makes every mode 644 or 755, whatever the builder's umask is.
pub fn even_out_modes(tree: &Path) -> Result<()> {
    tool::run(Command::new("chmod").args(["-R", "u=rwX,go=rX,a-s"]).arg(tree))
}
