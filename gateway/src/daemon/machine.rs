//! The pipeline under the configuration that the journal last put in force.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use tracing::error;

use super::builder::{Builder, Built};
use super::routes::Routing;
use super::understudy::Understudy;
use crate::config::{Checked, Config};
use crate::engine::Watch;
use crate::model::{Event, Output, Record, RecordId, Revision, Text, Time, WarmUp};
use crate::mqtt::Interest;
use crate::pipeline::{Lookout, Pipeline, Predecessor};
use crate::store::JournalHandle;
use crate::store::checkpoint::{Checkpoint, Head};

/// A change that was made ready elsewhere, so that its record holds up nothing.
pub struct Prepared {
    pub built: Built,
    pub understudy: Option<Understudy>,
    /// Gets the rules that start afresh, once it is in force.
    pub done: mpsc::Sender<Vec<Text>>,
}

/// Where a prepared change waits for its record.
#[derive(Clone, Default)]
pub struct Hatch(Arc<Mutex<Option<Prepared>>>);

impl Hatch {
    pub fn put(&self, prepared: Prepared) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(prepared);
    }

    fn take(&self, revision: &Revision) -> Option<Prepared> {
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.take_if(|prepared| prepared.built.revision == *revision)
    }
}

/// A revision, running.
pub struct Running {
    pub revision: Revision,
    pub config: Config,
    pub pipeline: Pipeline,
    pub as_predecessor: Predecessor,
    /// The text of each rule, by its name.
    pub texts: Arc<BTreeMap<Text, Text>>,
    /// The types of the events that its rules can make.
    pub makes: BTreeSet<Text>,
}

pub struct Machine {
    pub builder: Arc<Builder>,
    hatch: Hatch,
    journal: JournalHandle,
    pub running: Option<Running>,
    /// The routes that come into force with each [`Output::Rules`] that is yet to be drained.
    pub routings: VecDeque<Routing>,
    /// A configuration has come into force, and no checkpoint has been asked for since.
    pub has_changed: bool,
    /// Who looks on, once there is a pipeline.
    pub watch: Option<Watch>,
    /// What a start has checked, so that a recovery under the same revision need not build it again.
    pub checked: Option<Built>,
    /// The topics that configurations so far have asked for.
    interest: Option<Interest>,
}

/// Whoever waits for a change that will not come into force any more is let go.
impl Drop for Machine {
    fn drop(&mut self) {
        self.hatch.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Machine {
    pub fn new(builder: Arc<Builder>, hatch: Hatch, journal: JournalHandle) -> Self {
        Self {
            builder,
            hatch,
            journal,
            running: None,
            routings: VecDeque::new(),
            has_changed: false,
            watch: None,
            checked: None,
            interest: None,
        }
    }

    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.running.as_ref().map(|running| &running.pipeline)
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
            (Record::Configure { .. }, _) if self.builder.skipped().contains(&id) => {}
            (Record::Configure { at, revision, warm_up }, _) => {
                // Refusing to start would leave the site without any alarm at all.
                if let Err(cause) = self.configure(id, at, *revision, warm_up.as_deref()) {
                    error!(
                        "the configuration of {at} cannot be run again, so what its rules were \
                         waiting for is lost: {cause:#}"
                    );
                }
            }
            (record, Some(running)) => running.pipeline.push(id, &record),
            (_, None) => {}
        }
    }

    pub fn drain(&mut self) -> Vec<Output> {
        self.running.as_mut().map(|running| running.pipeline.drain()).unwrap_or_default()
    }

    /// Has the pipeline say which record it works on, or no longer.
    pub fn look_out(&mut self, lookout: Option<Lookout>) {
        if let Some(running) = &mut self.running {
            running.pipeline.look_out(lookout);
        }
    }

    /// The state after a drain, when the records before `position` have been pushed.
    pub fn save(&mut self, position: RecordId) -> Option<Checkpoint> {
        let Running { revision, pipeline, .. } = self.running.as_mut()?;
        let subscribed = self.interest.iter().flat_map(Interest::filters_so_far).collect();
        let head = Head { position, revision: revision.clone(), subscribed };
        Some(Checkpoint { head, pipeline: pipeline.save() })
    }

