//! What kept events from a rule, or the rule from finishing, with the likeliest first.

use std::collections::BTreeSet;

use anyhow::Result;
use weir_expr::{TypePattern, did_you_mean};

use super::Inquiry;
use super::answer::Finding;
use super::fields::{Probe, Use};
use super::tally::Loss;
use crate::cli::counted;
use crate::cli::past::Past;
use crate::cli::site::Site;
use crate::model::{Key, Text, Value, context_type};

/// How many types or keys are listed when none is near.
const LISTED: usize = 8;

impl Inquiry<'_> {
    /// Of a rule that has reported, only the events that it lost are of interest.
    pub fn causes(&self, has_reported: bool, past: &mut Past) -> Result<Vec<Finding>> {
        let tally = self.tally;
        let mut losses: Vec<_> = tally.losses.iter().collect();
        losses.sort_by_key(|(_, heap)| std::cmp::Reverse(heap.count));
        let is_stuck =
            self.groups().any(|group| group.iter().all(|it| tally.by_step[*it].reached == 0));
        let (mut first, mut later) = (Vec::new(), Vec::new());
        for (loss, heap) in losses {
            let is_minor = *loss == Loss::Before && (tally.losses.len() > 1 || !is_stuck);
            (if is_minor { &mut later } else { &mut first })
                .push(self.lost(loss, heap, &past.site));
        }
        let trouble = tally.trouble.as_ref().map(|notice| {
            let advice = "`weir status` shows the gateway's own alerts.";
            Finding::new("trouble", format!("The gateway had trouble with {notice}."), advice)
        });
        let is_telling = tally.rejection.as_ref().is_some_and(|(_, is_named)| *is_named);
        let mut findings = Vec::new();
        if has_reported {
            findings.extend(first.into_iter().chain(trouble));
            findings.extend(self.rejected().filter(|_| is_telling));
            return Ok(findings);
        }
        let is_silent = tally.types.is_empty() && !tally.steps.is_empty();
        let is_unseen =
            self.groups().any(|group| group.iter().all(|it| tally.by_step[*it].of_type == 0));
        let (rejected_first, rejected_later) = if is_silent || (is_telling && is_unseen) {
            (self.rejected(), None)
        } else {
            (None, self.rejected())
        };
        findings.extend(rejected_first);
        if is_silent {
            findings.push(self.no_input(past));
        } else if let Some(finding) = self.unknown_key() {
            findings.push(finding);
        } else {
            let is_unmet =
                |group: &Vec<usize>| group.iter().all(|it| tally.by_step[*it].met.count == 0);
            findings.extend(self.groups().filter(is_unmet).flatten().map(|step| self.unmet(step)));
            let unseen = tally.probes.iter().filter(|probe| probe.is_never_seen());
            let unseen = unseen.filter(|probe| match probe.used {
                Use::Setting(_) => true,
                // One that is read of another step's event is not judged with the step.
                Use::Step(_) => !is_stuck,
                Use::Key => false,
            });
            findings.extend(unseen.map(never_seen));
        }
        let unset = self.unset_contexts(&mut past.site)?;
        let at = findings.iter().position(|it| it.cause == "condition").unwrap_or(findings.len());
        findings.splice(at..at, unset);
        let at = findings.len();
        findings.extend(first.into_iter().chain(trouble));
        if !is_stuck || findings.is_empty() {
            let at = if self.needs_only_time() { at } else { findings.len() };
            findings.insert(at, self.unfinished(&past.site));
        }
        findings.extend(later.into_iter().chain(rejected_later).chain(self.duplicates()));
        Ok(findings)
    }

    /// Whether it has all the events that it needs, so that those it lost hardly matter.
    fn needs_only_time(&self) -> bool {
        let gathers =
            ["within", "having"].iter().any(|key| self.rule.uses.written.get(key).is_some());
        !gathers && self.ending.waiting.first().is_some_and(|pending| pending.deadline.is_some())
    }

    /// The steps of which the rule needs one each.
    fn groups(&self) -> impl Iterator<Item = Vec<usize>> {
        let steps = &self.tally.steps;
        let groups: BTreeSet<_> = steps.iter().filter_map(|step| step.group).collect();
        let members =
            move |group| (0..steps.len()).filter(|it| steps[*it].group == Some(group)).collect();
        groups.into_iter().map(members)
    }

    fn no_input(&self, past: &Past) -> Finding {
        if self.ending.counts.received > 0 {
            let messages = counted(self.ending.counts.received, "message");
            return Finding::new(
                "no_input",
                format!("No event came: the gateway had {messages}, and made no event of any."),
                "Check the `topic`, `when` and `changed` of the sources. A retained message makes \
                 no event unless its source has `retained = true`.",
            );
        }
        let mut advice = format!(
            "Check that devices publish to this broker, on weir/{}/in/# or the `topic` of a source.",
            past.head.gateway
        );
        if past.recorded.start < self.since {
            let last = past.site.time(past.recorded.end);
            advice += &format!(" The last record is of {last}; --since looks further back.");
        }
        Finding::new("no_input", "No message at all reached the gateway.", advice)
    }

    fn rejected(&self) -> Option<Finding> {
        let (rejection, _) = self.tally.rejection.as_ref()?;
        let text = format!(
            "The gateway could not read {}, such as {} on {}: {}.",
            counted(self.ending.counts.rejected, "message"),
            rejection.excerpt,
            rejection.topic,
            rejection.reason
        );
        Some(Finding::new(
            "rejected",
            text,
            "Mend the sender, or give its topic a source that maps it.",
        ))
    }

    fn duplicates(&self) -> Option<Finding> {
        let count = Some(self.ending.counts.duplicates).filter(|count| *count > 0)?;
        let text = format!("The gateway dropped {}, of any type.", counted(count, "duplicate"));
        let advice = "An event with the source and `id` of an earlier one is taken for a copy; check \
                      that no device uses one `id` for all.";
        Some(Finding::new("duplicates", text, advice))
    }

    fn unknown_key(&self) -> Option<Finding> {
        let tally = self.tally;
        let is_unknown = tally.found_key.is_none() && !tally.other_keys.is_empty();
        let asked = tally.asked_key.as_ref().filter(|_| is_unknown)?;
        if tally.other_keys.contains(&Key::all().to_string()) {
            let text = "The rule has one key for all events, as it has no `by`.";
            return Some(Finding::new("key", text, "Ask without --key."));
        }
        let text = format!(
            "No event that the rule looks for had the key {asked:?}{}.",
            hint(asked, "keys", tally.other_keys.iter().map(String::as_str))
        );
        Some(Finding::new("key", text, "`weir events list` shows what came from where."))
    }

    /// Why no event met a step.
    fn unmet(&self, index: usize) -> Finding {
        let (step, tally) = (&self.tally.steps[index], &self.tally.by_step[index]);
        let kind = &step.selector.kind;
        if tally.of_type == 0 {
            return self
                .upstream(kind, &format!("No `{kind}` event was made"))
                .unwrap_or_else(|| self.unseen_type(kind));
        }
        let never = step.parts.iter().zip(&tally.parts).find(|(_, count)| **count == 0);
        let condition = never.map(|(part, _)| part).or(step.selector.condition.as_ref());
        let reads = condition.map(|condition| condition.reads()).unwrap_or_default();
        let probes = self.tally.probes.iter().filter(|probe| {
            probe.used == Use::Step(index) && reads.iter().any(|read| read.path == probe.written)
        });
        if let Some(probe) = probes.clone().find(|probe| probe.is_never_seen()) {
            return never_seen(probe);
        }
        let text = format!(
            "Of {} of type `{kind}`, none met `{}`{}.",
            counted(tally.of_type, "event"),
            condition.map_or("", |condition| condition.text().trim()),
            values(probes)
        );
        Finding::new(
            "condition",
            text,
            "If one should have, compare the condition with those values.",
        )
    }

    fn unseen_type(&self, kind: &TypePattern) -> Finding {
        let seen = self.tally.types.keys().map(Text::as_str);
        if seen.clone().any(|seen| kind.matches(seen, false)) {
            let text = format!("Events of type `{kind}` came, but none of that key.");
            return Finding::new("type", text, "`weir events list` shows what came from where.");
        }
        let hint = match kind {
            TypePattern::Below(parent) => {
                let parents =
                    seen.clone().map(|seen| seen.rsplit_once('.').map_or(seen, |it| it.0));
                Some(did_you_mean(parent, parents)).filter(|hint| !hint.is_empty())
            }
            _ => None,
        };
        let hint = hint.unwrap_or_else(|| self::hint(&kind.to_string(), "types", seen));
        let advice = "Correct the type in the rule, or check that its device is sending.";
        Finding::new("type", format!("No event of type `{kind}` came{hint}."), advice)
    }

    /// That the rules which make a type have not, if there are any.
    fn upstream(&self, kind: &TypePattern, lack: &str) -> Option<Finding> {
        let written = self.written.iter().filter(|rule| {
            let made = |key| rule.settings.get(key).and_then(Value::as_str).map(Text::from);
            let context = rule.settings.get("context").and_then(|it| it.member("name").to_text());
            let made = [made("emit"), made("emit_end"), context.as_ref().map(context_type)];
            made.iter().flatten().any(|made| kind.matches(made, true))
        });
        let written = written.filter_map(|rule| rule.address.name.as_ref());
        let makers = self.head.program.outline().makers(kind).chain(written);
        let makers: BTreeSet<_> =
            makers.map(Text::as_str).filter(|it| *it != self.rule.name).collect();
        let advice = format!("Ask `weir why {}`.", makers.first()?);
        let makers = Vec::from_iter(makers).join(" or ");
        Some(Finding::new("upstream", format!("{lack} by the rule {makers}."), advice))
    }

    fn unset_contexts(&self, site: &mut Site) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for name in self.head.program.outline().contexts_read_by(&self.rule.name) {
            if site.contexts(Some(name.clone()), None)?.values.is_empty() {
                let lack = format!("The context `{name}`, which it reads, was never set");
                let kind = TypePattern::Exact(context_type(name));
                findings.push(self.upstream(&kind, &lack).unwrap_or_else(|| {
                    let advice = "Correct its name; `weir context` lists those that have a value.";
                    Finding::new("upstream", format!("{lack}, and no rule sets it."), advice)
                }));
            }
        }
        Ok(findings)
    }

    /// Events reached it, and were not enough.
    fn unfinished(&self, site: &Site) -> Finding {
        let tally = self.tally;
        let settings = tally.probes.iter().filter(|probe| matches!(probe.used, Use::Setting(_)));
        let against = tally.steps.iter().zip(&tally.by_step);
        let against = against.filter(|(step, seen)| step.group.is_none() && seen.reached > 0);
        let against = against.map(|(step, seen)| {
            format!(
                " {} of `{}` counted against it.",
                counted(seen.reached, "event"),
                step.selector
            )
        });
        let against = String::from_iter(against);
        let waiting = self.ending.waiting.first();
        let condition =
            ["when", "having", "where"].into_iter().find_map(|key| self.rule.uses.written.get(key));
        let (cause, text) = match (waiting, condition) {
            (Some(pending), _) if pending.deadline.is_some() || condition.is_none() => {
                let until = pending.deadline.map(|at| format!(", until {}", site.time(at)));
                let key = Some(pending.key.to_string()).filter(|key| !key.is_empty());
                let key = key.map(|key| format!(" for {key}")).unwrap_or_default();
                (
                    "waiting",
                    format!(
                        "It is still under way{key}: {}{}",
                        pending.description,
                        until.unwrap_or_default()
                    ),
                )
            }
            (_, Some(condition)) => (
                "condition",
                format!(
                    "Events reached it, but `{condition}` did not come to hold, or not for long enough"
                ),
            ),
            _ if tally.steps.is_empty() => ("unfinished", "Nothing fell due".to_owned()),
            _ => {
                let within = self.rule.uses.written.get("within").map(|it| format!(" within {it}"));
                let within = within.unwrap_or_default();
                ("unfinished", format!("Events reached it, but made no whole match{within}"))
            }
        };
        let advice = "Compare the rule with the counts below. Events count together only under one \
                      key, and in the order and time that the rule gives.";
        Finding::new(cause, format!("{text}{}.{against}", values(settings)), advice)
    }
}

