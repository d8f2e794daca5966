//! Certificates and keys as people have them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::KeyPair;

use super::authority::{Authority, Issued};
use crate::live::rig::{Kind, Site};

const YEARS: [i32; 2] = [2000, 3000];

/// The key that a PKCS#8 one wraps, which starts at this offset.
fn unwrapped(key: &KeyPair, label: &str, offset: usize) -> String {
    let inner = BASE64_STANDARD.encode(&key.serialize_der()[offset..]);
    format!("-----BEGIN {label} PRIVATE KEY-----\n{inner}\n-----END {label} PRIVATE KEY-----\n")
}

#[test]
fn both_ends_take_keys_and_chains_in_every_usual_form() {
    let (mut site, root) = (Site::new(Kind::OtherWeir), Authority::new("root"));
    let deputy = root.deputy();
    let [rsa, ec, ed] =
        [&rcgen::PKCS_RSA_SHA256, &rcgen::PKCS_ECDSA_P256_SHA256, &rcgen::PKCS_ED25519]
            .map(|kind| KeyPair::generate_for(kind).unwrap());
    let leaf = |key| deputy.issue_for("127.0.0.1", key, YEARS).certificate;
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let parameters =
        "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    let all_in_one = format!("Bag Attributes\n{}{}{}", ed.serialize_pem(), leaf(&ed), deputy.pem());
    site.write_private("ca.pem", windows(Authority::new("other").pem()) + &windows(root.pem()));
    for (certificate, key) in [
        (windows(leaf(&rsa) + &deputy.pem()), windows(unwrapped(&rsa, "RSA", 26))),
        (
            deputy.pem().trim().to_owned() + &leaf(&ec),
            parameters.to_owned() + &unwrapped(&ec, "EC", 29),
        ),
        (all_in_one.clone(), all_in_one),
    ] {
        site.write_identity("server", Issued { certificate, key });
        let _broker = site.start_secure_broker("");
        let flags = "--ca-file ca.pem --cert-file server.pem --key-file server.key --for 1ms";
        let (_, told) = site.outcome(&format!("discover {} {flags}", site.broker_flags("mqtts")));
        assert!(told.contains("Listening to mqtts://"), "{told}");
    }
}

#[test]
fn check_and_run_say_alike_what_a_wrong_file_is() {
    let (site, authority) = (Site::new(Kind::Embedded), Authority::new("site"));
    let Issued { certificate, key } = authority.issue("a");
    site.write_private("cut.pem", &certificate[..200]);
    site.write_private("locked.key", key.replace("PRIVATE", "ENCRYPTED PRIVATE"));
    site.write_private("der.key", KeyPair::generate().unwrap().serialize_der());
    site.write_identity("a", Issued { certificate, key });
    site.write_identity("b", authority.issue("b"));
    let external =
        format!("[mqtt]\nurl = 'mqtts://127.0.0.1:{}'\nca_file = 'a.pem'", site.port.number);
    for section in [external.as_str(), "[broker]\nlisten = 0"] {
        let write = |cert: &str, key: &str| {
            site.write_private(
                "weir.toml",
                format!("{section}\ncert_file = '{cert}'\nkey_file = '{key}'"),
            );
        };
        for (cert, key, advice) in [
            ("a.key", "a.pem", "swapped"),
            ("a.pem", "b.key", "b.key is not the key of"),
            ("a.pem", "locked.key", "encrypted"),
            ("a.pem", "der.key", "DER"),
            ("cut.pem", "a.key", "cut short"),
            ("a.pem", "none.key", "key_file: cannot read none.key"),
        ] {
            write(cert, key);
            let (status, told) = site.outcome("check weir.toml");
            assert!(status == 2 && told.contains(advice), "{told}");
            assert_eq!(site.outcome("run --config weir.toml"), (status, told));
        }
        write("a.pem", "a.key");
        for (mode, is_exposed) in [(0o640, false), (0o644, true)] {
            fs::set_permissions(site.path("a.key"), PermissionsExt::from_mode(mode)).unwrap();
            let (status, told) = site.outcome("check weir.toml");
            assert_eq!((status, told.contains("chmod o-r a.key")), (0, is_exposed), "{told}");
        }
    }
    assert!(!site.path("weir-data").exists());
}
