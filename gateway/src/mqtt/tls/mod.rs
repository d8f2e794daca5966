//! TLS, to an external broker and on the embedded one. Nothing turns its checks off.

mod advice;
mod pem;
mod server;

use std::path::PathBuf;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::sign::SingleCertAndKey;

pub use self::advice::{NOT_TLS, advice};
use self::pem::Identity;
pub use self::server::Server;
use super::secret_file;
use crate::config::Connection;

/// The gateway's end of TLS to an external broker.
pub struct Client {
    trust: Trust,
    identity: Option<(PathBuf, PathBuf)>,
}

enum Trust {
    File(PathBuf),
    System(Arc<dyn ServerCertVerifier>),
}

impl Client {
    /// Checks that the files can be used now.
    pub fn new(Connection { client_tls: files, .. }: &Connection) -> Result<Self, String> {
        let trust = match &files.ca_file {
            Some(path) => Trust::File(path.clone()),
            None => Trust::System(Arc::new(
                rustls_platform_verifier::Verifier::new(provider()).map_err(|_| {
                    "mqtt.ca_file: it is needed, since this system has no authorities of its own"
                })?,
            )),
        };
        let identity = files.identity().map(|(cert, key)| (cert.to_owned(), key.to_owned()));
        let client = Self { trust, identity };
        client.settings()?;
        files.key_file.iter().for_each(|path| secret_file::warn_if_exposed(path));
        Ok(client)
    }

    pub fn has_certificate(&self) -> bool {
        self.identity.is_some()
    }

    /// The settings of one connection, from the files as they are now.
    pub fn settings(&self) -> Result<Arc<ClientConfig>, String> {
        let in_section = |cause| format!("mqtt.{cause}");
        let verifier = match &self.trust {
            Trust::System(verifier) => verifier.clone(),
            Trust::File(path) => {
                let (roots, _) = pem::authorities(path).map_err(in_section)?;
                let verifier =
                    WebPkiServerVerifier::builder_with_provider(roots.into(), provider());
                verifier.build().map_err(|error| error.to_string())?
            }
        };
        // The library calls any verifier that is handed to it dangerous, its own included.
        let settings = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        Ok(Arc::new(match &self.identity {
            None => settings.with_no_client_auth(),
            Some((cert, key)) => {
                let own = Identity::read((cert, key)).map_err(in_section)?.certified;
                settings.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own)))
            }
        }))
    }
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}
