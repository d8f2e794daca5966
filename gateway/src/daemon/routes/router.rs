//! Gives each output to the routes, and to the gateway above, that are in force at its place in the
//! stream.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;
use tokio::sync::watch;

use super::Books;
use super::books::about;
use super::shape::View;
use crate::config::{Config, Rights, Route, SiteModel, Target, Upstream};
use crate::model::{Address, Alert, Event, Notice, Output, Revision, Text};
use crate::store::{Destination, Outgoing, codec};

/// The routes of one revision, with all that they read.
pub struct Routing {
    pub(super) gateway: Text,
    pub(super) rights: Rights,
    pub(super) site: Arc<SiteModel>,
    pub(super) routes: Vec<Arc<Route>>,
    pub(super) upstream: Option<Arc<Upstream>>,
    /// The items that are not in the files.
    pub(super) remote: BTreeSet<Address>,
}

impl Routing {
    pub fn of(config: &Config, revision: &Revision) -> Self {
        Self {
            gateway: config.gateway.clone(),
            rights: config.rights.clone(),
            site: config.site.clone(),
            routes: config.routes.clone(),
            upstream: config.upstream.clone(),
            remote: revision.overrides.keys().cloned().collect(),
        }
    }
}

/// A route to a webhook, as it was last in force.
#[derive(Clone)]
pub struct Hook {
    pub route: Arc<Route>,
    pub routing: Arc<Routing>,
    pub is_removed: bool,
}

pub type Hooks = BTreeMap<Text, Hook>;

pub struct Router {
    routing: Option<Arc<Routing>>,
    /// The hooks as they are now, if the carriers have yet to hear of them.
    news: Option<Hooks>,
    hooks: watch::Sender<Hooks>,
    books: Books,
}

impl Router {
    pub fn new(books: Books) -> Self {
        Self { routing: None, news: None, hooks: watch::Sender::default(), books }
    }

    pub fn hooks(&self) -> watch::Receiver<Hooks> {
        self.hooks.subscribe()
    }

    /// The outputs from here on go through these routes.
    pub fn switch(&mut self, routing: Routing) {
        let routing = Arc::new(routing);
        let hooks = self.news.get_or_insert_with(|| self.hooks.borrow().clone());
        hooks.values_mut().for_each(|hook| hook.is_removed = true);
        for route in routing.routes.iter().filter(|route| route.webhook().is_some()) {
            let hook = Hook { route: route.clone(), routing: routing.clone(), is_removed: false };
            hooks.insert(route.name.clone(), hook);
        }
        self.books.keep_only(routing.routes.iter().map(|route| &route.name));
        self.routing = Some(routing);
    }

    /// Tells the carriers of the switches so far. What came before those must be in the outboxes.
    pub fn tell_carriers(&mut self) {
        if let Some(hooks) = self.news.take() {
            self.hooks.send_replace(hooks);
        }
    }

    /// Makes the messages of an output. One for a webhook holds the output itself, and gets its
    /// shape as it is sent: so no secret is stored, and mending a route mends its backlog.
    pub fn route(&self, output: &Output, mut send: impl FnMut(Destination, Outgoing)) {
        let (Some(routing), Some(event)) = (&self.routing, output.published()) else { return };
        let view = View::new(event, routing, None);
        let alert = if let Output::Alert(change) = output { Some(&change.alert) } else { None };
        if routing.upstream.as_ref().is_some_and(|upstream| view.is_for(&upstream.on))
            && !alert.is_some_and(is_about_uplink)
        {
            let payload = json!(event).to_string().into();
            send(
                Destination::Upstream,
                Outgoing { payload, alert: alert.is_some(), ..Outgoing::default() },
            );
        }
        let broken = alert.filter(|_| is_about_route(event)).map(|alert| alert.key.to_string());
        for route in routing.routes.iter().filter(|route| view.is_for(&route.on)) {
            if broken.as_ref().is_some_and(|broken| about(&route.name) == *broken) {
                continue;
            }
            let message = Outgoing { alert: alert.is_some(), ..Outgoing::default() };
            let made = match &route.target {
                Target::Topic(target) => view.topic(target).map(|topic| {
                    let message = Outgoing {
                        topic,
                        payload: view.body(route).0,
                        retain: target.retain,
                        qos: target.qos,
                        route: Some(route.name.clone()),
                        expires: route.max_age.map(|age| event.time + age),
                        ..message
                    };
                    (Destination::Broker, message)
                }),
                Target::Webhook(_) => codec::encode(event).map_err(|it| it.to_string()).map(|it| {
                    let message = Outgoing { payload: it.into(), ..message };
                    (Destination::Webhook(route.name.clone()), message)
                }),
            };
            match made {
                Ok((destination, message)) => send(destination, message),
                Err(cause) => self.books.fail(&route.name, broken.is_some(), &cause),
            }
        }
    }
}

/// It could arrive only when it is over, and the gateway above has its own.
fn is_about_uplink(alert: &Alert) -> bool {
    alert.rule == Notice::LINK && alert.key.to_string() == Notice::UPSTREAM
}

pub(super) fn is_about_route(event: &Event) -> bool {
    event.rule().is_some_and(|rule| rule == Notice::ROUTE)
}
