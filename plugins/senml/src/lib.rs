//! The `senml` decoder: Sensor Measurement Lists (RFC 8428) in JSON or CBOR.
//! `docs/plugins/decoders.md` is its manual.

mod cbor;
mod json;
mod record;
#[cfg(test)]
mod tests;

use weir_sdk::wit::{Decoded, Message, Setup, StartError};
use weir_sdk::{Decoder, Host, Readings, SettingKeys, Settings, Time, Vocabulary, export_decoder};

use crate::record::Base;

struct Senml(Vocabulary);

impl Decoder for Senml {
    const SETTINGS: SettingKeys =
        &[("types", "the event type of a name"), ("units", "the unit of a name")];

    fn start(setup: Setup, _: &dyn Host) -> Result<Self, StartError> {
        Ok(Self(Vocabulary::new(&Settings::new(&setup, Self::SETTINGS)?)?))
    }

    fn decode(&mut self, message: &Message, bytes: &[u8], _: &dyn Host) -> Result<Decoded, String> {
        let payload = message.payload.of(bytes);
        let pack = if cbor::opens(payload) { cbor::pack(payload) } else { json::pack(payload) }?;
        if pack.len() > Readings::MOST {
            return Err(format!(
                "it has {} records, and the limit is {}",
                pack.len(),
                Readings::MOST
            ));
        }
        let (mut base, mut readings) = (Base::default(), Readings::new(&self.0, None));
        for (number, record) in (1..).zip(&pack) {
            let placed = |reason: String| format!("record {number}: {reason}");
            base.update(record).map_err(placed)?;
            if let Err(reason) =
                base.resolve(record, Time::from_micros(message.received), &mut readings)
            {
                readings.problem(placed(reason));
            }
        }
        Ok(readings.finish())
    }
}

export_decoder!(Senml);
