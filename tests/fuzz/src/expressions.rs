//! Expressions, templates, selectors and schedules. An input is a text, which is tried as each, and
//! after a zero byte perhaps an object of JSON with more data for the event.

use std::sync::LazyLock;

use weir_expr::pack::{self, Packed};
use weir_expr::{
    Dialect, Duration, Event, EventScope, Expr, Map, Schedule, Selector, SyntaxError, Template,
    Time, Value,
};
use weir_sdk::testing::{FakeSite, event, json};

use crate::project;
use crate::values::{MONDAY, explains, halves, packs};

static EVENT: LazyLock<Event> = LazyLock::new(|| {
    let mut event = event(
        MONDAY.micros() as f64 / 1e6,
        "temperature",
        json!({
            "id": "e1", "subject": "rossi", "zone": "ward", "position": {"x": 3, "y": 4},
            "value": 36.5, "n": 7, "most": u64::MAX, "least": i64::MIN, "huge": 1e308, "on": true,
            "text": "Größe 12", "spelt": "100", "epc": "3074257BF7194E4000001A85",
            "list": [1, "2", null, [3]], "geo": {"lat": 45.5, "lon": -179.9},
        }),
    );
    event.data.insert("payload", Value::Bytes([0x01, 0x6d, 0xff, 0x80, 0, 0x7f, 0xc0, 9].into()));
    event.data.insert("span", Duration::from_secs(90));
    event.data.insert("never", Time::MAX);
    event
});

/// Every text in the project.
pub fn seeds() -> Vec<Vec<u8>> {
    let texts = project::texts().into_iter().map(String::into_bytes);
    texts.chain([b"a + b[0]\0{\"a\": 1.5, \"b\": [\"x\"]}".to_vec()]).collect()
}

/// Checks one input.
pub fn check(bytes: &[u8]) {
    let (text, data) = halves(bytes);
    let Ok(text) = str::from_utf8(text) else { return };
    let mut event = EVENT.clone();
    for (name, value) in serde_json::from_slice::<Map>(data).unwrap_or_default() {
        event.data.insert(name, value);
    }
    let site = site();
    let scope = EventScope::new(&event, &site);

    if let Some(expr) = parsed(text, Expr::parse) {
        let value = expression(&expr, &scope);
        let packed = pack::event_bytes(&event);
        assert_eq!(expr.eval(&EventScope::new(&Packed(&packed), &site)), value, "in a plugin");
    }
    if let Some(selector) = parsed(text, Selector::parse) {
        let again = Selector::parse(&selector.to_string(), Dialect::REPORT).unwrap();
        assert_eq!(again.kind, selector.kind);
        assert!(again.kind.overlaps(&selector.kind));
        let value = |it: Selector| it.condition.map(|condition| expression(&condition, &scope));
        assert_eq!(value(again), value(selector));
    }
    if let Some(template) = parsed(text, Template::parse) {
        let value = template.fill(&scope);
        assert!(template.constant().is_none_or(|constant| *constant == value));
        packs(&value);
    }
    let escaped = Template::parse(&text.replace('{', "{{").replace('}', "}}"), Dialect::INPUT);
    assert_eq!(escaped.unwrap().constant(), Some(&text.into()));
    if let Ok(parsed) = text.parse() {
        schedule(&parsed);
    }
}

/// Its zones lie inside each other in a circle, which no walk upwards may follow for ever.
fn site() -> FakeSite {
    static MODEL: LazyLock<Value> = LazyLock::new(|| {
        let model = json!({
            "zones": {
                "ward": {"parent": "floor", "adjacent": ["hall"]}, "floor": {"kind": "floor"},
                "a": {"parent": "b"}, "b": {"parent": "a"},
            },
            "subjects": {"rossi": {"isolated": true}},
        });
        serde_json::from_value(model).unwrap()
    });
    let mut site = FakeSite::default();
    (site.model, site.offsets) = (MODEL.clone(), vec![(Time::EPOCH, Duration::from_secs(3_600))]);
    site
}

/// What the widest dialect makes of a text. It takes all that the narrowest does.
fn parsed<T>(text: &str, parse: fn(&str, Dialect) -> Result<T, SyntaxError>) -> Option<T> {
    let [narrow, wide] = [Dialect::INPUT, Dialect::REPORT].map(|dialect| {
        parse(text, dialect).map_err(|error| explains(&error.message, error.span, text)).ok()
    });
    assert!(wide.is_some() || narrow.is_none());
    wide
}

fn expression(expr: &Expr, scope: &EventScope) -> Value {
    let value = expr.eval(scope);
    let again = Expr::parse(&expr.to_string(), Dialect::REPORT).unwrap();
    assert_eq!((again.text(), again.eval(scope)), (expr.text(), value.clone()));
    match Expr::parse(&format!("({expr})"), Dialect::REPORT) {
        Ok(bracketed) => assert_eq!(bracketed.eval(scope), value, "in brackets"),
        Err(error) => assert!(error.message.contains("deep"), "in brackets: {error}"),
    }
    assert!(expr.constant().is_none_or(|constant| *constant == value));
    assert_eq!(expr.conjuncts().iter().all(|part| part.holds(scope)), value.is_true());
    if let Err(error) = expr.check_possible(&[]) {
        assert!(!value.is_true(), "it holds, and yet: {error}");
    }
    assert!(expr.reads().iter().all(|read| expr.text().contains(read.path)));
    for aggregate in expr.aggregates() {
        let alone = Expr::parse(&aggregate.text, Dialect::REPORT).unwrap();
        assert_eq!(alone.aggregates()[0].text, aggregate.text, "as its plugin is told of it");
    }
    packs(&value);
    value
}

/// Nothing changes between two edges, and each week is like the last.
fn schedule(schedule: &Schedule) {
    let (week, mut now) = (Duration::from_secs(7 * 86_400), MONDAY);
    let mut ever = false;
    while now < MONDAY + week {
        let (inside, edge) = (schedule.contains(now), schedule.next_edge(now).unwrap());
        assert!(now < edge && edge <= now + week);
        assert_eq!(schedule.contains(edge - Duration::TICK), inside);
        assert_eq!(schedule.contains(now - week), inside);
        (now, ever) = (edge, ever || inside);
    }
    assert!(ever, "the schedule is empty");
}
