//! A filter, as the engine calls it, on a filter plugin.

use wasmtime::component::ResourceAny;

use super::Setup;
use super::host::Host;
use super::instance::Instance;
use super::wit::{self, FilterPlugin, FilterPluginPre, filter};
use crate::model::plugin::{
    Fault, FilterNeeds, Running, SavedState, StartError, Verdict, Verdicts,
};
use crate::model::{Batch, ContextReader, Text};

pub struct Filter {
    instance: Instance,
    plugin: FilterPlugin,
    filter: ResourceAny,
}

impl Filter {
    pub fn start(
        pre: &FilterPluginPre<Host>,
        setup: &Setup,
        saved: Option<&SavedState>,
    ) -> Result<Self, StartError> {
        let mut instance = Instance::new(pre.engine(), setup);
        let plugin = instance.call(|store| pre.instantiate(store))?;
        let filter = instance.attempt(saved.is_some(), |store| {
            plugin.weir_plugin_filter().filter().call_start(store, &wit::setup(setup, saved))
        })??;
        Ok(Self { instance, plugin, filter })
    }
}

impl Running<FilterNeeds, Verdicts> for Filter {
    fn needs(&mut self) -> Result<FilterNeeds, Fault> {
        let needs = self.instance.call(|store| {
            self.plugin.weir_plugin_filter().filter().call_needs(store, self.filter)
        })?;
        Ok(FilterNeeds {
            values: needs.values,
            key: needs.key.into(),
            accepts_late: needs.accepts_late,
        })
    }

    fn feed(&mut self, batch: &Batch, contexts: &mut ContextReader) -> Result<Verdicts, Fault> {
        let filter = self.plugin.weir_plugin_filter().filter();
        let verdicts = self
            .instance
            .feed(batch, contexts, |store, batch| filter.call_judge(store, self.filter, batch))?;
        Ok(Verdicts {
            each: verdicts.each.into_iter().map(verdict).collect::<Result<_, _>>()?,
            evicted: verdicts.evicted,
        })
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        self.instance.save(|store, cursor| {
            self.plugin.weir_plugin_filter().filter().call_save(store, self.filter, cursor)
        })
    }
}

fn verdict(verdict: filter::Verdict) -> Result<Verdict, Fault> {
    Ok(match verdict {
        filter::Verdict::Pass => Verdict::Pass,
        filter::Verdict::Drop => Verdict::Drop,
        filter::Verdict::Rewrite(filter::Rewrite { set, remove }) => {
            Verdict::Rewrite(wit::named_values(set)?, remove.into_iter().map(Text::from).collect())
        }
    })
}
