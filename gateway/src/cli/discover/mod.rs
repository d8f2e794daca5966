//! `weir discover`: what is on a broker, and a configuration to start from.

mod guess;
mod hearing;
mod patterns;
mod profiles;
mod report;
mod sample;
mod trial;

use std::io::{self, Write};
use std::path::PathBuf;

use super::broker::{self, Login};
use super::tell;
use crate::model::topic::TopicFilter;
use crate::model::{Duration, Map, Text};
use sample::{Sample, Topics};

#[derive(clap::Args)]
pub struct Args {
    /// What `mosquitto_sub -F %j` or `%J` wrote, gzipped or not; `-` is standard input
    #[arg(value_name = "CAPTURE", required_unless_present = "broker")]
    captures: Vec<PathBuf>,
    /// The broker to listen to, if there is no capture
    #[arg(long, env = "WEIR_BROKER", hide_env_values = true, value_name = "URL")]
    broker: Option<String>,
    /// How long to listen. Ctrl-C ends it early
    #[arg(long = "for", value_name = "DURATION", default_value = "1m", value_parser = span)]
    span: std::time::Duration,
    /// Look only at these topics. It may be given again
    #[arg(long, value_name = "FILTER", default_value = "#")]
    topic: Vec<TopicFilter>,
    #[command(flatten)]
    login: Login,
}

/// Messages of one kind, and what to do about them.
struct Finding<'a> {
    /// What they are, in a few words.
    title: String,
    /// What else there is to say.
    detail: String,
    /// Their topics.
    topics: Topics<'a>,
    /// A name and the keys for a source that reads them.
    source: Option<(Text, Map)>,
    /// Whether a profile or a decoder knows them.
    is_known: bool,
}

fn span(text: &str) -> Result<std::time::Duration, String> {
    let span = std::time::Duration::try_from_secs_f64(text.parse::<Duration>()?.secs());
    span.map_err(|_| "it cannot be negative".to_owned())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut sample = Sample::new(args.topic.clone());
    match args.broker.filter(|_| args.captures.is_empty()) {
        Some(url) => {
            let url = broker::url(&url)?;
            let login = args.login.at(&url)?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(hearing::listen(url, &login, &args.topic, args.span, &mut sample))?;
        }
        None => args.captures.iter().try_for_each(|path| hearing::read(path, &mut sample))?,
    }
    tell(&sample);
    let all = sample.topics();
    anyhow::ensure!(!all.is_empty(), "no message of a device was found");
    let mut left = all.clone();
    let mut findings = profiles::fit(&all, &mut left)?;
    findings.extend(guess::sort_out(&all, left)?);
    tell(report::summary(&findings));
    Ok(io::stdout().write_all(report::configuration(&findings).as_bytes())?)
}
