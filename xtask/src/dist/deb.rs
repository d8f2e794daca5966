//! The Debian package.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::contents::{Contents, Layout, even_out_modes, write};
use super::{VERSION, tool};

const LAYOUT: Layout = Layout { prefix: "/usr", zsh: "share/zsh/vendor-completions" };

pub fn make(contents: &Contents, stage: &Path, out: &Path) -> Result<PathBuf> {
    let tree = stage.join("deb");
    contents.lay_out(&LAYOUT, &tree.join("usr"), &tree.join("etc"))?;
    write(&tree.join("usr/share/doc/weir/copyright"), contents.source("debian/copyright")?)?;

    let ask = |program, arguments: &[&str]| {
        tool::output(Command::new(program).args(arguments).current_dir(&tree))
    };
    let size = ask("du", &["-sk", "--apparent-size", "."])?;
    let libraries = libraries(&ask("readelf", &["--dynamic", "--version-info", "usr/bin/weir"])?)?;
    let sums = ask("find", &["usr", "-type", "f", "-exec", "md5sum", "{}", "+"])?;
    // To dpkg, it is a tilde that puts 1.0.0-rc.1 before 1.0.0.
    let version = VERSION.replace('-', "~");
    let architecture = contents.binary.architecture.debian;
    let control = contents
        .source("debian/control")?
        .replace("@VERSION@", &version)
        .replace("@ARCHITECTURE@", architecture)
        .replace("@MAINTAINER@", &maintainer())
        .replace("@SIZE@", size.split_whitespace().next().context("du gave no size")?)
        .replace("@LIBRARIES@", &libraries);

    let debian = tree.join("DEBIAN");
    write(&debian.join("control"), control)?;
    write(&debian.join("conffiles"), "/etc/weir/weir.toml\n".into())?;
    write(&debian.join("md5sums"), sums)?;
    for name in ["postinst", "prerm", "postrm"] {
        contents.script(&format!("debian/{name}"), &debian.join(name))?;
    }
    even_out_modes(&tree)?;

    let path = out.join(format!("weir_{version}_{architecture}.deb"));
    // Ubuntu's dpkg would take zstd, which an older Debian cannot read.
    let flags = ["--root-owner-group", "-Zxz", "-z3", "--build"];
    tool::run(Command::new("dpkg-deb").args(flags).arg(&tree).arg(&path))?;
    Ok(path)
}

/// From the variables that Debian's own tools read.
fn maintainer() -> String {
    let name = env::var("DEBFULLNAME").unwrap_or_else(|_| "The Weir authors".into());
    env::var("DEBEMAIL").map(|address| format!("{name} <{address}>")).unwrap_or(name)
}

/// The packages that a binary needs, from what `readelf` says of it. `dpkg-shlibdeps` would need
/// the libraries of the other architecture installed as packages.
fn libraries(readelf: &str) -> Result<String> {
    let glibc = readelf
        .split_whitespace()
        .filter_map(|word| word.strip_prefix("GLIBC_2.")?.split('.').next()?.parse::<u32>().ok())
        .max()
        .context("the binary is not linked with glibc")?;
    let needed = readelf.lines().filter_map(|line| line.split_once("Shared library: ["));
    let mut packages = BTreeSet::new();
    for (_, library) in needed {
        packages.insert(match library.split(".so").next().unwrap_or(library) {
            "libc" | "libm" | "libdl" | "libpthread" | "librt" | "libutil" | "ld-linux-x86-64"
            | "ld-linux-aarch64" => format!("libc6 (>= 2.{glibc})"),
            "libgcc_s" => "libgcc-s1".into(),
            other => bail!("the binary needs {other}, whose package is not known here"),
        });
    }
    Ok(Vec::from_iter(packages).join(", "))
}

#[cfg(test)]
mod tests {
    use super::libraries;

    const READELF: &str = "
 0x0000000000000001 (NEEDED)             Shared library: [libgcc_s.so.1]
 0x0000000000000001 (NEEDED)             Shared library: [libm.so.6]
 0x0000000000000001 (NEEDED)             Shared library: [libc.so.6]
  0x0010:   Name: GLIBC_2.2.5  Flags: none  Version: 2
  0x0020:   Name: GLIBC_2.34  Flags: none  Version: 3
  0x0030:   Name: GLIBC_2.9  Flags: none  Version: 4
";

    #[test]
    fn the_newest_version_of_glibc_is_found_by_number() {
        assert_eq!(libraries(READELF).unwrap(), "libc6 (>= 2.34), libgcc-s1");
    }

    #[test]
    fn a_library_of_no_known_package_is_refused() {
        let error = libraries(&READELF.replace("libm.so.6", "libssl.so.3")).unwrap_err();
        assert!(error.to_string().contains("libssl"), "{error}");
    }
}
