//! A `weir` for one architecture: built here, or given.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{VERSION, tool};

#[derive(Clone, Copy, PartialEq)]
pub struct Architecture {
    /// As `uname -m` and Rust have it.
    pub name: &'static str,
    /// As dpkg has it.
    pub debian: &'static str,
    /// As an ELF header has it.
    machine: u16,
}

impl Architecture {
    pub const ALL: [Self; 2] = [
        Self { name: "x86_64", debian: "amd64", machine: 62 },
        Self { name: "aarch64", debian: "arm64", machine: 183 },
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name == name)
    }

    pub fn native() -> Result<Self> {
        Self::named(env::consts::ARCH).context("packages are made on x86_64 or aarch64")
    }

    pub fn target(self) -> String {
        format!("{}-unknown-linux-gnu", self.name)
    }

    fn is_native(self) -> bool {
        self.name == env::consts::ARCH
    }

    /// The name under which a program of GCC or binutils works for it.
    fn tool(self, name: &str) -> String {
        if self.is_native() { name.into() } else { format!("{}-linux-gnu-{name}", self.name) }
    }
}

#[derive(Clone)]
pub struct Binary {
    pub path: PathBuf,
    pub architecture: Architecture,
}

impl Binary {
    pub fn at(path: &Path) -> Result<Self> {
        let mut header = [0; 20];
        File::open(path)
            .and_then(|mut file| file.read_exact(&mut header))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let machine = u16::from_le_bytes([header[18], header[19]]);
        let architecture = Architecture::ALL
            .into_iter()
            .find(|it| header.starts_with(b"\x7fELF") && it.machine == machine)
            .with_context(|| format!("{} is no program for x86_64 or aarch64", path.display()))?;
        Ok(Self { path: path.canonicalize()?, architecture })
    }

    pub fn build(root: &Path, architecture: Architecture) -> Result<Self> {
        let mut cargo = tool::cargo(root, "build");
        let mut folder = root.join("target");
        cargo.args(["--release", "--bin=weir", "--target-dir"]).arg(&folder);
        let mut failure = format!("cannot build for {}", architecture.name);
        // A native build names no target, and so is that of `cargo build --release`.
        if !architecture.is_native() {
            let (target, gcc) = (architecture.target(), architecture.tool("gcc"));
            let linker = format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"));
            if env::var_os(&linker).is_none() {
                cargo.env(linker, &gcc);
            }
            cargo.args(["--target", &target]);
            failure += &format!(", which takes `rustup target add {target}` and {gcc}");
            folder.push(target);
        }
        tool::run(&mut cargo).context(failure)?;
        Self::at(&folder.join("release/weir"))
    }

    /// The packages are named after the checkout's version, which a given binary may not have.
    pub fn check_version(&self) -> Result<()> {
        let said = tool::output(Command::new(&self.path).arg("--version"))?;
        let (said, path) = (said.trim(), self.path.display());
        ensure!(said == format!("weir {VERSION}"), "{path} is {said:?}, and not weir {VERSION}");
        Ok(())
    }

    pub fn strip_to(&self, path: &Path) -> Result<()> {
        let mut strip = Command::new(self.architecture.tool("strip"));
        tool::run(strip.args(["--remove-section=.comment", "-o"]).arg(path).arg(&self.path))
    }
}
