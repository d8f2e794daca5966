//! A rule, as the engine calls it, on a pattern plugin.

use std::sync::Arc;

use wasmtime::component::ResourceAny;

use super::instance::Instance;
use super::unpack::Unpacker;
use super::wit::{self, inspect, pattern};
use super::{Plugin, Setup};
use crate::model::plugin::{
    Binding, Fault, OwnContext, OwnEvent, PatternNeeds, Pending, Progress, Report, ReportKind,
    Running, SavedState, StartError, Wanted,
};
use crate::model::{Batch, ContextReader, Duration, Key, Text, Time};

/// A report needs no more causes than this.
const SEARCHED_CAUSES: usize = 64;

pub struct Rule {
    instance: Instance,
    plugin: pattern::Guest,
    inspect: Option<inspect::Guest>,
    rule: ResourceAny,
}

impl Rule {
    pub fn start(
        component: &Plugin,
        exports: &pattern::GuestIndices,
        setup: &Setup,
        saved: Option<&SavedState>,
    ) -> Result<Self, StartError> {
        let mut instance = Instance::new(component, setup);
        let (plugin, inspect) = instance.call(|store| {
            let made = component.pre.instantiate(&mut *store)?;
            let inspect = inspect::GuestIndices::new(&component.pre);
            let inspect = inspect.and_then(|it| it.load(&mut *store, &made)).ok();
            Ok((exports.load(store, &made)?, inspect))
        })?;
        let rule = instance
            .start(saved, |store| plugin.rule().call_start(store, &wit::setup(setup, saved)))??;
        Ok(Self { instance, plugin, inspect, rule })
    }
}

impl Running<PatternNeeds, Progress> for Rule {
    fn needs(&mut self) -> Result<PatternNeeds, Fault> {
        let needs = self.instance.call(|store| self.plugin.rule().call_needs(store, self.rule))?;
        let names = |names: Vec<String>| names.into_iter().map(Text::from).collect();
        Ok(PatternNeeds {
            selectors: needs
                .selectors
                .into_iter()
                .map(|selector| Wanted { text: selector.text, even_late: selector.even_late })
                .collect(),
            values: needs.values,
            key: needs.key.into(),
            accepts_late: needs.accepts_late,
            names: names(needs.names),
            reads_contexts: names(needs.reads_contexts),
            watches_contexts: needs.watches_contexts,
            sets_contexts: names(needs.sets_contexts),
            emits: names(needs.emits),
            ends: needs.ends,
            remembers: needs.remembers.map(|micros| Duration::from_micros(micros.max(0))),
            only_selects: needs.only_selects,
            can_be_immediate: needs.can_be_immediate,
            stepwise: self.instance.needs_moment,
        })
    }

    fn feed(&mut self, batch: &Batch, contexts: &mut ContextReader) -> Result<Progress, Fault> {
        let rule = self.plugin.rule();
        let progress = self
            .instance
            .feed(batch, contexts, |store, batch| rule.call_advance(store, self.rule, batch))?;
        let unpack = &mut Unpacker::default();
        let reports = progress.reports.into_iter().map(|it| report(it, unpack));
        Ok(Progress {
            reports: reports.collect::<Result<_, _>>()?,
            stopped_after: progress.stopped_after.map(|taken| taken as usize),
            deadline: progress.deadline.map(Time::from_micros),
            evicted: progress.evicted,
        })
    }

    fn is_worn(&mut self) -> bool {
        self.instance.is_worn()
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        self.instance.save(|store, cursor| self.plugin.rule().call_save(store, self.rule, cursor))
    }

    fn busy(&self) -> std::time::Duration {
        self.instance.busy
    }

    fn waiting(&mut self, key: Option<&Key>, limit: u32) -> Result<Option<Vec<Pending>>, Fault> {
        let Some(inspect) = &self.inspect else { return Ok(None) };
        let key = key.map(|key| key.as_bytes().to_vec());
        let all = self
            .instance
            .call(|store| inspect.call_waiting(store, self.rule, key.as_ref(), limit))?;
        let unpack = &mut Unpacker::default();
        let all = all.map(|all| all.into_iter().take(limit as usize).map(|it| pending(it, unpack)));
        all.map(Iterator::collect).transpose()
    }
}

fn pending(pending: inspect::Pending, unpack: &mut Unpacker) -> Result<Pending, Fault> {
    Ok(Pending {
        key: unpack.key(&pending.key)?,
        description: pending.description,
        held: pending.held.iter().map(|bytes| unpack.event(bytes)).collect::<Result<_, _>>()?,
        deadline: pending.deadline.map(Time::from_micros),
    })
}

fn report(report: pattern::Report, unpack: &mut Unpacker) -> Result<Report, Fault> {
    let causes: Arc<[_]> =
        report.causes.iter().map(|bytes| unpack.cause(bytes)).collect::<Result<_, _>>()?;
    let mut binding = |binding: pattern::Binding| {
        // A named event is mostly one of the causes, which is then not unpacked again.
        let mut near = report.causes.iter().zip(&*causes).rev().take(SEARCHED_CAUSES);
        let cause = near.find(|(bytes, _)| **bytes == binding.event).map(|(_, it)| it.clone());
        Ok(Binding {
            event: cause.map_or_else(|| unpack.event(&binding.event), Ok)?,
            time: Time::from_micros(binding.time),
        })
    };
    Ok(Report {
        kind: match report.kind {
            pattern::ReportKind::Moment => ReportKind::Moment,
            pattern::ReportKind::Begin => ReportKind::Begin,
            pattern::ReportKind::End => ReportKind::End,
        },
        time: Time::from_micros(report.time),
        input: report.input.map(|index| index as usize),
        causes_omitted: report.causes_omitted,
        current: report.current.map(&mut binding).transpose()?,
        events: (report.events.into_iter())
            .map(|(name, bound)| Ok((name.into(), binding(bound)?)))
            .collect::<Result<_, Fault>>()?,
        key: unpack.key(&report.key)?,
        values: unpack.named_values(report.values)?,
        fields: unpack.named_values(report.fields)?,
        own_events: (report.own_events.into_iter())
            .map(|own| own_event(own, unpack))
            .collect::<Result<_, _>>()?,
        own_contexts: (report.own_contexts.into_iter())
            .map(|own| own_context(own, unpack))
            .collect::<Result<_, _>>()?,
        uncertain: report.uncertain,
        causes,
    })
}

fn own_event(own: pattern::OwnEvent, unpack: &mut Unpacker) -> Result<OwnEvent, Fault> {
    Ok(OwnEvent {
        kind: own.type_.into(),
        fields: unpack.named_values(own.fields)?,
        data: unpack.named_values(own.data)?,
    })
}

fn own_context(own: pattern::OwnContext, unpack: &mut Unpacker) -> Result<OwnContext, Fault> {
    let (key, value) = (unpack.value(&own.key)?, unpack.value(&own.value)?);
    Ok(OwnContext { name: own.name.into(), key, value })
}
