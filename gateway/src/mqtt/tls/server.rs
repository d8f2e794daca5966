//! The embedded broker's end of TLS.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsRawFd;
use std::thread;

use rmqtt_net::{Builder, Listener};

use super::pem::{self, Identity};
use crate::config::Connection;
use crate::mqtt::secret_file;

/// What its files hold, as clean PEM.
pub struct Server {
    chain: String,
    key: String,
    /// With these, each client must show a certificate from one of them.
    authorities: Option<String>,
}

impl Server {
    /// None if the broker is to have no TLS.
    pub fn read(Connection { server_tls: files, .. }: &Connection) -> Result<Option<Self>, String> {
        let Some((cert_file, key_file)) = files.identity() else { return Ok(None) };
        let in_section = |cause| format!("broker.{cause}");
        let identity = Identity::read((cert_file, key_file)).map_err(in_section)?;
        identity.certified.keys_match().map_err(|_| {
            format!(
                "broker.cert_file: {} is damaged, or of X.509 version 1; make one with a \
                 subjectAltName",
                cert_file.display()
            )
        })?;
        let authorities = files.ca_file.as_deref().map(pem::authorities).transpose();
        let authorities = authorities.map_err(in_section)?.map(|(_, all)| pem::text(&all));
        secret_file::warn_if_exposed(key_file);
        let (chain, key) = (pem::text(&identity.certified.cert), identity.key_text());
        Ok(Some(Self { chain, key, authorities }))
    }

    /// The library takes only paths, and reads fewer kinds of file than people have. So it is given
    /// pipes, which put no copy of the key on a disk.
    pub fn listen(&self, listener: Builder) -> anyhow::Result<Listener> {
        let (chain, key) = (pipe(&self.chain)?, pipe(&self.key)?);
        let authorities = self.authorities.as_deref().map(pipe).transpose()?;
        let path = |pipe: &PipeReader| format!("/dev/fd/{}", pipe.as_raw_fd());
        listener
            .tls_cert(Some(path(&chain)))
            .tls_key(Some(path(&key)))
            .tls_cross_certificate(authorities.is_some())
            .tls_client_ca_certs(authorities.as_ref().map(path))
            .bind()?
            .tls()
    }
}

fn pipe(text: &str) -> io::Result<PipeReader> {
    let ((reader, mut writer), text) = (io::pipe()?, text.to_owned());
    thread::Builder::new().spawn(move || writer.write_all(text.as_bytes()))?;
    Ok(reader)
}
