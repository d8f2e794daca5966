//! The `transform` filter: drops events that make no sense, and rewrites the rest.
//! `docs/plugins/filters.md` is its manual.
//!
//! Expressions are parsed here, so that a fault is shown at its place, but the gateway evaluates them.

#[cfg(test)]
mod tests;

use weir_sdk::expr::{Dialect, Expr, Field, Map, Template, Text};
use weir_sdk::{
    DefaultKey, Env, FilterNeeds, Input, KeyedFilter, SettingError, SettingKeys, Settings, Value,
    Verdict, export_keyed_filter,
};

/// The types under these are the gateway's own.
const RESERVED: [&str; 3] = ["context.", "alert.", "weir."];

struct Transform {
    keep: Option<Expr>,
    set: Vec<(Text, Template)>,
    remove: Vec<String>,
    /// The texts of all expressions, each once and in order, as the gateway is asked for them.
    asked: Vec<String>,
}

impl Transform {
    fn value(&self, expr: &Expr, event: &Input) -> Value {
        let index = self.asked.binary_search_by(|text| text.as_str().cmp(expr.text()));
        index.map_or(Value::Null, |index| event.value(index))
    }
}

impl KeyedFilter for Transform {
    type State = ();
    const SETTINGS: SettingKeys = &[
        ("keep", "a condition that an event must meet"),
        ("set", "templates for fields and data"),
        ("remove", "names to take away"),
    ];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        let keep = match settings.expression("keep", Dialect::INPUT)? {
            // This is how to drop all that `on` selects.
            Some(none) if none.constant() == Some(&Value::Bool(false)) => Some(none),
            _ => settings.condition("keep", Dialect::INPUT, &[])?,
        };
        let written: Map = settings.optional("set")?.unwrap_or_default();
        let set = written.iter().map(|(name, value)| Ok((name.clone(), template(name, value)?)));
        let set = set.collect::<Result<Vec<_>, SettingError>>()?;
        let remove: Vec<Text> = settings.optional("remove")?.unwrap_or_default();
        remove.iter().try_for_each(|name| check_removal(name, &written))?;
        if keep.is_none() && set.is_empty() && remove.is_empty() {
            return Err(SettingError::new(
                "",
                "the filter does nothing; give it `keep`, `set` or `remove`",
            ));
        }
        let expressions = set.iter().flat_map(|(_, template)| template.expressions()).chain(&keep);
        let mut asked: Vec<_> = expressions.map(|expr| expr.text().to_owned()).collect();
        asked.sort_unstable();
        asked.dedup();
        Ok(Self { keep, set, remove: remove.into_iter().map(String::from).collect(), asked })
    }

    fn needs(&self) -> FilterNeeds {
        FilterNeeds {
            values: self.asked.clone(),
            key: DefaultKey::All,
            accepts_late: true,
            remembers: Some(0),
            ..FilterNeeds::default()
        }
    }

    fn judge(&self, (): &mut (), event: &Input, _: Env) -> Verdict {
        let value = |expr: &Expr| self.value(expr, event);
        if self.keep.as_ref().is_some_and(|keep| !value(keep).is_true()) {
            return Verdict::Drop;
        }
        if self.set.is_empty() && self.remove.is_empty() {
            return Verdict::Pass;
        }
        let set =
            self.set.iter().map(|(name, template)| (name.clone(), template.fill_with(&value)));
        Verdict::rewrite(&set.collect(), self.remove.clone())
    }
}

/// The template of an entry of `set`, unless the gateway could never make that change.
fn template(name: &str, value: &Value) -> Result<Template, SettingError> {
    let key = format!("set.{name}");
    let template = Template::from_value(value, Dialect::INPUT)
        .map_err(|error| SettingError::syntax(&key, error))?;
    let reserved = |kind: &str| RESERVED.iter().any(|prefix| kind.starts_with(prefix));
    let fault = match (Field::named(name), value.as_str()) {
        (Some(Field::Time), _) => {
            "a filter cannot change `time`; put a wrong clock right with the device's `clock_offset`"
        }
        (Some(Field::Causes), _) => "a filter cannot change `causes`",
        (Some(Field::Type | Field::Source | Field::Id), Some("")) => "this field cannot be empty",
        (Some(Field::Type), Some(kind)) if reserved(kind) => {
            "the types under `context.`, `alert.` and `weir.` are the gateway's own"
        }
        _ => return Ok(template),
    };
    Err(SettingError::new(&key, fault))
}

fn check_removal(name: &str, set: &Map) -> Result<(), SettingError> {
    let fault = match Field::named(name) {
        Some(Field::Type | Field::Time | Field::Source | Field::Id) => "every event needs it",
        Some(Field::Causes) => "a filter cannot change it",
        _ if set.get(name).is_some() => "`set` gives it a value, which would be lost",
        _ => return Ok(()),
    };
    Err(SettingError::new("remove", format!("cannot remove `{name}`: {fault}")))
}

export_keyed_filter!(Transform);
