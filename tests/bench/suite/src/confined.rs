//! Whether the hospital example raises its alerts in little address space and little memory.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, scratch};
use crate::hospital::{self, Ward};

const CAP: u64 = 64 << 20;

pub fn check(bench: &Bench) -> Result<()> {
    bench.compile(&hospital::config())?;
    let address_space = |gibibytes: u64| {
        let limit = (gibibytes << 20).to_string();
        move || shell(r#"ulimit -v "$0""#, limit.as_ref())
    };
    let mut failures = trials(bench, "4 GiB of address space", address_space(4))?;
    failures += trials(bench, "1 GiB of address space", address_space(1))?;
    match Cgroup::new() {
        Ok(Cgroup(ref group)) => {
            let enter = || shell(r#"echo $$ >"$0/cgroup.procs""#, group);
            failures += trials(bench, "64 MiB of memory", enter)?;
        }
        Err(error) => println!("64 MiB of memory: NOT RUN, since no cgroup can be made: {error:#}"),
    }
    ensure!(failures == 0, "{failures} of the confined runs failed");
    Ok(())
}

/// A shell that does something with `$0`, and then becomes the command in its further arguments.
fn shell(first: &str, argument: &Path) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!(r#"{first} && exec "$@""#)).arg(argument);
    shell
}

/// Tries a later start and a first one, and says how many failed.
fn trials(bench: &Bench, limit: &str, confine: impl Fn() -> Command) -> Result<usize> {
    let (mut first, empty) = (bench.weir(Some(confine()))?, scratch()?);
    first.env("WEIR_CACHE", empty.path().join("compiled"));
    let mut failures = 0;
    for (how, weir) in
        [("plugins compiled", bench.weir(Some(confine()))?), ("compiling them", first)]
    {
        match alerts(weir) {
            Ok(count) => println!("{limit}, {how}: raised all {count} alerts"),
            Err(error) => {
                println!("{limit}, {how}: FAILED: {error:#}");
                failures += 1;
            }
        }
    }
    Ok(failures)
}

fn alerts(weir: Command) -> Result<usize> {
    let mut ward = Ward::start(weir)?;
    ward.send(500, 2)?;
    Ok(ward.delays()?.len())
}

/// A control group with a memory cap and no swap. It lies inside this program's own, whose limits
/// therefore still hold.
struct Cgroup(PathBuf);

impl Cgroup {
    fn new() -> Result<Self> {
        let groups = fs::read_to_string("/proc/self/cgroup")?;
        let own = |mark| groups.lines().find_map(|line| Some(line.split_once(mark)?.1));
        let (parent, cap, (swap, most)) = match own(":memory:") {
            Some(own) => (format!("memory{own}"), "limit_in_bytes", ("memsw.limit_in_bytes", CAP)),
            None => (own("0::").context("this process is in none")?.into(), "max", ("swap.max", 0)),
        };
        let path = format!("/sys/fs/cgroup/{parent}/weir-bench-{}", std::process::id());
        fs::create_dir(&path).context(path.clone())?;
        let group = Self(path.into());
        let setting = |name| group.0.join(format!("memory.{name}"));
        ensure!(setting(cap).exists(), "this process's group hands down no control of memory");
        fs::write(setting(cap), CAP.to_string())?;
        if setting(swap).exists() {
            fs::write(setting(swap), most.to_string())?;
        }
        Ok(group)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // Its last process takes a moment to go.
        for _ in 0..600 {
            if fs::remove_dir(&self.0).is_ok() {
                return;
            }
            thread::sleep(Duration::from_millis(100));
        }
        eprintln!("cannot remove {}", self.0.display());
    }
}
