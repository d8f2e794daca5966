//! `weir status`

use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::data::Asking;
use super::past;
use super::print::{self, Format};
use super::site::Site;
use super::when::When;
use crate::daemon::control::{Client, Presence};
use crate::daemon::{Snapshot, ailments};
use crate::model::{Alert, Counts, Duration, Notice, Printable, Text, Time};
use crate::pipeline::ChildLink;
use crate::store::{Filter, JournalHandle};

/// How many sources a table shows. Those in trouble come first.
const MOST_SOURCES: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// Only the sources that were heard from then on: 2h, yesterday, 2026-01-05, 08:30
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    since: Option<When>,
    /// Only say whether it is healthy, and exit with 1 if it is not
    #[arg(long, conflicts_with = "since")]
    check: bool,
    #[command(flatten)]
    asking: Asking,
}

struct Status {
    presence: Presence,
    gateway: Text,
    revision: u64,
    /// None if the gateway is stopped, and has never stopped cleanly.
    snapshot: Option<Snapshot>,
    /// The time of the last record of a gateway that was killed.
    last_record: Option<Time>,
    /// The gateway's own that are active.
    alerts: Vec<Alert>,
}

pub fn run(Args { since, check, asking: Asking { data, format } }: Args) -> Result<()> {
    let head = past::head(&data.path)?;
    let (client, mut site) = (Client::new(&data.path)?, Site::open(&data.path)?);
    let (presence, mut snapshot) = client.status()?;
    if let Some((snapshot, since)) = snapshot.as_mut().zip(site.span(since, None)?.0) {
        snapshot.sources.retain(|source| source.last_seen >= since);
    }
    let mut alerts = Vec::new();
    for rule in Notice::RULES {
        let filter = Filter { rule: Some((*rule).into()), active: true, ..Filter::default() };
        site.each_alert(&filter, |alert| alerts.push(alert))?;
    }
    let last_record = match presence {
        Presence::Killed => JournalHandle::of_folder(&data.path)?.last_time()?,
        _ => None,
    };
    let (gateway, revision) = (head.gateway, head.number);
    let status = Status { presence, gateway, revision, snapshot, last_record, alerts };
    let mut out = BufWriter::new(io::stdout().lock());
    if check {
        return status.check(&mut out, format);
    }
    match format {
        Format::Table => status.describe(&mut out, &site)?,
        Format::Json => print::json(&mut out, &status.object())?,
        Format::Csv => {
            let mut rows = vec![[json!("name"), json!("value")]];
            flatten("", status.object(), &mut rows);
            print::csv(&mut out, rows)?;
        }
    }
    Ok(out.flush()?)
}

impl Status {
    fn state(&self) -> &str {
        match (&self.snapshot, self.presence) {
            (Some(snapshot), Presence::Running) => &snapshot.state,
            _ => "offline",
        }
    }

    fn check(&self, out: &mut impl Write, format: Format) -> Result<()> {
        let problems = ailments(self.state(), self.alerts.iter());
        let ok = problems.is_empty();
        match format {
            Format::Table if ok => writeln!(out, "The gateway {} is healthy.", self.gateway)?,
            Format::Table => {}
            Format::Json => print::json(out, &json!({ "ok": ok, "problems": problems }))?,
            Format::Csv => {
                let rows =
                    [json!("problem")].into_iter().chain(problems.iter().map(|it| json!(it)));
                print::csv(out, rows.map(|cell| [cell]))?;
            }
        }
        out.flush()?;
        ensure!(ok, "the gateway {} is not healthy: {}", self.gateway, problems.join("\n"));
        Ok(())
    }

    /// Durations are seconds, as in every output.
    fn object(&self) -> Json {
        let alerts = self.alerts.iter().map(|Alert { id, rule, key, raised, message, .. }| {
            json!({"id": id, "rule": rule, "key": key.to_string(), "raised": raised, "message": message})
        });
        let mut object = self.snapshot.as_ref().map_or(json!({}), |snapshot| json!(snapshot));
        for (index, source) in self.snapshot.iter().flat_map(|it| &it.sources).enumerate() {
            let fields = &mut object["sources"][index];
            fields["typical_delay"] = json!(source.typical_delay.secs());
            fields["high_delay"] = json!(source.high_delay.secs());
            fields["clock_error"] = json!(source.clock_error.map(Duration::secs));
        }
        for (index, rule) in self.snapshot.iter().flat_map(|it| &it.rules).enumerate() {
            if let Some(usage) = rule.usage {
                object["rules"][index]["usage"]["busy"] = json!(usage.busy.secs());
            }
        }
        // Where the `status` topic has it.
        if let Some(dropped) = object.as_object_mut().and_then(|it| it.shift_remove("dropped")) {
            object["counts"]["dropped"] = dropped;
        }
        object["gateway"] = json!(self.gateway);
        object["state"] = json!(self.state());
        object["process"] = json!(self.presence);
        object["revision"] = json!(self.revision);
        object["alerts"] = alerts.collect();
        object
    }

    fn heading(&self, site: &Site) -> String {
        let at = self.snapshot.as_ref().map(|snapshot| site.time(snapshot.at));
        let figures = match &at {
            Some(at) => format!("The figures are those of its last clean stop, at {at}."),
            None => "It has left no figures.".to_owned(),
        };
        let how = match self.presence {
            Presence::Running => format!("is {}.", self.state().replace('_', " ")),
            Presence::Stopped => format!("is stopped. {figures}"),
            Presence::Killed => {
                let last = self.last_record.map(|at| format!(" after {}", site.time(at)));
                let last = last.unwrap_or_default();
                format!("is not running: it was killed, or lost power{last}. {figures}")
            }
        };
        format!("The gateway {} {how} Times are in {}.", self.gateway, site.timezone_name)
    }

