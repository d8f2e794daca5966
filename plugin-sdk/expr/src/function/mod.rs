//! The functions of the language. A test of something that makes no sense is false, and any other
//! such call is null.

mod frames;
mod numbers;
mod space;
mod text;
pub(crate) mod units;

use std::cmp::Ordering;
use std::ops::RangeInclusive;

pub(crate) use frames::Layout;
pub(crate) use text::regex;

use crate::eval::eval;
use crate::room::MAX_SIZE;
use crate::schedule::into_week;
use crate::search::{self, holds};
use crate::syntax::Node;
use crate::{Duration, Map, Schedule, Scope, Section, Value};

macro_rules! functions {
    ($($variant:ident $name:literal $takes:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Function { $($variant),* }

        impl Function {
            /// Each with its name and the numbers of arguments that it takes.
            pub const ALL: &[(&str, Self, RangeInclusive<usize>)] = &[$(($name, Self::$variant, $takes)),*];
        }
    };
}

functions! {
    Abs "abs" 1..=1;
    Round "round" 1..=2;
    Floor "floor" 1..=1;
    Ceil "ceil" 1..=1;
    Min "min" 1..=usize::MAX;
    Max "max" 1..=usize::MAX;
    Coalesce "coalesce" 1..=usize::MAX;
    If "if" 3..=3;
    Len "len" 1..=1;
    Except "except" 2..=2;
    Contains "contains" 2..=2;
    Lower "lower" 1..=1;
    Upper "upper" 1..=1;
    StartsWith "starts_with" 2..=2;
    EndsWith "ends_with" 2..=2;
    Matches "matches" 2..=2;
    Number "number" 1..=1;
    Text "text" 1..=1;
    Split "split" 2..=2;
    Join "join" 2..=2;
    Replace "replace" 3..=3;
    Hex "hex" 1..=1;
    Base64 "base64" 1..=1;
    Unpack "unpack" 3..=3;
    Slice "slice" 2..=3;
    Sgtin "sgtin" 1..=1;
    Si "si" 2..=2;
    Hour "hour" 1..=1;
    Weekday "weekday" 1..=1;
    During "during" 1..=2;
    Attr "attr" 3..=3;
    Caused "caused" 2..=2;
    Distance "distance" 2..=2;
    Speed "speed" 2..=2;
    Heading "heading" 2..=2;
    Inside "inside" 2..=2;
    Adjacent "adjacent" 2..=2;
    Enclosing "enclosing" 2..=2;
}

impl Function {
    /// Three arguments are held at most, however many there are.
    pub fn call(self, arguments: &[Node], scope: &dyn Scope) -> Value {
        let mut rest = arguments.iter().map(|argument| eval(argument, scope));
        let first = std::array::from_fn(|_| rest.next());
        let result = self.apply(&first, &mut rest, scope);
        if result.as_str().is_some_and(|text| text.len() > MAX_SIZE) { Value::Null } else { result }
    }

    fn apply(
        self,
        first: &[Option<Value>; 3],
        rest: &mut dyn Iterator<Item = Value>,
        scope: &dyn Scope,
    ) -> Value {
        let [a, b, c] = first.each_ref().map(|value| value.as_ref().unwrap_or(&Value::Null));
        let second = first[1].as_ref();
        let mut all = first.iter().flatten().cloned().chain(rest);
        let texts = a.as_str().zip(b.as_str());
        let site = scope.site();
        let into_week =
            || if let Value::Time(time) = a { Some(into_week(site.local(*time))) } else { None };
        match self {
            Self::Abs => numbers::abs(a),
            Self::Round => numbers::round(a, second).into(),
            Self::Floor => numbers::whole(a, f64::floor).into(),
            Self::Ceil => numbers::whole(a, f64::ceil).into(),
            Self::Min | Self::Max => {
                let wanted = if self == Self::Min { Ordering::Less } else { Ordering::Greater };
                match (a.as_list(), second) {
                    (Some(items), None) => numbers::extreme(items.iter().cloned(), wanted).into(),
                    _ => numbers::extreme(all, wanted).into(),
                }
            }
            Self::Coalesce => all.find(|value| !value.is_null()).into(),
            Self::If => (if a.is_true() { b } else { c }).clone(),
            Self::Len => len(a).into(),
            Self::Except => except(a, b.as_list().unwrap_or_default()),
            Self::Contains => {
                texts.map_or_else(|| holds(a, b), |(text, part)| text.contains(part)).into()
            }
            Self::Lower => a.as_str().map(str::to_lowercase).into(),
            Self::Upper => a.as_str().map(str::to_uppercase).into(),
            Self::StartsWith => texts.is_some_and(|(text, start)| text.starts_with(start)).into(),
            Self::EndsWith => texts.is_some_and(|(text, end)| text.ends_with(end)).into(),
            Self::Matches => {
                texts.is_some_and(|(text, pattern)| text::matches(text, pattern)).into()
            }
            Self::Number => numbers::number(a),
            Self::Text => text::text(a),
            Self::Split => texts.map(|(text, separator)| text::split(text, separator)).into(),
            Self::Join => {
                a.as_list().zip(b.as_str()).and_then(|(items, by)| text::join(items, by)).into()
            }
            Self::Replace => texts
                .zip(c.as_str())
                .and_then(|((text, old), new)| text::replace(text, old, new))
                .into(),
            Self::Hex => text::hex(a).into(),
            Self::Base64 => text::base64(a).into(),
            Self::Unpack => frames::unpack(a, b, c).into(),
            Self::Slice => frames::slice(a, b, first[2].as_ref()).into(),
            Self::Sgtin => frames::sgtin(a).into(),
            Self::Si => units::si(a, b).into(),
            Self::Hour => {
                into_week().map(|micros| micros / Duration::from_secs(3_600).micros() % 24).into()
            }
            Self::Weekday => into_week().map(|micros| micros / Duration::DAY.micros() + 1).into(),
            Self::During => {
                let time = second.cloned().unwrap_or_else(|| scope.now());
                Schedule::from_value(a)
                    .map_or(false.into(), |schedule| during(&schedule, &time, scope))
            }
            Self::Attr => attr(a, b, c, scope).into(),
            Self::Caused => holds(&b.member("causes"), &a.member("id")).into(),
            Self::Distance => space::distance(a, b).into(),
            Self::Speed => space::speed(a, b).into(),
            Self::Heading => space::heading(a, b).into(),
            Self::Inside => texts
                .is_some_and(|(zone, outer)| space::outwards(zone, site).any(|zone| zone == outer))
                .into(),
            Self::Adjacent => {
                texts.is_some_and(|(one, other)| space::adjacent(one, other, site)).into()
            }
            Self::Enclosing => a.as_str().and_then(|zone| space::enclosing(zone, b, site)).into(),
        }
    }
}

pub(crate) fn during(schedule: &Schedule, time: &Value, scope: &dyn Scope) -> Value {
    matches!(time, Value::Time(time) if schedule.contains(scope.site().local(*time))).into()
}

fn except(whole: &Value, unwanted: &[Value]) -> Value {
    match whole {
        Value::List(items) => search::except(items, unwanted),
        Value::Map(map) => {
            let mut names: Vec<_> = unwanted.iter().filter_map(Value::as_str).collect();
            names.sort_unstable();
            let kept = map.iter().filter(|(name, _)| names.binary_search(&name.as_str()).is_err());
            Map::from_iter(kept.map(|(name, value)| (name.clone(), value.clone()))).into()
        }
        _ => Value::Null,
    }
}

fn len(value: &Value) -> Option<usize> {
    match value {
        Value::Text(text) => Some(text.chars().count()),
        Value::Bytes(bytes) => Some(bytes.len()),
        Value::List(items) => Some(items.len()),
        Value::Map(map) => Some(map.len()),
        _ => None,
    }
}

fn attr(section: &Value, name: &Value, attribute: &Value, scope: &dyn Scope) -> Option<Value> {
    Some(scope.site().attribute(
        Section::named(section.as_str()?)?,
        &name.to_text()?,
        attribute.as_str()?,
    ))
}
