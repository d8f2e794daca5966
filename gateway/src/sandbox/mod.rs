//! Runs plugins as WebAssembly components, in instances with a time limit and a memory cap.
//! This is the only module that names wasmtime.

mod cache;
mod compile;
mod console;
mod decoder;
mod describe;
mod filter;
mod host;
mod instance;
mod pattern;
mod ticker;
mod trace;
mod unpack;
mod wasi;
mod wit;
mod wrap;

use std::path::PathBuf;
use std::sync::Arc;

pub use compile::{COMPILE_COMMAND, serve_compile};
pub use describe::{About, Description, Kind};
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine};
pub use wrap::wrap;

use crate::config::{Limits, SiteModel};
use crate::model::plugin::{
    DecoderStarter, Fault, FilterNeeds, PatternNeeds, Progress, Starter, Verdicts,
};
use crate::model::{Duration, Map, Printable, Text};
use cache::{Cache, Code};
use host::Host;
use ticker::Ticker;

/// The major version of `weir:plugin`.
const INTERFACE: &str = "1";

/// What the first bytes of a file say that it is.
enum Form {
    Module,
    Component,
    Other,
}

impl Form {
    fn of(bytes: &[u8]) -> Self {
        match bytes {
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => Self::Module,
            [0, b'a', b's', b'm', ..] => Self::Component,
            _ => Self::Other,
        }
    }
}

/// Why a component cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The bytes are no WebAssembly.
    #[error("it is not a WebAssembly file")]
    NotWasm,
    /// The bytes are a core module.
    #[error("it is a core module, not a component; `weir plugin wrap MODULE OUT` makes one of it")]
    CoreModule,
    /// The compiler refused it, or could not be run.
    #[error("it does not compile: {0}; if the file is cut off or damaged, build or copy it again")]
    Compile(String),
    /// The system refused its compiled code.
    #[error("its code cannot be loaded: {0}; the gateway may be short of memory or address space")]
    Map(String),
    /// It was built for another major version of the interface.
    #[error(
        "it is built for weir:plugin@{0}, and this gateway runs {INTERFACE}.x; \
         build it again with the WIT that `weir plugin new` writes, or upgrade the gateway"
    )]
    Version(String),
    /// It imports what the gateway does not offer.
    #[error(
        "it needs what the gateway does not offer: {0}; \
         build it so that it imports only weir:plugin/host@{INTERFACE}.x and WASI 0.2"
    )]
    Import(String),
    /// It is one kind of plugin, and is used as another.
    #[error("it is a {is}, so it goes {}, not {}", is.place(), used_as.place())]
    WrongKind {
        /// What it is.
        is: Kind,
        /// What it is used as.
        used_as: Kind,
    },
    /// It does not export what it is used as.
    #[error(
        "it is no {kind} plugin of weir:plugin@{INTERFACE}.x: {reason}; `weir plugin new` shows how to write one"
    )]
    Export {
        /// What it is used as.
        kind: Kind,
        /// What is missing.
        reason: String,
    },
}

/// What a rule, filter or decoder is started with.
#[derive(Clone, Debug)]
pub struct Setup {
    /// `rules`, `filters` or `sources`.
    pub section: &'static str,
    /// Its name in that section.
    pub name: Text,
    /// The keys that are not the gateway's.
    pub settings: Map,
    /// Its `on` and `by`, where they are written.
    pub selection: Map,
    /// What it may use.
    pub limits: Limits,
    /// The aggregates in its templates.
    pub aggregates: Vec<Text>,
    /// Whether it takes late events, if the configuration says.
    pub accepts_late: Option<bool>,
    /// How much longer to keep its past if it does.
    pub late_span: Duration,
    /// Whether it is an immediate rule.
    pub immediate: bool,
    /// What it may ask about.
    pub site: Arc<SiteModel>,
}

/// Compiles and loads components.
pub struct Sandbox {
    linker: Linker<Host>,
    ticker: Ticker,
    compiler: PathBuf,
    cache: Option<Cache>,
}

/// A compiled component.
#[derive(Clone)]
pub struct Plugin {
    pre: InstancePre<Host>,
    ticker: Ticker,
    /// It can read a clock or draw a random number.
    needs_moment: bool,
    /// Where its rules live, if they may share instances.
    commons: Option<Arc<pattern::Commons>>,
}

impl Sandbox {
    /// A sandbox that compiles with this program, and keeps the results in the user's cache.
    pub fn new() -> anyhow::Result<Self> {
        Self::with(compile::this_program(), Cache::usual_folder())
    }

