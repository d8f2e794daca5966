//! The figures that can be had of a running gateway without calling a plugin, and what counts as
//! healthy.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::oneshot;

use crate::daemon::bell::{Bell, Call};
use crate::daemon::machine::Running;
use crate::daemon::status::Status;
use crate::model::plugin::Usage;
use crate::model::{Alert, Severity, Text};
use crate::pipeline::ChildReport;
use crate::store::Destination;

/// Beyond so many, rules have no figures of their own: each is several series to whoever stores them.
const MOST_RULES: usize = 1_000;

pub struct Vitals {
    pub gateway: Text,
    pub status: Status,
    pub ailments: Vec<String>,
    /// How many alerts are active and announced, by rule and severity.
    pub alerts: BTreeMap<(Text, Severity), u64>,
    pub costs: Vec<(Text, Usage)>,
    pub switched_off: usize,
    pub children: Vec<ChildReport>,
    /// The bytes of journal that the rules have yet to see.
    pub unread: u64,
    pub outboxes: Vec<(Destination, u64)>,
}

impl Vitals {
    /// `own` are the gateway's own active alerts.
    pub fn of(
        Running { config, pipeline, .. }: &Running,
        status: Status,
        own: &[&Alert],
        unread: u64,
        outboxes: Vec<(Destination, u64)>,
    ) -> Self {
        // A series that starts at zero shows its first alert as a change.
        let quiet = config.rules.iter().filter_map(|rule| {
            Some(((rule.name.clone(), rule.outputs.alert.as_ref()?.severity), 0))
        });
        let mut alerts: BTreeMap<_, _> = quiet.take(MOST_RULES).collect();
        let active = pipeline.active_alerts().map(|(alert, _)| alert).chain(own.iter().copied());
        for alert in active.filter(|alert| !alert.suppressed) {
            *alerts.entry((alert.rule.clone(), alert.severity)).or_default() += 1;
        }
        let costs = pipeline.costs().take(MOST_RULES).map(|(rule, cost)| (rule.clone(), cost));
        Self {
            gateway: config.gateway.clone(),
            ailments: ailments(status.state().0, own.iter().copied()),
            status,
            alerts,
            costs: costs.collect(),
            switched_off: pipeline.switched_off().count(),
            children: pipeline.children().collect(),
            unread,
            outboxes,
        }
    }
}

/// Why a gateway in this state, with these active alerts of its own, may miss an alarm.
pub fn ailments<'a>(state: &str, own: impl Iterator<Item = &'a Alert>) -> Vec<String> {
    let state = (state != "online").then(|| format!("it is {}", state.replace('_', " ")));
    let critical = own.filter(|alert| alert.severity == Severity::Critical);
    state.into_iter().chain(critical.map(|it| format!("{}: {}", it.rule, it.message))).collect()
}

/// The way to ask the thread of the rules, which answers between two steps.
#[derive(Clone)]
pub struct Pulse(pub(in crate::daemon) Arc<Bell>);

impl Pulse {
    /// Whether that thread goes on. It does not end while the thread is stuck.
    pub async fn beats(&self) -> bool {
        let (asker, answered) = oneshot::channel();
        self.0.call(Call::Pulse(asker));
        answered.await.is_ok()
    }

    pub(super) async fn vitals(&self) -> Option<Box<Vitals>> {
        let (asker, answered) = oneshot::channel();
        self.0.call(Call::Vitals(asker));
        answered.await.ok()?
    }
}
