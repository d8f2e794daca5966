//! What a service needs: its usual places, and the words of systemd.

use std::fs;
use std::os::unix::net::UnixDatagram;

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Kind, PATIENCE, Process, SMOKE, Site};

fn install(site: &Site) {
    fs::create_dir_all(site.path("root/etc/weir")).unwrap();
    fs::write(site.path("root/etc/weir/weir.toml"), SMOKE).unwrap();
}

fn run(site: &Site, flags: &str) -> Process {
    let args = format!("run --listen {}{flags}", site.port.number);
    Process::start(&mut site.weir(&args)).once_it_logs("ready")
}

#[test]
fn commands_find_the_service_without_a_flag() {
    let site = Site::new(Kind::Embedded);
    assert_eq!(site.try_run(&["check"]).unwrap_err().0, 2);
    install(&site);
    assert!(site.try_run(&["check"]).unwrap().contains("etc/weir is fine: 1 rule"));
    let _gateway = run(&site, "");
    let mut client = site.client_once_online();
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    assert!(site.path("root/var/lib/weir/journal").exists() && !site.path("weir-data").exists());

    // A candidate in the current folder is tried on the service's input.
    fs::write(site.path("weir.toml"), SMOKE.replace("rules.smoke", "rules.haze")).unwrap();
    assert_eq!(site.alerts("list").len(), 1);
    assert!(site.try_run(&["backtest"]).unwrap().contains("haze"));
}

#[test]
fn a_gateway_never_mixes_the_services_places_with_others() {
    let site = Site::new(Kind::Embedded);
    install(&site);
    run(&site, "").stop(Signal::TERM);
    let places = |flags| {
        let log = run(&site, flags).stop(Signal::TERM);
        let line = log.lines().find_map(|line| line.split_once("running with ")).unwrap().1;
        line.replace(site.path("root").to_str().unwrap(), "")
    };
    assert_eq!(places(" --data other"), "no configuration, and its data in other");
    fs::write(site.path("weir.toml"), "").unwrap();
    assert_eq!(places(""), "./weir.toml, and its data in ./weir-data");
    assert_eq!(places(" --data root/var/lib/weir"), "/etc/weir, and its data in root/var/lib/weir");
}

#[test]
fn systemd_hears_that_it_is_ready_without_its_broker_then_that_it_lives_and_that_it_stops() {
    let site = Site::new(Kind::Embedded);
    let systemd = UnixDatagram::bind(site.path("notify")).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut words = std::iter::repeat_with(|| {
        let mut bytes = [0; 64];
        let len = systemd.recv(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes[..len]).trim().to_owned()
    });
    // As systemd does, it names the very process that is to speak.
    let script = "WATCHDOG_PID=$$ exec \"$0\" run --config /dev/null --data data --broker \"$1\"";
    let mut command = std::process::Command::new("sh");
    command.args([
        "-c",
        script,
        env!("CARGO_BIN_EXE_weir"),
        &format!("127.0.0.1:{}", site.port.number),
    ]);
    command.current_dir(site.path("")).env("WEIR_CACHE", site.path("cache"));
    let gateway = Process::start(
        command.env("NOTIFY_SOCKET", site.path("notify")).env("WATCHDOG_USEC", "400000"),
    );
    assert_eq!(Vec::from_iter(words.by_ref().take(3)), ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]);
    gateway.signal(Signal::TERM);
    assert_eq!(words.find(|word| word != "WATCHDOG=1").unwrap(), "STOPPING=1");
}
