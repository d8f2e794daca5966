//! The alerts about children that are not heard, or not in time.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::daemon::bell::Bell;
use crate::daemon::trouble::Trouble;
use crate::model::{Notice, Severity, Text, topic};
use crate::pipeline::{ChildLink, ChildReport, Pipeline};

#[derive(Default)]
pub struct RollCall(BTreeMap<Text, Trouble>);

impl RollCall {
    /// It is for a pipeline at the end of the journal, since an old silence is no news.
    pub fn take(&mut self, pipeline: &Pipeline, runner: &Arc<Bell>) {
        let mut gone = std::mem::take(&mut self.0);
        for ChildReport { name, link, .. } in pipeline.children() {
            let mut trouble = gone.remove(&name).unwrap_or_else(|| {
                let about = topic::own_source(&name);
                Trouble::new(Notice::LINK, about, Severity::Critical, runner.clone())
            });
            match link {
                ChildLink::Up => trouble.mend(),
                ChildLink::Awaited => {}
                ChildLink::Behind => trouble.tell(|| {
                    format!(
                        "the gateway {name} is further behind than this one waits, so its outputs \
                         are late; if that lasts, raise [stability] max_window here above its own"
                    )
                }),
                ChildLink::CutOff => trouble.tell(|| {
                    format!(
                        "the gateway {name} is not heard: it is stopped, or its link is cut, or its \
                         [upstream] does not lead here"
                    )
                }),
            }
            self.0.insert(name, trouble);
        }
        gone.values_mut().for_each(Trouble::mend);
    }
}
