//! Makes a component of a core module, so that an author needs only a compiler and `weir`.

use anyhow::{Context, bail};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata, metadata};

use super::{Form, Kind, LoadError};

/// The component of a module. One that does not say which world it implements, as generated
/// bindings do, is taken for a plugin of this `kind`. A component stays as it is.
pub fn wrap(mut module: Vec<u8>, kind: Option<Kind>) -> anyhow::Result<Vec<u8>> {
    match Form::of(&module) {
        Form::Component => return Ok(module),
        Form::Other => bail!(LoadError::NotWasm),
        Form::Module => {}
    }
    let (_, declared) = metadata::decode(&module).context("it is damaged or cut off")?;
    if declared.resolve.packages.iter().all(|(_, package)| package.name.namespace != "weir") {
        let kind = kind.context(
            "it holds no bindings of weir:plugin; export a plugin from it, \
             or if its exports are written by hand, give --kind",
        )?;
        let mut resolve = wit_parser::Resolve::new();
        let package = resolve.push_str("plugin.wit", include_str!("../../wit/plugin.wit"))?;
        let world = resolve.select_world(&[package], Some(&format!("{kind}-plugin")))?;
        embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    }
    ComponentEncoder::default()
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .validate(true)
        .encode()
}
