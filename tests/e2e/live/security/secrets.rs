//! Marked secrets go in, and every output is searched for them.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;

use super::caller::Caller;
use super::user;
use crate::live::rig::{Kind, Process, SMOKE, Server, Site};

#[test]
fn no_output_holds_a_secret() {
    let (site, server) = (Site::new(Kind::Embedded), Server::answering(&[400]));
    site.write_private("key", "hunter2-file");
    let root = user("root", "role = 'admin'");
    let hash = root.split(['$', '\'']).nth(5).unwrap().to_owned();
    let route = format!(
        "routes.r = {{ on = 'alert.*', url = '{}/hunter2-and-twenty-more?token=hunter2', \
         secret_file = 'key', headers = {{ X-Api-Key = 'hunter2', Authorization = '{{secret}}' }}, \
         payload.token = 'hunter2', max_age = '1m' }}\n",
        server.url
    );
    let config = format!("{SMOKE}{route}{root}");
    let mut gateway = site.serve(&config);
    let (mut caller, mut shown) = (site.call("root"), Vec::new());
    caller.subscribe("#");
    caller.publish("weir/main/in/a", r#"{"type": "smoke", "zone": "lab"}"#);
    assert!(server.next().line.ends_with("?token=hunter2"));
    shown.push(caller.until("weir/main/alerts/weir.route").0.to_string());
    for (item, payload) in [
        ("routes/r", ""),
        ("routes/s", "url = 'http://a/?hunter2'"),
        ("broker", "password = 'hunter2'"),
    ] {
        caller.publish(&format!("weir/main/config/{item}"), payload);
        shown.push(caller.until(&format!("weir/main/applied/{item}")).0.to_string());
    }
    shown.push(caller.until("weir/main/status").0.to_string());
    Caller::refusal(site.options("hunter2"));

    let faulty = [
        config.replace("'1m'", "'soon'"),
        config.replace("'$7", "$7"),
        config.replace("password_hash", "password"),
        config.replace("max_age", "maxage"),
    ];
    for config in faulty {
        site.write_private("weir.toml", config);
        let (status, told) = site.outcome("check weir.toml");
        assert_eq!(status, 2);
        shown.push(told);
        gateway.signal(Signal::HUP);
        gateway.logs("WARN the files: they are refused");
    }
    site.write_private("weir.toml", config.replace("'1m'", "'1ms'"));
    let id = site.alerts("list --rule smoke")[0]["id"].as_str().unwrap().to_owned();
    let mut commands = ["check weir.toml", "config export", "why smoke"].map(String::from).to_vec();
    for format in ["table", "json", "csv"] {
        let asked = [
            "config get",
            "config get broker",
            "config get routes",
            "config history",
            "alerts list",
        ];
        commands.extend(asked.map(|it| format!("{it} --format {format}")));
    }
    commands.extend(["status".into(), format!("alerts explain {id}"), format!("alerts show {id}")]);
    for command in commands {
        let (status, printed) = site.outcome(&command);
        assert_eq!(status, 0, "{command}: {printed}");
        shown.push(printed);
    }
    shown.push(gateway.stop(Signal::TERM));
    for text in shown {
        assert!(!text.contains("hunter2") && !text.contains(&hash[..20]), "{text}");
    }

    // What is left out cannot be overlooked.
    site.write_private("export.toml", site.try_run(&["config", "export"]).unwrap());
    assert_eq!(site.outcome("check export.toml").0, 2);
}

fn all_below(path: &Path) -> Vec<PathBuf> {
    let inner = fs::read_dir(path).into_iter().flatten();
    inner.flat_map(|entry| all_below(&entry.unwrap().path())).chain([path.to_owned()]).collect()
}

#[test]
fn the_folder_and_the_socket_are_the_owners_alone_whatever_the_umask() {
    let site = Site::new(Kind::Embedded);
    site.write_private("weir.toml", SMOKE);
    let weir = site.weir(&format!("run --config weir.toml --listen {}", site.port.number));
    let mut run = Command::new("sh");
    run.args(["-c", "umask 000; exec \"$@\"", "sh"]).arg(weir.get_program()).args(weir.get_args());
    run.env_clear().envs(weir.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let gateway = Process::start(run.current_dir(site.path(""))).once_it_logs("ready");
    let mut client = site.client_once_online();
    client.send(serde_json::json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    client.set("zones/lab", "{}");

    let modes = || {
        let all = all_below(&site.path("weir-data")).into_iter();
        all.filter_map(|path| Some((path.metadata().ok()?, path))).collect::<Vec<_>>()
    };
    let running = modes();
    assert!(running.iter().any(|(it, _)| it.file_type().is_socket()));
    gateway.stop(Signal::TERM);
    let mut open = running.into_iter().chain(modes()).collect::<Vec<_>>();
    open.retain(|(it, _)| it.permissions().mode() & 0o077 != 0);
    assert!(open.is_empty(), "{open:?}");
}
