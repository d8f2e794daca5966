//! `weir why`, `events`, `backtest` and `status`, on the folder of a gateway that has had events.

mod backtest;
mod events;
mod status;
mod why;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::live::rig::{Client, Kind, Process, Site};
use crate::ran::Ran;

/// The last rule tells when the gateway has got through what was sent.
const COMMON: &str = r#"
    stability.window = "50ms"
    site.timezone = "Asia/Tokyo"
    rules.marker = { match = "marker", emit = "marker.seen" }
"#;

struct Gateway {
    process: Option<Process>,
    client: Client,
    site: Site,
}

impl Gateway {
    fn start(config: &str) -> Self {
        let mut site = Site::new(Kind::Embedded);
        let (process, client) = site.start(&format!("{COMMON}{config}"));
        Self { process: Some(process), client, site }
    }

    /// One that has had these events.
    fn after(config: &str, events: Value) -> Self {
        let mut gateway = Self::start(config);
        gateway.feed(events);
        gateway
    }

    /// Sends each of a list of events, and waits until the rules have had them.
    fn feed(&mut self, events: Value) {
        for event in events.as_array().unwrap().iter().chain([&json!({"type": "marker"})]) {
            self.client.send(event.clone());
        }
        self.client.next("events/marker.seen");
    }

    fn stop(&mut self) {
        self.process.take().unwrap().stop(Signal::TERM);
    }

    fn run(&self, args: &str) -> Ran {
        Ran::new(&mut self.site.weir(args))
    }

    #[track_caller]
    fn objects(&self, args: &str) -> Vec<Value> {
        self.run(&format!("{args} --format json")).objects()
    }
}

/// One field of each object.
fn column(objects: &[Value], name: &str) -> Value {
    objects.iter().map(|object| object[name].clone()).collect()
}
