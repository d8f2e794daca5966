//! The pipeline under the configuration that the journal last put in force.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tracing::error;

use crate::config::Config;
use crate::model::{Output, Record, RecordId, Revision, Text, Time};
use crate::mqtt::Interest;
use crate::pipeline::{Components, Pipeline, Program};
use crate::sandbox::Sandbox;
use crate::store::Folder;

pub struct Machine {
    folder: Folder,
    sandbox: Sandbox,
    /// The configuration in the files, which was checked before the folder was opened.
    prepared: Option<(Revision, Program)>,
    running: Option<(Revision, Pipeline)>,
    /// The topics that configurations so far have asked for.
    interest: Option<Interest>,
    /// The rules that the last change of configuration started afresh.
    pub afresh: Vec<Text>,
}

impl Machine {
    pub fn new(folder: Folder, sandbox: Sandbox, prepared: (Revision, Program)) -> Self {
        Self {
            folder,
            sandbox,
            prepared: Some(prepared),
            running: None,
            interest: None,
            afresh: Vec::new(),
        }
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.running.as_ref().map(|(_, pipeline)| pipeline)
    }

    pub fn revision(&self) -> Option<&Revision> {
        self.running.as_ref().map(|(revision, _)| revision)
    }

    /// An interest that knows what earlier runs have subscribed to.
    pub fn with_history(&mut self, interest: Interest) -> Interest {
        match self.interest.take() {
            Some(earlier) => interest.after(earlier),
            None => interest,
        }
    }

    pub fn push(&mut self, id: RecordId, record: Record) {
        match (record, &mut self.running) {
            (Record::Configure { at, revision }, _) => {
                // Refusing to start would leave the site without any alarm at all.
                if let Err(cause) = self.configure(at, revision) {
                    error!(
                        "the configuration of {at} cannot be run again, so what its rules were \
                         waiting for is lost: {cause:#}"
                    );
                }
            }
            (record, Some((_, pipeline))) => pipeline.push(id, &record),
            (_, None) => {}
        }
    }

    pub fn drain(&mut self) -> Vec<Output> {
        self.running.as_mut().map(|(_, pipeline)| pipeline.drain()).unwrap_or_default()
    }

    fn configure(&mut self, at: Time, revision: Revision) -> anyhow::Result<()> {
        let mut config = Config::parse(&revision.documents)?;
        config.gateway = revision.gateway.clone();
        self.interest = Some(self.with_history(Interest::of(&config)));
        let program = match self.prepared.take_if(|(prepared, _)| *prepared == revision) {
            Some((_, program)) => program,
            None => Program::check(config, &self.components(&revision)?, &self.sandbox)?,
        };
        let pipeline = match self.running.take() {
            Some((_, mut pipeline)) => {
                self.afresh = pipeline.configure(at, program);
                pipeline
            }
            None => Pipeline::new(program, Some(at)),
        };
        self.running = Some((revision, pipeline));
        Ok(())
    }

    fn components(&self, revision: &Revision) -> anyhow::Result<Components> {
        let mut components = BTreeMap::new();
        for (name, digest) in &revision.plugins {
            components.insert(name.clone(), Cow::Owned(self.folder.component(*digest)?));
        }
        Ok(Components(components))
    }
}
