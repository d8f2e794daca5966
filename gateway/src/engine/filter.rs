//! Takes inputs through a filter plugin, and does what it says.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_expr::{Dialect, Field};

use super::guard::{Guarded, SavedPlugin, UNSAVED};
use super::listener::Listener;
use super::rule::Ground;
use super::slice::Slice;
use crate::config::{self, Checked};
use crate::model::plugin::{Fault, FilterNeeds, Starter, Verdict, Verdicts, Wanted};
use crate::model::{
    Batch, Digest, Event, Map, Notice, Position, Reminder, Text, Value, is_reserved,
};

/// A running filter.
pub struct Filter {
    /// As in `filters.quiet`.
    name: Text,
    written: Map,
    component: Digest,
    listener: Listener,
    /// None once it is switched off.
    plugin: Option<Guarded<FilterNeeds, Verdicts>>,
    /// How many inputs it is given at once.
    batch_len: usize,
    evictions: Reminder,
}

/// All that a filter knows beside its configuration.
#[derive(Serialize, Deserialize)]
pub struct SavedFilter {
    component: Digest,
    plugin: Option<SavedPlugin>,
    evictions: Reminder,
}

impl Filter {
    /// Starts a filter.
    pub fn start(
        config::Filter { name, uses }: config::Filter,
        starter: Starter<FilterNeeds, Verdicts>,
        component: Digest,
    ) -> Checked<Self> {
        let (plugin, needs) = Guarded::start(starter, &uses)?;
        let on = [Wanted { text: None, even_late: false }];
        Ok(Self {
            name: format!("filters.{name}").into(),
            listener: Listener::new(
                &uses,
                &on,
                &needs.values,
                needs.key,
                needs.accepts_late,
                Dialect::INPUT,
            )?,
            written: uses.written,
            component,
            plugin: Some(plugin),
            batch_len: if needs.stepwise { 1 } else { Batch::MOST_ENTRIES },
            evictions: Reminder::default(),
        })
    }

    /// Its name, if it is switched off.
    pub(super) fn off(&self) -> Option<&Text> {
        self.plugin.is_none().then_some(&self.name)
    }

    /// Takes over the state of the same filter in an earlier configuration.
    pub(super) fn succeed(&mut self, old: &mut [Self], ground: Ground) {
        let old = old.iter_mut().find(|old| old.name == self.name && old.written == self.written);
        if let (Some(new), Some(Self { plugin: Some(old), component, .. })) =
            (&mut self.plugin, old)
        {
            new.succeed(old, self.component == *component, ground.setup);
        }
    }

    /// As in `filters.quiet`.
    pub(super) fn name(&self) -> &Text {
        &self.name
    }

    pub(super) fn save(&self) -> SavedFilter {
        let Self { component, evictions, .. } = *self;
        SavedFilter { component, plugin: self.plugin.as_ref().map(Guarded::save), evictions }
    }

    /// False if its plugin starts afresh.
    pub(super) fn restore(&mut self, saved: SavedFilter) -> bool {
        self.evictions = saved.evictions;
        Guarded::restore(&mut self.plugin, saved.plugin, saved.component == self.component)
    }

