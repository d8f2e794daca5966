//! `spBv1.0/<group>/<verb>/<node>[/<device>]`, after whatever a bridge has put in front.

use weir_sdk::Readings;
use weir_sdk::expr::Text;

const NAMESPACE: &str = "spBv1.0/";

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Birth,
    Data,
    Death,
}

pub struct Topic<'a> {
    pub verb: Verb,
    /// Empty for the node itself.
    pub device: &'a str,
    /// Where the node takes commands, by which it is also known.
    pub commands: Text,
    group: &'a str,
    node: &'a str,
}

impl<'a> Topic<'a> {
    /// None for a command, or the state of a host.
    pub fn parse(topic: &'a str) -> Result<Option<Self>, String> {
        let wrong = || format!("its topic is not {NAMESPACE}GROUP/VERB/NODE[/DEVICE]");
        if topic.len() > Readings::LONGEST_NAME {
            return Err(format!("its topic is longer than {} bytes", Readings::LONGEST_NAME));
        }
        let Some((prefix, rest)) = topic.split_once(NAMESPACE) else {
            return topic.starts_with("STATE/").then_some(None).ok_or_else(wrong);
        };
        let (group, verb, node, device) = match rest.split('/').collect::<Vec<_>>()[..] {
            ["STATE", _] | [_, "NCMD" | "DCMD", ..] => return Ok(None),
            [group, verb, node] => (group, verb.strip_prefix('N'), node, ""),
            [group, verb, node, device] if !device.is_empty() => {
                (group, verb.strip_prefix('D'), node, device)
            }
            _ => return Err(wrong()),
        };
        let verb = match verb {
            Some("BIRTH") => Verb::Birth,
            Some("DATA") => Verb::Data,
            Some("DEATH") => Verb::Death,
            _ => return Err(wrong()),
        };
        let commands = format!("{prefix}{NAMESPACE}{group}/NCMD/{node}").into();
        Ok(Some(Self { verb, device, commands, group, node }))
    }

    /// The `source` of the events of one of the node's devices, or of the node itself.
    pub fn source(&self, device: &str) -> String {
        let slash = if device.is_empty() { "" } else { "/" };
        format!("{}/{}{slash}{device}", self.group, self.node)
    }
}
