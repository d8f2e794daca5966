use crate::config::{Checked, Config};
use crate::model::{Content, Document};

fn file(text: &str) -> [Document; 1] {
    [Document { name: "weir.toml".to_owned(), text: text.to_owned() }]
}

fn in_file(keys: &str) -> Checked<Config> {
    Config::parse(&file(&format!("[routes.r]\non = '*'\n{keys}")))
}

fn over_mqtt(keys: &str) -> Checked<()> {
    let set = ("routes/r".parse().unwrap(), Content::Table(format!("on = '*'\n{keys}")));
    Config::parse_with(&file("gateway.may_publish = 'pager/'"), &[set].into(), None)?.check_routes()
}

#[test]
fn a_route_that_could_not_work_is_refused_with_its_cause() {
    for (keys, reason) in [
        ("", "needs a \"topic\" or a \"url\""),
        ("topic = 'a'\nurl = 'http://a'", "a route for each"),
        ("topic = 'a'\nretian = true", "did you mean \"retain\""),
        ("topic = 'a'\nqos = 2", "from 0 to 1"),
        ("topic = ''\nenabled = false", "is empty"),
        ("topic = 'a/+/{zone}'", "+ or #"),
        ("topic = '$SYS/a'", "the broker's own"),
        ("topic = 'weir/main/in/{zone}'", "the gateway's own"),
        ("topic = 'weir/main/status'", "the gateway's own"),
        ("url = 'ftp://a'", "expected a URL"),
        ("url = 'http://a:99999/'", "expected a URL"),
        ("url = 'http://a/b c'", "expected a URL"),
        ("url = 'http://{zone}/a'", "written out"),
        ("url = 'http://a{zone}'", "written out"),
        ("url = 'http://a'\nca_file = 'ca.pem'", "https://"),
        ("url = 'http://a/{secret}'", "needs a \"secret_file\""),
        ("url = 'http://a'\nsecret_file = 'key'", "nothing uses"),
        ("url = 'http://a'\nheaders.Host = 'b'", "sets this header itself"),
        ("url = 'http://a'\nheaders.A = \"b\\nc\"", "one line"),
        ("url = 'http://a'\ntimeout = '0s'", "from 1ms"),
    ] {
        let error = in_file(keys).unwrap_err().to_string();
        assert!(error.contains(reason) && error.contains("weir.toml:"), "{keys}: {error}");
    }
    let misspelt = Config::parse(&file("routes.r = { on = 'alert.rised', topic = 'a' }"));
    assert!(misspelt.unwrap_err().to_string().contains("did you mean \"alert.raised\""));
}

#[test]
fn a_key_in_the_wrong_place_is_refused_without_being_shown() {
    for keys in
        ["url = 'http://u:hunter2@a/'", "url = 'http://a'\nheaders.Authorization = 'hunter2'"]
    {
        let error = in_file(keys).unwrap_err().as_error();
        assert!(error.contains("secret_file") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn what_may_fail_later_is_warned_of() {
    for (keys, warning) in [
        ("url = 'http://a/{secret}'\nsecret_file = 'no-such-key'", "cannot read no-such-key"),
        ("url = 'https://a'\nca_file = 'Cargo.toml'", "no certificate"),
        ("topic = 'a'\nmax_age = '1s'\n[stability]\nwindow = '2s'", "may deliver nothing"),
    ] {
        assert!(in_file(keys).unwrap().warnings[0].to_string().contains(warning), "{keys}");
    }
}

#[test]
fn a_route_from_mqtt_stays_where_the_files_allow() {
    for topic in ["pager/{zone}", "weir/main/desk/{zone.desk}", "weir/main/in{zone}"] {
        assert!(over_mqtt(&format!("topic = '{topic}'")).is_ok(), "{topic}");
    }
    for (keys, reason) in [
        ("topic = 'doors/open'", "may_publish"),
        ("topic = 'pager{zone}'", "may_publish"),
        ("topic = '{zone.desk}'", "may_publish"),
        ("topic = 'weir/main/command/ack'", "the gateway's own"),
        ("url = 'http://localhost/'", "only a file"),
        ("topic = 'pager/a'\nsecret_file = 'key'", "only a file"),
    ] {
        let error = over_mqtt(keys).unwrap_err();
        assert!(error.to_string().contains(reason) && error.address().is_some(), "{error}");
    }
}
