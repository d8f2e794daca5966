//! Somebody who types a page's commands, in a scratch folder and with nothing else in reach.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::configurations::furnished;
use super::{blocks, elsewhere, quotations, read};
use crate::live::rig::{Port, Process, Site};
use crate::ran::Ran;

/// With `weir`, the only programs that a command finds. So none installs anything or logs in anywhere.
const TOOLS: [&str; 7] = ["bash", "cp", "date", "dot", "mosquitto_pub", "mosquitto_sub", "openssl"];

/// The flags whose value is an address or a port.
const PLACES: [&str; 4] = ["--broker", "--listen", "--http", "-p"];

/// A line of an `sh` block without its comment, joined to those that continue it.
#[derive(Debug)]
pub struct Line {
    /// Where its block opens.
    pub block: usize,
    pub text: String,
}

pub fn commands(page: &str) -> Vec<Line> {
    let of_block = |(block, code): (usize, &str)| {
        let code = code.replace("\\\n", " ");
        let bare = |line: &str| line.split(" # ").next().unwrap().trim().to_owned();
        let lines =
            code.lines().map(bare).filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.map(|text| Line { block, text }).collect::<Vec<_>>()
    };
    blocks(page, "sh").flat_map(of_block).collect()
}

pub struct Reader {
    /// Its port stands in for 1883.
    pub site: Site,
    /// Where the next command starts.
    pub folder: PathBuf,
    page: String,
    pending: Vec<Line>,
    fills: Vec<(String, String)>,
    ports: Vec<Port>,
}

impl Reader {
    pub fn of(path: &str) -> Self {
        let (site, page) = (furnished(), read(path));
        let bin = site.path("bin");
        fs::create_dir(&bin).unwrap();
        symlink(env!("CARGO_BIN_EXE_weir"), bin.join("weir")).unwrap();
        let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
        for tool in TOOLS {
            if let Some(found) = folders.iter().map(|it| it.join(tool)).find(|it| it.exists()) {
                symlink(found, bin.join(tool)).unwrap();
            }
        }
        let mut pending = commands(&page);
        pending.retain(|line| !elsewhere::has(path, line));
        let fills = ["mosquitto_pub ", "mosquitto_sub "]
            .map(|tool| (tool.to_owned(), format!("{tool}-h 127.0.0.1 -p {} ", site.port.number)));
        Self { folder: site.path(""), site, page, pending, fills: fills.into(), ports: Vec::new() }
    }

    /// From now on, this is typed in the place of what is written.
    #[track_caller]
    pub fn fill(&mut self, written: &str, typed: impl ToString) {
        assert!(self.page.contains(written), "the page does not have {written:?}");
        self.fills.push((written.to_owned(), typed.to_string()));
    }

    /// Another port that commands may use.
    pub fn port(&mut self) -> u16 {
        self.ports.push(Port::reserve());
        self.ports.last().unwrap().number
    }

