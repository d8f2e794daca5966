//! The embedded broker's retained messages, kept in memory.

use std::time::Duration;

use async_trait::async_trait;
use rmqtt::retain::{DefaultRetainStorage, RetainStorage};
use rmqtt::types::{Retain, TopicFilter, TopicName};
use tracing::debug;

use super::MAX_LEVELS;
use crate::model::Printable;

/// The library's own store, which it ships switched off.
#[derive(Default)]
pub(super) struct Retained(DefaultRetainStorage);

#[async_trait]
impl RetainStorage for Retained {
    fn enable(&self) -> bool {
        true
    }

    /// Never fails, since that would cut off the sender of a message that the gateway has taken.
    async fn set(
        &self,
        topic: &TopicName,
        message: Retain,
        expiry: Option<Duration>,
    ) -> rmqtt::Result<()> {
        let expiry = expiry.filter(|expiry| !expiry.is_zero());
        if topic.split('/').count() > MAX_LEVELS
            || self.0.set_with_timeout(topic, message, expiry).await.is_err()
        {
            debug!("the embedded broker cannot retain a message on {}", Printable(&**topic));
        }
        Ok(())
    }

    async fn get(&self, filter: &TopicFilter) -> rmqtt::Result<Vec<(TopicName, Retain)>> {
        self.0.get_message(filter).await
    }

    async fn count(&self) -> isize {
        self.0.count().await
    }

    async fn max(&self) -> isize {
        self.0.max().await
    }
}
