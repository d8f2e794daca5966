//! Reads what a pattern plugin answers.

use std::sync::Arc;

use crate::model::plugin::{
    Binding, Fault, OwnContext, OwnEvent, PatternNeeds, Pending, Progress, Report, ReportKind,
    Wanted,
};
use crate::model::{Duration, Text, Time};
use crate::sandbox::unpack::Unpacker;
use crate::sandbox::wit::{inspect, pattern};

/// A report needs no more causes than this.
const SEARCHED_CAUSES: usize = 64;

pub fn needs(needs: pattern::Needs, stepwise: bool) -> PatternNeeds {
    let names = |names: Vec<String>| names.into_iter().map(Text::from).collect();
    PatternNeeds {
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
        stepwise,
    }
}

pub fn progress(progress: pattern::Progress) -> Result<Progress, Fault> {
    let unpack = &mut Unpacker::default();
    let reports = progress.reports.into_iter().map(|it| report(it, unpack));
    Ok(Progress {
        reports: reports.collect::<Result<_, _>>()?,
        stopped_after: progress.stopped_after.map(|taken| taken as usize),
        deadline: progress.deadline.map(Time::from_micros),
        evicted: progress.evicted,
    })
}

pub fn pending(pending: inspect::Pending, unpack: &mut Unpacker) -> Result<Pending, Fault> {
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
