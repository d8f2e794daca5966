//! Finds the configuration to check, and which of its plugins are meant.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::bail;

use crate::config::{self, Config, ConfigError};
use crate::model::{Document, Text};

type Located = (Vec<Document>, Config, BTreeSet<Text>);

/// All the plugins of the configuration at `path`, or else the one whose component is there.
pub fn configuration(path: &Path) -> anyhow::Result<Located> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm")) {
        return beside(path);
    }
    let documents = config::read(path)?;
    let config = Config::parse(&documents)?;
    let plugins = config.plugins.keys().cloned().collect();
    Ok((documents, config, plugins))
}

fn beside(component: &Path) -> anyhow::Result<Located> {
    super::super::component(component)?;
    let real = component.canonicalize()?;
    let name = component.file_name().unwrap_or_default().to_string_lossy();
    let folder = component.parent().filter(|folder| *folder != Path::new(""));
    let all = config::read(folder.unwrap_or(Path::new("."))).unwrap_or_default();
    // The folder may be one configuration, or hold other TOML too, such as a Cargo.toml.
    let (documents, config) = match Config::parse(&all) {
        Ok(config) => (all, config),
        Err(_) => {
            let mut naming = all.into_iter().filter(|document| document.text.contains(&*name));
            let documents = Vec::from_iter(naming.next_back());
            let config = Config::parse(&documents)?;
            (documents, config)
        }
    };
    let is_it = |path: &Path| path.canonicalize().is_ok_and(|path| path == real);
    let named = config.plugins.iter().filter(|(_, own)| own.path.as_deref().is_some_and(is_it));
    let plugins: BTreeSet<_> = named.map(|(name, _)| name.clone()).collect();
    if plugins.is_empty() {
        bail!(ConfigError::new(format!(
            "no configuration beside {} names it. The check needs a weir.toml with [plugins.NAME] file = {name:?}, a rule, filter or source that uses it, and [[tests]]",
            component.display()
        )));
    }
    Ok((documents, config, plugins))
}
