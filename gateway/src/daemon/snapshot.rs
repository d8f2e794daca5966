//! What `weir status` is told of a gateway: by the gateway, or from the file that it leaves.

use serde::{Deserialize, Serialize};

use super::clock::system_time;
use super::machine::Running;
use super::status::Status;
use crate::model::{Counts, Text, Time};
use crate::pipeline::SourceReport;

/// A gateway at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// That moment.
    pub at: Time,
    /// The gateway's name.
    pub gateway: Text,
    /// As on its `status` topic.
    pub state: Text,
    /// The revision in force.
    pub revision: u64,
    /// Events before this time are late.
    pub watermark: Time,
    /// What it has taken in.
    pub counts: Counts,
    /// The sources that it has heard.
    pub sources: Vec<SourceReport>,
}

impl Snapshot {
    pub(super) fn of(Running { revision, pipeline, .. }: &mut Running, status: &Status) -> Self {
        let (state, watermark) = status.state();
        Self {
            at: system_time(),
            gateway: revision.gateway.clone(),
            state: state.into(),
            revision: revision.number,
            watermark,
            counts: pipeline.counts(),
            sources: pipeline.sources(),
        }
    }
}
