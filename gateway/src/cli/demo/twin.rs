//! What a gateway that goes by order of arrival would make of the same messages: a second pipeline
//! with the same rules, whose sources do not read the time in a message.

use weir_expr::Field;

use crate::config::Config;
use crate::model::{Alert, Document, Duration, Output, Record, RecordId, Text, Time};
use crate::pipeline::{Components, Pipeline, Program};
use crate::sandbox::Sandbox;

pub struct Twin {
    pub gateway: Text,
    pub window: Duration,
    pipeline: Pipeline,
    records: u64,
}

impl Twin {
    pub fn new(documents: &[Document], sandbox: &Sandbox) -> anyhow::Result<Self> {
        let mut config = Config::parse(documents)?;
        for source in &mut config.sources {
            source.fields.retain(|(field, _)| *field != Field::Time);
        }
        let (gateway, window) = (config.gateway.clone(), config.stability.longest_wait());
        let components = Components::gather(&config)?;
        let pipeline = Pipeline::new(Program::check(config, &components, sandbox)?, None);
        Ok(Self { gateway, window, pipeline, records: 0 })
    }

    pub fn push(&mut self, record: &Record) {
        self.records += 1;
        self.pipeline.push(RecordId(self.records), record);
    }

    /// The alerts that it has raised since it was last asked.
    pub fn raised_by(&mut self, now: Time) -> Vec<Alert> {
        self.push(&Record::Clock(now));
        let raised = |output| match output {
            Output::Alert(change) if change.event.as_ref()?.kind == "alert.raised" => {
                Some(change.alert)
            }
            _ => None,
        };
        self.pipeline.drain().into_iter().filter_map(raised).collect()
    }
}