fn never_seen(probe: &Probe) -> Finding {
    let (events, path) = (counted(probe.events, "event"), &probe.written);
    if probe.is_attribute() {
        let text = format!("The site model gave `{path}` no value for any of {events}.");
        return Finding::new(
            "field",
            text,
            "Check that attribute under [zones], [devices] or [subjects].",
        );
    }
    let text =
        format!("Of {events} that it looked at, none had the field `{path}`{}.", probe.hint());
    Finding::new("field", text, "Correct the field in the rule, or map it in the source.")
}

/// The values that some fields had, to end a sentence with.
fn values<'a>(probes: impl Iterator<Item = &'a Probe>) -> String {
    let probes = probes.filter(|probe| probe.events > 0);
    probes.map(|probe| format!("; `{}` was {}", probe.written, probe.values())).collect()
}

/// The nearest name, in brackets, or else the first few.
fn hint<'a>(name: &str, what: &str, seen: impl Iterator<Item = &'a str> + Clone) -> String {
    let nearest = did_you_mean(name, seen.clone());
    if !nearest.is_empty() {
        return nearest;
    }
    let more = if seen.clone().count() > LISTED { " and others" } else { "" };
    format!(" (the {what} seen are {}{more})", Vec::from_iter(seen.take(LISTED)).join(", "))
}
