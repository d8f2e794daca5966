//! A gateway's figures in the text format of Prometheus, version 0.0.4.

use std::fmt::{Display, Write};

use rustix::time::{ClockId, clock_gettime};

use super::Vitals;
use crate::model::{Counts, Time};
use crate::pipeline::ChildLink;
use crate::store::Destination;

pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn render(vitals: &Vitals) -> String {
    let mut page = Page::default();
    standing(&mut page, vitals);
    traffic(&mut page, vitals);
    rules(&mut page, vitals);
    children(&mut page, vitals);
    process(&mut page);
    page.text
}

fn standing(page: &mut Page, Vitals { gateway, status, ailments, .. }: &Vitals) {
    let (state, watermark) = status.state();
    page.family("weir_info", "The gateway's name and version.")
        .sample(&[("gateway", gateway), ("version", env!("CARGO_PKG_VERSION"))], 1);
    page.family("weir_state", "1 for the state that the status topic has.");
    for name in ["online", "catching_up", "offline"] {
        page.sample(&[("state", name)], u8::from(name == state));
    }
    page.family("weir_healthy", "1 if it is online and has no critical alert of its own.")
        .sample(&[], u8::from(ailments.is_empty()));
    page.family("weir_config_revision", "The revision in force.").sample(&[], status.revision);
    page.family("weir_watermark_timestamp_seconds", "Events before this time are late.")
        .sample(&[], seconds(watermark));
}

fn traffic(page: &mut Page, Vitals { status, unread, outboxes, .. }: &Vitals) {
    let Counts { received, events, late, rejected, duplicates } = status.counts;
    for (name, help, count) in [
        ("weir_messages_received_total", "Messages that were taken in.", received),
        ("weir_messages_dropped_total", "Messages that were dropped under load.", status.dropped),
        ("weir_events_total", "Events that were accepted, late ones included.", events),
        ("weir_events_late_total", "Events that came after the watermark had passed them.", late),
        ("weir_events_rejected_total", "Messages and events that could not be read.", rejected),
        ("weir_events_duplicate_total", "Events that had come before.", duplicates),
    ] {
        page.family(name, help).sample(&[], count);
    }
    page.family("weir_journal_unread_bytes", "Input that the rules have yet to see.")
        .sample(&[], unread);
    page.family("weir_outbox_messages", "Messages that their destination has not acknowledged.");
    for (destination, waiting) in outboxes {
        let name = match destination {
            Destination::Broker => "broker".to_owned(),
            Destination::Upstream => "upstream".to_owned(),
            Destination::Webhook(route) => format!("routes.{route}"),
        };
        page.sample(&[("destination", &name)], waiting);
    }
    page.family("weir_route_messages_total", "What has become of the messages of each route.");
    for (route, outcome, count) in status.routes.counts() {
        page.sample(&[("route", &route), ("outcome", outcome)], count);
    }
}

fn rules(page: &mut Page, Vitals { alerts, costs, switched_off, .. }: &Vitals) {
    page.family("weir_alerts_active", "Alerts that are active and not suppressed.");
    for ((rule, severity), count) in alerts {
        page.sample(&[("rule", rule), ("severity", severity.name())], count);
    }
    page.family("weir_rule_inputs_total", "Events that were given to a rule's plugin.");
    for (rule, cost) in costs {
        page.sample(&[("rule", rule)], cost.inputs);
    }
    page.family("weir_rule_busy_seconds_total", "Time spent in a rule's plugin.");
    for (rule, cost) in costs {
        page.sample(&[("rule", rule)], cost.busy.secs());
    }
    page.family("weir_rules_switched_off", "Rules and filters that are off for their faults.")
        .sample(&[], switched_off);
}

fn children(page: &mut Page, Vitals { children, .. }: &Vitals) {
    page.family("weir_child_up", "1 if a gateway below is heard, and in time.");
    for child in children {
        page.sample(&[("child", &child.name)], u8::from(child.link == ChildLink::Up));
    }
    page.family("weir_child_watermark_timestamp_seconds", "It has sent all before this time.");
    for (name, watermark) in children.iter().filter_map(|it| Some((&it.name, it.watermark?))) {
        page.sample(&[("child", name)], seconds(watermark));
    }
}

fn process(page: &mut Page) {
    let cpu = clock_gettime(ClockId::ProcessCPUTime);
    page.family("process_cpu_seconds_total", "User and system CPU time.")
        .sample(&[], cpu.tv_sec as f64 + cpu.tv_nsec as f64 / 1e9);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    if let Some(Ok(kib)) = resident.map(|it| it.trim_end_matches("kB").trim().parse::<u64>()) {
        page.family("process_resident_memory_bytes", "Resident memory.").sample(&[], kib << 10);
    }
}

fn seconds(time: Time) -> f64 {
    time.micros() as f64 / 1e6
}

#[derive(Default)]
struct Page {
    text: String,
    name: &'static str,
    /// Its heading waits for a first sample.
    help: Option<&'static str>,
}

impl Page {
    /// Starts a counter if the name ends in `_total`, and else a gauge.
    fn family(&mut self, name: &'static str, help: &'static str) -> &mut Self {
        (self.name, self.help) = (name, Some(help));
        self
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        let Self { text, name, help } = self;
        if let Some(help) = help.take() {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        }
        let label = |(name, value): &(&str, &str)| {
            let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            format!("{name}=\"{value}\"")
        };
        let _ = match labels.iter().map(label).collect::<Vec<_>>().join(",") {
            labels if labels.is_empty() => writeln!(text, "{name} {value}"),
            labels => writeln!(text, "{name}{{{labels}}} {value}"),
        };
    }
}
