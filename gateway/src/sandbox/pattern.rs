//! A rule, as the engine calls it, on a pattern plugin.

use std::sync::Arc;

use wasmtime::component::{InstancePre, ResourceAny};
use weir_expr::pack;

use super::Setup;
use super::host::Host;
use super::instance::Instance;
use super::wit::{self, inspect, pattern};
use crate::model::plugin::{
    Binding, Fault, OwnContext, OwnEvent, PatternNeeds, Pending, Progress, Report, ReportKind,
    Running, SavedState, StartError, Wanted,
};
use crate::model::{Batch, ContextReader, Duration, Event, Key, Text, Time};

/// A component that is known to be a pattern.
pub struct Exports {
    pre: InstancePre<Host>,
    pattern: pattern::GuestIndices,
    inspect: Option<inspect::GuestIndices>,
}

impl Exports {
    pub fn new(pre: InstancePre<Host>) -> wasmtime::Result<Self> {
        let inspect = inspect::GuestIndices::new(&pre).ok();
        Ok(Self { pattern: pattern::GuestIndices::new(&pre)?, inspect, pre })
    }
}

pub struct Rule {
    instance: Instance,
    plugin: pattern::Guest,
    inspect: Option<inspect::Guest>,
    rule: ResourceAny,
}

impl Rule {
    pub fn start(
        exports: &Exports,
        setup: &Setup,
        saved: Option<&SavedState>,
    ) -> Result<Self, StartError> {
        let mut instance = Instance::new(exports.pre.engine(), setup);
        let (plugin, inspect) = instance.call(|store| {
            let made = exports.pre.instantiate(&mut *store)?;
            let inspect = exports.inspect.as_ref().and_then(|it| it.load(&mut *store, &made).ok());
            Ok((exports.pattern.load(store, &made)?, inspect))
        })?;
        let rule = instance.attempt(saved.is_some(), |store| {
            plugin.rule().call_start(store, &wit::setup(setup, saved))
        })??;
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
        })
    }

    fn feed(&mut self, batch: &Batch, contexts: &mut ContextReader) -> Result<Progress, Fault> {
        let rule = self.plugin.rule();
        let progress = self
            .instance
            .feed(batch, contexts, |store, batch| rule.call_advance(store, self.rule, batch))?;
        Ok(Progress {
            reports: progress.reports.into_iter().map(report).collect::<Result<_, _>>()?,
            stopped_after: progress.stopped_after.map(|taken| taken as usize),
            deadline: progress.deadline.map(Time::from_micros),
            evicted: progress.evicted,
        })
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
        all.map(|all| all.into_iter().take(limit as usize).map(pending).collect()).transpose()
    }
}

fn pending(pending: inspect::Pending) -> Result<Pending, Fault> {
    Ok(Pending {
        key: Key::new(&wit::value(&pending.key)?),
        description: pending.description,
        held: pending.held.iter().map(|bytes| event(bytes)).collect::<Result<_, _>>()?,
        deadline: pending.deadline.map(Time::from_micros),
    })
}

fn report(report: pattern::Report) -> Result<Report, Fault> {
    let causes: Arc<[_]> =
        report.causes.iter().map(|bytes| event(bytes)).collect::<Result<_, _>>()?;
    let binding = |binding: pattern::Binding| {
        // A named event is mostly one of the causes, which is then not unpacked again.
        let cause = report
            .causes
            .iter()
            .rposition(|cause| *cause == binding.event)
            .map(|index| causes[index].clone());
        Ok(Binding {
            event: cause.map_or_else(|| event(&binding.event), Ok)?,
            time: Time::from_micros(binding.time),
        })
    };
    let own_event = |own: pattern::OwnEvent| {
        Ok(OwnEvent {
            kind: own.type_.into(),
            fields: wit::named_values(own.fields)?,
            data: wit::named_values(own.data)?,
        })
    };
    let own_context = |own: pattern::OwnContext| {
        Ok(OwnContext {
            name: own.name.into(),
            key: wit::value(&own.key)?,
            value: wit::value(&own.value)?,
        })
    };
    Ok(Report {
        kind: match report.kind {
            pattern::ReportKind::Moment => ReportKind::Moment,
            pattern::ReportKind::Begin => ReportKind::Begin,
            pattern::ReportKind::End => ReportKind::End,
        },
        time: Time::from_micros(report.time),
        key: Key::new(&wit::value(&report.key)?),
        input: report.input.map(|index| index as usize),
        causes_omitted: report.causes_omitted,
        current: report.current.map(binding).transpose()?,
        events: report
            .events
            .into_iter()
            .map(|(name, bound)| Ok((name.into(), binding(bound)?)))
            .collect::<Result<_, Fault>>()?,
        values: wit::named_values(report.values)?,
        fields: wit::named_values(report.fields)?,
        own_events: report.own_events.into_iter().map(own_event).collect::<Result<_, Fault>>()?,
        own_contexts: report
            .own_contexts
            .into_iter()
            .map(own_context)
            .collect::<Result<_, Fault>>()?,
        uncertain: report.uncertain,
        causes,
    })
}

fn event(bytes: &[u8]) -> Result<Arc<Event>, Fault> {
    pack::read_event(bytes)
        .map(Arc::new)
        .map_err(|_| Fault("it gave as a cause what is no event".to_owned()))
}
