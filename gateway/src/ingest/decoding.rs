//! Gives a source's messages to its decoder, and makes drafts of what that finds.

use std::fmt;

use weir_expr::Field;

use super::memory::Memory;
use super::view::View;
use super::{Draft, mapping};
use crate::config::{Checked, PluginUse, Rights};
use crate::model::plugin::{Decoded, DecoderStarter, GuardedDecoder, Request, SavedDecoder};
use crate::model::{Text, Value};

/// What the topics of every gateway start with. A request there could pass for an alert or a command.
const GATEWAYS: &str = "weir/";

/// What a message gives beside its events.
#[derive(Debug, Default)]
pub struct Asides {
    /// Why decoders reject it, or parts of it.
    pub problems: Vec<String>,
    /// What they want published, and may.
    pub requests: Vec<Request>,
}

/// The running decoder of one source.
pub struct Decoder {
    plugin: Text,
    guarded: GuardedDecoder,
    /// Where it may publish, unless files alone have set it up.
    rights: Option<Rights>,
    keeps_state: bool,
}

impl Decoder {
    /// Starts one that has seen nothing. With `rights`, it may publish only where those allow.
    pub fn start(
        uses: &PluginUse,
        starter: DecoderStarter,
        rights: Option<Rights>,
    ) -> Checked<Self> {
        let mut guarded =
            GuardedDecoder::start(starter).map_err(|error| uses.start_error(error))?;
        let keeps_state = !guarded.save().is_ok_and(|saved| saved.iter().all(Vec::is_empty));
        Ok(Self { plugin: uses.plugin.clone(), guarded, rights, keeps_state })
    }

    /// Whether it had something to save before its first message.
    pub(super) fn keeps_state(&self) -> bool {
        self.keeps_state
    }

    /// Takes over what its predecessor knew, if that is the same plugin. False if that is lost.
    pub(super) fn succeed(&mut self, old: &mut Self) -> bool {
        self.plugin != old.plugin || self.guarded.succeed(&mut old.guarded)
    }

    pub(super) fn save(&self) -> SavedDecoder {
        self.guarded.snapshot()
    }

    /// False if what it knew is lost.
    pub(super) fn restore(&mut self, saved: SavedDecoder) -> bool {
        self.guarded.resume(saved)
    }

    /// Adds what it finds in a message. Old news only brings it up to date.
    pub(super) fn apply(
        &mut self,
        unread: View,
        memory: &mut Memory,
        drafts: &mut Vec<Result<Draft, String>>,
        asides: &mut Asides,
    ) {
        let View { source, message, .. } = unread;
        let Decoded { events, mut problems, requests } = self.guarded.decode(message);
        let old_news = message.retained && !source.retained;
        for (index, event) in events.iter().enumerate() {
            match draft(event, (events.len() > 1).then_some(index), unread, memory) {
                Some(_) if old_news => {}
                made => drafts.extend(made),
            }
        }
        if old_news {
            problems.clear();
        }
        for request in requests {
            match self.refusal(&request.topic) {
                Some(why) => problems
                    .push(format!("its decoder may not publish on {:?}: {why}", request.topic)),
                None => asides.requests.push(request),
            }
        }
        let named = |problem| format!("sources.{}: {problem}", source.name);
        asides.problems.extend(problems.into_iter().map(named));
    }

    fn refusal(&self, topic: &str) -> Option<&'static str> {
        if topic.starts_with(GATEWAYS) {
            return Some("the topics under weir/ are the gateways' own");
        }
        // No gateway's name matters, since their topics are refused already.
        let is_beyond = self.rights.as_ref().is_some_and(|rights| !rights.may_publish("", topic));
        is_beyond.then_some("it was set over MQTT, so that needs [gateway] may_publish")
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder").field("plugin", &self.plugin).finish_non_exhaustive()
    }
}

/// A decoded event with what its source adds, unless the source turns it away. It has an `index` if
/// it is one of several.
fn draft(
    event: &Value,
    index: Option<usize>,
    unread: View,
    memory: &mut Memory,
) -> Option<Result<Draft, String>> {
    let source = unread.source;
    let mut draft = match Draft::from_value(event) {
        Ok(draft) => draft,
        Err(reason) => return Some(Err(format!("sources.{}: {reason}", source.name))),
    };
    let mut data = Value::from(draft.data());
    if !source.missing.is_empty() {
        data = mapping::clean(&data, source);
    }
    let view = View { payload: event, element: &data, ..unread };
    let lets = mapping::lets(view);
    let view = View { lets: &lets, ..view };
    if !source.when.iter().all(|when| when.holds(&view)) {
        return None;
    }
    let mut given = view.draft(0)?;
    // With one id for all, each event of a message would be a duplicate of the first.
    if let (Some(index), Some(id)) = (index, given.field(Field::Id).to_text())
        && !id.is_empty()
    {
        given.set_field(Field::Id, format!("{id}/{}", index + 1).into());
    }
    draft.set_field(Field::Data, data.clone());
    draft.fill_in(given);
    // One device may have several values of a type, which their names tell apart.
    let name = data.member("name").to_text();
    let view = View { key: name.as_ref(), ..view };
    let distinct = source.events[0].distinct;
    let repeated = distinct.is_some_and(|span| mapping::repeats(&draft, span, view, memory));
    (!repeated).then_some(Ok(draft))
}
