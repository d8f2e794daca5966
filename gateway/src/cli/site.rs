//! The site that a command asks about: its history, and its time zone.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use crate::cli::print::excerpt;
use crate::cli::when::When;
use crate::cli::{tell, wrong_call};
use crate::config;
use crate::daemon::control::Client;
use crate::daemon::system_time;
use crate::model::{Alert, Event, Printable, Text, Time};
use crate::store::{
    Answer, Bookmark, Case, ChangePage, ContextPage, ContextSlot, Cursor, EventPage, EventPlace,
    Filter, Lookup, Page, Query, Stats, Trace,
};

const MISMATCH: &str = "the gateway answered another question than was asked";

pub struct Site {
    client: Client,
    timezone: TimeZone,
    pub timezone_name: Text,
}

impl Site {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut client = Client::new(folder)?;
        let Answer::Timezone(name) = client.ask(Query::Timezone)? else { bail!(MISMATCH) };
        let known = name.and_then(|name| match config::timezone(&name) {
            Some(timezone) => Some((timezone, name)),
            None => {
                let name = Printable(name);
                tell(format_args!("The time zone {name} is not known here, so times are in UTC."));
                None
            }
        });
        let (timezone, timezone_name) = known.unwrap_or((TimeZone::UTC, "UTC".into()));
        Ok(Self { client, timezone, timezone_name })
    }

    pub fn alerts(&mut self, filter: &Filter, from: Option<Cursor>, limit: usize) -> Result<Page> {
        let query = Query::Alerts { filter: filter.clone(), from, limit };
        let Answer::Alerts(page) = self.client.ask(query)? else { bail!(MISMATCH) };
        Ok(page)
    }

    /// Goes through all alerts that meet a filter, newest first.
    pub fn each_alert(&mut self, filter: &Filter, mut take: impl FnMut(Alert)) -> Result<()> {
        let mut next = Some(None);
        while let Some(from) = next {
            let page = self.alerts(filter, from, usize::MAX)?;
            page.alerts.into_iter().for_each(&mut take);
            next = page.next.map(Some);
        }
        Ok(())
    }

    /// The newest alert that meets a filter, from a cursor on.
    pub fn newest(&mut self, filter: &Filter, mut from: Option<Cursor>) -> Result<Option<Alert>> {
        loop {
            let Page { mut alerts, next } = self.alerts(filter, from, 1)?;
            if !alerts.is_empty() || next.is_none() {
                return Ok(alerts.pop());
            }
            from = next;
        }
    }

    pub fn oldest(&mut self, filter: &Filter) -> Result<Option<Alert>> {
        let mut from = None;
        loop {
            let query = Query::Oldest { filter: filter.clone(), from };
            let Answer::Oldest(mut page) = self.client.ask(query)? else { bail!(MISMATCH) };
            if !page.alerts.is_empty() || page.next.is_none() {
                return Ok(page.alerts.pop());
            }
            from = page.next;
        }
    }

    /// The stats of all alerts that meet a filter, in buckets that start at these times.
    pub fn stats(&mut self, filter: &Filter, starts: &[Time]) -> Result<Stats> {
        let (mut all, mut from) = (Stats::default(), None);
        loop {
            let query = Query::Stats { filter: filter.clone(), starts: starts.to_vec(), from };
            let Answer::Stats(stats, next) = self.client.ask(query)? else { bail!(MISMATCH) };
            all.add(*stats);
            if next.is_none() {
                return Ok(all);
            }
            from = next;
        }
    }

    pub fn changes(&mut self, filter: &Filter, from: Option<Bookmark>) -> Result<ChangePage> {
        let query = Query::Changes { filter: filter.clone(), from };
        let Answer::Changes(page) = self.client.ask(query)? else { bail!(MISMATCH) };
        Ok(page)
    }

    pub fn contexts(
        &mut self,
        name: Option<Text>,
        from: Option<ContextSlot>,
    ) -> Result<ContextPage> {
        let query = Query::Contexts { name, from };
        let Answer::Contexts(page) = self.client.ask(query)? else { bail!(MISMATCH) };
        Ok(page)
    }

    pub fn outputs(&mut self, span: Range<Time>, from: Option<EventPlace>) -> Result<EventPage> {
        let query = Query::Outputs { span, from };
        let Answer::Outputs(page) = self.client.ask(query)? else { bail!(MISMATCH) };
        Ok(page)
    }

    pub fn trace(&mut self, event: Arc<Event>) -> Result<Trace> {
        let Answer::Trace(trace) = self.client.ask(Query::Trace(event))? else { bail!(MISMATCH) };
        Ok(trace)
    }

    /// The one alert whose id starts so.
    pub fn case(&mut self, id: &str) -> Result<Case> {
        let Answer::Alert(lookup) = self.client.ask(Query::Alert(id.into()))? else {
            bail!(MISMATCH)
        };
        match lookup {
            Lookup::Found(case) => Ok(*case),
            Lookup::Unknown => {
                bail!(
                    "no alert has an id that starts with {id:?}; `weir alerts list` shows the ids"
                )
            }
            Lookup::Ambiguous { alerts, more } => {
                let mut text =
                    format!("several alerts have an id that starts with {id:?}; give more of it");
                for alert in alerts {
                    let (raised, message) = (self.time(alert.raised), excerpt(&alert.message, 60));
                    write!(text, "\n  {}  {raised}  {}  {message}", alert.id, alert.rule)?;
                }
                bail!("{text}{}", if more { "\n  and more" } else { "" })
            }
        }
    }

    /// Places `--since` and `--until` by the clock and the site's zone.
    pub fn span(
        &self,
        since: Option<When>,
        until: Option<When>,
    ) -> Result<(Option<Time>, Option<Time>)> {
        let now = self.local(system_time());
        let span = |flag, when: Option<When>| {
            let span = when.map(|when| when.span(&now)).transpose();
            span.map_err(|error| wrong_call(format_args!("{flag}: {error}")))
        };
        let since = span("--since", since)?.map(|span| span.start);
        let until = span("--until", until)?.map(|span| span.end);
        if let Some((since, _)) = since.zip(until).filter(|(since, until)| since >= until) {
            let since = self.time(since);
            return Err(wrong_call(format_args!("--since ({since}) is after --until; swap them")));
        }
        Ok((since, until))
    }

    pub fn timezone(&self) -> &TimeZone {
        &self.timezone
    }

    pub fn local(&self, time: Time) -> ZonedDateTime {
        time.timestamp().to_zoned_datetime(self.timezone.clone())
    }

    /// What to add to the format of times that are shown together: their offset, if the clocks
    /// changed between them.
    pub fn offset_format(&self, times: impl IntoIterator<Item = Time>) -> &'static str {
        let mut offsets = times.into_iter().map(|time| self.timezone.to_offset(time.timestamp()));
        let first = offsets.next();
        if offsets.all(|offset| Some(offset) == first) { "" } else { "%:z" }
    }

    /// A time as tables show it: with its offset, if the clocks showed it twice.
    pub fn time(&self, time: Time) -> String {
        let local = self.local(time);
        let is_repeated = self.timezone.to_ambiguous_timestamp(local.datetime()).is_ambiguous();
        local.strftime(if is_repeated { "%F %T%:z" } else { "%F %T" }).to_string()
    }
}
