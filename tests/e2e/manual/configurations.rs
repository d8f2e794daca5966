//! Every `toml` block is a whole configuration that works.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{blocks, pages, read};
use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

/// The hashes that the manual cuts short.
const HASHES: [&str; 2] = ["$7$1000$…", "$7$210000$…"];

pub fn write_private(site: &Site, name: &str, content: &str) {
    fs::write(site.path(name), content).unwrap();
    fs::set_permissions(site.path(name), PermissionsExt::from_mode(0o600)).unwrap();
}

/// A folder with the certificates, keys and secrets that the manual names. The certificates are
/// good for loopback.
pub fn furnished() -> Site {
    let site = Site::new(Kind::Embedded);
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    for (names, content) in [
        (&["ca.pem", "server.pem", "weir.pem"][..], own.cert.pem()),
        (&["server.key", "weir.key"], own.signing_key.serialize_pem()),
        (&["mqtt-password", "chat.key"], "correct horse".to_owned()),
    ] {
        names.iter().for_each(|name| write_private(&site, name, &content));
    }
    site
}

/// What is wrong with a configuration, if anything is.
fn fault(site: &Site, config: &str) -> Option<String> {
    write_private(site, "weir.toml", config);
    let command = if config.contains("[[tests]]") { "test" } else { "check" };
    let Ran { status, stdout, stderr } = Ran::new(&mut site.weir(command));
    (status != Some(0) || !stderr.is_empty() || stdout.contains("warning:"))
        .then(|| stdout + &stderr)
}

#[test]
fn every_configuration_passes_its_tests_or_else_the_check() {
    let (site, mut checked, mut faults) = (furnished(), 0, String::new());
    let generated = Ran::new(&mut site.weir("password --generate")).printed();
    let hash = generated.lines().last().unwrap();
    for page in pages() {
        let text = HASHES.iter().fold(read(&page), |text, short| text.replace(short, hash));
        for (line, config) in blocks(&text, "toml") {
            checked += 1;
            // The blank lines make a fault's line that of the page.
            let fault = fault(&site, &("\n".repeat(line) + config));
            faults.extend(fault.map(|fault| format!("{page}:{line}\n{fault}\n")));
        }
    }
    assert!(checked > 0 && faults.is_empty(), "{faults}");
}