    fn describe(&self, out: &mut impl Write, site: &Site) -> io::Result<()> {
        writeln!(out, "{}\n", Printable(self.heading(site)))?;
        let mut lines = vec![["revision".to_owned(), self.revision.to_string()]];
        if let Some(Snapshot { watermark, stability, counts, dropped, .. }) = &self.snapshot {
            let Counts { received, events, late, rejected, duplicates } = counts;
            let more = [
                ("watermark", site.time(*watermark)),
                ("stability", stability.clone()),
                ("messages", format!("{received} ({rejected} rejected)")),
                (
                    "events",
                    format!("{events} ({late} late), and {duplicates} dropped as duplicates"),
                ),
            ];
            lines.extend(more.map(|(name, value)| [name.to_owned(), value]));
            if *dropped > 0 {
                lines.push(["overload".to_owned(), format!("{dropped} messages dropped")]);
            }
        }
        print::table(out, lines)?;
        if !self.alerts.is_empty() {
            writeln!(out, "\nIts own active alerts:")?;
        }
        for Alert { raised, rule, message, .. } in &self.alerts {
            writeln!(out, "{}  {rule}  {}", site.time(*raised), print::excerpt(message, 400))?;
        }
        self.snapshot.iter().try_for_each(|snapshot| tables(out, snapshot, site))
    }
}

fn tables(out: &mut impl Write, snapshot: &Snapshot, site: &Site) -> io::Result<()> {
    let millis = |span: Duration| Duration::from_millis(span.micros() / 1_000).to_string();
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());

    let rows = snapshot.children.iter().map(|child| {
        let link = match child.link {
            ChildLink::Up => "up",
            ChildLink::Behind => "behind",
            ChildLink::Awaited => "awaited",
            ChildLink::CutOff => "cut off",
        };
        let [last_seen, watermark] =
            [child.last_seen, child.watermark].map(|time| or_dash(time.map(|it| site.time(it))));
        [child.name.to_string(), link.to_owned(), last_seen, watermark]
    });
    print::section(out, ["CHILD", "LINK", "LAST SEEN", "WATERMARK"], rows)?;

    let mut sources: Vec<_> = snapshot.sources.iter().collect();
    sources.sort_by_key(|source| (source.clock_error.is_none(), source.late == 0));
    let rows = sources.iter().take(MOST_SOURCES).map(|source| {
        let clock = source.clock_error.map(|ahead| {
            let side = if ahead > Duration::ZERO { "ahead" } else { "behind" };
            format!("{} {side}", Duration::from_secs(ahead.abs().secs().round() as i64))
        });
        [
            source.name.to_string(),
            source.events.to_string(),
            source.late.to_string(),
            site.time(source.last_seen),
            millis(source.typical_delay),
            millis(source.high_delay),
            or_dash(clock),
        ]
    });
    let header = ["SOURCE", "EVENTS", "LATE", "LAST SEEN", "DELAY", "HIGH DELAY", "WRONG CLOCK"];
    print::section(out, header, rows)?;
    if sources.len() > MOST_SOURCES {
        writeln!(out, "and {} more; --format json has all", sources.len() - MOST_SOURCES)?;
    }

    let rows = snapshot.silences.iter().map(|silence| {
        let [rule, zone, subject, by, note] =
            [&silence.rule, &silence.zone, &silence.subject, &silence.by, &silence.note]
                .map(|text| or_dash(text.as_deref().map(str::to_owned)));
        [site.time(silence.until), rule, zone, subject, by, note]
    });
    print::section(out, ["SILENCED UNTIL", "RULE", "ZONE", "SUBJECT", "BY", "NOTE"], rows)?;

    let rows = snapshot.rules.iter().map(|rule| {
        let each = rule.usage.filter(|usage| usage.inputs > 0);
        let each = each.map(|usage| usage.busy.micros() as f64 / usage.inputs as f64);
        let state = rule.usage.and_then(|usage| usage.state_bytes);
        let state = state.map(|bytes| indicatif::BinaryBytes(bytes).to_string());
        [
            rule.name.to_string(),
            or_dash(rule.usage.map(|usage| usage.inputs.to_string())),
            or_dash(rule.usage.map(|usage| format!("{:.1} ms", usage.busy.secs() * 1e3))),
            or_dash(each.map(|micros| format!("{micros:.1} µs"))),
            if rule.off { "switched off".to_owned() } else { or_dash(state) },
        ]
    });
    print::section(out, ["RULE", "INPUTS", "TIME", "EACH", "STATE"], rows)
}

/// A row for each plain value, named as in `counts.late`.
fn flatten(name: &str, value: Json, rows: &mut Vec<[Json; 2]>) {
    let mut below = |key: &dyn std::fmt::Display, value| {
        flatten(format!("{name}.{key}").trim_start_matches('.'), value, rows)
    };
    match value {
        Json::Object(fields) => fields.into_iter().for_each(|(key, value)| below(&key, value)),
        Json::Array(items) => items.into_iter().zip(0..).for_each(|(item, at)| below(&at, item)),
        plain => rows.push([name.into(), plain]),
    }
}
