//! TLS, logins, rights and secrets.

pub mod authority;
mod caller;
mod files;
mod rights;
mod secrets;
mod tls;

use std::fs;
use std::num::NonZeroU32;
use std::os::unix::fs::PermissionsExt;

use super::rig::{Process, Site};

const PASSWORD: &str = "hunter2-hunter2";

/// A user of the embedded broker who has that password.
fn user(name: &str, keys: &str) -> String {
    let hash = weir::mqtt::hash_password(PASSWORD.as_bytes(), NonZeroU32::MIN).unwrap();
    format!("[broker.users.{name}]\npassword_hash = '{hash}'\n{keys}\n")
}

impl Site {
    /// Writes a file that only its owner can read.
    fn write_private(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o600)).unwrap();
    }

    /// Starts the gateway with its own broker, and waits until that listens.
    fn serve(&self, config: &str) -> Process {
        self.launch(config, self.port.number).once_it_logs("listens")
    }

    /// Runs a command to its end, and gives its status and all that it wrote.
    fn outcome(&self, args: &str) -> (i32, String) {
        let output = self.weir(args).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text)
    }
}
