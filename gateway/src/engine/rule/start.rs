//! Starts a rule's plugin, and checks the rule against what that needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_expr::{Dialect, Expr, TypePattern};

use super::Rule;
use crate::config::{self, Checked, ConfigError, Outputs, Place};
use crate::engine::caller::Caller;
use crate::engine::depth::Links;
use crate::engine::guard::Guarded;
use crate::engine::listener::Listener;
use crate::engine::outline::Sketch;
use crate::engine::reporter::Reporter;
use crate::model::plugin::{PatternNeeds, Progress, Starter};
use crate::model::{Digest, EntryKind, Map, Reminder, Text, context_type, is_reserved};

/// A rule that has started, with what is needed to give it its place among the others.
pub struct Started {
    pub(in crate::engine) rule: Box<Rule>,
    pub(in crate::engine) links: Links,
    pub(in crate::engine) place: Place,
}

/// All that a plugin's state depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub written: Map,
    immediate: bool,
    accepts_late: bool,
    aggregates: BTreeSet<Text>,
}

impl Started {
    /// The types of the events that it can make, those of its contexts included.
    pub fn makes(&self) -> &[Text] {
        &self.links.makes
    }

    /// Starts a rule, unless it or its plugin is at fault.
    pub fn new(
        config: config::Rule,
        starter: Starter<PatternNeeds, Progress>,
        component: Digest,
        warnings: &mut Vec<ConfigError>,
    ) -> Checked<(Self, Sketch)> {
        let config::Rule { name, uses, outputs, during, immediate, accepts_late, .. } = config;
        let place = uses.settings.place.clone();
        let (plugin, needs) = Guarded::start(starter, &uses)?;
        let accepts_late = accepts_late.unwrap_or(needs.accepts_late);
        let PatternNeeds { selectors, values, key, .. } = &needs;
        let listener = Listener::new(&uses, selectors, values, *key, accepts_late, Dialect::RULE)?;

        let clear = outputs.clear().iter().filter_map(|selector| selector.condition.as_ref());
        let mut contexts: Vec<Text> =
            listener.expressions().chain(clear).flat_map(Expr::contexts).cloned().collect();
        let reads_contexts = !contexts.is_empty();
        contexts.extend(outputs.expressions().into_iter().flat_map(Expr::contexts).cloned());
        if immediate
            && !(needs.can_be_immediate && contexts.is_empty() && needs.reads_contexts.is_empty())
        {
            return Err(place.error(
                "only a `match` of one atom, without `for` or context(), can be immediate",
            ));
        }
        check_outputs(&outputs, &needs, &place, warnings)?;
        warnings.extend(name_in_key(&uses, &needs).map(|slip| place.error(slip)));

        let links = links(&listener, &outputs, &needs, &contexts);
        let caller = (!needs.only_selects).then(|| {
            Caller::new(format!("rules.{name}").into(), plugin, &needs, uses.limits).into()
        });
        let watched = needs.reads_contexts.iter().filter(|_| needs.watches_contexts);
        let aggregates = outputs.aggregates();
        let definition =
            Arc::new(Definition { written: uses.written, immediate, accepts_late, aggregates });
        let sketch = Sketch {
            name: name.clone(),
            definition: definition.clone(),
            component,
            has_state: caller.is_some(),
            remembers: needs.remembers,
            makes: links.makes.clone(),
            contexts: contexts.iter().chain(&needs.reads_contexts).cloned().collect(),
        };
        let rule = Box::new(Rule {
            immediate,
            inbox: Vec::new(),
            news: caller.as_ref().map(|_| (EntryKind::Start, None)),
            scheduled: None,
            contexts,
            listener,
            caller,
            accepts_late,
            reads_contexts,
            watches: watched.map(context_type).collect(),
            definition,
            component,
            nature: (needs.key, needs.ends),
            rehearsal: None,
            handover: None,
            evictions: Reminder::default(),
            reporter: Reporter::new(name, outputs, during, &needs, uses.limits),
        });
        Ok((Self { rule, links, place }, sketch))
    }
}

/// What a rule makes for others, which for a shadow rule is nothing, and all that it reads.
fn links(listener: &Listener, outputs: &Outputs, needs: &PatternNeeds, contexts: &[Text]) -> Links {
    let emitted = outputs.emit.iter().chain(&outputs.emit_end).chain(&needs.emits).cloned();
    let set = outputs.context.iter().map(|context| &context.name).chain(&needs.sets_contexts);
    let selectors = listener.selectors().chain(listener.narrowing()).chain(outputs.clear());
    let read = contexts.iter().chain(&needs.reads_contexts).map(context_type);
    Links {
        makes: emitted.chain(set.map(context_type)).filter(|_| !outputs.shadow).collect(),
        reads: selectors
            .map(|selector| selector.kind.clone())
            .chain(read.map(TypePattern::Exact))
            .collect(),
        // They are known when all rules have started.
        unless: Vec::new(),
    }
}

/// A key is made of each event by itself, before that has a name in any match.
fn name_in_key(uses: &config::PluginUse, needs: &PatternNeeds) -> Option<String> {
    let mut reads = uses.by.iter().flatten().flat_map(Expr::reads);
    reads.find_map(|read| {
        let is_name = read.field.is_none() && needs.names.iter().any(|name| name == read.name);
        let (member, path) = (read.member.filter(|_| is_name)?, read.path);
        Some(format!(
            "`by` reads each event by itself, so `{path}` is likely null; write `{member}`"
        ))
    })
}

fn check_outputs(
    outputs: &Outputs,
    needs: &PatternNeeds,
    place: &Place,
    warnings: &mut Vec<ConfigError>,
) -> Checked<()> {
    let own = || needs.emits.iter().chain(&needs.sets_contexts);
    if let Some(odd) = own().find(|name| !TypePattern::is_plain(name)) {
        return Err(place.error(format!("the plugin makes {odd:?}, which is not a dotted name")));
    }
    if let Some(kind) = needs.emits.iter().find(|kind| is_reserved(kind)) {
        return Err(place.error(format!("the plugin makes {kind:?}, which is the gateway's own")));
    }
    if let Some(key) = outputs.at_end().filter(|_| !needs.ends) {
        let hint = "those of `first T(…)` have one";
        warnings.push(
            place.error(format!(
                "{key:?} does nothing, since this rule's reports have no end; {hint}"
            )),
        );
    }
    let Outputs { emit, emit_end, context, alert, .. } = outputs;
    if own().chain(emit).chain(emit_end).next().is_none() && context.is_none() && alert.is_none() {
        warnings.push(
            place.error(
                "the rule makes nothing of its reports; give it `emit`, `alert` or `context`",
            ),
        );
    }
    Ok(())
}
