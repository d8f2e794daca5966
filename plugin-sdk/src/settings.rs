//! Reads a plugin's settings, with errors by which the gateway can point at the line.

use weir_expr::{
    Aggregate, Dialect, Duration, Expr, Map, Selector, SyntaxError, Text, Value, did_you_mean,
    pack, unknown,
};

use crate::wit::{Limits, SettingError, Setup};

/// A misspelling of one of these reaches the plugin, which is then the one to give the hint.
const GATEWAY_KEYS: [&str; 19] = [
    "plugin",
    "on",
    "by",
    "emit",
    "emit_end",
    "data",
    "context",
    "alert",
    "publish",
    "during",
    "detection",
    "late",
    "enabled",
    "shadow",
    "description",
    "limits",
    "subject",
    "zone",
    "order",
];

impl SettingError {
    /// A fault of the setting `key`, or of no one setting if that is empty.
    pub fn new(key: &str, message: impl Into<String>) -> Self {
        Self { key: key.to_owned(), message: message.into(), span: None }
    }

    /// The setting `key` must be there, and is not.
    pub fn missing(key: &str) -> Self {
        Self::new("", format!("`{key}` is missing"))
    }

    /// A fault at a place in the text of the setting `key`.
    pub fn syntax(key: &str, error: SyntaxError) -> Self {
        let span = Some((error.span.start as u32, error.span.end as u32));
        Self { span, ..Self::new(key, error.message) }
    }
}

/// The keys that a plugin takes, each with a line of help for `weir plugin inspect`.
pub type SettingKeys = &'static [(&'static str, &'static str)];

/// What a rule, filter or decoder is configured with.
#[derive(Debug)]
pub struct Settings<'a> {
    setup: &'a Setup,
    values: Map,
}

impl<'a> Settings<'a> {
    /// Reads the settings of a setup, and refuses any whose key is not `known`.
    pub fn new(setup: &'a Setup, known: SettingKeys) -> Result<Self, SettingError> {
        let known = known.iter().map(|(key, _)| *key);
        let values: Map = serde_json::from_str(&setup.settings)
            .map_err(|error| SettingError::new("", format!("unreadable settings: {error}")))?;
        let stranger =
            values.iter().map(|(key, _)| key).find(|key| known.clone().all(|it| *key != it));
        let Some(key) = stranger.cloned() else { return Ok(Self { setup, values }) };
        let others = GATEWAY_KEYS.into_iter().filter(|other| key != *other);
        let message = match did_you_mean(&key, known.clone().chain(others)) {
            hint if hint.is_empty() => unknown("key", &key, known),
            hint => format!("unknown key {key:?}{hint}"),
        };
        Err(SettingError::new(&key, message))
    }

    /// A setting that may be left out.
    pub fn optional<T: Setting>(&self, key: &str) -> Result<Option<T>, SettingError> {
        self.values.get(key).map(|value| T::read(key, value)).transpose()
    }

    /// A setting that must be there.
    pub fn required<T: Setting>(&self, key: &str) -> Result<T, SettingError> {
        self.optional(key)?.ok_or_else(|| SettingError::missing(key))
    }

    /// A setting that is a duration longer than 0s, if it is there.
    pub fn span(&self, key: &str) -> Result<Option<Duration>, SettingError> {
        match self.optional(key)? {
            Some(Duration::ZERO) => {
                Err(SettingError::new(key, format!("`{key}` must be longer than 0s")))
            }
            span => Ok(span),
        }
    }

    /// A setting that is an expression, if it is there.
    pub fn expression(&self, key: &str, dialect: Dialect) -> Result<Option<Expr>, SettingError> {
        let parsed = self.optional::<Text>(key)?.map(|text| Expr::parse(&text, dialect));
        parsed.transpose().map_err(|error| SettingError::syntax(key, error))
    }

    /// A setting that is a condition on events, if it is there. One that can never hold is
    /// refused. `names` are those that the plugin gives to events.
    pub fn condition(
        &self,
        key: &str,
        dialect: Dialect,
        names: &[&str],
    ) -> Result<Option<Expr>, SettingError> {
        let condition = self.expression(key, dialect)?;
        let checked = condition.iter().try_for_each(|condition| condition.check_possible(names));
        checked.map(|()| condition).map_err(|error| SettingError::syntax(key, error))
    }

