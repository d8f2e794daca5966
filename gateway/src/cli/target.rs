//! The gateway that a command changes: the one on this machine, or one behind a broker.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use tokio::time::timeout;

use super::broker::{self, Login};
use super::tell;
use crate::config::{BrokerUrl, ConfigError, Connection};
use crate::daemon::control::Client;
use crate::daemon::{ROLLBACK, Verdict, answer_levels};
use crate::model::{self, Digest, Printable, topic};
use crate::mqtt::{Publication, Retention, Visitor};
use crate::store::ledger::Request;

/// How long to wait for a gateway that has no status. A login may only lack the right to read that.
const UNKNOWN_GATEWAY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Target {
    /// Reach the gateway through this broker, and not through its data folder
    #[arg(long, value_name = "URL", display_order = 110)]
    broker: Option<String>,
    #[command(flatten)]
    login: Login,
    /// With --broker: the gateway's name in its topics
    #[arg(
        id = "gateway",
        long = "name",
        env = "WEIR_NAME",
        default_value = "main",
        value_name = "NAME",
        value_parser = broker::gateway_name,
        display_order = 114
    )]
    name: String,
    /// With --broker: how long to wait for the answer
    #[arg(long, default_value = "2m", value_name = "DURATION", display_order = 115)]
    timeout: model::Duration,
}

impl Target {
    /// Sends a request, tells the warnings in its answer, and fails if it was refused.
    pub fn send(
        self,
        data: &Path,
        levels: String,
        payload: impl Into<Bytes>,
    ) -> anyhow::Result<Verdict> {
        let request = Request { levels, payload: payload.into() };
        let is_setting = request.levels.starts_with("config/") || request.levels == ROLLBACK;
        let verdict = match self.broker.as_deref().map(broker::url).transpose()? {
            None => Client::new(data)?.change(request)?,
            Some(url) => {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                let login = self.login.at(&url)?;
                let patience = Duration::try_from_secs_f64(self.timeout.secs()).unwrap_or_default();
                let exchange = exchange(url, &login, &self.name, request);
                runtime.block_on(async { timeout(patience, exchange).await }).map_err(|_| {
                    anyhow!(
                        "the gateway {:?} has not answered in {}; it may still do what was asked",
                        self.name,
                        self.timeout
                    )
                })??
            }
        };
        verdict.warnings.iter().for_each(|text| tell(format_args!("warning: {}", Printable(text))));
        let cause = match (&verdict.error, &verdict.waits_for) {
            (None, _) if verdict.ok => return Ok(verdict),
            (Some(cause), Some(lack)) => format!("{cause}; it is tried again once {lack} is set"),
            (cause, _) => cause.clone().unwrap_or_else(|| "it was refused".to_owned()),
        };
        Err(if is_setting {
            ConfigError::new(cause).into()
        } else {
            anyhow!(Printable(cause).to_string())
        })
    }
}

async fn exchange(
    url: BrokerUrl,
    login: &Connection,
    gateway: &str,
    Request { levels, payload }: Request,
) -> anyhow::Result<Verdict> {
    let prefix = topic::prefix(gateway);
    let [asked, answered, status] = [levels.clone(), answer_levels(&levels), "status".to_owned()]
        .map(|it| prefix.clone() + &it);
    let mut client = Visitor::connect(url.clone(), login).await?;
    // A broker sends what it retains before it answers the next subscription.
    for filter in [&status, &asked, &answered] {
        // A login that may only write requests can still send one.
        match client.subscribe(filter).await {
            Err(refusal) if *filter == answered => return Err(refusal.into()),
            _ => {}
        }
    }
    let retained: Vec<_> = client.arrived().collect();
    let kept = |topic: &str| retained.iter().find(|message| message.topic == topic);
    let state = kept(&status).and_then(|status| {
        serde_json::from_slice::<serde_json::Value>(&status.payload).ok()?.get("state").cloned()
    });
    if state.as_ref().is_some_and(|state| state == "offline") {
        bail!("the gateway {gateway:?} at {url} is offline");
    }

    let is_retained = levels.starts_with("config/") && kept(&asked).is_some();
    let request = Publication { topic: asked, payload, ..Publication::default() };
    client.publish(&request).await?;
    let answer = answer(&mut client, &answered, Digest::of(&request.payload));
    let verdict = match state {
        Some(_) => answer.await?,
        None => timeout(UNKNOWN_GATEWAY, answer).await.map_err(|_| {
            anyhow!(
                "{url} has no status of a gateway {gateway:?}, and no answer came; is --name right?"
            )
        })??,
    };
    // The retained item would otherwise come back at the gateway's next connection.
    if is_retained && (verdict.ok || verdict.waits_for.is_some()) {
        client.publish(&Publication { retain: true, ..request }).await?;
    }
    client.close().await;
    Ok(verdict)
}

/// The next answer on a topic that is about this payload, or about one too large to be hashed.
async fn answer(client: &mut Visitor, topic: &str, payload: Digest) -> anyhow::Result<Verdict> {
    loop {
        let message = client.next().await?;
        if message.topic == topic && message.retention == Retention::Live {
            let verdict: Verdict =
                serde_json::from_slice(&message.payload).context("the answer cannot be read")?;
            if verdict.sha256.as_ref().map_or(!verdict.ok, |it| *it == payload.to_string()) {
                return Ok(verdict);
            }
        }
    }
}
