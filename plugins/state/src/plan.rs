//! Reads and checks the settings.

use weir_sdk::expr::{Dialect, Expr, Map, Selector, did_you_mean};
use weir_sdk::{DefaultKey, Duration, Needs, Setting, SettingError, Settings, wit};

/// The gateway tells a plugin of so many selectors.
const MOST_NAMES: usize = 64;

pub struct Plan {
    pub when: Expr,
    /// `for`, unless it is 0s.
    pub wait: Option<Duration>,
    /// Its `names` and `selectors` are those of `latest`, in one order.
    pub needs: Needs,
}

impl Plan {
    pub fn new(settings: &Settings) -> Result<Self, SettingError> {
        let latest: Map = settings.required("latest")?;
        if !(1..=MOST_NAMES).contains(&latest.len()) {
            let message =
                format!("`latest` takes 1 to {MOST_NAMES} names, as in {{ door = \"contact\" }}");
            return Err(SettingError::new("latest", message));
        }
        let selectors = latest.iter().map(|(name, text)| {
            let selector = Selector::read(&format!("latest.{name}"), text)?;
            Ok(wit::Selector { text: Some(selector.to_string()), even_late: false })
        });
        let selectors = selectors.collect::<Result<_, SettingError>>()?;
        let names: Vec<_> = latest.iter().map(|(name, _)| name.as_str()).collect();
        let when = settings.condition("when", Dialect::RULE, &names)?;
        let when = when.ok_or_else(|| SettingError::missing("when"))?;
        check(&when, &names).map_err(|message| SettingError::new("when", message))?;
        let needs = Needs {
            selectors,
            names: names.iter().map(ToString::to_string).collect(),
            key: DefaultKey::All,
            accepts_late: true,
            reads_contexts: when.contexts().into_iter().map(ToString::to_string).collect(),
            watches_contexts: true,
            ends: true,
            ..Needs::default()
        };
        let wait = settings.optional("for")?.filter(|wait| *wait > Duration::ZERO);
        Ok(Self { when, wait, needs })
    }
}

/// Finds what would keep a rule from ever reporting.
fn check(when: &Expr, names: &[&str]) -> Result<(), String> {
    let is_name = |name: &str| names.contains(&name);
    for part in when.conjuncts() {
        if is_name(part.text().trim()) {
            return Err(format!(
                "`{part}` is an event, which is never true; test a field of it, or write `{part} != null`"
            ));
        }
    }
    for read in when.reads() {
        if read.member.is_some() && read.field.is_none() && !is_name(read.name) {
            let (name, path) = (read.name, read.path);
            let hint = did_you_mean(name, names.iter().copied());
            if !hint.is_empty() {
                return Err(format!(
                    "`latest` has no name {name:?}{hint}; for the newest event's data, write `data.{path}`"
                ));
            }
        }
    }
    Ok(())
}