    /// What the word in a setting stands for, if it is there.
    pub fn choice<T: Copy>(
        &self,
        key: &str,
        words: &[(&str, T)],
    ) -> Result<Option<T>, SettingError> {
        let Some(given) = self.optional::<Text>(key)? else { return Ok(None) };
        let chosen = words.iter().find(|(word, _)| given == *word).map(|(_, meaning)| *meaning);
        let known = words.iter().map(|(word, _)| *word);
        chosen.map(Some).ok_or_else(|| SettingError::new(key, unknown(key, &given, known)))
    }

    /// The aggregates in the rule's templates, whose values each report must give.
    pub fn aggregates(&self) -> Result<Vec<Aggregate>, SettingError> {
        let parse = |text: &String| {
            let expr = Expr::parse(text, Dialect::REPORT).ok();
            let aggregate = expr.as_ref().and_then(|expr| expr.aggregates().pop().cloned());
            aggregate.ok_or_else(|| SettingError::new("", format!("`{text}` is no aggregate")))
        };
        self.setup.aggregates.iter().map(parse).collect()
    }

    /// The gateway's own key `on` or `by`, if the configuration has it.
    pub fn written<T: Setting>(&self, key: &str) -> Result<Option<T>, SettingError> {
        let extra = self.setup.extras.iter().find(|(name, _)| name == key);
        extra
            .map(|(_, bytes)| T::read(key, &pack::read_value(bytes).unwrap_or_default()))
            .transpose()
    }

    /// How much longer than otherwise to keep the past, or none if the rule ignores late events.
    /// `by_default` is the `accepts_late` of the plugin's needs.
    pub fn late_span(&self, by_default: bool) -> Option<Duration> {
        let accepts = self.setup.accepts_late.unwrap_or(by_default);
        accepts.then_some(Duration::from_micros(self.setup.late_span))
    }

    /// Whether inputs come on arrival, in any order.
    pub fn immediate(&self) -> bool {
        self.setup.immediate
    }

    /// How much the plugin may hold and report.
    pub fn limits(&self) -> Limits {
        self.setup.limits
    }
}

/// A type that a setting can have.
pub trait Setting: Sized {
    /// Reads the value of the setting `key`.
    fn read(key: &str, value: &Value) -> Result<Self, SettingError>;
}

fn wrong(key: &str, wanted: &str, value: &Value) -> SettingError {
    let found = value.as_str().map_or_else(|| value.to_string(), |text| format!("{text:?}"));
    SettingError::new(key, format!("`{key}` must be {wanted}, not {found}"))
}

macro_rules! setting {
    ($($type:ty, $wanted:literal, $pattern:pat => $read:expr;)*) => {$(
        impl Setting for $type {
            fn read(key: &str, value: &Value) -> Result<Self, SettingError> {
                let read = if let $pattern = value { $read } else { None };
                read.ok_or_else(|| wrong(key, $wanted, value))
            }
        }
    )*};
}

setting! {
    bool, "true or false", Value::Bool(value) => Some(*value);
    f64, "a number", Value::Number(number) => Some(number.as_f64());
    u32, "a whole number from 0 up", Value::Number(number) =>
        number.as_integer().and_then(|whole| whole.try_into().ok());
    Text, "text", Value::Text(text) => Some(text.clone());
    Map, "a table", Value::Map(map) => Some(Map::clone(map));
}

impl Setting for Value {
    fn read(_: &str, value: &Value) -> Result<Self, SettingError> {
        Ok(value.clone())
    }
}

/// Never negative.
impl Setting for Duration {
    fn read(key: &str, value: &Value) -> Result<Self, SettingError> {
        let text = value.as_str().ok_or_else(|| wrong(key, "a duration such as \"30s\"", value))?;
        match text.parse() {
            Ok(duration) if duration >= Self::ZERO => Ok(duration),
            Ok(_) => Err(wrong(key, "0s or longer", value)),
            Err(message) => Err(SettingError::new(key, message)),
        }
    }
}

impl Setting for Selector {
    fn read(key: &str, value: &Value) -> Result<Self, SettingError> {
        Self::parse(&Text::read(key, value)?, Dialect::RULE)
            .map_err(|error| SettingError::syntax(key, error))
    }
}

/// A list, or one item by itself.
impl<T: Setting> Setting for Vec<T> {
    fn read(key: &str, value: &Value) -> Result<Self, SettingError> {
        let items = value.as_list().unwrap_or(std::slice::from_ref(value));
        items.iter().map(|item| T::read(key, item)).collect()
    }
}
