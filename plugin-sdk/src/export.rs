//! Joins a plugin to the exports of its component, and to the gateway's imports.

use std::cell::RefCell;

use weir_expr::{Duration, Position, Section, Site, Time, Value, pack};

use crate::wit::decoder_world::exports::weir::plugin::decoder;
use crate::wit::filter_world::exports::weir::plugin::filter;
use crate::wit::pattern_world::exports::weir::plugin::{inspect, pattern};
use crate::wit::pattern_world::weir::plugin::{host, types};
use crate::wit::{Batch, Chunk, Description, Level, NamedValues, Place, Setup, StartError};
use crate::{Decoder, Filter, Host, Pattern, SettingKeys};

/// Makes the crate a pattern plugin, given a type that is a [`Pattern`](crate::Pattern).
#[macro_export]
macro_rules! export_pattern {
    ($plugin:ty) => {
        $crate::export_in!(pattern_world, Pattern, $plugin);
    };
}

/// Makes the crate a filter plugin, given a type that is a [`Filter`](crate::Filter).
#[macro_export]
macro_rules! export_filter {
    ($plugin:ty) => {
        $crate::export_in!(filter_world, Filter, $plugin);
    };
}

/// Makes the crate a decoder plugin, given a type that is a [`Decoder`](crate::Decoder).
#[macro_export]
macro_rules! export_decoder {
    ($plugin:ty) => {
        $crate::export_in!(decoder_world, Decoder, $plugin);
    };
}

/// Makes the crate a pattern plugin, given a type that is [`Keyed`](crate::Keyed).
#[macro_export]
macro_rules! export_keyed {
    ($plugin:ty) => {
        $crate::export_pattern!($crate::KeyedRule<$plugin>);
    };
}

/// Makes the crate a filter plugin, given a type that is a [`KeyedFilter`](crate::KeyedFilter).
#[macro_export]
macro_rules! export_keyed_filter {
    ($plugin:ty) => {
        $crate::export_filter!($crate::KeyedJudge<$plugin>);
    };
}

/// Natively there is nothing to export, but the plugin is still checked and counts as used.
#[doc(hidden)]
#[macro_export]
macro_rules! export_in {
    ($world:ident, $kind:ident, $plugin:ty) => {
        #[allow(unsafe_code, dead_code)]
        const _: () = {
            struct Component;
            impl $crate::export::Package for Component {
                type Plugin = $plugin;
            }
            impl $crate::wit::about_world::exports::weir::plugin::about::Guest for Component {
                fn describe() -> $crate::wit::Description {
                    $crate::export::description(
                        env!("CARGO_PKG_VERSION"),
                        env!("CARGO_PKG_DESCRIPTION"),
                        <$plugin as $crate::$kind>::SETTINGS,
                    )
                }
            }
            #[cfg(target_arch = "wasm32")]
    $crate::wit::$world::export!(Component with_types_in $crate::wit::$world);
            #[cfg(target_arch = "wasm32")]
    $crate::wit::about_world::export!(Component with_types_in $crate::wit::about_world);
        };
    };
}

/// Stands for the author's crate, in which the macros make one.
pub trait Package {
    /// Its plugin.
    type Plugin;
}

/// What a plugin says of itself.
pub fn description(version: &str, summary: &str, settings: SettingKeys) -> Description {
    let setting = |(name, help): &(&str, &str)| types::Setting {
        name: (*name).to_owned(),
        help: (*help).to_owned(),
        extras: Vec::new(),
    };
    Description {
        version: version.to_owned(),
        summary: summary.to_owned(),
        settings: settings.iter().map(setting).collect(),
        extras: Vec::new(),
    }
}

/// A plugin as the resource that its component exports.
pub struct Exported<P>(RefCell<P>);

impl<P> Exported<P> {
    /// Without WASI a panic would say nothing, so it is told to the gateway's log.
    fn begin(start: impl FnOnce() -> Result<P, StartError>) -> Result<Self, StartError> {
        std::panic::set_hook(Box::new(|panic| host::log(Level::Error, &panic.to_string())));
        Ok(Self(start()?.into()))
    }
}

