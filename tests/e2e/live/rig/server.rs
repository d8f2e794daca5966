//! An HTTP server on loopback, in the place of a webhook.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use super::PATIENCE;

/// In the place of a status: the request is never answered.
pub const HANG: u16 = 0;

pub struct Request {
    /// Its method and path.
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// What it was answered.
    pub status: u16,
}

pub struct Server {
    pub url: String,
    statuses: Arc<Mutex<Vec<u16>>>,
    requests: Receiver<Request>,
}

impl Server {
    /// A server that gives these answers in turn, and the last for ever.
    pub fn answering(statuses: &[u16]) -> Self {
        Self::start(statuses, None)
    }

    /// One that takes everything over HTTPS, with the certificate and key in this PEM.
    pub fn secure(pem: &[u8]) -> Self {
        let ring = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = ServerConfig::builder_with_provider(ring).with_safe_default_protocol_versions();
        let chain = vec![CertificateDer::from_pem_slice(pem).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(pem).unwrap();
        let tls = tls.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap();
        Self::start(&[200], Some(tls.into()))
    }

    fn start(statuses: &[u16], tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (statuses, (sender, requests)) =
            (Arc::new(Mutex::new(statuses.to_vec())), mpsc::channel());
        let shared = statuses.clone();
        thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let (statuses, sender, tls) = (shared.clone(), sender.clone(), tls.clone());
                thread::spawn(move || match tls.map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), &statuses, &sender),
                    None => serve(stream, &statuses, &sender),
                });
            }
        });
        Self { url, statuses, requests }
    }

    pub fn answer(&self, status: u16) {
        *self.statuses.lock().unwrap() = vec![status];
    }

    pub fn next(&self) -> Request {
        self.requests.recv_timeout(PATIENCE).expect("no request comes")
    }

    /// The next request that it took.
    pub fn next_taken(&self) -> Request {
        std::iter::repeat_with(|| self.next()).find(|request| request.status == 200).unwrap()
    }

    pub fn has_had_more(&self) -> bool {
        self.requests.try_recv().is_ok()
    }
}

fn serve(
    stream: impl Read + Write,
    statuses: &Mutex<Vec<u16>>,
    requests: &Sender<Request>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let Some((line, headers)) = head.split_first() else { return Ok(()) };
        let headers = headers.iter().map(|header| header.split_once(": ").unwrap());
        let headers: BTreeMap<_, _> =
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        stream.read_exact(&mut body)?;
        let status = match &mut *statuses.lock().unwrap() {
            last if last.len() == 1 => last[0],
            more => more.remove(0),
        };
        let (line, body) = (line.replace(" HTTP/1.1", ""), serde_json::from_slice(&body).unwrap());
        let _ = requests.send(Request { line, headers, body, status });
        if status != HANG {
            let answer =
                format!("HTTP/1.1 {status} X\r\nlocation: /moved\r\ncontent-length: 0\r\n\r\n");
            stream.get_mut().write_all(answer.as_bytes())?;
            stream.get_mut().flush()?;
        }
    }
}
