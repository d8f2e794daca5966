//! What to do when TLS to a broker fails.

use std::io;

use rustls::pki_types::UnixTime;
use rustls::{AlertDescription as Alert, CertificateError, Error};

use crate::model::Printable;

pub const NOT_TLS: &str = "it does not answer in TLS. If that port is a plain one, write mqtt://, \
                           or give the port of TLS, which is often 8883";

/// The cause and the cure, if the error is one of TLS.
pub fn advice(error: &io::Error) -> Option<String> {
    Some(match error.get_ref()?.downcast_ref()? {
        Error::InvalidCertificate(fault) => {
            format!("the broker's certificate {}", of_certificate(fault))
        }
        Error::AlertReceived(alert) => of_alert(*alert),
        Error::InvalidMessage(_) => NOT_TLS.to_owned(),
        Error::PeerIncompatible(_) => of_alert(Alert::ProtocolVersion),
        other => format!("TLS failed: {other}"),
    })
}

fn of_certificate(fault: &CertificateError) -> String {
    let by_the_clock = |time| format!("this machine's clock, which says {}, is wrong", day(time));
    match fault {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "is from an unknown issuer. Name the certificate of its authority in [mqtt] ca_file, \
             and see that the broker sends those in between"
                .to_owned()
        }
        CertificateError::NotValidForNameContext { expected, presented }
            if presented.is_empty() =>
        {
            format!("has no subjectAltName; make it one that names {}", expected.to_str())
        }
        CertificateError::NotValidForNameContext { expected, presented } => format!(
            "is not for {}, but for {}. Use such a name in the URL, or add this one to its \
             subjectAltName",
            expected.to_str(),
            Printable(presented.join(", "))
        ),
        CertificateError::ExpiredContext { time, not_after } => {
            format!("expired on {}. Renew it, unless {}", day(not_after), by_the_clock(time))
        }
        CertificateError::NotValidYetContext { time, not_before } => {
            format!("is valid only from {}. Most likely {}", day(not_before), by_the_clock(time))
        }
        // The library gives these no kinds of their own.
        other => match format!("{other:?}") {
            name if name.contains("CaUsedAsEndEntity") => {
                "is that of an authority. Give the broker one that has CA:FALSE".to_owned()
            }
            name if name.contains("UnsupportedCertVersion") => {
                "is of X.509 version 1. Give the broker one that has a subjectAltName".to_owned()
            }
            _ => format!("cannot be used: {other}"),
        },
    }
}

fn of_alert(alert: Alert) -> String {
    match alert {
        Alert::CertificateRequired => {
            "the broker wants a client certificate: set [mqtt] cert_file and key_file".to_owned()
        }
        Alert::HandshakeFailure => "the broker ended the handshake. If it wants a client \
                                    certificate, set [mqtt] cert_file and key_file"
            .to_owned(),
        Alert::CertificateExpired => {
            "the broker says that [mqtt] cert_file has expired. Renew it, \
                                      unless the broker's clock is wrong"
                .to_owned()
        }
        Alert::UnknownCA
        | Alert::BadCertificate
        | Alert::CertificateUnknown
        | Alert::CertificateRevoked
        | Alert::UnsupportedCertificate
        | Alert::DecryptError => format!(
            "the broker does not trust [mqtt] cert_file ({alert:?}). Have it issued by the \
             authority that the broker takes for clients"
        ),
        Alert::ProtocolVersion => {
            "the broker has neither TLS 1.3 nor 1.2 with forward secrecy; turn one on".to_owned()
        }
        other => format!("the broker ended TLS ({other:?})"),
    }
}

/// No finer than that, so that each try fails alike and is told once.
fn day(time: &UnixTime) -> String {
    let time =
        i64::try_from(time.as_secs()).ok().and_then(|it| jiff::Timestamp::from_second(it).ok());
    time.unwrap_or(jiff::Timestamp::MAX).strftime("%Y-%m-%d").to_string()
}
