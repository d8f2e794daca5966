//! Packed values, events and keys.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use serde_json::json;
use weir_expr::pack::{self, Malformed, Packed};
use weir_expr::{
    Duration, Event, Field, Fields, Frame, Key, Map, Origin, Position, Text, Time, Value,
};

use crate::world::{from_json, seeded};

fn integer() -> impl Strategy<Value = i64> {
    prop_oneof![any::<i64>(), -3..3_i64, Just(i64::MIN), Just(i64::MAX)]
}

fn text() -> impl Strategy<Value = Text> {
    prop_oneof!["[a-c]?", "-?[0-9]{1,3}", "\\PC{0,12}"].prop_map(Text::from)
}

pub fn value() -> impl Strategy<Value = Value> {
    let plain = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        integer().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
        integer().prop_map(|micros| Time::from_micros(micros).into()),
        integer().prop_map(|micros| Duration::from_micros(micros).into()),
        vec(any::<u8>(), 0..4).prop_map(|bytes| Value::Bytes(bytes.into())),
    ];
    let nested = plain.clone().prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((text(), inner), 0..3).prop_map(|entries| Map::from(entries).into()),
        ]
    });
    prop_oneof![2 => plain, 1 => nested]
}

prop_compose! {
    fn position()(
        frame in prop_oneof![Just(Frame::Planar), Just(Frame::Geographic)],
        x in -180.0..180.0, y in -90.0..90.0, z in option::of(-9.0..9.0),
    ) -> Position {
        Position { frame, x, y, z }
    }
}

fn origin() -> impl Strategy<Value = Origin> {
    let input = |(micros, record)| Origin::Input { received: Time::from_micros(micros), record };
    prop_oneof![
        (integer(), any::<u64>()).prop_map(input),
        (text(), text()).prop_map(|(gateway, rule)| Origin::Rule { gateway, rule }),
    ]
}

prop_compose! {
    fn event()(
        (id, kind, source) in (text(), "[a-z.]{1,9}", text()),
        (subject, zone) in (option::of(text()), option::of(text())),
        (micros, position, origin) in (integer(), option::of(position()), origin()),
        (causes, causes_omitted) in (vec(text(), 0..3), 0..2_u64),
        (late, uncertain) in any::<(bool, bool)>(),
        data in vec((text(), value()), 0..4),
    ) -> Event {
        let (kind, time, data) = (kind.into(), Time::from_micros(micros), data.into());
        Event {
            id, kind, time, source, subject, zone, position, causes, causes_omitted, data, late,
            uncertain, origin,
        }
    }
}

pub fn reads_back(value: &Value) -> bool {
    pack::read_value(&pack::value_bytes(value)).as_ref() == Ok(value)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn values_packed_one_after_another_read_back_equal(values in vec(value(), 1..4)) {
        let mut bytes = Vec::new();
        values.iter().for_each(|value| pack::write_value(value, &mut bytes));
        for (index, value) in values.iter().enumerate() {
            prop_assert_eq!(&pack::read_nth(&bytes, index)?, value);
        }
        prop_assert_eq!(pack::read_nth(&bytes, values.len()), Err(Malformed));
    }

    #[test]
    fn an_event_reads_back_equal_and_reads_the_same_in_place(event in event()) {
        let bytes = pack::event_bytes(&event);
        prop_assert_eq!(&pack::read_event(&bytes)?, &event);
        for field in Field::ALL {
            prop_assert_eq!(Packed(&bytes).field(field), event.field(field), "{:?}", field);
        }
        for key in event.data.iter().map(|(key, _)| key.as_str()).chain(["time", "missing"]) {
            prop_assert_eq!(Packed(&bytes).data(key), event.data(key));
        }
    }

    #[test]
    fn damaged_bytes_are_refused_or_read_as_a_sound_value(
        event in event(), damage in vec(any::<(prop::sample::Index, u8)>(), 1..24),
    ) {
        let mut bytes = pack::event_bytes(&event);
        for (place, byte) in damage {
            let place = place.index(bytes.len());
            bytes[place] = byte;
            for bytes in [&bytes[..], &bytes[..place], &bytes[place..]] {
                prop_assert!(reads_back(&Packed(bytes).whole()));
                prop_assert!(pack::read_nth(bytes, 1).iter().all(reads_back));
                prop_assert!(pack::read_event(bytes).iter().all(|event| reads_back(&event.whole())));
            }
        }
    }

    #[test]
    fn keys_are_equal_when_values_are_and_have_one_order(values in vec(value(), 2..8)) {
        let mut keys = Vec::from_iter(values.iter().map(Key::new));
        prop_assert_eq!(&keys[0].value(), &values[0]);
        prop_assert_eq!(keys[0] == keys[1], values[0] == values[1]);
        keys.sort();
        for (index, key) in keys.iter().enumerate() {
            prop_assert!(keys[index..].iter().all(|later| key <= later));
        }
    }
}

#[test]
fn an_object_is_one_key_in_whatever_order_it_was_written() {
    let key = |json| Key::new(&from_json(json));
    assert_eq!(key(json!([{ "x": 1, "y": 2 }])), key(json!([{ "y": 2, "x": 1 }])));
}

#[test]
fn short_floats_from_other_cbor_libraries_are_read() {
    for ([high, low], expected) in [
        ([0x3e, 0x00], 1.5),
        ([0xc4, 0x00], -4.0),
        ([0x7b, 0xff], 65_504.0),
        ([0x00, 0x01], 5.960_464_477_539_063e-8),
        ([0x7c, 0x00], f64::INFINITY),
    ] {
        let list = vec![expected.into(), Value::Bool(true)];
        assert_eq!(pack::read_value(&[0x82, 0xf9, high, low, 0xf5]), Ok(list.into()));
    }
}

#[test]
fn a_length_that_the_bytes_do_not_have_is_refused() {
    for head in [0x5b, 0x7b, 0x9b, 0xbb] {
        let bytes = [[head].as_slice(), &[0xff; 8]].concat();
        assert_eq!(pack::read_value(&bytes), Err(Malformed));
        assert_eq!(pack::read_nth(&bytes, 1), Err(Malformed));
    }
}
