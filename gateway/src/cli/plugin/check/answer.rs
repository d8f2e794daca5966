//! What a plugin says, in a form that does not show how its inputs were cut into batches.

use data_encoding::HEXLOWER;
use serde_json::{Value as Json, json};

use super::ways::Way;
use crate::model::plugin::{
    Binding, Decoded, Fault, FilterNeeds, PatternNeeds, Progress, Report, Verdict, Verdicts,
};
use crate::model::{Batch, Duration, Entry, Message, Time};

/// A report, a verdict, or what a message holds.
#[derive(PartialEq)]
pub struct Answer {
    pub said: Json,
    /// The input at which it was given, if any.
    pub input: Json,
    /// Whether it is more than letting an input go by.
    pub is_result: bool,
}

/// What a pattern or a filter makes of a batch.
pub trait Outcome: Sized + 'static {
    type Needs: 'static;

    /// The other ways in which the gateway may give it its batches.
    const WAYS: &[Way];

    /// Whether it always gets one input or one deadline a call.
    fn is_stepwise(needs: &Self::Needs) -> bool;

    /// The `through` of a batch in order that is cut between these two.
    fn through(last: &Entry, next: &Entry) -> Time;

    fn stopped_after(&self) -> Option<usize> {
        None
    }

    fn deadline(&self) -> Option<Time> {
        None
    }

    fn answers(self, batch: &Batch) -> Result<Vec<Answer>, Fault>;
}

/// Late and early inputs do not move time on.
pub fn is_in_order(batch: &Batch) -> bool {
    batch.entries.iter().all(|entry| !entry.marks.late && !entry.marks.early)
}

impl Outcome for Progress {
    type Needs = PatternNeeds;
    const WAYS: &[Way] =
        &[Way::Again, Way::Singly, Way::Unevenly, Way::Stepwise, Way::Saved, Way::Restored];

    fn is_stepwise(needs: &PatternNeeds) -> bool {
        needs.stepwise
    }

    fn through(_: &Entry, next: &Entry) -> Time {
        next.place.time - Duration::TICK
    }

    fn stopped_after(&self) -> Option<usize> {
        self.stopped_after
    }

    fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    fn answers(self, batch: &Batch) -> Result<Vec<Answer>, Fault> {
        let place = |report: &Report| (report.time, report.input.unwrap_or(usize::MAX));
        let mut pairs = self.reports.windows(2).filter(|_| is_in_order(batch));
        if let Some([first, next]) = pairs.find(|pair| place(&pair[0]) > place(&pair[1])) {
            let [first, next] = [first, next].map(|report| match report.input {
                Some(_) => format!("an input of {}", report.time),
                None => format!("a deadline of {}", report.time),
            });
            return Err(Fault::new(format!(
                "it reported out of order: at {first}, then at {next}"
            )));
        }
        let last = batch.entries.last().map(|last| last.place.time - Duration::TICK);
        let due = batch.through.max(last.unwrap_or(Time::MIN));
        let answer = |report: &Report| {
            if report.input.is_none() && report.time > due {
                return Err(Fault::new(format!(
                    "it reported at a deadline of {} while events of that time could still come",
                    report.time
                )));
            }
            let entry = report.input.and_then(|index| batch.entries.get(index));
            let input = json!(entry.and_then(|entry| batch.event(entry)));
            Ok(Answer { said: said(report, &input), input, is_result: true })
        };
        self.reports.iter().map(answer).collect()
    }
}

impl Outcome for Verdicts {
    type Needs = FilterNeeds;
    const WAYS: &[Way] = &[Way::Again, Way::Singly, Way::Unevenly, Way::Saved, Way::Restored];

    fn is_stepwise(needs: &FilterNeeds) -> bool {
        needs.stepwise
    }

    fn through(last: &Entry, _: &Entry) -> Time {
        last.place.time
    }

    fn answers(self, batch: &Batch) -> Result<Vec<Answer>, Fault> {
        if self.each.len() != batch.entries.len() {
            return Err(Fault::new("it did not give one verdict for each input"));
        }
        let answer = |(verdict, entry): (&Verdict, &Entry)| Answer {
            said: match verdict {
                Verdict::Pass => json!("pass"),
                Verdict::Drop => json!("drop"),
                Verdict::Rewrite(set, remove) => brief(json!({ "set": set, "remove": remove })),
            },
            input: json!(batch.event(entry)),
            is_result: !matches!(verdict, Verdict::Pass),
        };
        Ok(self.each.iter().zip(&batch.entries).map(answer).collect())
    }
}

impl Answer {
    pub fn decoded(message: &Message, Decoded { events, problems, requests }: Decoded) -> Self {
        let requests = requests.iter().map(|it| (&it.topic, HEXLOWER.encode(&it.payload)));
        let requests: Vec<_> = requests.collect();
        Self {
            said: brief(json!({ "events": events, "problems": problems, "requests": requests })),
            input: json!({
                "received": message.received,
                "topic": message.topic,
                "payload_hex": HEXLOWER.encode(&message.payload),
            }),
            is_result: !events.is_empty(),
        }
    }
}

fn said(report: &Report, input: &Json) -> Json {
    let bound = |Binding { event, time }: &Binding| json!([event.id, time]);
    brief(json!({
        "kind": report.kind,
        "time": report.time,
        "key": report.key.value(),
        "input": input["id"],
        "causes": report.causes.iter().map(|cause| &cause.id).collect::<Vec<_>>(),
        "causes_omitted": Some(report.causes_omitted).filter(|count| *count > 0),
        "current": report.current.as_ref().map(bound),
        "events": report.events.iter().map(|(name, it)| (name.as_str(), bound(it))).collect::<Json>(),
        "values": report.values,
        "fields": report.fields,
        "own_events": report.own_events,
        "own_contexts": report.own_contexts,
        "uncertain": report.uncertain.then_some(true),
    }))
}

/// An object without its empty entries.
fn brief(mut object: Json) -> Json {
    if let Json::Object(entries) = &mut object {
        entries.retain(|_, value| ![Json::Null, json!([]), json!({})].contains(value));
    }
    object
}
