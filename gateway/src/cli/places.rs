//! Where the configuration and the data folder are when no flag names them: in the current folder,
//! or else where the service has them.

use std::path::{Path, PathBuf};

const CONFIG: &str = "./weir.toml";
const DATA: &str = "./weir-data";

/// `/`, or `WEIR_ROOT` for a system that is mounted or installed elsewhere.
fn system(path: &str) -> PathBuf {
    let root = std::env::var_os("WEIR_ROOT").filter(|root| !root.is_empty());
    root.map_or_else(|| "/".into(), PathBuf::from).join(path)
}

fn system_config() -> PathBuf {
    system("etc/weir")
}

pub fn system_data() -> PathBuf {
    system("var/lib/weir")
}

fn is_within(path: &Path, folder: &Path) -> bool {
    let [path, folder] = [path, folder].map(|it| it.canonicalize().ok());
    path.zip(folder).is_some_and(|(path, folder)| path.starts_with(folder))
}

/// The configuration, if there is one. Within the service's folder it is all of that.
pub fn config() -> Option<PathBuf> {
    let is_own = |here: &PathBuf| here.exists() && !is_within(here, &system_config());
    Some(CONFIG.into()).filter(is_own).or(Some(system_config()).filter(|it| it.exists()))
}

/// The data folder that commands read.
pub fn data() -> PathBuf {
    let is_of_service = !Path::new(DATA).exists() && system_data().exists();
    if is_of_service { system_data() } else { DATA.into() }
}

/// Both, for a gateway. It takes the service's only as a pair: other rules on that data would clear
/// the site's alerts, and the site's rules on other data would raise each a second time.
pub fn of_gateway(config: Option<PathBuf>, data: Option<PathBuf>) -> (Option<PathBuf>, PathBuf) {
    let is_of_service = |config: &PathBuf| is_within(config, &system_config());
    let own_config = || self::config().filter(|config| !is_of_service(config));
    match (config, data) {
        (Some(config), Some(data)) => (Some(config), data),
        (None, Some(data)) if is_within(&data, &system_data()) => {
            (Some(system_config()).filter(|config| config.exists()), data)
        }
        (None, Some(data)) => (own_config(), data),
        (config, None) if Path::new(DATA).exists() => (config.or_else(own_config), DATA.into()),
        (config, None) => match config.or_else(self::config) {
            Some(config) if is_of_service(&config) => (Some(config), system_data()),
            config => (config, DATA.into()),
        },
    }
}
