//! Literals, names and operators.

use crate::world::gives;

#[test]
fn literals_are_what_they_spell() {
    gives(
        r#"
        [1, 2.5, 1e3, 25E-2, 007] => [1, 2.5, 1000, 0.25, 7]
        [18446744073709551615, -9223372036854775808] => [18446744073709551615, -9223372036854775808]
        [true, false, null, [], [[value]]] => [true, false, null, [], [[7]]]
        ['it\'s', "it's", '°C', ''] => ["it's", "it's", "°C", ""]
        ['\d+', '\\', '\n'] => ["\\d+", "\\", "\\n"]
        1h30m => 90m
        1.5s => 1500ms
        -7d => -168h
        250µs => 250us
    "#,
    );
}

#[test]
fn operators_bind_from_or_to_minus_and_left_to_right() {
    gives(
        "
        true or true and false => true
        not false and false => false
        not value > 9 and true or false => true
        not 1 in [2] => true
        not not true => true
        1 + 2 == 3 => true
        1 + 1 in [2] => true
        [1 + value * 2, (1 + value) * 2] => [15, 16]
        [10 - 4 - 3, 24 / 4 / 2, 2 * 7 % 4] => [3, 3, 2]
        [-value + 1, 2 - -1, --value, -deep.list[0]] => [-6, 3, 7, -10]
    ",
    );
}

#[test]
fn arithmetic_is_exact_and_never_overflows() {
    gives(
        "
        [7 / 2, 6 / 3, -7 % 4, 7 % -4, 5.5 % 2] => [3.5, 2, -3, 3, 1.5]
        9007199254740993 + 2 => 9007199254740995
        18446744073709551614 / 2 => 9223372036854775807
        18446744073709551615 + 1 => 18446744073709551616.0
        -9223372036854775808 / -1 => 9223372036854775808
        18446744073709551615 * 18446744073709551615 > 1e38 => true
        [1e308 * 10, 1 / 0, 0 / 0, 1 % 0, 1.5 % 0] => [null, null, null, null, null]
    ",
    );
}

#[test]
fn what_is_missing_is_null_which_only_equality_takes_as_a_value() {
    gives("
        [nothing, nothing.more[0], value.more, deep.list[2]] => [null, null, null, null]
        [nothing == null, nothing != 3, null == 0, null == false, null == ''] => [true, true, false, false, false]
        [null < 3, null >= 3, 3 <= null, null <= null] => [false, false, false, false]
        [null + 1, 1 * null, -nothing, time - null] => [null, null, null, null]
        [null in [1, null], null in [1]] => [true, false]
    ");
}

#[test]
fn anything_but_true_counts_as_false() {
    gives(
        "
        [not 1, not 'true', not null, not true] => [true, true, true, false]
        [1 and true, true and 'yes', 1 or null, null or true] => [false, false, false, true]
    ",
    );
}

#[test]
fn text_that_spells_a_number_is_one_beside_a_number_and_in_arithmetic() {
    gives("
        [spelt > 35, 35 < spelt, spelt == 100, 100.0 == spelt] => [true, true, true, true]
        [spelt + 1, spelt + spelt, -spelt, '+2' * '-1.5'] => [101, 200, -100, -3]
        [spelt == '100.0', spelt > '35'] => [false, false]
        [' 1' == 1, '0x1' == 1, '' == 0, 'nan' != 0, '1,5' > 1] => [false, false, false, true, false]
        [spelt in [100], 100 in ['1e2'], spelt in ['1e2']] => [true, true, false]
    ");
}

#[test]
fn texts_compare_bytewise_and_are_never_joined() {
    gives(
        "
        ['Z' < 'a', 'z' < 'é', 'a' <= 'a', 'a' == 'A'] => [true, true, true, false]
        ['a' + 'b', 'a' + 1] => [null, null]
    ",
    );
}

#[test]
fn mismatched_types_are_unequal_and_have_no_order() {
    gives("
        ['high' > 3, 'high' <= 3, true > 0, true == 1, true != 1] => [false, false, false, false, true]
        [5s == 5, 5s > 1, time > 0, time > '2020-01-01T00:00:00Z', [1] < [2]] => [false, false, false, false, false]
        [true + 1, 5s + 1, 1 / 5s, 5s * 5s, time + time, time * 2] => [null, null, null, null, null, null]
        ['a' in 'abc', 1 in 1, 'x' in one, 1 not in null] => [false, false, false, true]
    ");
}

#[test]
fn lists_and_objects_are_equal_when_their_items_are() {
    gives("
        [[1, '2'] == [1, 2], [1] == [1, 2], [] == null, ['1'] == ['01']] => [true, false, false, false]
        [one == other, one == low, one == west, one in [other]] => [true, false, false, true]
        [[spelt, 1] in [[100, 1]], [spelt] not in [100]] => [true, true]
    ");
}

#[test]
fn times_and_durations_keep_their_types() {
    gives(
        r#"
        b.time - a.time => 4s
        [a.time + 4s == time, 4s + a.time == time, time - 4s == a.time, a.time < time] => [true, true, true, true]
        1m + 30s - 1s => 89s
        2 * 1m * '1.5' => 3m
        1m / 8 => 7500ms
        49us / 98 => 1us
        -(time - a.time) => -4s
        70s % 1m => 10s
        [90s / 1m, 1m == 60s, 1m > 59s] => [1.5, true, true]
        [1m / 0, 0s / 0, 1m / 0s, 1m % 0s, 1d * 1e300] => [null, null, null, null, null]
    "#,
    );
}

#[test]
fn a_bare_name_is_a_field_or_else_a_key_of_data() {
    gives(
        r#"
        [type, source, subject, zone, id, causes] => ["reading", "probe-3", "patient-7", "or1", "e2", ["e1"]]
        [position, a.position.x] => [{"x": 0, "y": 0}, 10]
        [data.type, data['type'], `pm2.5`, data.`pm2.5`, `in`, data.in, température] => ["PIR", "PIR", 12, 12, 1, 1, 21]
        [deep.list[1], deep.list[-2], deep.list[-3], deep.list[0.5], deep[value]] => [20, 10, null, null, "seven"]
        [split('x/y', '/')[1], (deep).list[value - 7]] => ["y", 10]
    "#,
    );
}

#[test]
fn the_name_of_a_step_reads_its_event_and_shadows_a_field() {
    gives(
        r#"
        [a.value, b.value, a.id, a.data.value, b.data.type] => [5, 7, "e1", 5, "PIR"]
        [skipped, skipped.value, data.skipped, a == null] => [null, null, 3, false]
    "#,
    );
}

#[test]
fn the_site_model_gives_attributes_which_zones_do_not_inherit() {
    gives(
        r#"
        [subject.booked, source.make, zone.kind, a.zone.adjacent[0]] => ["or2", "acme", "operating_room", "corridor"]
        [zone.heated, subject.unknown] => [null, null]
    "#,
    );
}
