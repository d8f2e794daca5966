//! Shows alerts and contexts in Home Assistant, by its MQTT discovery.
//!
//! What is shown follows from the pipeline's state. So a start that runs the journal again knows
//! what the broker retains, and can remove what a change made meanwhile has ended.

mod entity;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;

use self::entity::{Kind, Showcase};
use self::summary::Summaries;
use super::machine::Running;
use crate::model::{Alert, Event, Output, Text};
use crate::store::Outgoing;

/// The most entities for the values of one context. Home Assistant is not made for a crowd.
const MOST_SENSORS: usize = 200;

#[derive(Default)]
pub struct HomeAssistant {
    /// None while discovery is off.
    showcase: Option<Showcase>,
    /// The broker has been sent all that is shown, under the configuration in force.
    is_current: bool,
    summaries: Summaries,
    /// For each type of context event, the kind of each entity by the topic of its state.
    contexts: BTreeMap<Text, BTreeMap<Text, Kind>>,
}

impl HomeAssistant {
    /// Has all published again, for a broker that may have forgotten it.
    pub fn repeat(&mut self) {
        self.is_current = false;
    }

    /// The messages that a step calls for. `own` are the gateway's own active alerts.
    pub fn follow<'a>(
        &mut self,
        outputs: &[Output],
        running: &'a Running,
        own: impl Iterator<Item = &'a Alert>,
    ) -> Vec<Outgoing> {
        if self.showcase.is_none() && running.config.home_assistant.is_none() {
            return Vec::new();
        }
        let mut messages = Vec::new();
        if !self.is_current || outputs.iter().any(|output| matches!(output, Output::Rules(_))) {
            self.renew(running, own, &mut messages);
        } else {
            outputs.iter().for_each(|output| self.take(output, &mut messages));
        }
        if let Some(showcase) = &self.showcase {
            let changes = self.summaries.changes();
            messages.extend(changes.map(|(name, it)| retained(showcase.summary_topic(&name), it)));
        }
        messages
    }

    fn renew<'a>(
        &mut self,
        Running { config, pipeline, makes, .. }: &'a Running,
        own: impl Iterator<Item = &'a Alert>,
        messages: &mut Vec<Outgoing>,
    ) {
        let showcase = config.home_assistant.clone().map(|it| Showcase::new(it, &config.gateway));
        let old = std::mem::replace(self, Self { showcase, is_current: true, ..Self::default() });
        if let Some(showcase) = &self.showcase {
            let alerting =
                config.rules.iter().filter(|it| it.outputs.alert.is_some() && !it.outputs.shadow);
            self.summaries = Summaries::of(alerting.map(|rule| rule.name.clone()));
            pipeline.active_alerts().map(|(alert, _)| alert).chain(own).for_each(|alert| {
                self.summaries.note(alert, true);
            });
            messages.extend(
                self.summaries
                    .names()
                    .map(|name| retained(showcase.rule_topic(name), showcase.rule(name))),
            );
            let kinds = makes.iter().filter(|kind| kind.starts_with("context."));
            self.contexts = kinds.map(|kind| (kind.clone(), BTreeMap::new())).collect();
            // Those that are shown keep their places.
            let was_shown = |event: &Event| {
                let shown = old.contexts.get(&event.kind);
                shown.is_some_and(|shown| shown.contains_key(&showcase.state_topic(event)))
            };
            let mut values: Vec<&Arc<Event>> = pipeline.contexts().collect();
            values.sort_by_cached_key(|event| (!was_shown(event), event.time, event.id.clone()));
            values.into_iter().for_each(|event| self.show(event, messages));
        }
        messages.splice(..0, old.leftovers(self).map(|topic| retained(topic, Bytes::new())));
    }

    /// The topics that it has retained, and that its successor has no use for.
    fn leftovers(&self, new: &Self) -> impl Iterator<Item = Text> + use<> {
        let [old, new] = [self, new].map(|it| it.topics().collect::<BTreeSet<_>>());
        old.into_iter().filter(move |topic| !new.contains(topic))
    }

    fn topics(&self) -> impl Iterator<Item = Text> {
        self.showcase.iter().flat_map(|showcase| {
            let of_rule = |name| [showcase.rule_topic(name), showcase.summary_topic(name)];
            let values = self.contexts.values().flatten();
            let of_values = values.map(|(state, kind)| showcase.value_topic(state, *kind));
            self.summaries.names().flat_map(of_rule).chain(of_values)
        })
    }

    fn take(&mut self, output: &Output, messages: &mut Vec<Outgoing>) {
        match output {
            Output::Alert(change) => self.summaries.note(&change.alert, change.event.is_some()),
            Output::Event(derived) if derived.publish => self.show(&derived.event, messages),
            Output::Forgotten(event) => messages.extend(self.hide(event)),
            _ => {}
        }
    }

    fn hide(&mut self, event: &Event) -> Option<Outgoing> {
        let showcase = self.showcase.as_ref()?;
        let shown = self.contexts.get_mut(&event.kind)?;
        let (state, kind) = shown.remove_entry(&showcase.state_topic(event))?;
        Some(retained(showcase.value_topic(&state, kind), Bytes::new()))
    }

    /// Announces the entity of a context's event, if it is new or has become another kind.
    fn show(&mut self, event: &Event, messages: &mut Vec<Outgoing>) {
        let Some((showcase, shown)) =
            self.showcase.as_ref().zip(self.contexts.get_mut(&event.kind))
        else {
            return;
        };
        let (state, kind) = (showcase.state_topic(event), Kind::of(event));
        let was = shown.get(&state).copied();
        if was.map_or(shown.len() >= MOST_SENSORS, |was| was == kind) {
            return;
        }
        let topic = showcase.value_topic(&state, kind);
        let old = was.map(|was| showcase.value_topic(&state, was)).filter(|old| *old != topic);
        messages.extend(old.map(|old| retained(old, Bytes::new())));
        messages.push(retained(topic, showcase.value(event, kind)));
        shown.insert(state, kind);
    }
}

fn retained(topic: Text, payload: Bytes) -> Outgoing {
    Outgoing { topic, payload, retain: true, ..Outgoing::default() }
}
