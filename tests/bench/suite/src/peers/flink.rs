//! Flink CEP, in a local environment with one slot.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};

use super::installed;
use crate::bench::{folder, in_repository, scratch};
use crate::matches::Matches;
use crate::process::{find, run};
use crate::usage::Usage;

pub const NAME: &str = "Flink CEP 2.3";
const VERSION: &str = "2.3.0";
const JDK: &str = "a JDK of version 17 or later (Debian: default-jdk-headless)";

/// The plainest collector takes the least CPU, and a small heap is all that the job needs.
const JVM_FLAGS: [&str; 2] = ["-XX:+UseSerialGC", "-Xmx256m"];

pub struct Flink {
    class_path: OsString,
}

impl Flink {
    /// Installs it if need be, and compiles the job with all lints on.
    pub fn prepare() -> Result<Self> {
        let mut javac = find("javac", JDK)?;
        let home = installed(&format!("flink-{VERSION}"), |folder| {
            let mut pip = find("python3", "Python with pip (Debian: python3-pip)")?;
            pip.args(["-m", "pip", "install", "--no-deps", "--no-compile", "--target"]).arg(folder);
            pip.arg(format!("apache-flink-libraries=={VERSION}"));
            Ok(pip)
        })?;
        let classes = folder("peers/flink-job")?;
        let jars = ["dist", "cep", "connector-files", "json"]
            .map(|part| home.join(format!("pyflink/lib/flink-{part}-{VERSION}.jar")));
        let class_path = env::join_paths(jars.iter().chain([&classes]))?;
        javac.args(["-Xlint:all", "-Werror", "-proc:none", "-cp"]).arg(&class_path);
        run(javac.arg("-d").arg(classes).arg(in_repository("tests/bench/peers/flink/Pairs.java")))?;
        Ok(Self { class_path })
    }

    pub fn run(&self, events: &Path) -> Result<(Usage, Matches)> {
        let scratch = scratch()?;
        let printed = scratch.path().join("pairs");
        let mut java = find("java", JDK)?;
        java.args(JVM_FLAGS).arg(format!("-Djava.io.tmpdir={}", scratch.path().display()));
        let usage =
            Usage::of(java.arg("-cp").arg(&self.class_path).arg("Pairs").arg(events), &printed)?;
        let mut matches = Matches::default();
        for line in fs::read_to_string(printed)?.lines() {
            let pair = line.split_once(' ').and_then(|(time, key)| Some((time.parse().ok()?, key)));
            let (time, key): (usize, _) = pair.with_context(|| format!("Flink printed {line}"))?;
            matches.add(time * 1_000, "pair", "pair", key);
        }
        Ok((usage, matches))
    }
}
