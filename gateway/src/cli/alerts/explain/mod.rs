//! `weir alerts explain`

mod captions;
mod export;
mod graph;
mod rules;
mod tree;

use std::collections::BTreeMap;
use std::io::{self, Write};

use self::captions::Captions;
use self::graph::Graph;
use super::Form;
use crate::cli::print;
use crate::cli::site::Site;
use crate::model::{Alert, topic};
use crate::store::{Branch, Case, Evidence, RawMessage, RuleText, TextId, Trace};

/// What is explained: an alert, or any event.
#[derive(Clone, Copy)]
pub struct Story<'a> {
    alert: Option<&'a Alert>,
    /// The event, which of an alert is its `alert.raised`, and what led to it.
    evidence: &'a Evidence,
    cleared_by: Option<&'a Evidence>,
    texts: &'a BTreeMap<TextId, RuleText>,
}

impl<'a> Story<'a> {
    pub fn of(Case { alert, raised_by, cleared_by, texts }: &'a Case) -> Self {
        Self { alert: Some(alert), evidence: raised_by, cleared_by: cleared_by.as_ref(), texts }
    }

    pub fn of_event(Trace { evidence, texts }: &'a Trace) -> Self {
        Self { alert: None, evidence, cleared_by: None, texts }
    }

    fn trees(self) -> impl Iterator<Item = &'a Evidence> {
        std::iter::once(self.evidence).chain(self.cleared_by)
    }
}

pub fn print(out: &mut impl Write, story: Story, form: Form, site: &Site) -> io::Result<()> {
    match form {
        Form::Table => tree::draw(out, story, &Captions::new(story, site)),
        Form::Json => print::json(out, &export::object(story)),
        Form::Csv => print::csv(out, export::rows(story)),
        Form::Dot => Graph::of(story, &Captions::new(story, site)).dot(out),
        Form::Mermaid => Graph::of(story, &Captions::new(story, site)).mermaid(out),
    }
}

/// The gateway below that made an event, and so holds the rest of its tree.
fn holder(branch: Branch<'_>) -> Option<&str> {
    let of_file = || branch.event().data.get("gateway")?.as_str();
    match branch.message().map(|message| message.topic.as_str())? {
        "" => of_file().filter(|_| branch.event().data.get("rule").is_some()),
        sent_on => topic::child(sent_on),
    }
}

/// A payload in a form that can be printed.
enum Payload<'a> {
    Text(&'a str),
    Hex(String),
}

impl<'a> Payload<'a> {
    /// The payload of a message, and how many of its bytes that leaves out.
    fn of(message: &'a RawMessage) -> (Self, u64) {
        let bytes = &message.payload;
        let text = match str::from_utf8(bytes) {
            // It was cut in the middle of a character.
            Err(error) if error.error_len().is_none() && message.omitted > 0 => {
                str::from_utf8(&bytes[..error.valid_up_to()])
            }
            text => text,
        };
        match text {
            Ok(text) => (Self::Text(text), message.omitted + (bytes.len() - text.len()) as u64),
            Err(_) => (Self::Hex(format!("{bytes:x}")), message.omitted),
        }
    }
}
