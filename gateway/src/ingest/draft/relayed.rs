//! An output of a child gateway, as an input of the gateway above.

use weir_expr::Field;

use super::Draft;
use crate::model::{Text, WATERMARK, topic};

/// What a child's event has beside the fields of any input.
#[derive(Clone, Debug)]
pub struct Relayed {
    /// The gateway that sent it.
    pub child: Text,
    pub(super) uncertain: bool,
    pub(super) causes_omitted: u64,
}

impl Draft {
    /// The gateway that it says made it.
    pub(in crate::ingest) fn gateway(&self) -> Option<&str> {
        self.flat.iter().find(|(key, _)| key == "gateway")?.1.as_str()
    }

    /// Takes it as an output of this child, which can speak for no other gateway.
    pub(in crate::ingest) fn relay(&mut self, child: &Text) {
        let mut relayed = Relayed { child: child.clone(), uncertain: false, causes_omitted: 0 };
        self.flat.retain(|(key, value)| {
            match key.as_str() {
                "uncertain" => relayed.uncertain = value.is_true(),
                "causes_omitted" => relayed.causes_omitted = value.as_f64().unwrap_or(0.0) as u64,
                // Whether it is late here is for this gateway to find.
                "late" | "gateway" => {}
                _ => return true,
            }
            false
        });
        self.flat.push(("gateway".into(), child.clone().into()));
        if self.field(Field::Type).as_str().map(str::trim) == Some(WATERMARK) {
            self.set_field(Field::Source, topic::own_source(child).into());
        }
        self.relayed = Some(Box::new(relayed));
    }
}
