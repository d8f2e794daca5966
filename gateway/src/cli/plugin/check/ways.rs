//! The ways in which a tape is played, and what a difference between them means.

use super::answer::Answer;
use super::tape::Tape;
use crate::model::plugin::Fault;

/// How a plugin is given its inputs. They are tried in this order, and each adds one thing to those
/// before it, so the first that differs names the mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    AsGiven,
    Again,
    Singly,
    Unevenly,
    Stepwise,
    Saved,
    Restored,
}

/// A mistake of a plugin.
#[derive(Debug)]
pub struct Finding {
    pub fault: &'static str,
    pub evidence: Vec<String>,
    /// What usually causes it.
    pub advice: &'static str,
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Self::AsGiven => "as in a replay",
            Self::Again => "in a second run",
            Self::Singly => "with one input a call",
            Self::Unevenly => "in batches of 2 to 9",
            Self::Stepwise => "with a call for each deadline",
            Self::Saved => "when saved before each call",
            Self::Restored => "when saved and restored before each call",
        }
    }

    fn finding(self, evidence: Vec<String>) -> Finding {
        let (fault, advice) = match self {
            Self::AsGiven => (
                "it fails, or breaks the contract",
                "A report has the time of its input or its deadline, and they come in that order. A deadline must be told in `progress`, and falls due after every event of its time.",
            ),
            Self::Again => (
                "two runs differ",
                "Usually a call comes near `limits.time`, so that it fails in some runs only.",
            ),
            Self::Singly | Self::Unevenly => (
                "its answers depend on where batches are cut",
                "Usually something is done once a call and not once an input, `through` is taken for an input's time, or deadlines do not fall due between the inputs of a batch.",
            ),
            Self::Stepwise => (
                "its answers depend on the steps in which time moves on",
                "Usually `through` is taken for a deadline's time, a call without inputs changes the state, or the deadline in `progress` is not the earliest.",
            ),
            Self::Saved => (
                "saving its state fails, or changes it",
                "Usually the state holds what cannot be saved, or `save` moves it out. The gateway saves often, and goes on with the same instance.",
            ),
            Self::Restored => (
                "its state does not survive save and restore",
                "Usually something that changes is outside the saved state, such as a global variable or a random generator, comes back rounded or in another order, or is not read as it was written.",
            ),
        };
        Finding { fault, evidence, advice }
    }
}

impl Finding {
    /// Of a fault as the gateway logs it.
    pub fn breach(told: String) -> Self {
        Way::AsGiven.finding(told.lines().map(str::to_owned).collect())
    }
}

/// Plays a tape in each of its ways. If all agree, says how many answers were results.
pub fn compare(tape: &dyn Tape) -> Result<usize, Finding> {
    let wanted = play(tape, Way::AsGiven)?;
    for &way in tape.ways() {
        let got = play(tape, way)?;
        let differs = |index: &usize| wanted.get(*index) != got.get(*index);
        if let Some(index) = (0..wanted.len().max(got.len())).find(differs) {
            return Err(way.finding(contrast(index, way, wanted.get(index), got.get(index))));
        }
    }
    Ok(wanted.iter().filter(|answer| answer.is_result).count())
}

fn play(tape: &dyn Tape, way: Way) -> Result<Vec<Answer>, Finding> {
    let mut answers = Vec::new();
    let Err(Fault { cause, trace }) = tape.play(way, &mut answers) else { return Ok(answers) };
    let trace = trace.iter().map(|line| format!("    {line}"));
    Err(way.finding([format!("{}: {cause}", way.name())].into_iter().chain(trace).collect()))
}

fn contrast(index: usize, way: Way, wanted: Option<&Answer>, got: Option<&Answer>) -> Vec<String> {
    let said = |answer: Option<&Answer>| answer.map_or("none".to_owned(), |it| it.said.to_string());
    let mut lines = vec![
        format!("answer {} differs", index + 1),
        format!("  {}:", Way::AsGiven.name()),
        format!("    {}", said(wanted)),
        format!("  {}:", way.name()),
        format!("    {}", said(got)),
    ];
    let input = wanted.iter().chain(&got).map(|it| &it.input).find(|input| !input.is_null());
    lines.extend(input.map(|input| format!("  at the input {input}")));
    lines
}
