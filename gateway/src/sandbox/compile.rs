//! Compiles components in a child process, whose memory goes back to the system when it ends and
//! whose failure cannot end the gateway.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{
    Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit,
};

/// The hidden command of `weir` that runs [`serve_compile`].
pub const COMPILE_COMMAND: &str = "compile-plugin";

/// Enough for a component that holds a whole JavaScript runtime, on a small box.
const LIMITS: [(Resource, u64); 3] =
    [(Resource::Cpu, 600), (Resource::As, 4 << 30), (Resource::Core, 0)];

/// The running program, even if its file has been removed or replaced.
pub(super) fn this_program() -> PathBuf {
    let file = std::env::current_exe().ok().filter(|file| file.exists());
    file.unwrap_or_else(|| "/proc/self/exe".into())
}

/// Has `compiler` compile a component.
pub(super) fn in_child(compiler: &Path, component: &[u8]) -> Result<Vec<u8>, String> {
    let run = || {
        let mut child = Command::new(compiler)
            .arg(COMPILE_COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        // A child that stops reading has failed, and its status says so.
        let _ = child.stdin.take().map(|mut input| input.write_all(component));
        child.wait_with_output()
    };
    let output = run().map_err(|error| format!("cannot run {}: {error}", compiler.display()))?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(output.stdout),
        "" => Err(format!("the compiler ended with {}", output.status)),
        said => Err(said.trim_start_matches("error: ").to_owned()),
    }
}

/// The child's side: a component on standard input, its compiled code on standard output.
pub fn serve_compile() -> anyhow::Result<()> {
    // A gateway that was killed for memory must not leave this behind to starve the next.
    let _ = set_parent_process_death_signal(Some(Signal::KILL));
    for (resource, limit) in LIMITS {
        let Rlimit { current, maximum } = getrlimit(resource);
        // Not every system has each of these limits.
        let _ = setrlimit(
            resource,
            Rlimit { current: Some(current.map_or(limit, |current| current.min(limit))), maximum },
        );
    }
    let mut component = Vec::new();
    io::stdin().read_to_end(&mut component)?;
    let compiled = super::engine()?.precompile_component(&component).map_err(super::flat)?;
    let mut output = io::stdout().lock();
    Ok(output.write_all(&compiled).and_then(|()| output.flush())?)
}
