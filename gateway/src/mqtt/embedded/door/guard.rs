//! Puts each login, subscription and message to the test.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rmqtt_codec::types::Publish;
use rmqtt_codec::v5::{Connect, ConnectAckReason};
use tracing::warn;

use super::Caller;
use super::allowance::Allowance;
use super::passwords::{Passwords, Verdict};
use super::rights::{Reserved, Rights};
use crate::config::Connection;
use crate::model::{Printable, Text};

/// How many refusals of one kind the log shows.
const LOGGED: Allowance = Allowance::new(20, Duration::from_secs(6));
/// The bytes of a client's text that it shows.
const MAX_SHOWN: usize = 200;

pub struct Guard {
    users: BTreeMap<Text, Rights>,
    /// Those of a client without a login, if it is let in.
    anonymous: Option<Rights>,
    reserved: Reserved,
    passwords: Passwords,
    /// Apart, so that strangers at the door cannot hide that a device is losing its events.
    logins: Log,
    topics: Log,
}

impl Guard {
    pub fn new(connection: &Connection, gateway: &str) -> Result<Self, String> {
        let users = connection.users.iter().map(|user| {
            let rights = Rights::new(&user.publish, &user.subscribe, gateway)
                .map_err(|cause| format!("broker.users.{}.publish: {cause}", user.name))?;
            Ok((user.name.clone(), rights))
        });
        let users: BTreeMap<_, _> = users.collect::<Result<_, String>>()?;
        // Where there are no users, `[gateway] control` alone says which requests are taken.
        let open =
            ["config/#", "command/#", "command/rollback"].map(|it| format!("weir/{gateway}/{it}"));
        let (anonymous, routed) = match users.is_empty() {
            true => {
                (Rights::new(&[&open[..], &["#".into()]].concat(), &["#"], gateway), Vec::new())
            }
            false => (Rights::new(&["#"], &[""; 0], gateway), connection.routed.clone()),
        };
        Ok(Self {
            users,
            anonymous: Some(anonymous?).filter(|_| connection.allow_anonymous == Some(true)),
            reserved: Reserved::new(gateway, routed),
            passwords: Passwords::new(connection),
            logins: Log::new(),
            topics: Log::new(),
        })
    }

    /// The name that a client logs in with. Without users, it means nothing.
    fn name<'a>(&self, caller: Caller<'a>) -> Option<&'a str> {
        caller.username.filter(|name| !name.is_empty() && !self.users.is_empty())
    }

    fn rights(&self, caller: Caller) -> Option<&Rights> {
        self.name(caller).map_or(self.anonymous.as_ref(), |name| self.users.get(name))
    }

    pub async fn admit(
        &self,
        caller: Caller<'_>,
        connect: &Connect,
        will: Option<&Publish>,
    ) -> Result<(), ConnectAckReason> {
        let (name, client) = (self.name(caller), &*connect.client_id);
        if let Some(name) = name {
            let password = connect.password.clone().unwrap_or_default();
            let cause =
                match self.passwords.check(caller.address, name, password, Instant::now).await {
                    Verdict::Right => None,
                    Verdict::Wrong => Some("the name or the password is wrong"),
                    Verdict::TooManyFailures => Some("too many logins have failed; it must wait"),
                };
            if let Some(cause) = cause {
                self.refuse(caller, cause);
                return Err(ConnectAckReason::BadUserNameOrPassword);
            }
        }
        if self.rights(caller).is_none() {
            self.refuse(caller, "it needs a login");
        } else if let Some(denied) = will.and_then(|will| self.denial(caller, will)) {
            self.refuse(caller, &format!("its last will is {denied}"));
        } else if self.users.contains_key(client) && name != Some(client) {
            self.refuse_client_id(caller, client);
        } else {
            return Ok(());
        }
        Err(ConnectAckReason::NotAuthorized)
    }

    pub fn refuse_client_id(&self, caller: Caller, client: &str) {
        self.refuse(caller, &format!("the client id {} is another user's", shown(client)));
    }

    fn refuse(&self, caller: Caller, cause: &str) {
        self.logins.tell(|| format!("refused {}: {cause}", self.who(caller)));
    }

    pub fn may_publish(&self, caller: Caller, message: &Publish) -> bool {
        let Some(denied) = self.denial(caller, message) else { return true };
        self.topics.tell(|| format!("dropped a message of {}: it is {denied}", self.who(caller)));
        false
    }

    pub fn may_subscribe(&self, caller: Caller, filter: &str) -> bool {
        let may = self.may_receive(caller, filter);
        if !may {
            let who = || self.who(caller);
            self.topics.tell(|| format!("refused {} a subscription to {}", who(), shown(filter)));
        }
        may
    }

    /// What is wrong with a message, if anything is.
    fn denial(&self, caller: Caller, message: &Publish) -> Option<String> {
        let (topic, reserved) = (&*message.topic, &self.reserved);
        let Some(rights) = self.rights(caller).filter(|it| it.may_publish(topic, reserved)) else {
            return Some(format!("on {}, where it may not publish", shown(topic)));
        };
        let response = message.properties.as_ref()?.response_topic.as_deref()?;
        (reserved.is_request(topic) && !rights.may_be_answered_on(response, reserved))
            .then(|| format!("to be answered on {}, which is not its own to read", shown(response)))
    }

    pub fn may_receive(&self, caller: Caller, filter: &str) -> bool {
        self.rights(caller).is_some_and(|rights| rights.may_receive(filter))
    }

    /// An unknown name is not shown, since it may be a password that was typed in the wrong field.
    fn who(&self, caller: Caller) -> String {
        let from = caller.address.map(|it| format!(" at {it}")).unwrap_or_default();
        match self.name(caller) {
            Some(name) if self.users.contains_key(name) => {
                format!("the user {}{from}", shown(name))
            }
            Some(_) => format!("an unknown user{from}"),
            None => format!("an anonymous client{from}"),
        }
    }
}

fn shown(text: &str) -> String {
    format!("\"{}\"", Printable(&text[..text.floor_char_boundary(MAX_SHOWN)]))
}

struct Log(Mutex<(Allowance, u64)>);

impl Log {
    fn new() -> Self {
        Self(Mutex::new((LOGGED, 0)))
    }

    fn tell(&self, line: impl FnOnce() -> String) {
        let (allowance, left_out) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        if allowance.is_spent(now) {
            *left_out += 1;
            return;
        }
        allowance.spend(now);
        match std::mem::take(left_out) {
            0 => warn!("{}", line()),
            count => warn!("{} (and {count} before it that are not in the log)", line()),
        }
    }
}
