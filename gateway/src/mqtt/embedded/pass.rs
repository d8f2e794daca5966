//! Asks the door's hooks what a client may do.

use std::sync::Arc;

use rmqtt::acl::AuthInfo;
use rmqtt::codec::v3::ConnectAckReason as OldReason;
use rmqtt::codec::v5::{ConnectAckReason, SubscribeAckReason, SubscriptionOptions};
use rmqtt::context::ServerContext;
use rmqtt::hook::Hook;
use rmqtt::session::Session;
use rmqtt::types::{
    self, ConnectInfo, From as Sender, Id, ListenerConfig, Publish, PublishResult, SessionSubs,
    Subscribe, TopicFilter,
};

use super::post::Owner;

/// A client that was let in.
pub struct Pass {
    hook: Arc<dyn Hook>,
    sender: Sender,
}

impl Pass {
    pub async fn ask(
        context: &ServerContext,
        listener: ListenerConfig,
        connect: Arc<ConnectInfo>,
    ) -> Result<Self, ConnectAckReason> {
        let hooks = context.extends.hook_mgr();

        let (answer, superuser, rights) =
            hooks.client_authenticate(&connect, listener.allow_anonymous).await;
        match answer {
            _ if answer.success() => {}
            types::ConnectAckReason::V5(reason) => return Err(reason),
            types::ConnectAckReason::V3(OldReason::BadUserNameOrPassword) => {
                return Err(ConnectAckReason::BadUserNameOrPassword);
            }
            types::ConnectAckReason::V3(_) => return Err(ConnectAckReason::NotAuthorized),
        }
        Self::new(context, listener, connect, superuser, rights).await
    }

    /// That of a session's absent owner, for asking what its rights are now.
    pub async fn of_absent(
        context: &ServerContext,
        listener: ListenerConfig,
        Owner { username, client }: &Owner,
    ) -> Result<Self, ConnectAckReason> {
        let id = Id::new(0, 0, None, None, (**client).into(), username.as_deref().map(Into::into));
        Self::new(context, listener, ConnectInfo::V5(id, Box::default()).into(), false, None).await
    }

    /// Hooks know a client by a session of the library's, which is given nothing to keep.
    async fn new(
        context: &ServerContext,
        listener: ListenerConfig,
        connect: Arc<ConnectInfo>,
        superuser: bool,
        rights: Option<AuthInfo>,
    ) -> Result<Self, ConnectAckReason> {
        let (hooks, id) = (context.extends.hook_mgr(), connect.id().clone());
        let fitter = context.extends.fitter_mgr().await.create(
            connect.clone(),
            id.clone(),
            listener.clone(),
        );
        let session = Session::new(
            id.clone(),
            context.clone(),
            0,
            listener,
            fitter,
            rights,
            std::num::NonZeroU16::MIN,
            0,
            connect,
            false,
            superuser,
            true,
            0,
            SessionSubs::new(),
            None,
            None,
        );
        let hook = hooks.hook(session.await.map_err(|_| ConnectAckReason::ServerUnavailable)?);

        Ok(Self { hook, sender: Sender::from_custom(id) })
    }

    pub async fn may_publish(&self, publish: &Publish) -> Result<(), PublishResult> {
        let verdict = self.hook.message_publish_check_acl(publish).await;
        if verdict.is_allow() { Ok(()) } else { Err(verdict.pub_res()) }
    }

    pub async fn may_subscribe(
        &self,
        filter: &TopicFilter,
        options: &SubscriptionOptions,
    ) -> Result<(), SubscribeAckReason> {
        let subscribe = Subscribe::from_v5(filter, options, false, false, None)
            .map_err(|_| SubscribeAckReason::TopicFilterInvalid)?;
        match self.hook.client_subscribe_check_acl(&subscribe).await {
            Some(verdict) if verdict.failure() => Err(verdict.ack_reason),
            _ => Ok(()),
        }
    }

    /// A hook withholds a message by calling it expired.
    pub async fn may_read(&self, publish: &mut Publish) -> bool {
        let properties = publish.properties.take();
        let verdict = self.hook.message_expiry_check(self.sender.clone(), publish).await;
        publish.properties = properties;
        !verdict.is_expiry()
    }
}
