//! Puts each login, subscription and message to the test, at the library's hooks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rmqtt::codec::v5::SubscribeAckReason;
use rmqtt::context::ServerContext;
use rmqtt::hook::{Handler, HookResult, Parameter, ReturnType, Type};
use rmqtt::types::{AuthResult, ConnectInfo, Id, Publish, PublishAclResult, SubscribeAclResult};
use tracing::warn;

use super::allowance::Allowance;
use super::passwords::{Passwords, Verdict};
use super::rights::{Reserved, Rights};
use crate::config::Connection;
use crate::model::{Printable, Text};

pub const HOOKS: [Type; 5] = [
    Type::ClientAuthenticate,
    Type::SessionCreated,
    Type::ClientSubscribeCheckAcl,
    Type::MessagePublishCheckAcl,
    Type::MessageExpiryCheck,
];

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
    /// The broker, from its first session on. It knows whose each session is.
    broker: OnceLock<ServerContext>,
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
            broker: OnceLock::new(),
            logins: Log::new(),
            topics: Log::new(),
        })
    }

    /// The name that a client logs in with. Without users, it means nothing.
    fn name<'a>(&self, id: &'a Id) -> Option<&'a str> {
        id.username.as_deref().filter(|name| !name.is_empty() && !self.users.is_empty())
    }

    fn rights(&self, id: &Id) -> Option<&Rights> {
        self.name(id).map_or(self.anonymous.as_ref(), |name| self.users.get(name))
    }

    async fn admit(&self, client: &ConnectInfo) -> AuthResult {
        let id = client.id();
        if let Some(name) = self.name(id) {
            let (from, password) = (id.remote_addr.map(|it| it.ip()), client.password().cloned());
            let verdict =
                self.passwords.check(from, name, password.unwrap_or_default(), Instant::now);
            let cause = match verdict.await {
                Verdict::Right => None,
                Verdict::Wrong => Some("the name or the password is wrong"),
                Verdict::TooManyFailures => Some("too many logins have failed; it must wait"),
            };
            if let Some(cause) = cause {
                self.logins.tell(|| format!("refused {}: {cause}", self.who(id)));
                return AuthResult::BadUsernameOrPassword;
            }
        }
        // The library publishes a will without asking, so it is judged now.
        let will = client.last_will().and_then(|will| Publish::try_from(will).ok());
        let cause = if self.rights(id).is_none() {
            "it needs a login".to_owned()
        } else if let Some(denied) = will.and_then(|will| self.denial(id, &will)) {
            format!("its last will is {denied}")
        } else if self.is_anothers(id).await {
            format!("the client id {} is another user's", shown(&id.client_id))
        } else {
            return AuthResult::Allow(false, None);
        };
        self.logins.tell(|| format!("refused {}: {cause}", self.who(id)));
        AuthResult::NotAuthorized
    }

    /// Whether the client id is another user's name, or that of another user's session.
    async fn is_anothers(&self, id: &Id) -> bool {
        let name = self.name(id);
        if self.users.contains_key(&*id.client_id) && name != Some(&*id.client_id) {
            return true;
        }
        let Some(broker) = self.broker.get() else { return false };
        let session = broker.extends.shared().await.entry(id.clone()).session();
        session.is_some_and(|session| self.name(&session.id) != name)
    }

    /// What is wrong with a message, if anything is.
    fn denial(&self, id: &Id, message: &Publish) -> Option<String> {
        let (topic, reserved) = (&*message.topic, &self.reserved);
        let Some(rights) = self.rights(id).filter(|it| it.may_publish(topic, reserved)) else {
            return Some(format!("on {}, where it may not publish", shown(topic)));
        };
        let response = message.properties.as_ref()?.response_topic.as_deref()?;
        (reserved.is_request(topic) && !rights.may_be_answered_on(response, reserved))
            .then(|| format!("to be answered on {}, which is not its own to read", shown(response)))
    }

    fn may_receive(&self, id: &Id, filter: &str) -> bool {
        self.rights(id).is_some_and(|rights| rights.may_receive(filter))
    }

    /// An unknown name is not shown, since it may be a password that was typed in the wrong field.
    fn who(&self, id: &Id) -> String {
        let from = id.remote_addr.map(|it| format!(" at {}", it.ip())).unwrap_or_default();
        match self.name(id) {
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

pub struct Hook(pub Arc<Guard>);

#[async_trait]
impl Handler for Hook {
    async fn hook(&self, parameter: &Parameter, earlier: Option<HookResult>) -> ReturnType {
        let guard = &self.0;
        let last_word = match parameter {
            Parameter::ClientAuthenticate(client) => match guard.admit(client).await {
                allowed @ AuthResult::Allow(..) => {
                    return (true, Some(HookResult::AuthResult(allowed)));
                }
                refused => Some(HookResult::AuthResult(refused)),
            },
            Parameter::SessionCreated(session) => {
                guard.broker.get_or_init(|| session.scx.clone());
                None
            }
            // Hanging up would make the client send it again for ever, ahead of what it may send.
            Parameter::MessagePublishCheckAcl(session, message) => {
                guard.denial(&session.id, message).map(|denied| {
                    let who = || guard.who(&session.id);
                    guard.topics.tell(|| format!("dropped a message of {}: it is {denied}", who()));
                    HookResult::PublishAclResult(PublishAclResult::rejected(false, None))
                })
            }
            Parameter::ClientSubscribeCheckAcl(session, wish)
                if !guard.may_receive(&session.id, &wish.topic_filter) =>
            {
                let (who, filter) = (guard.who(&session.id), shown(&wish.topic_filter));
                guard.topics.tell(|| format!("refused {who} a subscription to {filter}"));
                let refusal = SubscribeAclResult::new_failure(SubscribeAckReason::NotAuthorized);
                Some(HookResult::SubscribeAclResult(refusal))
            }
            // The only hook that every delivery passes, retained or queued, and that can stop it.
            Parameter::MessageExpiryCheck(session, _, message)
                if !guard.may_receive(&session.id, &message.topic) =>
            {
                Some(HookResult::MessageExpiry)
            }
            _ => None,
        };
        (last_word.is_none(), last_word.or(earlier))
    }
}

/// Lines of one kind, and how many of them were left out.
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
