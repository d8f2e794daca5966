//! Reads a payload of two bytes as a big-endian signed number of hundredths.

use weir_sdk::expr::{Map, Text, pack};
use weir_sdk::wit::{Decoded, Message, Setup, StartError};
use weir_sdk::*;

struct Hundredths {
    kind: Text,
}

impl Decoder for Hundredths {
    const SETTINGS: SettingKeys = &[("type", "the type of its events (temperature)")];

    fn start(setup: Setup, _: &dyn Host) -> Result<Self, StartError> {
        let settings = Settings::new(&setup, Self::SETTINGS)?;
        Ok(Self { kind: settings.optional("type")?.unwrap_or("temperature".into()) })
    }

    fn decode(&mut self, message: &Message, bytes: &[u8], _: &dyn Host) -> Result<Decoded, String> {
        let payload = message.payload.of(bytes);
        // An error rejects the message, and the gateway publishes the reason.
        let pair = payload.try_into().or(Err(format!("it has {} bytes, not 2", payload.len())))?;
        let value = f64::from(i16::from_be_bytes(pair)) / 100.0;
        let topic = String::from_utf8_lossy(message.topic.of(bytes));
        // The gateway fills in what an event lacks, such as its time.
        let mut event = Map::default();
        event.insert("type", self.kind.clone());
        event.insert("source", topic.rsplit('/').next());
        event.insert("data", Map::from_iter([("value", value)]));
        let events = vec![pack::value_bytes(&event.into())];
        Ok(Decoded { events, problems: vec![], requests: vec![], extras: vec![] })
    }
}

export_decoder!(Hundredths);

#[test]
fn two_bytes_are_a_reading_and_three_are_rejected() {
    use weir_sdk::testing::{Rig, at, json};

    let mut decoder = Rig::new(json!({})).decoder::<Hundredths>().unwrap();
    let events = decoder.decode(at(0), "probes/probe-1", [0xff, 0x6a]).events;
    let wanted = json!({ "type": "temperature", "source": "probe-1", "data": { "value": -1.5 } });
    assert_eq!(json!(events), json!([wanted]));
    assert_eq!(decoder.decode(at(1), "probes/probe-1", "abc").problems, ["it has 3 bytes, not 2"]);
}