    /// A sandbox that compiles by running the `weir` at `compiler`, and keeps the results in `cache`.
    pub fn with(compiler: PathBuf, cache: Option<PathBuf>) -> anyhow::Result<Self> {
        let engine = engine()?;
        let mut linker = Linker::new(&engine);
        wit::InspectablePatternPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)
            .map_err(flat)?;
        let ticker = Ticker::start(&engine)?;
        Ok(Self {
            cache: cache.and_then(|folder| Cache::open(folder, &engine)),
            linker,
            ticker,
            compiler,
        })
    }

    /// Compiles a component, unless the cache has it.
    pub fn load(&self, bytes: &[u8]) -> Result<Plugin, LoadError> {
        match Form::of(bytes) {
            Form::Module => return Err(LoadError::CoreModule),
            Form::Other => return Err(LoadError::NotWasm),
            Form::Component => {}
        }
        let compile = || compile::in_child(&self.compiler, bytes);
        let compiled = self
            .cache
            .as_ref()
            .map_or_else(|| compile().map(Code::Bytes), |cache| cache.get_or_make(bytes, compile))
            .map_err(LoadError::Compile)?;
        // SAFETY: the bytes are what our own compiler made, just now or as the cache kept them: in a
        // folder that only this user can write, under a checksum, and only ever replaced whole.
        #[allow(unsafe_code)]
        let component = unsafe {
            let engine = self.linker.engine();
            match compiled {
                // A file system that is mounted `noexec` refuses the first way.
                Code::File(path) => Component::deserialize_file(engine, &path)
                    .or_else(|_| Component::deserialize(engine, std::fs::read(path)?)),
                Code::Bytes(bytes) => Component::deserialize(engine, bytes),
            }
        };
        let component = component.map_err(|error| LoadError::Map(format!("{error:#}")))?;
        self.link(&component)
    }

    fn link(&self, component: &Component) -> Result<Plugin, LoadError> {
        let Description { version, imports, .. } = Description::of(component);
        if let Some(other) = version.filter(|it| it.split('.').next() != Some(INTERFACE)) {
            return Err(LoadError::Version(Printable(other).to_string()));
        }
        let mut linker = self.linker.clone();
        let linked = wasi::link(&mut linker, component).and_then(|needs_moment| {
            let pre = linker.instantiate_pre(component)?;
            Ok(Plugin { pre, ticker: self.ticker.clone(), needs_moment, commons: None })
        });
        linked.map_err(|error| {
            let is_offered =
                |name: &str| name.starts_with("weir:plugin/") || wasi::interface(name).is_some();
            let unknown = imports.into_iter().find(|name| !is_offered(name));
            LoadError::Import(unknown.unwrap_or_else(|| format!("{error:#}")))
        })
    }
}

impl Plugin {
    /// The same plugin, whose rules share instances with each other where they can.
    pub fn sharing(&self) -> Self {
        Self { commons: Some(Arc::default()), ..self.clone() }
    }

    /// Starts rules on it.
    pub fn pattern(&self, setup: Setup) -> Result<Starter<PatternNeeds, Progress>, LoadError> {
        let (own, exports) = self.used_as(Kind::Pattern, wit::pattern::GuestIndices::new)?;
        let recipe = pattern::Recipe::new(own, exports, setup);
        Ok(Box::new(move |saved| Ok(Box::new(recipe.start(saved)?))))
    }

    /// Starts filters on it.
    pub fn filter(&self, setup: Setup) -> Result<Starter<FilterNeeds, Verdicts>, LoadError> {
        let (own, exports) = self.used_as(Kind::Filter, wit::filter::GuestIndices::new)?;
        Ok(Box::new(move |saved| {
            Ok(Box::new(filter::Filter::start(&own, &exports, &setup, saved)?))
        }))
    }

    /// Starts decoders on it.
    pub fn decoder(&self, setup: Setup) -> Result<DecoderStarter, LoadError> {
        let (own, exports) = self.used_as(Kind::Decoder, wit::decoder::GuestIndices::new)?;
        Ok(Box::new(move |saved| {
            Ok(Box::new(decoder::Decoder::start(&own, &exports, &setup, saved)?))
        }))
    }

    /// What it exports and imports. None of it is run.
    pub fn describe(&self) -> Description {
        Description::of(self.pre.component())
    }

    /// Asks it what it is, under the usual limits. None if it does not say.
    pub fn about(&self, site: Arc<SiteModel>) -> Result<Option<About>, Fault> {
        let setup = Setup::decoder("about".into(), Map::default(), Limits::default(), site);
        About::ask(self, &Setup { section: "plugins", ..setup })
    }

    fn used_as<T>(
        &self,
        kind: Kind,
        exports: impl FnOnce(&InstancePre<Host>) -> wasmtime::Result<T>,
    ) -> Result<(Self, T), LoadError> {
        exports(&self.pre).map(|exports| (self.clone(), exports)).map_err(|error| {
            match &self.describe().kinds[..] {
                kinds @ [is, ..] if !kinds.contains(&kind) => {
                    LoadError::WrongKind { is: *is, used_as: kind }
                }
                _ => LoadError::Export { kind, reason: error.to_string() },
            }
        })
    }
}

impl Setup {
    /// As in `rules.overheat`.
    fn title(&self) -> Text {
        format!("{}.{}", self.section, self.name).into()
    }

    /// For the decoder of the source `name`.
    pub fn decoder(name: Text, settings: Map, limits: Limits, site: Arc<SiteModel>) -> Self {
        Self {
            section: "sources",
            name,
            settings,
            selection: Map::default(),
            limits,
            aggregates: Vec::new(),
            accepts_late: None,
            late_span: Duration::ZERO,
            immediate: false,
            site,
        }
    }
}

fn engine() -> anyhow::Result<Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .cranelift_nan_canonicalization(true)
        .wasm_backtrace_max_frames(std::num::NonZero::new(trace::FRAMES))
        // A backtrace names functions, and the places within them would take a seventh more memory.
        .generate_address_map(false)
        .relaxed_simd_deterministic(true)
        // The default of 4 GiB an instance spares bounds checks, which cost about a sixth of a
        // plugin's time, but a Raspberry Pi's address space would be full at 128 rules.
        .memory_reservation(16 << 20)
        .memory_reservation_for_growth(64 << 20)
        .memory_guard_size(64 << 10);
    Engine::new(&config).map_err(flat)
}

fn flat(error: wasmtime::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}
