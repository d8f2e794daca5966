//! One try at a webhook, and what its answer means. No cause that it gives holds the URL, a header
//! or a body, since the secret may be in any of them.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use ureq::http::header::{CONTENT_TYPE, RETRY_AFTER};
use ureq::http::{HeaderMap, HeaderValue, Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body, Error};

use super::router::Hook;
use super::shape::View;
use crate::config::Webhook;
use crate::model::{Event, Text};

/// So much of an answer is read, so that its connection can be used again.
const MAX_ANSWER: u64 = 64 << 10;

pub enum Failure {
    /// The same message may get through later, though not before the server has said.
    Passing { cause: String, not_before: Option<Duration> },
    /// It never will.
    Final(String),
}

impl Failure {
    pub fn passing(cause: impl ToString) -> Self {
        Self::Passing { cause: cause.to_string(), not_before: None }
    }
}

/// Keeps a connection from one try to the next.
#[derive(Default)]
pub struct Client(Option<(Vec<Certificate<'static>>, Agent)>);

impl Client {
    /// Blocks for the webhook's timeout at most.
    pub fn send(&mut self, hook: &Hook, event: &Event) -> Result<(), Failure> {
        let webhook = hook.route.webhook().expect("every hook has a webhook");
        let secret = webhook.secret().map_err(Failure::passing)?;
        let request = request(hook, webhook, event, secret).map_err(|_| {
            Failure::Final("the URL or a header is too long, or cannot hold the secret".to_owned())
        })?;
        let agent = self.agent(webhook.authorities().map_err(Failure::passing)?);
        let request = agent.configure_request(request).timeout_global(Some(webhook.timeout));
        match agent.run(request.build()) {
            Ok(answer) => judge(answer),
            Err(Error::Timeout(_)) => {
                Err(Failure::passing(format!("no answer within {:?}", webhook.timeout)))
            }
            Err(Error::Io(error)) => Err(Failure::passing(error)),
            Err(error @ (Error::HostNotFound | Error::ConnectionFailed | Error::Rustls(_))) => {
                Err(Failure::passing(error))
            }
            Err(_) => Err(Failure::passing("the exchange is not valid HTTP")),
        }
    }

    fn agent(&mut self, authorities: Vec<Certificate<'static>>) -> &Agent {
        let wanted = || authorities.iter().map(Certificate::der);
        self.0.take_if(|(trusted, _)| !trusted.iter().map(Certificate::der).eq(wanted()));
        let (_, agent) = self.0.get_or_insert_with(|| {
            let roots = match authorities.is_empty() {
                true => RootCerts::PlatformVerifier,
                false => RootCerts::new_with_certs(&authorities),
            };
            let ring = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
            let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(ring);
            let config = Agent::config_builder()
                .tls_config(tls.root_certs(roots).build())
                .proxy(None)
                .max_redirects(0)
                .http_status_as_error(false)
                .user_agent(concat!("weir/", env!("CARGO_PKG_VERSION")));
            (authorities, config.build().new_agent())
        });
        agent
    }
}

fn request(
    Hook { route, routing, .. }: &Hook,
    webhook: &Webhook,
    event: &Event,
    secret: Option<Text>,
) -> Result<Request<Vec<u8>>, ureq::http::Error> {
    let view = View::new(event, routing, secret);
    let (body, media_type) = view.body(route);
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert("idempotency-key", event.id.as_str().try_into()?);
    for (name, value) in &webhook.headers {
        headers.insert(name, view.header(value).trim().try_into()?);
    }
    let request = Request::builder().method(&webhook.method).uri(view.url(&webhook.url));
    let mut request = request.body(body.into())?;
    *request.headers_mut() = headers;
    Ok(request)
}

fn judge(mut answer: Response<Body>) -> Result<(), Failure> {
    let _ = io::copy(&mut answer.body_mut().as_reader().take(MAX_ANSWER), &mut io::sink());
    let cause = format!("the server answered {}", answer.status());
    match answer.status().as_u16() {
        200..=299 => Ok(()),
        // A key that has run out is no fault of the message, and the next try reads it anew.
        401 | 408 | 425 | 429 | 500.. => {
            let seconds = answer.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok());
            let not_before = seconds.and_then(|it| it.parse().ok()).map(Duration::from_secs);
            Err(Failure::Passing { cause, not_before })
        }
        300..=399 => Err(Failure::Final(format!("{cause}, and redirects are not followed"))),
        _ => Err(Failure::Final(cause)),
    }
}
