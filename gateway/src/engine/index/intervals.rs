//! A map from intervals of numbers, which finds those that hold a number.
//!
//! Intervals of about one length are kept together in order of their start. Those that hold a
//! number then all start shortly before it.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Intervals<T>(BTreeMap<Class, Alike<T>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// The power of two of their length.
    Length(u64),
    /// They have no start, and are kept mirrored so that they have one.
    Mirrored,
}

#[derive(Default)]
struct Alike<T> {
    longest: f64,
    /// By start and end.
    all: BTreeMap<(i64, i64), T>,
}

impl<T: Default> Intervals<T> {
    /// The value of the interval from `least` to `most`, both included.
    pub fn entry(&mut self, least: f64, most: f64) -> &mut T {
        let length = (most - least).max(0.0);
        let (class, start, end) = if least == f64::NEG_INFINITY {
            (Class::Mirrored, -most, f64::INFINITY)
        } else {
            (Class::Length(length.to_bits() >> (f64::MANTISSA_DIGITS - 1)), least, most)
        };
        let alike = self.0.entry(class).or_default();
        alike.longest = alike.longest.max(length);
        alike.all.entry((ordinal(start), ordinal(end))).or_default()
    }

    /// Keeps the intervals whose values are `wanted`, and says whether there are any.
    pub fn retain(&mut self, mut wanted: impl FnMut(&mut T) -> bool) -> bool {
        self.0.retain(|_, Alike { all, .. }| {
            all.retain(|_, value| wanted(value));
            !all.is_empty()
        });
        !self.0.is_empty()
    }

    /// The values of the intervals that hold a number.
    #[inline]
    pub fn holding(&self, number: f64) -> impl Iterator<Item = &T> {
        let classes = self.0.iter().filter(move |_| !number.is_nan());
        classes.flat_map(move |(class, Alike { longest, all })| {
            let number = if *class == Class::Mirrored { -number } else { number };
            // With room for the rounding of a length.
            let (first, at) = (ordinal(number - 1.5 * longest), ordinal(number));
            let near = all.range((first, i64::MIN)..=(at, i64::MAX));
            near.filter(move |((_, end), _)| *end >= at).map(|(_, value)| value)
        })
    }
}

/// A whole number that sorts as this one does.
fn ordinal(number: f64) -> i64 {
    let magnitude = number.abs().to_bits() as i64;
    if number < 0.0 { -magnitude } else { magnitude }
}