    /// The first block in a language that has this text.
    #[track_caller]
    pub fn block(&self, language: &str, text: &str) -> String {
        let found = blocks(&self.page, language).find(|(_, code)| code.contains(text));
        found.unwrap_or_else(|| panic!("no {language} block has {text:?}")).1.to_owned()
    }

    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.folder.join(name), content).unwrap();
    }

    /// Runs the next command that starts so, and gives what it prints. It must succeed.
    #[track_caller]
    pub fn run(&mut self, start: &str) -> String {
        let line = self.pending.remove(self.find(start));
        self.succeed(&line.text)
    }

    /// The same with the rest of its block, in one shell.
    #[track_caller]
    pub fn run_from(&mut self, start: &str) -> String {
        let first = self.find(start);
        let block = self.pending[first].block;
        let lines = self.pending.extract_if(first.., |line| line.block == block);
        let script: String = lines.map(|line| line.text + "\n").collect();
        self.succeed(&script)
    }

    /// The same for a command that stands in the prose, with these flags after it.
    #[track_caller]
    pub fn run_quoted(&self, start: &str, flags: &str) -> String {
        let found = quotations(&self.page).find(|code| code.starts_with(start));
        self.succeed(&format!("{} {flags}", found.expect(start)))
    }

    /// Starts the next command that starts so in a terminal of its own, which is its log.
    #[track_caller]
    pub fn start(&mut self, start: &str) -> Process {
        let line = self.pending.remove(self.find(start));
        let script = format!("exec >&2\nexec {}", line.text.trim_end_matches(" &"));
        Process::start(&mut self.shell(&script))
    }

    /// Checks that the `text` block with these words is part of what was printed.
    #[track_caller]
    pub fn sees(&self, words: &str, printed: &str) {
        let shown = self.block("text", words);
        assert!(is_part(&shown, printed), "the page has:\n{shown}\nand it prints:\n{printed}");
    }

    /// The same for a live gateway, whose digits differ, and so do these parts of the block.
    #[track_caller]
    pub fn sees_like(&self, words: &str, printed: &str, varying: &[&str]) {
        let written = self.block("text", words);
        let shown = varying.iter().fold(written.clone(), |text, part| text.replace(part, "…"));
        let is_alike = is_part(&without_digits(&shown), &without_digits(printed));
        assert!(is_alike, "the page has:\n{written}\nand it prints:\n{printed}");
    }

    /// The commands that nothing has run.
    pub fn rest(self) -> Vec<Line> {
        self.pending
    }

    #[track_caller]
    fn find(&self, start: &str) -> usize {
        let found = self.pending.iter().position(|line| line.text.starts_with(start));
        found.unwrap_or_else(|| panic!("no command is left that starts with {start:?}"))
    }

    #[track_caller]
    fn succeed(&self, script: &str) -> String {
        let Ran { status, stdout, stderr } = Ran::new(&mut self.shell(script));
        assert_eq!(status, Some(0), "{script}\n{stdout}{stderr}");
        stdout + &stderr
    }

    #[track_caller]
    fn shell(&self, written: &str) -> Command {
        let script =
            self.fills.iter().fold(written.to_owned(), |text, (old, new)| text.replace(old, new));
        assert_eq!(self.stranger(&script), None, "this is not the test's, so fill it in: {script}");
        let mut shell = Command::new(self.site.path("bin/bash"));
        shell.args(["-euo", "pipefail", "-c", &script]).current_dir(&self.folder).env_clear();
        let weir = self.site.weir("");
        shell.envs(weir.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env("PATH", self.site.path("bin")).env("HOME", self.site.path("")).env("USER", "ann");
        if !script.contains("--broker") {
            shell.env("WEIR_LISTEN", self.site.port.number.to_string());
        }
        shell
    }

    /// The first host, port or path in a script that the test has not provided.
    fn stranger<'a>(&self, script: &'a str) -> Option<&'a str> {
        let is_ours = |place: &str| {
            let place = place.rsplit("://").next().unwrap();
            let port = place.strip_prefix("127.0.0.1:").unwrap_or(place);
            let mut ours = self.ports.iter().chain([&self.site.port]);
            ours.any(|ours| ours.number.to_string() == port)
        };
        let words = script.split([' ', '\n', '=', '\'', '"']).filter(|word| !word.is_empty());
        let mut pairs = [""].into_iter().chain(words.clone()).zip(words);
        let stranger = pairs.find(|&(flag, word)| match flag {
            "-h" => word != "127.0.0.1",
            "-subj" => false,
            _ if PLACES.contains(&flag) || word.contains("://") => !is_ours(word),
            _ => word.starts_with('/'),
        });
        stranger.map(|(_, word)| word)
    }
}

/// Whether a text is in another, where `…` stands for anything.
fn is_part(shown: &str, printed: &str) -> bool {
    let after = |rest, piece| str::split_once(rest, piece).map(|(_, rest)| rest);
    shown.split('…').try_fold(printed, after).is_some()
}

pub fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "0")
}

#[test]
fn a_command_may_name_only_what_the_test_has_provided() {
    let reader = Reader::of("README.md");
    let port = reader.site.port.number;
    assert_eq!(reader.stranger(&format!("weir run --broker mqtt://127.0.0.1:{port}")), None);
    for (flag, place) in [
        ("--broker ", "broker.lan"),
        ("--broker=", "127.0.0.1"),
        ("--listen ", "1883"),
        ("-h ", "localhost"),
        ("", "https://archive.lan"),
        ("--data ", "/var/lib/weir"),
    ] {
        assert_eq!(reader.stranger(&format!("weir run {flag}{place}")), Some(place));
    }
}
