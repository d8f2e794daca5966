//! `weir why`: runs the stored input past a rule again, and says what became of it.

mod answer;
mod causes;
mod fields;
mod losses;
mod outcome;
mod steps;
mod tally;

use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use weir_expr::unknown;

use self::answer::Answer;
use self::tally::Tally;
use super::data::Asking;
use super::past::{self, Past, lock};
use super::when::When;
use super::wrong_call;
use crate::config::{self, Listed};
use crate::daemon::Rerun;
use crate::daemon::builder::Built;
use crate::engine::Watch;
use crate::model::plugin::Pending;
use crate::model::{Counts, Printable, Text, Time};

/// How many of the things that a rule waits for are asked for.
const MOST_PENDING: u32 = 1_000;

#[derive(clap::Args)]
pub struct Args {
    /// The rule's name
    rule: Text,
    /// Only the events of this key; join the parts of one with commas
    #[arg(long)]
    key: Option<String>,
    /// From then on: 2h, yesterday, 2026-01-05, 08:30 [default: the last day of input]
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    since: Option<When>,
    #[command(flatten)]
    asking: Asking,
}

/// All that is known of a rule over the span that was asked about.
struct Inquiry<'a> {
    rule: &'a config::Rule,
    head: &'a Built,
    /// Every rule as it is written, enabled or not.
    written: &'a [Listed],
    since: Time,
    tally: &'a Tally,
    ending: Ending,
}

/// How things stood after the last record.
#[derive(Default)]
struct Ending {
    /// What came in the span.
    counts: Counts,
    waiting: Vec<Pending>,
    is_off: bool,
}

pub fn run(Args { rule: name, key, since, asking }: Args) -> Result<()> {
    let mut past = Past::open(&asking.data.path)?;
    let since = past.since(since)?;
    let (mut written, _) = config::list(&past.head)?;
    written.retain(|item| item.address.section == "rules");
    let names = || written.iter().filter_map(|item| item.address.name.as_deref());
    let name =
        name.strip_prefix("rules.").filter(|_| names().all(|it| it != name)).unwrap_or(&name);
    let Some(listed) = written.iter().find(|item| item.address.name.as_deref() == Some(name))
    else {
        return Err(wrong_call(Printable(unknown("rule", name, names()))));
    };
    let head = past.builder.rebuild(past.head.clone())?;
    let rule = head.config.rules.iter().find(|rule| rule.name == name);
    let answer = match rule.zip(head.program.intake(name)) {
        None => Answer::only(name, since, outcome::disabled(listed)),
        Some((rule, intake)) => {
            let tally = Arc::new(Mutex::new(Tally::new(rule, intake, key)));
            let ending = look_on(&mut past, &head, rule, since, &tally)?;
            let tally = &*lock(&tally);
            let inquiry = Inquiry { rule, head: &head, written: &written, since, tally, ending };
            Answer::new(&inquiry, &mut past)?
        }
    };
    let mut out = BufWriter::new(io::stdout().lock());
    answer.print(&mut out, asking.format, &past.site)?;
    Ok(out.flush()?)
}

fn look_on(
    past: &mut Past,
    head: &Built,
    rule: &config::Rule,
    since: Time,
    tally: &Arc<Mutex<Tally>>,
) -> Result<Ending> {
    let start = since - past::lead_in(head, std::slice::from_ref(&rule.name));
    let contexts = past.contexts_at(start)?;
    let mut rerun =
        past.rerun(start, Watch::new(Some(rule.name.clone()), tally.clone()), contexts)?;
    let run_to = |rerun: &mut Rerun, until| -> Result<Counts> {
        loop {
            let rules = rerun.config().map_or(&[][..], |config| &config.rules);
            let is_in_force = rules.iter().any(|other| other.text == rule.text);
            let clock = rerun.pipeline().and_then(|pipeline| pipeline.clock());
            lock(tally).set_in_force(is_in_force, clock);
            let Some(outputs) = rerun.step(until)? else { break };
            lock(tally).note(outputs);
        }
        Ok(rerun.pipeline().map(|pipeline| pipeline.counts()).unwrap_or_default())
    };
    let before = run_to(&mut rerun, since)?;
    lock(tally).phase = tally::Phase::Asked;
    let after = run_to(&mut rerun, Time::MAX)?;
    let counts = Counts {
        received: after.received - before.received,
        events: after.events - before.events,
        late: after.late - before.late,
        rejected: after.rejected - before.rejected,
        duplicates: after.duplicates - before.duplicates,
    };
    let mut ending = Ending { counts, ..Ending::default() };
    if let Some(pipeline) = rerun.pipeline() {
        let key = lock(tally).found_key.clone();
        ending.waiting = pipeline.waiting(&rule.name, key.as_ref(), MOST_PENDING);
        ending.waiting.retain(|pending| lock(tally).is_asked(&pending.key));
        ending.waiting.sort_by_key(|pending| pending.deadline.unwrap_or(Time::MAX));
        ending.is_off = pipeline.is_off(&format!("rules.{}", rule.name));
    }
    lock(tally).phase = tally::Phase::Held;
    rerun.release_held();
    Ok(ending)
}
