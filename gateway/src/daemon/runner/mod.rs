//! Feeds the journal to the pipeline. Running it again after a restart and following it live are
//! the same loop, so both give the same outputs.

mod inquest;
mod pace;
mod recovery;
mod roll_call;
#[cfg(test)]
mod simulation;

use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use tokio::sync::watch;

use self::inquest::{Inquest, Marker};
use self::pace::Pace;
use self::roll_call::RollCall;
use crate::daemon::announcer::Announcer;
use crate::daemon::bell::{Bell, Call};
use crate::daemon::clerk::Docket;
use crate::daemon::clock::system_time;
use crate::daemon::home_assistant::HomeAssistant;
use crate::daemon::keeper::Order;
use crate::daemon::lull::Lull;
use crate::daemon::machine::{Machine, Running};
use crate::daemon::monitor::Vitals;
use crate::daemon::outbox::{Outboxes, Post};
use crate::daemon::own_alerts::OwnAlerts;
use crate::daemon::routes::Router;
use crate::daemon::saver::Saver;
use crate::daemon::snapshot::Snapshot;
use crate::daemon::status::Status;
use crate::model::{Notice, Output, Record, RecordId, Severity, Text, Time};
use crate::mqtt::Load;
use crate::store::{Destination, JournalError, JournalHandle, JournalReader, Outgoing};

/// The bytes of journal between two drains. Some hundreds of messages spread the cost of a call
/// into a plugin, and their outputs take little memory.
const STEP: u64 = 128 << 10;
/// While records come closer together than this, the thread is not woken for each.
const REST: Duration = Duration::from_millis(1);
/// With more bytes than this unread, the gateway says that it is catching up.
const BEHIND: u64 = 8 << 20;

pub struct Runner {
    pub machine: Machine,
    pub journal: JournalHandle,
    pub reader: JournalReader,
    /// The history already has the outputs of the records before this.
    pub stored: RecordId,
    pub announcer: Announcer,
    pub own_alerts: OwnAlerts,
    pub keeper: Arc<SyncSender<Order>>,
    pub saver: Saver,
    pub load: Load,
    pub router: Router,
    pub outboxes: Arc<Outboxes>,
    pub lull: Arc<Lull>,
    pub docket: Docket,
    /// Those of other threads, which go out with the next step.
    pub notices: Vec<Output>,
    /// The time zone that the history has.
    pub timezone: Text,
    pub deadline: watch::Sender<Option<Time>>,
    pub status: watch::Sender<Status>,
    pub own: Own,
}

/// What a runner keeps for itself.
#[derive(Default)]
pub struct Own {
    /// From the recovery on.
    inquest: Option<Inquest>,
    pace: Pace,
    roll_call: RollCall,
    home_assistant: HomeAssistant,
}

impl Runner {
    /// Runs the journal to its end.
    pub fn catch_up(&mut self) -> anyhow::Result<()> {
        while self.step()? {}
        Ok(())
    }

    /// Follows the journal until it is told to stop. What it has not read by then, the next start does.
    pub fn follow(&mut self, bell: &Arc<Bell>) -> anyhow::Result<()> {
        let mut last_read = Instant::now();
        loop {
            let stopping = bell.is_stopping();
            for call in bell.calls() {
                match call {
                    Call::Retained => self.repeat_retained(),
                    Call::Notice(notice) => self.notices.push(Output::Notice(notice)),
                    Call::Mended(rule, about) => {
                        self.notices.retain(|output| !matches!(output, Output::Notice(it) if it.subject() == (rule, &about)));
                        self.own_alerts.mended(rule, about, system_time());
                    }
                    Call::Checkpoint => self.saver.hurry(),
                    Call::Snapshot(asker) => drop(asker.send(self.snapshot())),
                    Call::Vitals(asker) => drop(asker.send(self.vitals())),
                    Call::Pulse(asker) => _ = asker.send(()),
                }
            }
            let (start, now) = (self.reader.position(), Instant::now());
            let has_more = self.step()?;
            if let Some(pipeline) = self.machine.pipeline().filter(|_| !has_more) {
                self.own.roll_call.take(pipeline, bell);
            }
            let is_dense = self.reader.position() > start
                && now - std::mem::replace(&mut last_read, now) < 2 * REST;
            match has_more {
                _ if stopping => return Ok(()),
                true => {}
                false if is_dense => thread::sleep(REST),
                false => bell.wait(self.longest_rest()),
            }
        }
    }

