use super::*;
use crate::config::Config;
use crate::model::Document;

fn parse(text: &str) -> Checked<Config> {
    Config::parse(&[Document { name: "etc/weir.toml".to_owned(), text: text.to_owned() }])
}

#[test]
fn a_url_is_read_as_people_write_it() {
    for (text, url) in [
        ("broker.lan", "mqtt://broker.lan:1883"),
        ("tcp://10.0.0.2:1884/", "mqtt://10.0.0.2:1884"),
        ("ssl://broker.lan", "mqtts://broker.lan:8883"),
        ("MQTT://[::1]", "mqtt://[::1]:1883"),
        ("a, b:1884", "mqtt://a:1883,mqtt://b:1884"),
    ] {
        assert_eq!(text.parse::<BrokerUrl>().unwrap().to_string(), url);
    }
    for text in ["", "mqtt://", "http://a", "a:0", "a:65536", "a/b", "::1", "a,", "mqtts://a,b"] {
        assert!(text.parse::<BrokerUrl>().is_err(), "{text}");
    }
}

#[test]
fn the_nodes_of_a_cluster_are_a_list() {
    let place = Some(BrokerPlace::External("a,b".parse().unwrap()));
    assert_eq!(parse("mqtt.url = ['a', 'b']").unwrap().connection.place, place);
    assert!(parse("mqtt.url = []").unwrap_err().to_string().contains("empty"));
}

#[test]
fn a_password_in_the_wrong_place_is_refused_without_being_shown() {
    for line in [
        "url = 'mqtt://weir:hunter2@broker'",
        "url = ['a', 'weir:hunter2,@b']",
        "password = 'hunter2'",
    ] {
        let error = parse(&format!("[mqtt]\n{line}")).unwrap_err().as_error();
        assert!(error.contains("password_file") && error.contains("weir.toml:2"), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

const HASH: &str = "$7$101$zj4XqeAc29wq3lox$U6Ytk7BLHUlzz4QtJdp6pvFC5NyzfJJi1GffTvzlvDc/FohkTXfN4HM9MSAjlJVytSRK8WUCre0coY0TL5ihpg==";

fn settle(text: &str) -> Checked<Connection> {
    Connection::default().or(parse(&text.replace("HASH", HASH))?.connection)
}

#[test]
fn settings_that_would_do_nothing_are_refused() {
    for (text, reason) in [
        ("mqtt = { url = 'broker', ca_file = 'ca.pem' }", "mqtts://"),
        ("mqtt.ca_file = 'ca.pem'", "[broker]"),
        ("mqtt = { url = 'mqtts://broker', cert_file = 'a' }", "key_file"),
        ("broker.key_file = 'a'", "cert_file"),
        ("broker.ca_file = 'a'", "cert_file"),
        ("mqtt.url = 'broker'\nbroker.listen = 1884", "no embedded broker"),
        ("mqtt.url = 'broker'\nbroker.users.a.password_hash = 'HASH'", "no embedded broker"),
    ] {
        assert!(settle(text).unwrap_err().to_string().contains(reason), "{text}");
    }
}

#[test]
fn beyond_loopback_it_takes_users_or_the_word_that_none_are_wanted() {
    for address in ["0.0.0.0", "[::]:1883", "192.0.2.1"] {
        let with = |line| settle(&format!("[broker]\nlisten = '{address}'\n{line}"));
        for line in ["", "users = {}", "allow_anonymous = false"] {
            assert!(with(line).unwrap_err().to_string().contains("allow_anonymous"));
        }
        assert!(with("allow_anonymous = true").is_ok());
        assert!(with("users.a.password_hash = 'HASH'").is_ok());
    }
}

#[test]
fn a_fault_in_a_user_is_named_and_nothing_of_its_line_is_shown() {
    for (user, reason) in [
        ("'hunter2'", "a table"),
        ("{ password = 'hunter2' }", "weir password"),
        ("{ pasword = 'hunter2' }", "unknown key"),
        ("{ password_hash = 'hunter2' }", "weir password"),
        ("{ password_hash = '$7$0$hunter2$hunter2' }", "weir password"),
        ("{ password_hash = '$6$hunter2$hunter2' }", "Mosquitto 1"),
        ("{ password_hash = 'a:HASH' }", "after the colon"),
        ("{ password_hash = 'HASH', role = 'operater' }", "\"operator\""),
        ("{ password_hash = 'HASH', publish = 'a/{name}' }", "{user}"),
        ("{ password_hash = 'HASH', subscribe = ['a/#/b'] }", "last level"),
        ("{ role = 'device' }", "missing"),
    ] {
        let error = settle(&format!("broker.users.a = {user}")).unwrap_err().as_error();
        assert!(error.contains(reason) && error.contains("weir.toml:1"), "{error}");
        assert!(!error.contains("hunter2") && !error.contains(&HASH[7..20]), "{error}");
    }
}

#[test]
fn a_hash_is_not_in_debug_output() {
    let connection = settle("broker.users.a.password_hash = 'HASH'").unwrap();
    assert_eq!(format!("{:?}", connection.users[0].hash), "Hash(..)");
}

#[test]
fn flags_win_over_files_key_by_key() {
    let files = parse("[mqtt]\nurl = 'a'\nusername = 'weir'\npassword_file = 'secret'");
    let place = Some(BrokerPlace::External("b".parse().unwrap()));
    let flags = Connection { place: place.clone(), ..Connection::default() };
    let both = flags.or(files.unwrap().connection).unwrap();
    assert_eq!((both.place, both.password_file), (place, Some("etc/secret".into())));
}
