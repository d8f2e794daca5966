//! The types of `wit/plugin.wit`, as wit-bindgen generates them.

pub use decoder_world::exports::weir::plugin::decoder::{Decoded, Message, Request};
pub use filter_world::exports::weir::plugin::filter::{
    Needs as FilterNeeds, Rewrite, Verdict, Verdicts,
};
pub use pattern_world::exports::weir::plugin::inspect::Pending;
pub use pattern_world::exports::weir::plugin::pattern::{
    Binding, Needs, OwnContext, OwnEvent, Progress, Report, ReportKind,
};
pub use pattern_world::weir::plugin::host::{Level, Place};
pub use pattern_world::weir::plugin::types::{
    Batch, Chunk, DefaultKey, Description, Input, InputKind, Limits, Marks, NamedValues, Selector,
    SettingError, Setup, Span, StartError,
};

macro_rules! world {
    ($module:ident { $($options:tt)* }) => {
        #[doc(hidden)]
        #[allow(missing_docs, unsafe_code, clippy::all, clippy::unwrap_used, reason = "generated")]
        pub mod $module {
            wit_bindgen::generate!({
                path: "wit",
                pub_export_macro: true,
                generate_unused_types: true,
                additional_derives: [PartialEq],
                $($options)*
            });
        }
    };
}

// These are the worlds of the WIT with `about` set apart, since it can be generated only once.
world!(pattern_world {
    inline: "package weir:sdk; world patterns {
        import weir:plugin/host@1.0.0;
        export weir:plugin/pattern@1.0.0;
        export weir:plugin/inspect@1.0.0;
    }",
    generate_all,
});
world!(filter_world {
    inline: "package weir:sdk; world filters { export weir:plugin/filter@1.0.0; }",
    with: { "weir:plugin/types@1.0.0": crate::wit::pattern_world::weir::plugin::types },
});
world!(decoder_world {
    inline: "package weir:sdk; world decoders { export weir:plugin/decoder@1.0.0; }",
    with: { "weir:plugin/types@1.0.0": crate::wit::pattern_world::weir::plugin::types },
});
world!(about_world {
    inline: "package weir:sdk; world described { export weir:plugin/about@1.0.0; }",
    with: { "weir:plugin/types@1.0.0": crate::wit::pattern_world::weir::plugin::types },
});

impl Span {
    /// The part of `bytes` that it names.
    #[inline]
    pub fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..][..self.len as usize]
    }
}

/// The events of the rule's `on` that are not late, keyed by their thing.
impl Default for Needs {
    fn default() -> Self {
        Self {
            selectors: vec![Selector { text: None, even_late: false }],
            values: Vec::new(),
            key: DefaultKey::Thing,
            accepts_late: false,
            names: Vec::new(),
            reads_contexts: Vec::new(),
            watches_contexts: false,
            sets_contexts: Vec::new(),
            emits: Vec::new(),
            ends: false,
            remembers: None,
            only_selects: false,
            can_be_immediate: false,
            shares_instance: true,
            extras: Vec::new(),
        }
    }
}

/// The events that are not late, keyed by their type and thing.
impl Default for FilterNeeds {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            key: DefaultKey::TypeAndThing,
            accepts_late: false,
            remembers: None,
            extras: Vec::new(),
        }
    }
}

impl From<SettingError> for StartError {
    fn from(error: SettingError) -> Self {
        Self::Setting(error)
    }
}
