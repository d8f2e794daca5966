//! What is refused, in which words, and at which place. `«` and `»` mark the place.

use weir_expr::{Dialect, Expr, Selector, SyntaxError, Template};

use crate::world::rows;

#[track_caller]
fn refuses<T>(parse: fn(&str, Dialect) -> Result<T, SyntaxError>, dialect: Dialect, table: &str) {
    for (marked, words) in rows(table) {
        let text = marked.replace(['«', '»'], "");
        let Err(SyntaxError { message, span }) = parse(&text, dialect) else {
            panic!("{text} is accepted");
        };
        let place =
            format!("{}«{}»{}", &text[..span.start], &text[span.clone()], &text[span.end..]);
        assert_eq!(place, marked, "{message}");
        assert!(message.contains(words), "{text}: {message}");
    }
}

#[test]
fn a_layout_or_unit_that_is_written_out_must_be_known() {
    refuses(
        Expr::parse,
        Dialect::INPUT,
        r#"
        unpack(payload, 0, «'u12'») => "u12" is no kind of number
        si(value, «'kwh'») => did you mean "kWh"
    "#,
    );
}

#[test]
fn a_broken_expression_says_what_should_stand_where() {
    refuses(
        Expr::parse,
        Dialect::RULE,
        "
        «» => expected a value, found the end
        value > «)» => expected a value, found `)`
        'é' == «and» => expected a value
        value > 35 «°C» => expected an operator, found `°C`
        a «AND» b => expected an operator
        (1 + 2«» => expected `)`
        [1 «2]» => expected `]`
        pm2.«5» => backticks
        a not «b» => expected `in`
        1 < value «<» 9 => comparisons do not chain
        zone == «'»lab => never closed
        «`»odd => never closed
        «1e999» => too large
        x > «5min» => is not a duration
    ",
    );
}

#[test]
fn the_habits_of_other_languages_get_a_hint() {
    refuses(
        Expr::parse,
        Dialect::RULE,
        "
        a «&&» b => write `and`
        a «||» b => write `or`
        «!»a => write `not`
        a «=» 1 => write `==`
        zone == «“»lab” => straight quote
    ",
    );
}

#[test]
fn a_call_that_could_never_work_is_refused() {
    refuses(
        Expr::parse,
        Dialect::RULE,
        r#"
        not «start_with»(room, 'lab') => (did you mean "starts_with"?)
        «abs(1, 2)» => abs() takes 1 argument
        «if(a, b)» => takes 3 arguments
        «round()» => takes 1 or 2 arguments
        «coalesce()» => takes 1 or more arguments
        matches(room, «'(a'») => not a regular expression
        matches(room, «'(a{999}){999}'») => not a regular expression
        during(«'Mun'») => (did you mean "Mon"?)
        during(«['Mon', 8]») => a schedule is text
        attr(«'device'», source, 'make') => (did you mean "devices"?)
        «context(zone)» => with the name in quotes
    "#,
    );
}

#[test]
fn contexts_and_aggregates_are_refused_where_there_are_none() {
    refuses(Expr::parse, Dialect::INPUT, "«context('night')» => only in rules");
    refuses(Expr::parse, Dialect::RULE, "«avg(value)» > 1 => is an aggregate");
    refuses(
        Expr::parse,
        Dialect::REPORT,
        "
        1 + sum(2 * «avg(value)») => is an aggregate
        «percentile(value)» => takes 2 arguments
    ",
    );
}

#[test]
fn a_fault_in_a_selector_has_its_place_in_the_selector() {
    refuses(
        Selector::parse,
        Dialect::RULE,
        "
        «(value)» => expected a type of event
        «door..open» => is not a type
        «*.open» => is not a type
        «door*» => is not a type
        température(value > «)» => expected a value
        t(value > 1«» => expected `)`
        t «value» > 1 => expected a condition in brackets
        t(a) «or» u => expected the end of the selector
    ",
    );
}

#[test]
fn a_fault_in_a_template_has_its_place_in_the_template() {
    refuses(
        Template::parse,
        Dialect::RULE,
        r#"
        {zone} °C {«rond»(value)} => (did you mean "round"?)
        {value«» => expected `}`
        {«}» => expected a value
        {"on"«:» 1} => a plain brace is `{{`
    "#,
    );
}