    /// Drops and rewrites the inputs of a slice.
    pub(super) fn apply(&mut self, slice: &mut Slice) {
        let mut verdicts = vec![Verdict::Pass; slice.events.len()];
        let (mut batch, mut judged) = (Batch::default(), Vec::new());
        for index in 0..slice.events.len() {
            let flowing = &slice.events[index];
            let met = self.listener.met(&flowing.event, &slice.shared.scope(flowing));
            if met != 0 && self.listener.pack(flowing, met, slice, &mut batch) {
                batch.through = if slice.in_order() { flowing.place.time } else { slice.through };
                judged.push(index);
            }
            if batch.is_full(self.batch_len)
                || (index + 1 == slice.events.len() && !judged.is_empty())
            {
                for (index, verdict) in
                    judged.drain(..).zip(self.judge(std::mem::take(&mut batch), slice))
                {
                    verdicts[index] = verdict;
                }
            }
        }
        let mut verdicts = verdicts.into_iter();
        let watch = &mut slice.shared.watch;
        slice.events.retain_mut(|flowing| match verdicts.next() {
            Some(Verdict::Drop) => {
                if let Some(watch) = watch {
                    watch.filtered(&self.name, flowing.clone(), None);
                }
                false
            }
            Some(Verdict::Rewrite(set, remove)) => {
                let watched = watch.as_mut().map(|watch| (watch, flowing.clone()));
                let changes = set
                    .into_iter()
                    .map(|(name, value)| (name, Some(value)))
                    .chain(remove.into_iter().map(|name| (name, None)));
                changes.for_each(|(name, value)| {
                    rewrite(Arc::make_mut(&mut flowing.event), name, value)
                });
                if let Some((watch, before)) = watched {
                    watch.filtered(&self.name, before, Some(flowing));
                }
                true
            }
            Some(Verdict::Pass) | None => true,
        });
    }

    /// A filter passes what it cannot judge, and so also the event at which it fails.
    fn judge(&mut self, batch: Batch, slice: &mut Slice) -> Vec<Verdict> {
        let Some(plugin) = &mut self.plugin else {
            return vec![Verdict::Pass; batch.entries.len()];
        };
        let (through, batch) = (batch.through, Arc::new(batch));
        let one_each = |verdicts: &Verdicts| {
            if verdicts.each.len() == batch.entries.len() {
                Ok(())
            } else {
                Err(Fault::new("it did not give one verdict for each input"))
            }
        };
        let (verdicts, fault) = match plugin.feed(&batch, slice.context_reader(), one_each) {
            Ok(verdicts) => (verdicts, plugin.tidy().err().map(|fault| (fault, None, UNSAVED))),
            Err(_) if batch.entries.len() > 1 => {
                let singly = batch
                    .entries
                    .iter()
                    .enumerate()
                    .map(|(index, entry)| batch.part(index..index + 1, entry.place.time));
                return singly.flat_map(|single| self.judge(single, slice)).collect();
            }
            Err(fault) => (
                Verdicts { each: vec![Verdict::Pass], evicted: 0 },
                Some((
                    fault,
                    batch.entries.first().and_then(|it| batch.event(it)),
                    "that event passes",
                )),
            ),
        };
        if let Some((fault, event, loss)) = fault {
            Guarded::blame(&mut self.plugin, &self.name, fault, (through, event), loss, slice);
            self.plugin.iter_mut().filter(|plugin| plugin.is_misled()).for_each(Guarded::forget);
        }
        if verdicts.evicted > 0 && self.evictions.is_due(through) {
            slice.notice(Notice::Limit {
                name: self.name.clone(),
                loss: "it has too many keys, and the oldest are forgotten; see limits.keys",
            });
        }
        verdicts.each
    }
}

/// Sets or removes one field or key of `data`. A change that would leave no valid event is not made.
fn rewrite(event: &mut Event, name: Text, value: Option<Value>) {
    let text = value.as_ref().and_then(Value::to_text).filter(|text| !text.is_empty());
    match (Field::named(&name), text, value) {
        (Some(Field::Type), Some(kind), _) if !is_reserved(&kind) => event.kind = kind,
        (Some(Field::Source), Some(source), _) => event.source = source,
        (Some(Field::Id), Some(id), _) => event.id = id,
        (Some(Field::Subject), subject, _) => event.subject = subject,
        (Some(Field::Zone), zone, _) => event.zone = zone,
        (Some(Field::Position), _, position) => {
            event.position = position.as_ref().and_then(Position::from_value)
        }
        (Some(Field::Data), _, data) => {
            event.data = data.as_ref().and_then(Value::as_map).cloned().unwrap_or_default()
        }
        (Some(_), ..) => {}
        (None, _, Some(value)) => event.data.insert(name, value),
        (None, _, None) => drop(event.data.remove(&name)),
    }
}
