//! Works out an aggregate from the values of its argument.

use std::cmp::Ordering;
use std::collections::HashSet;

use foldhash::fast::FixedState;
use weir_expr::{Aggregate, AggregateKind, Duration, Key, Number, Time, Value};

/// An aggregate of plain values, which is any but those that follow positions.
#[derive(Clone, Copy, Debug)]
pub struct Fold {
    kind: AggregateKind,
    /// For a percentile, how far through the sorted values it lies, from 0 to 1.
    share: f64,
}

impl Fold {
    /// The fold for an aggregate, or why there is none.
    pub fn new(aggregate: &Aggregate) -> Result<Self, String> {
        use AggregateKind::{Heading, Moving, Percentile, Speed, Travelled};
        let share = match aggregate.kind {
            Travelled | Speed | Heading | Moving => {
                return Err(format!(
                    "`{}` follows positions, which takes a `window`",
                    aggregate.text
                ));
            }
            Percentile => {
                let percent = aggregate.arguments.last().and_then(|last| last.constant()?.as_f64());
                let wrong = || format!("`{}` must end in a number from 0 to 100", aggregate.text);
                percent.filter(|percent| (0.0..=100.0).contains(percent)).ok_or_else(wrong)? / 100.0
            }
            _ => 0.0,
        };
        Ok(Self { kind: aggregate.kind, share })
    }

    /// The aggregate of some events, given in stream order as their time and the value of the
    /// first argument. Nulls are skipped, so for `count()` give any other value.
    pub fn over(self, rows: &mut dyn Iterator<Item = (Time, Value)>) -> Value {
        let rows = rows.filter(|(_, value)| !value.is_null());
        if self.kind == AggregateKind::Slope {
            return slope(
                &rows.filter_map(|(time, value)| Some((time, value.as_f64()?))).collect::<Vec<_>>(),
            )
            .into();
        }
        let mut values = rows.map(|(_, value)| value);
        match self.kind {
            AggregateKind::Count => values.count().into(),
            AggregateKind::CountDistinct => values
                .map(|value| Key::new(&value))
                .collect::<HashSet<_, FixedState>>()
                .len()
                .into(),
            AggregateKind::First => values.next().into(),
            AggregateKind::Last => values.last().into(),
            AggregateKind::Any => values.any(|value| value.is_true()).into(),
            AggregateKind::All => values.all(|value| value.is_true()).into(),
            AggregateKind::Collect => values.collect(),
            AggregateKind::Min => extreme(values.collect(), Ordering::Less),
            AggregateKind::Max => extreme(values.collect(), Ordering::Greater),
            _ => self.of_amounts(&values.collect::<Vec<_>>()),
        }
    }

    /// Durations give a duration, unless there are numbers among them.
    fn of_amounts(self, values: &[Value]) -> Value {
        let micros = |value: &Value| match value {
            Value::Duration(duration) => Some(duration.micros() as f64),
            _ => None,
        };
        let numbers: Vec<f64> = values.iter().filter_map(Value::as_f64).collect();
        let durations: Vec<f64> = values.iter().filter_map(micros).collect();
        if numbers.is_empty() && !durations.is_empty() {
            self.statistic(durations).and_then(Duration::rounded).into()
        } else {
            self.statistic(numbers).into()
        }
    }

    fn statistic(self, mut amounts: Vec<f64>) -> Option<f64> {
        match self.kind {
            AggregateKind::Sum => Some(amounts.iter().sum()),
            _ if amounts.is_empty() => None,
            AggregateKind::Stddev => {
                let mean = mean(amounts.iter().copied());
                let squares: f64 = amounts.iter().map(|amount| (amount - mean).powi(2)).sum();
                (amounts.len() > 1).then(|| (squares / (amounts.len() - 1) as f64).sqrt())
            }
            AggregateKind::Percentile => {
                amounts.sort_unstable_by(f64::total_cmp);
                let rank = self.share * (amounts.len() - 1) as f64;
                let (below, above) =
                    (amounts[rank.floor() as usize], amounts[rank.ceil() as usize]);
                Some(below + (above - below) * rank.fract())
            }
            _ => Some(mean(amounts.into_iter())),
        }
    }
}

fn mean(amounts: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = amounts.len() as f64;
    amounts.sum::<f64>() / count
}

/// Among numbers, whatever is none is skipped, so that one "n/a" does not decide the answer.
fn extreme(values: Vec<Value>, wanted: Ordering) -> Value {
    let numbers: Vec<Number> = values.iter().filter_map(Value::as_number).collect();
    let values =
        if numbers.is_empty() { values } else { numbers.into_iter().map(Value::from).collect() };
    let ordered = values.into_iter().filter(|value| value.compare(value).is_some());
    ordered
        .reduce(|best, next| if next.compare(&best) == Some(wanted) { next } else { best })
        .into()
}

/// By least squares, per second.
fn slope(points: &[(Time, f64)]) -> Option<f64> {
    let (origin, _) = *points.first()?;
    let points = || points.iter().map(|(time, value)| ((*time - origin).secs(), *value));
    let (mean_x, mean_y) = (mean(points().map(|(x, _)| x)), mean(points().map(|(_, y)| y)));
    let spread: f64 = points().map(|(x, _)| (x - mean_x).powi(2)).sum();
    let joint: f64 = points().map(|(x, y)| (x - mean_x) * (y - mean_y)).sum();
    (spread > 0.0).then(|| joint / spread)
}

#[cfg(test)]
mod tests {
    use weir_expr::{Dialect, Expr};

    use super::*;

    fn fold(call: &str, values: &[Value]) -> Result<String, String> {
        let expr = Expr::parse(call, Dialect::REPORT).unwrap();
        let mut rows = (0..).map(Time::from_secs).zip(values.iter().cloned());
        Ok(Fold::new(expr.aggregates()[0])?.over(&mut rows).to_string())
    }

    #[test]
    fn aggregates_skip_nulls_and_take_text_that_spells_a_number() {
        let values = [2.into(), "4".into(), 6.into(), Value::Null];
        for (call, full, empty) in [
            ("count(x)", "3", "0"),
            ("count_distinct(x)", "3", "0"),
            ("sum(x)", "12", "0"),
            ("avg(x)", "4", ""),
            ("min(x)", "2", ""),
            ("max(x)", "6", ""),
            ("stddev(x)", "2", ""),
            ("percentile(x, 75)", "5", ""),
            ("first(x)", "2", ""),
            ("last(x)", "6", ""),
            ("slope(x)", "2", ""),
            ("any(x)", "false", "false"),
            ("all(x)", "false", "true"),
            ("collect(x)", r#"[2,"4",6]"#, "[]"),
        ] {
            assert_eq!(fold(call, &values).unwrap(), full, "{call}");
            assert_eq!(fold(call, &[]).unwrap(), empty, "{call} of nothing");
        }
    }

    #[test]
    fn durations_add_up_and_a_word_among_numbers_is_skipped() {
        let spans = [1, 2].map(|secs| Duration::from_secs(secs).into());
        assert_eq!(fold("avg(x)", &spans).unwrap(), "1.5");
        assert_eq!(fold("max(x)", &["n/a".into(), "9".into(), "10".into()]).unwrap(), "10");
    }

    #[test]
    fn a_percentile_past_100_and_a_movement_are_refused() {
        assert!(fold("percentile(x, 101)", &[]).unwrap_err().contains("0 to 100"));
        assert!(fold("travelled()", &[]).unwrap_err().contains("window"));
    }
}