impl<C: Package<Plugin: Pattern>> pattern::Guest for C {
    type Rule = Exported<C::Plugin>;
}

impl<P: Pattern> pattern::GuestRule for Exported<P> {
    fn start(setup: Setup) -> Result<pattern::Rule, StartError> {
        Self::begin(|| P::start(setup, &Gateway)).map(pattern::Rule::new)
    }

    fn needs(&self) -> pattern::Needs {
        self.0.borrow().needs()
    }

    fn advance(&self, batch: Batch) -> pattern::Progress {
        self.0.borrow_mut().advance(&batch, &Gateway)
    }

    fn save(&self, cursor: u64) -> Chunk {
        self.0.borrow().save(cursor)
    }
}

impl<C: Package<Plugin: Pattern>> inspect::Guest for C {
    fn waiting(
        rule: pattern::RuleBorrow,
        key: Option<Vec<u8>>,
        limit: u32,
    ) -> Option<Vec<inspect::Pending>> {
        rule.get::<Exported<C::Plugin>>().0.borrow().waiting(key.as_deref(), limit as usize)
    }
}

impl<C: Package<Plugin: Filter>> filter::Guest for C {
    type Filter = Exported<C::Plugin>;
}

impl<F: Filter> filter::GuestFilter for Exported<F> {
    fn start(setup: Setup) -> Result<filter::Filter, StartError> {
        Self::begin(|| F::start(setup, &Gateway)).map(filter::Filter::new)
    }

    fn needs(&self) -> filter::Needs {
        self.0.borrow().needs()
    }

    fn judge(&self, batch: Batch) -> filter::Verdicts {
        self.0.borrow_mut().judge(&batch, &Gateway)
    }

    fn save(&self, cursor: u64) -> Chunk {
        self.0.borrow().save(cursor)
    }
}

impl<C: Package<Plugin: Decoder>> decoder::Guest for C {
    type Decoder = Exported<C::Plugin>;
}

impl<D: Decoder> decoder::GuestDecoder for Exported<D> {
    fn start(setup: Setup) -> Result<decoder::Decoder, StartError> {
        Self::begin(|| D::start(setup, &Gateway)).map(decoder::Decoder::new)
    }

    fn decode(
        &self,
        messages: Vec<decoder::Message>,
        bytes: Vec<u8>,
        _: NamedValues,
    ) -> Vec<Result<decoder::Decoded, String>> {
        let mut decoder = self.0.borrow_mut();
        messages.iter().map(|message| decoder.decode(message, &bytes, &Gateway)).collect()
    }

    fn save(&self, cursor: u64) -> Chunk {
        self.0.borrow().save(cursor)
    }
}

/// The real host, reached through the component's imports.
struct Gateway;

fn imported(section: Section) -> host::Section {
    match section {
        Section::Zones => host::Section::Zones,
        Section::Devices => host::Section::Devices,
        Section::Subjects => host::Section::Subjects,
    }
}

impl Site for Gateway {
    fn attribute(&self, section: Section, name: &str, attribute: &str) -> Value {
        pack::read_value(&host::attribute(imported(section), name, attribute)).unwrap_or_default()
    }

    fn utc_offset(&self, time: Time) -> Duration {
        Duration::from_micros(host::utc_offset(time.micros()))
    }
}

impl Host for Gateway {
    fn log(&self, level: Level, message: &str) {
        host::log(level, message);
    }

    fn names(&self, section: Section) -> Vec<String> {
        host::names(imported(section))
    }

    fn distance_to_zone(&self, position: Position, zone: &str) -> Option<f64> {
        host::distance_to_zone(&pack::value_bytes(&position.into()), zone)
    }

    fn next_offset_change(&self, after: Time) -> Option<Time> {
        host::next_offset_change(after.micros()).map(Time::from_micros)
    }

    fn context(&self, name: &str, key: &Value, at: Place) -> Value {
        pack::read_value(&host::context(name, &pack::value_bytes(key), at)).unwrap_or_default()
    }
}