    /// The gateway as of the last step.
    pub fn snapshot(&mut self) -> Option<Snapshot> {
        let status = self.status.borrow().clone();
        self.machine.running.as_mut().map(|running| Snapshot::of(running, &status))
    }

    fn vitals(&self) -> Option<Box<Vitals>> {
        let (running, status) = (self.machine.running.as_ref()?, self.status.borrow().clone());
        let own = Vec::from_iter(self.own_alerts.alerts());
        Some(Vitals::of(running, status, &own, self.unread(), self.outboxes.waiting()).into())
    }

    /// The bytes of journal that it has yet to run.
    fn unread(&self) -> u64 {
        self.journal.end().0.saturating_sub(self.reader.position().0)
    }

    /// How long it may be until there is something to do without a record.
    fn longest_rest(&self) -> Option<Duration> {
        let announcing =
            self.announcer.due().map(|due| due.saturating_duration_since(Instant::now()));
        let clearing = self.own_alerts.due().map(|due| {
            Duration::try_from_secs_f64((due - system_time()).secs()).unwrap_or_default()
        });
        announcing.into_iter().chain(clearing).min()
    }

    fn repeat_retained(&mut self) {
        self.own.home_assistant.repeat();
        let Some(pipeline) = self.machine.pipeline() else { return };
        for (alert, raised) in pipeline.active_alerts().chain(self.own_alerts.active()) {
            self.announcer.repeat(alert, &raised);
        }
        pipeline.contexts().for_each(|event| self.announcer.event(event));
    }

    /// Takes some records through the pipeline, and says whether the journal may have more.
    fn step(&mut self) -> anyhow::Result<bool> {
        let start = self.reader.position();
        let (is_old, full) = (start < self.stored, RecordId(start.0 + STEP));
        // A step ends where the history does, so that its outputs are all old or all new.
        let end = if is_old { full.min(self.stored) } else { full };
        let (end, marker) =
            self.own.inquest.as_mut().map_or((end, None), |it| it.begin(start..end));
        let began = Instant::now();
        let outputs = self.run_to(end, marker)?;
        self.own.inquest.iter_mut().for_each(Inquest::end);
        if is_old {
            self.machine.routings.drain(..).for_each(|routing| self.router.switch(routing));
            self.discovery(&outputs);
        } else {
            let outputs = self.with_own_alerts(outputs);
            self.hand_over(outputs)?;
        }
        self.router.tell_carriers();
        let reached = self.reader.position();
        if std::mem::take(&mut self.machine.has_changed) {
            // Then no start has to do its warm-up again.
            self.saver.hurry();
        }
        if self.saver.is_due(reached) {
            self.save();
        }
        if reached >= full {
            self.own.pace.note(reached.0 - start.0, began.elapsed());
        }
        self.report();
        Ok(reached >= end)
    }

    /// The outputs of the records before `end`. With a marker, it says at each which it is at.
    fn run_to(
        &mut self,
        end: RecordId,
        marker: Option<Arc<Marker>>,
    ) -> anyhow::Result<Vec<Output>> {
        let mut outputs = Vec::new();
        while self.reader.position() < end {
            let (id, record) = match self.reader.next() {
                Some(Ok(found)) => found,
                Some(Err(damage @ JournalError::Damaged { .. })) => {
                    // The keeper raises the alert, once it has set the segment aside.
                    tracing::warn!("{damage}");
                    continue;
                }
                Some(Err(error)) => return Err(error.into()),
                None => break,
            };
            let Some(marker) = marker.clone() else {
                self.machine.push(id, record);
                continue;
            };
            if let Record::Configure { .. } = record {
                marker.at_slow(id);
            } else {
                self.machine.look_out(Some(Box::new(move |record| marker.at(record))));
            }
            self.machine.push(id, record);
            outputs.append(&mut self.machine.drain());
            self.machine.look_out(None);
        }
        let last = self.machine.drain();
        Ok(if outputs.is_empty() { last } else { outputs.into_iter().chain(last).collect() })
    }

