//! The words and colours of the demo.

use std::io::{self, IsTerminal, Write};
use std::net::SocketAddr;
use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};
use weir_devices::Read;

use super::visit::{Announcement, Findings};
use super::{CONFIG, DATA};
use crate::cli::counted;
use crate::model::{Alert, Duration, Printable};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default();

pub struct Screen {
    out: io::Stdout,
    colour: bool,
}

impl Screen {
    pub fn new() -> Self {
        let out = io::stdout();
        Self { colour: out.is_terminal() && std::env::var_os("NO_COLOR").is_none(), out }
    }

    pub fn title(&mut self) -> io::Result<()> {
        self.line(BOLD, "Weir demo: a surgical floor with an RFID reader at each door\n")
    }

    pub fn setting(&mut self, address: SocketAddr, window: Duration) -> io::Result<()> {
        let text = format!(
            "Simulated readers publish to the gateway's broker on {address}. One is on a crowded\n\
             Wi-Fi, so its reads come after newer ones. Weir holds each read for {window}, and gives\n\
             them to its rules in the order in which they happened.\n"
        );
        self.line(PLAIN, &text)
    }

    pub fn read(&mut self, at: Duration, read: &Read, overtaken: bool) -> io::Result<()> {
        let Read { subject, zone, seen, .. } = read;
        let text = format!("{subject:<9}  enters {zone}");
        if !overtaken {
            return self.entry(at, DIM, "read", &text);
        }
        let text = format!("{text}, out of order: it happened at {:.1} s", seen.as_secs_f64());
        self.entry(at, YELLOW, "read", &text)
    }

    pub fn raised(
        &mut self,
        at: Duration,
        Announcement { rule, data, .. }: &Announcement,
    ) -> io::Result<()> {
        self.entry(at, RED, "ALERT", &format!("{} ({rule}, {})", data.message, data.severity))
    }

    pub fn cleared(
        &mut self,
        at: Duration,
        Announcement { rule, subject, .. }: &Announcement,
    ) -> io::Result<()> {
        let subject = subject.as_deref().unwrap_or("the floor");
        self.entry(at, BOLD, "cleared", &format!("{rule} is over for {subject}"))
    }

    pub fn prevented(&mut self, at: Duration, alert: &Alert) -> io::Result<()> {
        self.entry(
            at,
            GREEN,
            "PREVENTED",
            "a false alarm. In order of arrival, the same rules say:",
        )?;
        self.line(GREEN, &format!("{:20}\"{}\"", "", Printable(&alert.message)))
    }

    pub fn farewell(
        &mut self,
        findings: &Findings,
        folder: &Path,
        address: SocketAddr,
    ) -> io::Result<()> {
        let Findings { reads, overtaken, raised, prevented } = findings;
        let [reads, alerts, prevented] =
            [(*reads, "read"), (raised.len(), "alert"), (prevented.len(), "false alarm")]
                .map(|(count, noun)| counted(count as u64, noun));
        let summary =
            format!("\n{reads}, {overtaken} out of order: {alerts} raised, {prevented} prevented.");
        self.line(BOLD, &summary)?;

        let weir = quoted(&std::env::args_os().next().unwrap_or("weir".into()).to_string_lossy());
        let [config, data] =
            [CONFIG, DATA].map(|name| quoted(&folder.join(name).to_string_lossy()));
        if let Some(first) = raised.first() {
            let explain =
                format!("{weir} alerts explain {} --data {data}", quoted(&first.data.alert));
            self.advice("See why the alert was raised, down to the raw messages:", &[explain])?;
        }
        self.advice("Read the rules, and change them if you like:", &[format!("cat {config}")])?;
        let (host, port) = (address.ip(), address.port());
        self.advice(
            "Run this gateway yourself, and in another terminal take patient-8 from recovery to or1:",
            &[
                format!("{weir} run --config {config} --data {data} --listen {address}"),
                format!(r#"mosquitto_pub -h {host} -p {port} -t hospital/rfid/or1-door -m '{{"epc":"E280117000000210"}}'"#),
                format!("mosquitto_sub -h {host} -p {port} -t 'weir/demo/active/#' -C 1"),
            ],
        )
    }

    fn advice(&mut self, purpose: &str, commands: &[String]) -> io::Result<()> {
        self.line(PLAIN, &format!("\n{purpose}"))?;
        commands.iter().try_for_each(|command| self.line(BOLD, &format!("  {command}")))
    }

    fn entry(&mut self, at: Duration, style: Style, label: &str, text: &str) -> io::Result<()> {
        self.line(style, &format!("{:5.1} s  {label:<9}  {}", at.secs(), Printable(text)))
    }

    fn line(&mut self, style: Style, text: &str) -> io::Result<()> {
        let style = if self.colour { style } else { PLAIN };
        writeln!(self.out, "{style}{text}{style:#}")
    }
}

/// One word of a shell command.
fn quoted(word: &str) -> String {
    if word.chars().all(|char| char.is_ascii_alphanumeric() || "/._-".contains(char)) {
        return word.to_owned();
    }
    format!("'{}'", Printable(word.replace('\'', r"'\''")))
}
