//! Templates, and the form of each value in text and in JSON.

use serde_json::json;
use weir_expr::{Dialect, Duration, Template, Value};

use crate::world::{World, from_json, rows};

fn fill(template: impl Into<Value>) -> Value {
    Template::from_value(&template.into(), Dialect::REPORT).expect("a template").fill(&World::new())
}

#[test]
fn values_are_written_into_text() {
    let table = r#"
        {zone} reached {value * 5} °C => or1 reached 35 °C
        <{nothing}> {14 / 2} {7 / 2} {true} {1e21} => <> 7 3.5 true 1e21
        {time} {1h30m} {500ms} {hex('0aff')} => 2026-01-05T08:00:04Z 5400 0.5 0AFF
        {[1, 'x', null, 2s]} {other} => [1,"x",null,2] {"y":2,"x":1}
        {{raw}} {{{value}}} } {'}{'} => {raw} {7} } }{
        it's { value }, isn't it => it's 7, isn't it
        {value}{value} => 77
        mean {avg(x.value)} => mean <avg(x.value)>
    "#;
    for (template, text) in rows(table) {
        assert_eq!(fill(template), text.into());
    }
}

#[test]
fn a_lone_expression_keeps_its_type() {
    assert_eq!(fill("{value}"), 7.into());
    assert_eq!(fill("{ 2s }"), Duration::from_secs(2).into());
    assert_eq!(fill("{nothing}"), Value::Null);
    assert_eq!(fill(" {value}"), " 7".into());
}

#[test]
fn text_from_an_event_is_never_a_template() {
    let world = World::new().with("note", "{value}");
    let template = Template::parse("note: {note}", Dialect::RULE).unwrap();
    assert_eq!(template.fill(&world), "note: {value}".into());
}

#[test]
fn lists_and_tables_are_filled_at_any_depth() {
    let template = json!({ "{n}": 1, "at": "{time}", "inner": [{ "took": "{time - a.time}" }] });
    let filled = serde_json::to_value(fill(from_json(template))).unwrap();
    assert_eq!(filled, json!({ "{n}": 1, "at": "2026-01-05T08:00:04Z", "inner": [{ "took": 4 }] }));
}