    fn save(&mut self) {
        if let Some(checkpoint) = self.machine.save(self.reader.position()) {
            self.saver.save(checkpoint);
        }
    }

    /// Leaves a checkpoint from which the next start has nothing to run again.
    pub fn save_last(&mut self) {
        if self.saver.wait() < self.reader.position() {
            self.save();
            self.saver.wait();
        }
    }

    fn complain(&mut self, about: &'static str, severity: Severity, message: String) {
        let (rule, about) = (Notice::STORAGE, Text::new_static(about));
        self.notices.push(Output::Notice(Notice::Trouble { rule, about, severity, message }));
    }

    fn with_own_alerts(&mut self, mut outputs: Vec<Output>) -> Vec<Output> {
        outputs.append(&mut self.notices);
        if let Some(pipeline) = self.machine.pipeline() {
            self.own_alerts.follow(&mut outputs, pipeline, system_time());
        }
        outputs
    }

    /// The messages that outputs make for Home Assistant.
    fn discovery(&mut self, outputs: &[Output]) -> Vec<Outgoing> {
        let Some(running) = &self.machine.running else { return Vec::new() };
        self.own.home_assistant.follow(outputs, running, self.own_alerts.alerts())
    }

    /// The messages that outputs make, in their order for each destination.
    fn post(&mut self, outputs: &[Output]) -> Post {
        let (now, mut post) = (Instant::now(), Post::new());
        // First, so that an entity has its new kind before a value of that kind comes.
        self.discovery(outputs).into_iter().for_each(|message| self.announcer.add(message));
        for output in outputs {
            if let Output::Rules(_) = output
                && let Some(routing) = self.machine.routings.pop_front()
            {
                self.router.switch(routing);
            }
            self.announcer.announce(output, now);
            self.router.route(output, |destination, message| match destination {
                Destination::Broker => self.announcer.add(message),
                other => post.entry(other).or_default().push(message),
            });
        }
        let published = Some(self.announcer.take(now)).filter(|messages| !messages.is_empty());
        post.extend(published.map(|messages| (Destination::Broker, messages)));
        post
    }

    fn hand_over(&mut self, outputs: Vec<Output>) -> anyhow::Result<()> {
        let messages = self.post(&outputs);
        if outputs.is_empty() && messages.is_empty() {
            return Ok(());
        }
        // The history first: whoever sees an alert may at once ask to have it explained.
        let position = self.reader.position();
        let obeyed = outputs.iter().filter_map(|output| match output {
            Output::Obeyed(obeyed) => Some((**obeyed).clone()),
            _ => None,
        });
        let obeyed: Vec<_> = obeyed.collect();
        let timezone = self.machine.pipeline().map(|pipeline| &pipeline.site().timezone_name);
        if let Some(timezone) = timezone.filter(|timezone| **timezone != self.timezone) {
            self.timezone = timezone.clone();
            self.order(Order::Timezone(timezone.clone()))?;
        }
        self.order(Order::Keep { outputs, messages: messages.clone(), position })?;
        if !messages.is_empty() {
            self.outboxes.extend(messages);
            self.lull.call();
        }
        obeyed.into_iter().for_each(|obeyed| self.docket.close(obeyed));
        Ok(())
    }

    fn order(&self, order: Order) -> anyhow::Result<()> {
        self.keeper.send(order).map_err(|_| anyhow!("the history takes no more outputs"))
    }

    fn report(&self) {
        let Some(Running { pipeline, config, revision, .. }) = &self.machine.running else {
            return;
        };
        let next = pipeline.next_deadline();
        self.deadline.send_if_modified(|deadline| std::mem::replace(deadline, next) != next);
        let unread = self.unread();
        self.load.set_backlog(self.own.pace.time_for(unread));
        // These change too often to be news. They go out with the next status.
        self.status.send_if_modified(|status| {
            status.counts = pipeline.counts();
            status.backlog = pipeline.backlog();
            status.watermark = pipeline.watermark();
            status.longest_wait = config.stability.longest_wait();
            status.revision = revision.number;
            status.dropped = self.load.dropped();
            status.behind = unread > BEHIND;
            false
        });
    }
}
