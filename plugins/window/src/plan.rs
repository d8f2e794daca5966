//! Reads and checks a window's settings.

use weir_sdk::expr::{Dialect, Expr, Selector, Text};
use weir_sdk::{DefaultKey, Duration, Host, Input, Key, Needs, SettingError, Settings, Value, wit};

use crate::having::impossible_count;
use crate::measure::Measures;
use crate::period::Periods;
use crate::row::Row;

/// The index of `reset` among the selectors, after `on`.
const RESET: usize = 1;

pub struct Plan {
    pub shape: Shape,
    /// `over`, if that is a number of events.
    pub most: Option<usize>,
    pub having: Option<Expr>,
    pub measures: Measures,
    /// The aggregates of the templates, which each report gives.
    pub reported: Vec<Text>,
    /// How long a key that holds nothing is kept for late events. None if they are ignored.
    pub late_span: Option<Duration>,
    per: Option<Expr>,
    reset: Option<Text>,
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// With `over`, if that is a duration.
    Sliding(Option<Duration>),
    Periodic(Periods),
    /// With `gap`.
    Burst(Duration),
}

impl Plan {
    pub fn new(settings: &Settings) -> Result<Self, SettingError> {
        let (span, most) = over(settings)?;
        settings.optional::<Selector>("reset")?;
        let mut plan = Self {
            shape: shape(settings, span, span.is_some() || most.is_some())?,
            most,
            having: settings.condition("having", Dialect::REPORT, &[])?,
            measures: Measures::default(),
            reported: Vec::new(),
            late_span: settings.late_span(false),
            per: settings.expression("per", Dialect::RULE)?,
            reset: settings.optional("reset")?,
        };
        for aggregate in plan.having.iter().flat_map(Expr::aggregates) {
            plan.measures.add(aggregate, "having")?;
        }
        for aggregate in settings.aggregates()? {
            plan.measures.add(&aggregate, "")?;
            plan.reported.push(aggregate.text);
        }
        plan.check_bounds(span.is_some(), settings.limits().events as usize)?;
        Ok(plan)
    }

    fn check_bounds(&self, has_span: bool, limit: usize) -> Result<(), SettingError> {
        let bounded = has_span || self.most.is_some() || matches!(self.shape, Shape::Burst(_));
        if !bounded && self.per.is_none() && self.reset.is_none() {
            let message = "the window would grow without end: give it `over` (a duration or a \
                           number of events), `gap`, `per` or `reset`";
            return Err(SettingError::new("", message));
        }
        let most = self.most.unwrap_or(limit);
        if most > limit {
            let message = format!("`over` is more than the {limit} events of `limits.events`");
            return Err(SettingError::new("over", message));
        }
        let Some(part) = self.having.as_ref().and_then(|having| impossible_count(having, most))
        else {
            return Ok(());
        };
        let why = format!("the window is judged only while it holds 1 to {most} events");
        Err(SettingError::new("having", format!("`{}` is never true: {why}", part.text().trim())))
    }

    pub fn needs(&self) -> Needs {
        let reset = self.reset.iter().map(|reset| Some(reset.to_string()));
        let selectors = std::iter::once(None).chain(reset);
        let per = self.per.iter().map(Expr::to_string);
        let contexts = self.having.iter().flat_map(Expr::contexts);
        let reach = match self.shape {
            Shape::Sliding(over) => over,
            Shape::Periodic(periods) => periods.reach(),
            Shape::Burst(_) => None,
        };
        Needs {
            selectors: selectors.map(|text| wit::Selector { text, even_late: false }).collect(),
            values: self.measures.columns.iter().cloned().chain(per).collect(),
            key: DefaultKey::All,
            reads_contexts: contexts.map(Text::to_string).collect(),
            ends: matches!(self.shape, Shape::Sliding(_)) && self.having.is_some(),
            remembers: reach.map(|reach| (reach + self.late_span.unwrap_or_default()).micros()),
            ..Needs::default()
        }
    }

    pub fn is_reset(&self, event: &Input) -> bool {
        event.meets(RESET)
    }

    /// None if the event's `per` is null.
    pub fn row(&self, event: &Input, sequence: u64, host: &dyn Host) -> Option<Row> {
        let columns = self.measures.columns.len();
        let per = match self.per.as_ref().map(|_| event.value(columns)) {
            Some(Value::Null) => return None,
            per => per.map(|per| Box::new(Key::new(&per))),
        };
        let values = (0..columns).map(|column| event.value(column)).collect();
        let fix = self.measures.fix(event, host);
        Some(Row { per, values, fix, ..Row::bare(event, sequence) })
    }
}

/// `over` as a duration, or as a number of events.
fn over(settings: &Settings) -> Result<(Option<Duration>, Option<usize>), SettingError> {
    let Some(Value::Number(number)) = settings.optional("over")? else {
        return Ok((length(settings, "over")?, None));
    };
    let count = number.as_integer().filter(|count| *count > 0).ok_or_else(|| {
        let wanted = "a duration such as \"30s\", or a whole number of events from 1 up";
        SettingError::new("over", format!("`over` must be {wanted}, not {number}"))
    })?;
    Ok((None, Some(count.try_into().unwrap_or(usize::MAX))))
}

fn length(settings: &Settings, key: &str) -> Result<Option<Duration>, SettingError> {
    match settings.optional(key)? {
        Some(Duration::ZERO) => {
            Err(SettingError::new(key, format!("`{key}` must be longer than 0s")))
        }
        length => Ok(length),
    }
}

fn shape(
    settings: &Settings,
    over: Option<Duration>,
    has_over: bool,
) -> Result<Shape, SettingError> {
    match (settings.optional("gap")?, length(settings, "every")?) {
        (None, None) => Ok(Shape::Sliding(over)),
        (None, Some(every)) => Ok(Shape::Periodic(Periods { every, over })),
        (Some(gap), None) if !has_over => Ok(Shape::Burst(gap)),
        (Some(_), _) => Err(SettingError::new(
            "gap",
            "`gap` cannot go with `over` or `every`: a burst lasts for as long as its events do",
        )),
    }
}
