//! The functions with which sources read what devices send.

use proptest::prelude::*;
use weir_expr::Value;

use crate::world::{World, gives, seeded};

#[test]
fn an_sgtin_has_the_same_parts_whatever_its_filter_or_spelling() {
    gives(
        r#"
        sgtin('3034257BF400B7800012D687') => {"gtin": "00614141007349", "company": "0614141", "item": "000734", "serial": "1234567", "uri": "urn:epc:id:sgtin:0614141.000734.1234567"}
        sgtin('3074257bf400b7800012d687') == sgtin(hex('3034257BF400B7800012D687')) => true
        [sgtin('3074257BF7194E4000001A85').gtin, sgtin('300000000000000000000000').uri] => ["80614141123458", "urn:epc:id:sgtin:000000000000.0.0"]
    "#,
    );
}

#[test]
fn another_scheme_or_a_number_too_long_for_its_digits_is_no_sgtin() {
    gives("
        [sgtin('3134257BF400B7800012D687'), sgtin('303C257BF400B7800012D687'), sgtin('3034257BF400B780')] => [null, null, null]
        [sgtin('3037FFFFFC00B7800012D687'), sgtin('3034257BF7FFFFC00012D687')] => [null, null]
        [sgtin('+034257BF400B7800012D687'), sgtin('30é4257BF400B7800012D68'), sgtin(30), sgtin(null)] => [null, null, null, null]
    ");
}

#[test]
fn what_lies_outside_the_bytes_is_null() {
    gives(
        r#"
        [unpack(hex('0102'), 1, 'u16'), unpack(hex('0102'), -3, 'u8'), unpack('0102', 0, 'u8')] => [null, null, null]
        [unpack(hex('0102'), -1, 'u8'), unpack(hex('7fc00000'), 0, 'f32'), unpack(hex('01'), 0, lower('É8'))] => [2, null, null]
        [hex(slice(hex('010203'), -2, 1)), slice(hex('01'), 0, 2), slice(hex('01'), 0, -1)] => ["02", null, null]
    "#,
    );
}

#[test]
fn converted_readings_come_out_clean() {
    gives("
        [si(95, 'F'), si('70.52', '°F'), si(32.18, 'F'), si(-40, 'F'), si(71, 'F'), si(294.55, 'K')] => [35, 21.4, 0.1, -40, 21.666667, 21.4]
        [si(1013.2, 'hPa'), si(4567.891, 'kWh'), si(36, 'km/h'), si(2995, 'mV'), si(0.1234567, 'V')] => [101320, 16444407600, 10, 2.995, 0.1234567]
        [si(null, 'F'), si('warm', 'F'), si(1, null), si(1, lower('FURLONG')), si(1e308, 'kWh')] => [null, null, null, null, null]
    ");
}

#[test]
fn join_leaves_out_what_is_missing_and_except_what_is_named() {
    gives(
        r#"
        [join([null, 'a', null, 7], '-'), join([null], '-'), join('a', '-')] => ["a-7", null, null]
        [except(deep, ['list', 7]), except(deep, null) == deep] => [{"7": "seven"}, true]
    "#,
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_number_of_any_width_and_order_reads_back(whole: i64, len in 1..=8_usize, float: f64) {
        let spare = 64 - 8 * len;
        let frame = [&whole.to_le_bytes()[..len], &whole.to_be_bytes()[8 - len..], &float.to_le_bytes()];
        let world = World::new().with("x", Value::Bytes(frame.concat().into()));
        for (place, order) in [(0, "le"), (len, "be"), (len, "")] {
            let read = |sign| world.eval(&format!("unpack(x, {place}, '{sign}{}{order}')", 8 * len));
            prop_assert_eq!(read('i'), (whole << spare >> spare).into());
            prop_assert_eq!(read('u'), ((whole as u64) << spare >> spare).into());
        }
        prop_assert_eq!(world.eval("unpack(x, -8, 'f64le')"), float.into());
    }
}
