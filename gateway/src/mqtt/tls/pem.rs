//! Certificates and keys from files, with errors that say what a wrong file is instead. No error
//! repeats anything that a file holds.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::RootCertStore;
use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::mqtt::secret_file;

/// A certificate, those that lead to its authority, and its key.
pub struct Identity {
    pub certified: CertifiedKey,
    key: PrivateKeyDer<'static>,
}

impl Identity {
    /// An error starts with the name of the setting that it is about.
    pub fn read((cert_file, key_file): (&Path, &Path)) -> Result<Self, String> {
        let mut chain = certificates(cert_file).map_err(|cause| format!("cert_file: {cause}"))?;
        let key = key(key_file).map_err(|cause| format!("key_file: {cause}"))?;
        let (cert_file, key_file) = (cert_file.display(), key_file.display());
        let signer = any_supported_type(&key).map_err(|_| {
            format!(
                "key_file: the key in {key_file} is damaged, or none of RSA with 2048 bits or \
                 more, ECDSA (P-256, P-384, P-521) and Ed25519"
            )
        })?;
        // A search finds it in any order of the chain, and in the certificates of version 1 that
        // brokers take from their clients and the library does not parse.
        let public = signer.public_key();
        let has_it = |certificate: &CertificateDer| {
            public.as_ref().is_none_or(|key| memchr::memmem::find(certificate, key).is_some())
        };
        let own = chain.iter().position(has_it).ok_or_else(|| {
            format!("key_file: {key_file} is not the key of the certificate in {cert_file}")
        })?;
        chain[..=own].rotate_right(1);
        Ok(Self { certified: CertifiedKey::new(chain, signer), key })
    }

    /// The key as clean PEM.
    pub fn key_text(&self) -> String {
        let label = match self.key {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        section(label, self.key.secret_der())
    }
}

/// The authorities in a file, and those of them that can be used.
pub fn authorities(path: &Path) -> Result<(RootCertStore, Vec<CertificateDer<'static>>), String> {
    let mut usable = certificates(path).map_err(|cause| format!("ca_file: {cause}"))?;
    let mut roots = RootCertStore::empty();
    usable.retain(|certificate| roots.add(certificate.clone()).is_ok());
    match usable.is_empty() {
        true => Err(format!("ca_file: the certificate in {} is damaged", path.display())),
        false => Ok((roots, usable)),
    }
}

/// Certificates as clean PEM.
pub fn text(certificates: &[CertificateDer]) -> String {
    certificates.iter().map(|certificate| section("CERTIFICATE", certificate)).collect()
}

fn section(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let text = read(path, "x509")?;
    let fault = match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()
    {
        Ok(all) if !all.is_empty() => return Ok(all),
        _ if text.contains("BEGIN CERTIFICATE-") => "is damaged or cut short",
        _ if text.contains("PRIVATE KEY") => {
            "holds a key and no certificate; are two files swapped?"
        }
        _ if text.contains("CERTIFICATE REQUEST") => {
            "is a request, which an authority has yet to sign"
        }
        _ => "holds no certificate in PEM (-----BEGIN CERTIFICATE-----)",
    };
    Err(format!("{} {fault}", path.display()))
}

fn key(path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    let (text, name) = (read(path, "pkey")?, path.display());
    if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("4,ENCRYPTED") {
        return Err(format!(
            "{name} is encrypted, and nobody is there to type its passphrase; decrypt it with \
             `openssl pkey -in {name} -out plain.key`"
        ));
    }
    let fault = match PrivateKeyDer::from_pem_slice(text.as_bytes()) {
        Ok(key) => return Ok(key),
        _ if text.contains("OPENSSH PRIVATE KEY") => "is a key for SSH, and not for TLS",
        _ if text.contains("PRIVATE KEY") => "is damaged or cut short",
        _ if text.contains("CERTIFICATE") => {
            "holds a certificate and no key; are two files swapped?"
        }
        _ => "holds no private key in PEM (-----BEGIN PRIVATE KEY-----)",
    };
    Err(format!("{name} {fault}"))
}

/// `converter` is the command of OpenSSL that makes PEM of this kind of file.
fn read(path: &Path, converter: &str) -> Result<String, String> {
    let (bytes, name) = (secret_file::bytes(path)?, path.display());
    // A sequence and its length, as DER opens.
    if let [0x30, 0x20..=0x7f, 0x02, ..] | [0x30, 0x80..=0x84, ..] = bytes[..] {
        return Err(format!(
            "{name} is in DER or PKCS#12, and PEM is needed; convert it with `openssl {converter} \
             -inform der -in {name}` or `openssl pkcs12 -nodes -in {name}`"
        ));
    }
    // Files that were joined may have a byte order mark in the middle, or no line break.
    let text = secret_file::text(&bytes).replace("-----BEGIN", "\n-----BEGIN");
    let lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}
