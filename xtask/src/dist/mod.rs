//! `cargo xtask dist`: a tarball and a Debian package for each architecture.

mod binary;
mod contents;
mod deb;
mod licences;
mod tarball;
mod tool;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use self::binary::{Architecture, Binary};
use self::contents::Contents;

const VERSION: &str = env!("CARGO_PKG_VERSION");

struct Options {
    architectures: Vec<Architecture>,
    given: Vec<Binary>,
    out: PathBuf,
}

impl Options {
    fn parse(root: &Path, arguments: &[&str]) -> Result<Self> {
        let (mut architectures, mut given) = (Vec::new(), Vec::new());
        let mut out = root.join("target/dist");
        let mut arguments = arguments.iter();
        while let Some(&argument) = arguments.next() {
            let mut path = || arguments.next().with_context(|| format!("{argument} takes a path"));
            match argument {
                "--weir" => given.push(Binary::at(Path::new(path()?))?),
                "--out" => out = std::path::absolute(path()?)?,
                name => match Architecture::named(name) {
                    Some(architecture) => architectures.push(architecture),
                    None => bail!("{name:?} is neither x86_64 nor aarch64\n\n{}", crate::USAGE),
                },
            }
        }
        if architectures.is_empty() {
            architectures.extend(given.iter().map(|binary| binary.architecture));
        }
        if architectures.is_empty() {
            architectures.extend(Architecture::ALL);
        }
        Ok(Self { architectures, given, out })
    }
}

pub fn run(root: &Path, arguments: &[&str]) -> Result<()> {
    let Options { architectures, given, out } = Options::parse(root, arguments)?;
    let binary = |architecture| match given.iter().find(|it| it.architecture == architecture) {
        Some(binary) => Ok(binary.clone()),
        None => Binary::build(root, architecture),
    };
    let binaries: Vec<_> = architectures.into_iter().map(binary).collect::<Result<_>>()?;
    let native = binary(Architecture::native()?)?;
    native.check_version()?;

    let stage = out.join(".stage");
    for binary in &binaries {
        if stage.exists() {
            fs::remove_dir_all(&stage)?;
        }
        let contents = Contents { root, binary, native: &native };
        println!("{}", tarball::make(&contents, &stage, &out)?.display());
        println!("{}", deb::make(&contents, &stage, &out)?.display());
    }
    fs::remove_dir_all(&stage)?;
    write_sums(&out)
}

/// Of every package in the folder, so that the architectures can be made one after the other.
fn write_sums(out: &Path) -> Result<()> {
    let mut names = Vec::new();
    for entry in fs::read_dir(out)? {
        names.push(entry?.file_name().display().to_string());
    }
    names.retain(|it| it.starts_with("weir") && (it.ends_with(".deb") || it.ends_with(".tar.gz")));
    names.sort();
    let sums = tool::output(Command::new("sha256sum").args(names).current_dir(out))?;
    Ok(fs::write(out.join("SHA256SUMS"), sums)?)
}
