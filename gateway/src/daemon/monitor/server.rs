//! The HTTP port. It only tells, and nothing that is sent to it changes the gateway.

use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::Context;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::info;

use super::{Pulse, metrics};

/// With more connections than this, the oldest is ended, so idle ones cannot shut a probe out.
const MOST_CONNECTIONS: usize = 32;
/// How long a connection may last. It carries one request.
const LONGEST_CONNECTION: Duration = Duration::from_secs(15);
/// The bytes of a request's head.
const LARGEST_HEAD: usize = 16 << 10;
/// How long the rules may be busy before the gateway counts as stuck.
const PATIENCE: Duration = Duration::from_secs(5);

const STUCK: &str = "its rules do not answer";
const TEXT: &str = "text/plain; charset=utf-8";

pub struct Server(tokio::net::TcpListener);

impl Server {
    /// Takes the port. It needs a Tokio runtime.
    pub fn bind(address: SocketAddr) -> anyhow::Result<Self> {
        let bind = || {
            let listener = TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            info!("metrics are at http://{}/metrics", listener.local_addr()?);
            tokio::net::TcpListener::from_std(listener)
        };
        let hint = "choose another address with --http or [http] listen";
        bind().map(Self).with_context(|| format!("cannot listen on {address} ({hint})"))
    }

    /// Answers until this future is dropped.
    pub async fn serve(self, pulse: Pulse) {
        let (mut connections, mut handles) = (JoinSet::new(), Vec::new());
        loop {
            let Ok((stream, _)) = self.0.accept().await else {
                // Out of file descriptors, say. The client waits in the backlog.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let pulse = pulse.clone();
            let service = service_fn(move |request: hyper::Request<_>| {
                let (pulse, (head, _)) = (pulse.clone(), request.into_parts());
                async move { Ok::<_, Infallible>(answer(&head.method, head.uri.path(), &pulse).await) }
            });
            let mut http = http1::Builder::new();
            http.keep_alive(false).half_close(true).max_buf_size(LARGEST_HEAD);
            let served = http.serve_connection(TokioIo::new(stream), service);
            while connections.try_join_next().is_some() {}
            handles.push(connections.spawn(timeout(LONGEST_CONNECTION, served)));
            handles.retain(|handle| !handle.is_finished());
            if handles.len() > MOST_CONNECTIONS {
                handles.remove(0).abort();
            }
        }
    }
}

async fn answer(method: &Method, path: &str, pulse: &Pulse) -> Response<String> {
    let vitals = async { timeout(PATIENCE, pulse.vitals()).await.ok().flatten() };
    match path {
        _ if !matches!(*method, Method::GET | Method::HEAD) => {
            let mut refusal = reply(StatusCode::METHOD_NOT_ALLOWED, TEXT, "use GET\n".to_owned());
            refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            refusal
        }
        "/metrics" => match vitals.await {
            Some(vitals) => reply(StatusCode::OK, metrics::MEDIA_TYPE, metrics::render(&vitals)),
            None => reply(StatusCode::SERVICE_UNAVAILABLE, TEXT, format!("{STUCK}\n")),
        },
        "/health" => verdict(vitals.await.map_or_else(|| vec![STUCK.to_owned()], |it| it.ailments)),
        "/live" => match timeout(PATIENCE, pulse.beats()).await {
            Ok(true) => verdict(Vec::new()),
            _ => verdict(vec![STUCK.to_owned()]),
        },
        _ => {
            reply(StatusCode::NOT_FOUND, TEXT, "there are /metrics, /health and /live\n".to_owned())
        }
    }
}

fn verdict(problems: Vec<String>) -> Response<String> {
    let ok = problems.is_empty();
    let status = if ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    reply(status, "application/json", format!("{}\n", json!({ "ok": ok, "problems": problems })))
}

fn reply(status: StatusCode, media_type: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
