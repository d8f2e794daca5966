//! A wrong configuration is refused with its file, its line and the nearest known name.

use weir::config::Config;
use weir::model::Document;

use crate::story::{assert_each_holds, program};

#[test]
fn each_fault_is_named_with_its_line() {
    let cases = [
        ("[rule.r]", r#"unknown section "rule" (did you mean "rules"?)"#, 1),
        ("[stability]\nwindow = 2s", "not valid TOML", 2),
        ("[stability]\nwindow\u{a0}= '2s'", "no-break space", 2),
        ("[stability]\nwindow = “2s”", "straight quotes", 2),
        ("[stability]\nwindow = 2", r#"stability.window: "2" is not a duration"#, 2),
        ("[stability]\nwindow = '-2s'", "not negative", 2),
        ("[site]\ntimezone = 'Europe/Roma'", r#"did you mean "Europe/Rome"?"#, 2),
        ("[gateway]\nname = 'a/b'", "goes into topics", 2),
        ("[zones.a]\nparent = 'b'\n[zones.b]\nparent = 'a'", "its own ancestor", 4),
        (
            "[subjects.a]\ntags = ['E2']\n[subjects.b]\ntags = ['E2']",
            r#"the tag "E2" already belongs to a"#,
            4,
        ),
        ("[devices.d]\nclock = 'ignor'", r#"did you mean "ignore"?"#, 2),
        ("[sources.s]\ntopic = 'a/#/b'\ntype = 't'", "must be the last level", 2),
        ("[sources.s]\ntopic = 'a'", r#""type" is missing"#, 1),
        ("[sources.s]\ntopic = 'a'\ntype = 't'\nwhen = \"context('x')\"", "only in rules", 4),
        (
            "[rules.r]\nmatch = 'a -> b'\nwhithin = '5s'",
            r#"rules.r: unknown key "whithin" (did you mean "within"?)"#,
            3,
        ),
        ("[rules.r]\nmatch = 'a'\non = 'b'", "`on` lets in `b`, but it looks for `a`", 1),
        ("[rules.r]\nmatch = 'a.b.*'\non = 'a.c.*'", "no event can reach it", 1),
        ("[rules.r]\nmatch = 'a'\non = 'a(v > 8 and v < 2)'", "never both true", 3),
        ("[rules.r]\nmatch = 'a'\nalert = { clear = 'b(time > 5)' }", "never true", 3),
        ("[rules.r]\nmatch = 'a'\nemitt = 'b'", r#"did you mean "emit"?"#, 3),
        ("[rules.r]\nplugin = 'patern'", r#"did you mean "pattern"?"#, 2),
        ("[rules.r]\nmatch = 'a'\nemit = 'alert.mine'", "the gateway's own", 3),
        (
            "[rules.r]\nmatch = 'a'\n[rules.r.data]\nok = 1\nbad = '{value +}'",
            "rules.r.data.bad: expected a value",
            5,
        ),
        ("[rules.r]\nmatch = 'a'\nalert = 'hot'", "expected a table", 3),
        ("[rules.r]\nmatch = 'a'\nemit = 'a'", "circle: r feeds r", 1),
        (
            "[rules.r]\nmatch = 'a'\ncontext = { name = 'n', value = \"{context('n') + 1}\" }",
            "`window` that has `reset`",
            1,
        ),
        (
            "[rules.r]\nmatch = 'a -> b'\nwithin = '1s'\ndetection = 'immediate'",
            "can be immediate",
            1,
        ),
        (
            "[rules.r]\nmatch = 'a'\n[modes.night.rules.q]\nenabled = false",
            r#"unknown rule "q""#,
            3,
        ),
        ("[site]\nmode = 'nite'\n[modes.night]", r#"unknown mode "nite""#, 2),
        ("[filters.f]\nplugin = 'pattern'", "goes under [rules]", 2),
        ("[plugins.p]\nfile = 'absent.wasm'", "cannot read", 2),
    ];
    for (config, cause, line) in cases {
        let error = program(config).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(
            error.contains(cause) && error.ends_with(&format!("weir.toml:{line}")),
            "{config}\n{error}"
        );
    }
}

#[test]
fn a_fault_in_an_expression_is_marked_where_it_stands() {
    let error = program("[rules.r]\nmatch = \"a -> t(value = 3)\"\nwithin = '1s'")
        .err()
        .unwrap()
        .as_error();
    assert!(
        error.ends_with("2 | match = \"a -> t(value = 3)\"\n  |                       ^"),
        "{error}"
    );
}

#[test]
fn files_are_merged_and_a_name_defined_twice_is_refused() {
    let file = |name: &str, text: &str| Document { name: name.to_owned(), text: text.to_owned() };
    let (one, other) =
        (file("a.toml", "[rules.r]\nmatch = 'a'"), file("b.toml", "[rules.q]\nmatch = 'b'"));
    assert_eq!(Config::parse(&[one.clone(), other]).unwrap().rules.len(), 2);
    let error = Config::parse(&[one, file("b.toml", "\n[rules.r]")]).unwrap_err();
    assert_eq!(error.to_string(), r#"rules: "r" is already defined at a.toml:1 at b.toml:2"#);
}

#[test]
fn what_is_probably_a_slip_is_warned_of() {
    let config = "
        [devices.d]\nclock_ofset = '1s'
        [rules.a]\nmatch = 'x'\ncontext = { name = 'armed' }\nemit_end = 'y'
        [rules.b]\nmatch = \"x(context('armd'))\"";
    let warnings: Vec<_> =
        program(config).unwrap().warnings.iter().map(ToString::to_string).collect();
    assert_each_holds(
        &warnings,
        &[
            r#"did you mean "clock_offset"?"#,
            "have no end",
            "makes nothing",
            r#"did you mean "armed"?"#,
        ],
    );
}

#[test]
fn a_key_that_reads_a_name_of_the_match_is_warned_of() {
    let warnings = |by: &str| {
        let rule = format!(
            "rules.r = {{ match = 'a as it -> b', within = '1m', by = '{by}', emit = 'c' }}"
        );
        Vec::from_iter(program(&rule).unwrap().warnings.iter().map(ToString::to_string))
    };
    assert_each_holds(&warnings("it.zone"), &["write `zone`"]);
    assert_each_holds(&[warnings("zone.parent"), warnings("meta.room")].concat(), &[]);
}
