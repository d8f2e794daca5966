//! TLS between a gateway and its broker, which is a second gateway's or Mosquitto.

use rcgen::KeyPair;
use rustix::process::Signal;

use super::authority::{Authority, Issued};
use super::{PASSWORD, user};
use crate::live::rig::{Kind, Process, Site};

const CLIENT: &str = "--cert-file client.pem --key-file client.key";

impl Site {
    pub(super) fn write_identity(&self, name: &str, Issued { certificate, key }: Issued) {
        self.write_private(&format!("{name}.pem"), certificate);
        self.write_private(&format!("{name}.key"), key);
    }

    /// Starts a broker with `server.pem`, which wants of each client a certificate from `ca.pem`.
    pub(super) fn start_secure_broker(&mut self, more: &str) -> Option<Process> {
        if self.kind != Kind::OtherWeir {
            let files =
                [("cafile", "ca.pem"), ("certfile", "server.pem"), ("keyfile", "server.key")];
            let files = files.map(|(key, name)| format!("{key} {}\n", self.path(name).display()));
            self.kill_broker();
            self.start_mosquitto(
                &(files.concat() + "require_certificate true\nallow_anonymous true"),
            );
            return None;
        }
        let files =
            "[broker]\nca_file = 'ca.pem'\ncert_file = 'server.pem'\nkey_file = 'server.key'";
        self.write_private("hub.toml", format!("{files}\n{more}"));
        let run =
            format!("run --config hub.toml --name hub --data hub --listen {}", self.port.number);
        Some(Process::start(&mut self.weir(&run)).once_it_logs("listens"))
    }

    pub(super) fn broker_flags(&self, scheme: &str) -> String {
        let version = if self.kind == Kind::Mosquitto311 { "3.1.1" } else { "5" };
        format!("--broker {scheme}://127.0.0.1:{} --mqtt-version {version}", self.port.number)
    }

    /// Fails unless a visit to the broker fails with this advice.
    fn is_told(&self, scheme: &str, flags: &str, advice: &str) {
        let args = format!("discover {} {flags}", self.broker_flags(scheme));
        let (status, told) = self.outcome(args.trim());
        assert!(status == 1 && told.contains(advice), "{flags}: {told}");
    }

    /// An authority in `ca.pem`, and a certificate from it for each end.
    fn certify(&self) -> Authority {
        let authority = Authority::new("site");
        self.write_private("ca.pem", authority.pem());
        self.write_identity("server", authority.issue("127.0.0.1"));
        self.write_identity("client", authority.issue("weir"));
        authority
    }
}

with_brokers!(external:
    a_gateway_takes_up_renewed_files_and_is_changed_through_tls,
    each_failure_says_what_to_do,
);

fn a_gateway_takes_up_renewed_files_and_is_changed_through_tls(mut site: Site) {
    site.certify();
    let rights = "publish = ['weir/main/#', 'weir/main/config/#']\nsubscribe = 'weir/main/#'";
    let users = user("main", rights);
    let broker = site.start_secure_broker(&users);
    site.write_private("secret", PASSWORD);
    let files = "ca_file = 'ca.pem'\ncert_file = 'client.pem'\nkey_file = 'client.key'";
    site.write_private("weir.toml", format!("gateway.control = 'all'\n[mqtt]\n{files}"));
    let flags = site.broker_flags("mqtts") + " --username main --password-file secret";
    let mut gateway = Process::start(&mut site.weir(&format!("run --config weir.toml {flags}")));
    gateway.logs("connected to mqtts://");
    let set = |site: &Site, zone: &str| {
        let args =
            format!("config set zones/{zone} {{}} --timeout 10s {flags} --ca-file ca.pem {CLIENT}");
        // It is offline until it has subscribed.
        assert!((0..30).any(|_| site.outcome(&args).0 == 0), "{:?}", site.outcome(&args));
    };
    set(&site, "lab");

    drop(broker);
    site.kill_broker();
    site.certify();
    let _broker = site.start_secure_broker(&users);
    gateway.logs("connected to mqtts://");
    set(&site, "hall");
    gateway.stop(Signal::TERM);
}

fn each_failure_says_what_to_do(mut site: Site) {
    site.start_broker();
    let authority = site.certify();
    let trusting = format!("--ca-file ca.pem {CLIENT}");
    site.is_told("mqtts", &trusting, "write mqtt://");
    site.kill_broker();

    let broker = site.start_secure_broker("");
    let stranger = Authority::new("stranger");
    site.write_private("other.pem", stranger.pem());
    site.write_identity("stranger", stranger.issue("weir"));
    site.is_told("mqtt", "", "write mqtts://");
    site.is_told("mqtts", "--ca-file other.pem", "unknown issuer");
    site.is_told("mqtts", "--ca-file ca.pem", "wants a client certificate");
    let flags = "--ca-file ca.pem --cert-file stranger.pem --key-file stranger.key";
    site.is_told("mqtts", flags, "not trust [mqtt] cert_file");
    // The system's authorities are those of this file.
    let mut visit = site.weir(&format!("discover {}", site.broker_flags("mqtts")));
    let told = visit.env("SSL_CERT_FILE", "other.pem").output().unwrap().stderr;
    assert!(
        !cfg!(target_os = "linux") || String::from_utf8_lossy(&told).contains("unknown issuer")
    );
    drop(broker);

    for (name, years, advice) in [
        ("broker.lan", [2000, 3000], "is not for 127.0.0.1"),
        ("127.0.0.1", [2000, 2001], "expired on 2001-01-01. Renew it, unless this machine's clock"),
        ("127.0.0.1", [2999, 3000], "valid only from 2999-01-01"),
    ] {
        site.write_identity(
            "server",
            authority.issue_for(name, &KeyPair::generate().unwrap(), years),
        );
        let _broker = site.start_secure_broker("");
        site.is_told("mqtts", &trusting, advice);
    }
}
