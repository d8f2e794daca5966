//! The edges of each function. The manual's examples cover their plain use.

use proptest::prelude::*;
use weir_expr::Value;

use crate::world::{World, gives, seeded};

#[test]
fn rounding_takes_halves_away_from_zero_as_they_are_written() {
    gives("
        [round(2.5), round(-2.5), round(-0.4), round('0.5')] => [3, -3, 0, 1]
        [round(1.005, 2), round(-2.25, 1), round(1250, -2), round(7, 2)] => [1.01, -2.3, 1300, 7]
        [round(1.5, 1000), round(1.5, -1000), round(1e300, 20)] => [1.5, 0, 1e300]
        [round(1.5, null), round(1.5, 0.5), round('x'), round(null)] => [null, null, null, null]
        [floor(-2.25), ceil(-2.25), floor(9007199254740993), ceil(true)] => [-3, -2, 9007199254740993, null]
    ");
}

#[test]
fn abs_min_and_max_take_whatever_has_an_order() {
    gives(
        r#"
        [abs('-3'), abs(-9223372036854775808), abs('x')] => [3, 9223372036854775808, null]
        abs(a.time - b.time) => 4s
        [min(5, 4, 3, 2, 6), max(5, 4, 3, 2, 6), min('9', '10'), max('a', 'b'), min(3)] => [2, 6, 9, "b", 3]
        [min(deep.list), max(deep.list), max([])] => [10, 20, null]
        [min(a.time, b.time) == a.time, max(1m, 61s) == 61s] => [true, true]
        [min(1, null), max(null, 1), min(1, 1s), min([1], null)] => [null, null, null, null]
    "#,
    );
}

#[test]
fn coalesce_and_if_choose_among_their_arguments() {
    gives(
        r#"
        [coalesce(null, false, 1), coalesce(x, y, z, w, 4), coalesce(null)] => [false, 4, null]
        [if(true, 1, 2), if(null, 1, 2), if(1, 1, 2)] => [1, 2, 2]
    "#,
    );
}

#[test]
fn lists_are_measured_and_searched() {
    gives(
        r#"
        [len('né'), len([1, [2, 3]]), len(one), len(hex('00ff')), len(7), len(null)] => [2, 2, 2, 2, null, null]
        [contains([1, 2], '2'), contains(['ab'], 'a'), contains(null, null)] => [true, false, false]
        except(['c', 'a', 'b', 'a'], ['b', 'z']) => ["c", "a", "a"]
        except([1, '2', '03', null, [4]], ['1', 2, '3', null, [4]]) => ["03"]
        [except([1], null), except(null, [1])] => [[1], null]
    "#,
    );
}

#[test]
fn text_functions_take_only_text() {
    gives(
        r#"
        [lower('ÉA'), upper('éß'), lower(1), upper(null)] => ["éa", "ÉSS", null, null]
        [contains('abc', ''), contains(123, '2'), starts_with(null, ''), ends_with('a', 'ba')] => [true, false, false, false]
        [split('a,,b', ','), split('', ','), split('né', ''), split(1, ',')] => [["a", "", "b"], [""], ["n", "é"], null]
        [replace('aaa', 'aa', 'b'), replace('a', 'a', null)] => ["ba", null]
    "#,
    );
}

#[test]
fn matches_searches_with_a_written_or_a_computed_pattern() {
    gives(
        r"
        [matches('Lab-2', 'b-\d'), matches('Lab-2', '^b'), matches('LAB', '(?i)lab'), matches(7, '7')] => [true, false, true, false]
        [matches('or1b', zone), matches('', zone), matches('(', lower('(')), matches('x', null)] => [true, false, false, false]
    ",
    );
}

#[test]
fn conversions_give_null_for_what_they_cannot_convert() {
    gives(
        r#"
        [number(' 1.5 '), number(true), number(90s), number(time), number('x')] => [1.5, 1, 90, 1767600004, null]
        [text(20.0), text(1500ms), text(a.time), text([1, 'x']), text(null)] => ["20", "1.5", "2026-01-05T08:00:00Z", "[1,\"x\"]", null]
        [hex(255), hex(hex('0aFf')), hex('0aFf')[-1], text(hex('4869'))] => ["FF", "0AFF", 255, "Hi"]
        [hex(-1), hex(1.5), hex('abc'), hex('zz'), base64('!'), base64(1)] => [null, null, null, null, null, null]
        [hex(base64('+/8=')), hex(base64('-_8')), base64(hex('FBFF'))] => ["FBFF", "FBFF", "+/8="]
    "#,
    );
}

#[test]
fn the_clock_is_the_sites() {
    gives("
        [hour(time), hour(time + 15h), weekday(time - 9h), weekday(time - 10h)] => [9, 0, 1, 7]
        [hour(time - 21000d), weekday(time - 21000d), hour(0), weekday(null)] => [9, 1, null, null]
        [during('09:00-10:00'), during('08:00-09:00'), during(['Sun', 'Mon'])] => [true, false, true]
        [during('Tue', time + 1d), during('Mon', null)] => [true, false]
        [during(lower('MON')), during(lower('MON'), null), during(zone)] => [true, false, false]
    ");
}

#[test]
fn contexts_attributes_and_causes_come_from_the_scope() {
    gives(
        r#"
        [context('season'), context('occupied', zone), context('unset')] => ["winter", true, null]
        context('season', nothing) => null
        [attr('subjects', 42, 'booked'), attr('zones', null, 'kind'), attr(zone, 'or1', 'kind')] => ["or3", null, null]
        [caused(a, b), caused(b, a), caused(skipped, b)] => [true, false, false]
    "#,
    );
}

#[test]
fn space_is_planar_or_geographic_but_never_both() {
    gives(
        "
        [distance(a, b), distance(a.position, b), speed(a, b), speed(b, a)] => [10, 10, 2.5, 2.5]
        [heading(a, b), heading(b, a), heading(low, high), heading(high, low)] => [270, 90, 0, 180]
        [distance(low, high), distance(position, high)] => [5, 3]
        [round(distance(west, east), 2), round(heading(west, east))] => [111195.08, 90]
        [distance(a, west), heading(a, west), distance(a, null)] => [null, null, null]
        [heading(a, a), speed(a, a), speed(low, high)] => [null, null, null]
    ",
    );
}

#[test]
fn zones_enclose_themselves_and_adjoin_both_ways() {
    gives(
        r#"
        [inside(zone, 'or1'), inside(zone, 'floor2'), inside('floor2', zone), inside(null, 'or1')] => [true, true, false, false]
        [adjacent(zone, 'corridor'), adjacent('corridor', zone), adjacent(zone, zone)] => [true, true, false]
        [enclosing(zone, 'operating_room'), enclosing(zone, 'wing'), enclosing('yard', null)] => ["or1", null, null]
    "#,
    );
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn in_and_except_agree_with_equality(items in lookalikes(), unwanted in lookalikes()) {
        let is_unwanted = |item: &Value| unwanted.iter().any(|other| other.equals(item));
        let world = World::new().with("items", items.clone()).with("unwanted", unwanted.clone());
        let kept: Value = items.iter().filter(|item| !is_unwanted(item)).cloned().collect();
        prop_assert_eq!(world.eval("except(items, unwanted)"), kept);
        prop_assert_eq!(world.eval("items[0] in unwanted").is_true(), is_unwanted(&items[0]));
    }
}

fn lookalikes() -> impl Strategy<Value = Vec<Value>> {
    let values = World::new().eval("[1, '1', '01', 1.5, '1.5', 0, '', 'x', true, null, 1s, time]");
    prop::collection::vec(prop::sample::select(values.as_list().unwrap_or_default().to_vec()), 1..6)
}
