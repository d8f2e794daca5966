//! The commands that no walk runs: a script in `.ci` does, or nothing can.

use std::process::Command;

use super::reader::{Line, commands};
use super::{blocks, pages, read};
use crate::ran::Ran;

enum Fate {
    /// This script runs it as it is written.
    Run(&'static str),
    /// This script runs it in these words.
    RunAs(&'static str, &'static str),
    /// It is only parsed, for this reason.
    NotRun(&'static str),
}
use Fate::{NotRun, Run, RunAs};

const CI: &str = ".ci/run";
const PACKAGES: &str = ".ci/packages";
const TRIAL: &str = "packaging/trial.sh";
const DIST: Fate = RunAs(PACKAGES, "cargo xtask dist --weir");
const INSTALL: Fate = NotRun("it takes a second release build");
const DOCKER: Fate = NotRun("CI has no registry of images");
const CROSS: Fate = NotRun("only a build for aarch64 needs it, which takes too long");
const TOO_LONG: Fate = NotRun("it takes longer than all of CI may");
const PLUGINS: Fate = RunAs(CI, "cargo xtask plugins --check");

/// By page, each command as it is written there.
#[rustfmt::skip]
const COMMANDS: &[(&str, &[(&str, Fate)])] = &[
    ("README.md", &[
        ("cargo run --release -- demo", Run(CI)),
        ("cargo test", Run(CI)),
        ("cargo install --locked --path gateway", INSTALL),
        (r#"cargo xtask dist "$(uname -m)""#, DIST),
        ("sudo apt install ./target/dist/weir_*.deb", RunAs(TRIAL, r#"follow install.md "apt install ./weir""#)),
        ("sudo systemctl enable --now weir", RunAs(TRIAL, r#"follow install.md "enable --now""#)),
    ]),
    ("CONTRIBUTING.md", &[
        ("cargo test", Run(CI)),
        ("cargo test --test e2e -- --ignored", Run(CI)),
        ("cargo fmt --all --check", Run(CI)),
        ("cargo clippy --locked --workspace --all-targets -- -D warnings", Run(CI)),
        ("cargo xtask plugins", PLUGINS),
    ]),
    ("docs/fuzzing.md", &[
        ("cargo xtask fuzz", TOO_LONG),
        ("cargo xtask fuzz times --seconds 30", NotRun("it first builds the gateway once more, for libFuzzer")),
    ]),
    ("docs/growing.md", &[
        ("cargo xtask bench brokers", NotRun("it only measures, and CI has no minute to spare for that")),
    ]),
    ("docs/install.md", &[
        ("docker build -f packaging/Containerfile -t weir .", DOCKER),
        (r#"docker run -d --name weir --restart unless-stopped --network host -v "$PWD/site:/etc/weir:ro" -v weir-data:/var/lib/weir weir"#, DOCKER),
        ("docker exec weir weir alerts list", DOCKER),
        ("cargo install --locked --path gateway", INSTALL),
        ("rustup target add aarch64-unknown-linux-gnu", CROSS),
        ("sudo apt install gcc-aarch64-linux-gnu", CROSS),
        ("cargo xtask dist", DIST),
    ]),
    ("docs/performance.md", &[
        ("cargo xtask bench", TOO_LONG),
        ("cargo xtask bench sequence", RunAs(CI, "cargo xtask bench sequence --fraction 0.1")),
        ("rustup target add wasm32-unknown-unknown", NotRun("CI's Wasm toolchain is not rustup's")),
        ("cargo bench --bench crossing", NotRun("it takes another optimised build, and only measures")),
    ]),
    ("docs/schemas.md", &[
        (".ci/integrations target/release/weir", RunAs(CI, ".ci/integrations")),
    ]),
    ("docs/sdk/c.md", &[
        ("sudo apt-get install clang lld wasi-libc libclang-rt-dev-wasm32",
            RunAs("plugin-sdk/c/check.sh", "clang lld wasi-libc libclang-rt-dev libclang-rt-dev-wasm32")),
    ]),
    ("docs/writing-plugins.md", &[
        (r#"micromamba create -p "$DIR" -c conda-forge rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0"#,
            RunAs(CI, "-c conda-forge rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0")),
        (r#"WEIR_WASM_TOOLCHAIN="$DIR" cargo xtask plugins"#, PLUGINS),
    ]),
];

/// How CI gets to each script: its caller, and the words of the call.
const CALLS: [(&str, &str); 4] = [
    (CI, PACKAGES),
    (PACKAGES, "inside /srv/trial.sh"),
    (CI, ".ci/languages"),
    (".ci/languages", "plugin-sdk/$language/check.sh"),
];

fn listed() -> impl Iterator<Item = (&'static str, &'static str, &'static Fate)> {
    COMMANDS.iter().flat_map(|(page, list)| list.iter().map(|(text, fate)| (*page, *text, fate)))
}

pub fn has(page: &str, command: &Line) -> bool {
    listed().any(|listed| (listed.0, listed.1) == (page, &command.text))
        || page == "docs/install.md" && followed().contains(&command.block)
}

/// The blocks of that page which the trial of the packages takes from it and runs, under systemd.
fn followed() -> Vec<usize> {
    let (page, trial) = (read("docs/install.md"), lines(TRIAL));
    let texts = trial.iter().filter_map(|line| line.split_once(r#"follow install.md ""#));
    let first_with = |(_, rest): (_, &str)| {
        let text = rest.split('"').next().unwrap();
        blocks(&page, "sh").find(|(_, code)| code.contains(text)).expect(text).0
    };
    texts.map(first_with).collect()
}

/// The commands of a script, with single spaces and without comments.
fn lines(script: &str) -> Vec<String> {
    let text = read(script).replace("\\\n", " ");
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.starts_with('#')).collect()
}

pub fn is_in(script: &str, words: &str) -> bool {
    lines(script).iter().any(|line| line.contains(words))
}

#[test]
fn each_is_still_in_its_page_and_in_its_script() {
    for (page, command, fate) in listed() {
        let is_written = commands(&read(page)).iter().any(|line| line.text == command);
        assert!(is_written, "{page} no longer has `{command}`");
        match *fate {
            Run(script) => assert!(lines(script).contains(&command.into()), "{script}: {command}"),
            RunAs(script, words) => assert!(is_in(script, words), "{script}: {words}"),
            NotRun(reason) => println!("{page}: `{command}` is not run: {reason}"),
        }
    }
}

#[test]
fn ci_runs_those_scripts() {
    for (caller, call) in CALLS {
        assert!(is_in(caller, call), "{caller} does not have {call}");
    }
}

#[test]
fn every_command_parses() {
    for page in pages() {
        let script: String = commands(&read(&page)).into_iter().map(|it| it.text + "\n").collect();
        let parsed = Ran::new(Command::new("bash").args(["-n", "-c", &script]));
        assert_eq!((parsed.status, parsed.stderr.as_str()), (Some(0), ""), "{page}");
    }
}