    /// Goes on from a checkpoint, under the configuration and plugins of its time.
    pub fn restore(&mut self, Checkpoint { head, pipeline }: Checkpoint) -> anyhow::Result<()> {
        let Built { revision, config, program } = self.build(head.revision)?;
        let (as_predecessor, texts) = (program.as_predecessor(), program.texts.clone());
        let makes = program.makes.clone();
        let (mut pipeline, afresh) = Pipeline::restore(program, pipeline);
        if !afresh.is_empty() {
            let rewarmed = self.rewarm(&mut pipeline, afresh, &revision, head.position);
            rewarmed.unwrap_or_else(|cause| error!("no warm-up: {cause:#}"));
        }
        self.interest = Some(Interest::of(&config).after_filters(head.subscribed));
        self.put_in_force(Running { revision, config, pipeline, as_predecessor, texts, makes });
        Ok(())
    }

    fn build(&mut self, revision: Revision) -> Checked<Built> {
        match self.checked.take_if(|built| built.revision == revision) {
            // The recovery may have found another record to skip.
            Some(built) => Ok(Built {
                program: built.program.skipping(self.builder.skipped().clone()),
                ..built
            }),
            None => self.builder.rebuild(revision),
        }
    }

    /// Warms up rules whose plugins could not read their own state, on the records before `end`.
    fn rewarm(
        &self,
        pipeline: &mut Pipeline,
        rules: Vec<Text>,
        revision: &Revision,
        end: RecordId,
    ) -> anyhow::Result<()> {
        let built = self.builder.rebuild(revision.clone())?;
        let past = self.journal.first_time()?.unwrap_or(Time::MAX)..pipeline.watermark();
        let context = |name: &Text| {
            let is_named = |event: &&Arc<Event>| event.kind.strip_prefix("context.") == Some(name);
            pipeline.contexts().filter(is_named).cloned().collect()
        };
        let Some(warm_up) = built.program.warm_up_of(rules, past, context) else { return Ok(()) };
        let mut understudy = Understudy::start(&self.builder, &built, &warm_up, &self.journal)?;
        understudy.run_to(end)?;
        pipeline.rewarm(understudy.warming);
        Ok(())
    }

    fn put_in_force(&mut self, mut running: Running) {
        if let Some(watch) = self.watch.take() {
            running.pipeline.watch(watch);
        }
        self.routings.push_back(Routing::of(&running.config, &running.revision));
        self.running = Some(running);
    }

    fn configure(
        &mut self,
        record: RecordId,
        at: Time,
        revision: Revision,
        warm_up: Option<&WarmUp>,
    ) -> anyhow::Result<()> {
        let (built, understudy, done) = match self.hatch.take(&revision) {
            Some(Prepared { built, understudy, done }) => (built, understudy, Some(done)),
            None => (self.build(revision)?, None, None),
        };
        let warming = warm_up.map(|warm_up| -> anyhow::Result<_> {
            let start = || Understudy::start(&self.builder, &built, warm_up, &self.journal);
            let mut understudy = understudy.map_or_else(start, Ok)?;
            understudy.run_to(record)?;
            Ok(understudy.warming)
        });
        let warming =
            warming.and_then(|it| it.inspect_err(|cause| error!("no warm-up: {cause:#}")).ok());
        let Built { revision, config, program } = built;
        let (as_predecessor, texts) = (program.as_predecessor(), program.texts.clone());
        let makes = program.makes.clone();
        self.builder.forget_others(&revision);
        self.interest = Some(self.with_history(Interest::of(&config)));
        let (pipeline, afresh) = match self.running.take() {
            Some(Running { mut pipeline, .. }) => {
                let afresh = pipeline.configure(at, program, warming);
                (pipeline, afresh)
            }
            None => (Pipeline::new(program, Some(at)), Vec::new()),
        };
        self.put_in_force(Running { revision, config, pipeline, as_predecessor, texts, makes });
        self.has_changed = true;
        done.map(|done| done.send(afresh));
        Ok(())
    }
}
