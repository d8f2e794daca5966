//! The events that cross, and the three forms in which they do.

use wasmtime::Store;
use weir_expr::{Event, Fields, Time, Value, pack};

use crate::bindings::weir::plugin::types::{Input, Span};
use crate::bindings::{Batch, Crossing, InputKind, Marks, NestedInput};

/// What a rule gets of an event. The event itself is packed once, for all rules and the store.
pub struct Delivery {
    time: i64,
    selectors: u64,
    /// Its key, its thing and one value.
    values: [Value; 3],
    event: Vec<u8>,
}

impl Delivery {
    /// An RFID read of one of a thousand badges.
    pub fn sample(n: i64) -> Self {
        let time = Time::from_micros(1_767_225_600_000_000 + n * 1_000);
        let mut event = Event::new("rfid.read", time, format!("reader-{}", n % 40));
        event.id = format!("read-{n:08}").into();
        event.subject = Some(format!("badge-{:04}", n % 1_000).into());
        event.zone = Some(format!("ward-3/room-{}", n % 20).into());
        event.data.insert("rssi", -40.5 - (n % 30) as f64);
        event.data.insert("antenna", n % 4);
        Self {
            time: time.micros(),
            selectors: 1 << (n % 3),
            values: [
                event.subject.clone().into(),
                event.subject.clone().into(),
                event.data("rssi"),
            ],
            event: pack::event_bytes(&event),
        }
    }

    /// How many bytes the packed event has.
    pub fn event_len(&self) -> usize {
        self.event.len()
    }

    /// What the guest should make of it.
    pub fn sum(&self) -> u64 {
        let end = |part: &Vec<u8>| part.len() as u64 + part.last().map_or(0, |&last| last.into());
        let values = self.values.each_ref().map(pack::value_bytes);
        self.time as u64 + self.selectors + values.iter().chain([&self.event]).map(end).sum::<u64>()
    }

    /// Appends its key, thing, value or event.
    fn write_part(&self, part: usize, out: &mut Vec<u8>) {
        match self.values.get(part) {
            Some(value) => pack::write_value(value, out),
            None => out.extend_from_slice(&self.event),
        }
    }
}

/// A way to pack deliveries and hand them over.
pub type Form = fn(&mut Caller, &[Delivery]) -> wasmtime::Result<u64>;

/// The guest, and the buffers that are kept from one call to the next.
pub struct Caller {
    store: Store<()>,
    guest: Crossing,
    batch: Batch,
}

impl Caller {
    pub fn new(store: Store<()>, guest: Crossing) -> Self {
        let batch = Batch { inputs: vec![], bytes: vec![], through: 0, extras: vec![] };
        Self { store, guest, batch }
    }

    /// Records that hold their own lists.
    pub fn nested(&mut self, deliveries: &[Delivery]) -> wasmtime::Result<u64> {
        let input = |delivery: &Delivery| {
            let [key, thing, values, event] = std::array::from_fn(|part| {
                let mut bytes = Vec::with_capacity(32);
                delivery.write_part(part, &mut bytes);
                bytes
            });
            let Delivery { time, selectors, .. } = *delivery;
            let (kind, marks) = (InputKind::Event, Marks::empty());
            NestedInput { kind, marks, time, selectors, key, thing, values, event }
        };
        self.guest.call_nested(&mut self.store, &Vec::from_iter(deliveries.iter().map(input)))
    }

    /// Flat records with spans into one list of bytes.
    pub fn spans(&mut self, deliveries: &[Delivery]) -> wasmtime::Result<u64> {
        let Batch { inputs, bytes, .. } = &mut self.batch;
        inputs.clear();
        bytes.clear();
        for delivery in deliveries {
            let [key, thing, values, event] = std::array::from_fn(|part| {
                let start = bytes.len() as u32;
                delivery.write_part(part, bytes);
                Span { start, len: bytes.len() as u32 - start }
            });
            let Delivery { time, selectors, .. } = *delivery;
            let (kind, marks) = (InputKind::Event, Marks::empty());
            inputs.push(Input { kind, marks, time, selectors, key, thing, values, event });
        }
        self.guest.call_spans(&mut self.store, &self.batch)
    }

    /// One list of bytes, packed by hand.
    pub fn packed(&mut self, deliveries: &[Delivery]) -> wasmtime::Result<u64> {
        let bytes = &mut self.batch.bytes;
        bytes.clear();
        for delivery in deliveries {
            bytes.extend_from_slice(&[InputKind::Event as u8, 0]);
            bytes.extend_from_slice(&delivery.time.to_le_bytes());
            bytes.extend_from_slice(&delivery.selectors.to_le_bytes());
            for part in 0..4 {
                bytes.extend_from_slice(&[0; 4]);
                let start = bytes.len();
                delivery.write_part(part, bytes);
                let len = (bytes.len() - start) as u32;
                bytes[start - 4..start].copy_from_slice(&len.to_le_bytes());
            }
        }
        self.guest.call_packed(&mut self.store, bytes)
    }
}
