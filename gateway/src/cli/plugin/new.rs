//! `weir plugin new`

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, bail};
use clap::builder::PossibleValuesParser;
use weir_starters::{File, LANGUAGES};

use super::Kind;
use crate::sandbox;

const LONGEST_NAME: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// The name of the plugin, and of the folder to make
    #[arg(value_name = "NAME", value_parser = name)]
    plugin: String,
    /// The language to write it in
    #[arg(long, default_value = "rust", value_parser = PossibleValuesParser::new(LANGUAGES.map(|it| it.0)))]
    lang: String,
    /// What it is to be
    #[arg(long, value_enum, default_value_t = Kind::Pattern)]
    kind: Kind,
}

fn name(name: &str) -> Result<String, String> {
    let fits = |char| matches!(char, 'a'..='z' | '0'..='9' | '_' | '-');
    if !name.starts_with(|char: char| char.is_ascii_lowercase())
        || !name.chars().all(fits)
        || name.len() > LONGEST_NAME
    {
        return Err(format!(
            "it names a folder, a package and a topic, so it must start with a small letter and have up to {LONGEST_NAME} of a-z 0-9 _ -"
        ));
    }
    if weir_plugins::STANDARD.iter().any(|(standard, _)| *standard == name) {
        return Err("a standard plugin has that name, and its rules would get yours".to_owned());
    }
    Ok(name.to_owned())
}

pub fn run(out: &mut impl Write, Args { plugin, lang, kind }: Args) -> anyhow::Result<()> {
    let (folder, kind) = (Path::new(&plugin), sandbox::Kind::from(kind).name());
    match fs::create_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            bail!("{plugin} is there already, and is left as it is; choose another name")
        }
        made => made.with_context(|| format!("cannot make the folder {plugin}"))?,
    }
    for file in weir_starters::project(&plugin, &lang, kind) {
        // Half a project would stand in the way of the next try.
        write(folder, &file)
            .inspect_err(|_| drop(fs::remove_dir_all(folder)))
            .with_context(|| format!("cannot write {plugin}/{}", file.path))?;
    }
    let code = LANGUAGES.iter().find(|(name, _)| *name == lang).map_or("", |(_, code)| code);
    Ok(writeln!(
        out,
        "Made a {kind} plugin. Its code is {plugin}/{code}. Next:

  cd {plugin}
  ./build.sh
  weir test weir.toml
  weir plugin check
  weir run --config weir.toml"
    )?)
}

fn write(folder: &Path, file: &File) -> io::Result<()> {
    let (path, mode) = (folder.join(file.path), if file.is_script() { 0o777 } else { 0o666 });
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut made = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
    made.write_all(file.text.as_bytes())
}
