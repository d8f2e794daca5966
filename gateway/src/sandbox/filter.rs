//! A filter, as the engine calls it, on a filter plugin.

use wasmtime::component::ResourceAny;

use super::instance::Instance;
use super::unpack::Unpacker;
use super::wit::{self, filter};
use super::{Plugin, Setup};
use crate::model::plugin::{
    Condition, Fault, FilterNeeds, Running, SavedState, StartError, Verdict, Verdicts,
};
use crate::model::{Batch, ContextReader, Text};

pub struct Filter {
    instance: Instance,
    plugin: filter::Guest,
    filter: ResourceAny,
}

impl Filter {
    pub fn start(
        component: &Plugin,
        exports: &filter::GuestIndices,
        setup: &Setup,
        saved: Option<&SavedState>,
    ) -> Result<Self, StartError> {
        let mut instance = Instance::new(component, setup);
        let plugin = instance.call(|store| {
            let made = component.pre.instantiate(&mut *store)?;
            exports.load(store, &made)
        })?;
        let filter = instance
            .start(saved, |store| plugin.filter().call_start(store, &wit::setup(setup, saved)))??;
        Ok(Self { instance, plugin, filter })
    }
}

impl Running<FilterNeeds, Verdicts> for Filter {
    fn needs(&mut self) -> Result<FilterNeeds, Fault> {
        let needs =
            self.instance.call(|store| self.plugin.filter().call_needs(store, self.filter))?;
        Ok(FilterNeeds {
            values: needs.values,
            key: needs.key.into(),
            accepts_late: needs.accepts_late,
            stepwise: self.instance.needs_moment,
        })
    }

    fn feed(&mut self, batch: &Batch, contexts: &mut ContextReader) -> Result<Verdicts, Fault> {
        let filter = self.plugin.filter();
        let verdicts = self
            .instance
            .feed(batch, contexts, |store, batch| filter.call_judge(store, self.filter, batch))?;
        let unpack = &mut Unpacker::default();
        Ok(Verdicts {
            each: verdicts
                .each
                .into_iter()
                .map(|it| verdict(it, unpack))
                .collect::<Result<_, _>>()?,
            evicted: verdicts.evicted,
        })
    }

    fn condition(&self) -> Condition {
        self.instance.condition()
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        self.instance
            .save(|store, cursor| self.plugin.filter().call_save(store, self.filter, cursor))
    }
}

fn verdict(verdict: filter::Verdict, unpack: &mut Unpacker) -> Result<Verdict, Fault> {
    Ok(match verdict {
        filter::Verdict::Pass => Verdict::Pass,
        filter::Verdict::Drop => Verdict::Drop,
        filter::Verdict::Rewrite(filter::Rewrite { set, remove }) => Verdict::Rewrite(
            unpack.named_values(set)?,
            remove.into_iter().map(Text::from).collect(),
        ),
    })
}
