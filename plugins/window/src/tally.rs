//! What `count_distinct` and `percentile` need, for which no small summary will do: all the values
//! of a column, counted or sorted. A tally is made when it is first read, and kept up from then on.

use std::collections::hash_map::{Entry, HashMap};

use foldhash::fast::FixedState;
use weir_sdk::{Key, Value};

use crate::row::Row;
use crate::summary::Unit;
use crate::tree::{Item, Tree};

pub trait Tally: Default {
    /// `serial` tells the value from equal ones.
    fn add(&mut self, value: &Value, serial: u64);

    fn remove(&mut self, value: &Value, serial: u64);
}

/// The tallies of one kind, each with its column.
#[derive(Default)]
pub struct Tallies<T>(Vec<(usize, T)>);

impl<T: Tally> Tallies<T> {
    pub fn add(&mut self, row: &Row) {
        self.0.iter_mut().for_each(|(column, tally)| tally.add(row.value(*column), row.sequence));
    }

    pub fn remove(&mut self, row: &Row) {
        for (column, tally) in &mut self.0 {
            tally.remove(row.value(*column), row.sequence);
        }
    }

    pub fn of(&mut self, column: usize, rows: &Tree<Row>) -> &T {
        let index = self.0.iter().position(|(known, _)| *known == column).unwrap_or_else(|| {
            let mut tally = T::default();
            rows.iter().for_each(|row| tally.add(row.value(column), row.sequence));
            self.0.push((column, tally));
            self.0.len() - 1
        });
        &self.0[index].1
    }
}

/// How often each value occurs.
#[derive(Default)]
pub struct Distinct(HashMap<Key, u32, FixedState>);

impl Distinct {
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Tally for Distinct {
    fn add(&mut self, value: &Value, _: u64) {
        if !value.is_null() {
            *self.0.entry(Key::new(value)).or_default() += 1;
        }
    }

    fn remove(&mut self, value: &Value, _: u64) {
        if let Entry::Occupied(mut times) = self.0.entry(Key::new(value)) {
            *times.get_mut() -= 1;
            if *times.get() == 0 {
                times.remove();
            }
        }
    }
}

/// The amounts in order.
#[derive(Default)]
pub struct Sorted {
    numbers: Tree<Amount>,
    durations: Tree<Amount>,
}

struct Amount(f64, u64);

impl Item for Amount {
    type Order = (i64, u64);

    /// The bits of a negative float, but for its sign, run the wrong way.
    fn order(&self) -> Self::Order {
        let bits = self.0.to_bits().cast_signed();
        (if bits < 0 { bits ^ i64::MAX } else { bits }, self.1)
    }

    fn serial(&self) -> u64 {
        self.1
    }
}

impl Sorted {
    pub fn percentile(&self, percent: f64) -> Option<Value> {
        let (unit, amounts) = match self.numbers.len() {
            0 => (Unit::Microsecond, &self.durations),
            _ => (Unit::Number, &self.numbers),
        };
        let rank = percent * amounts.len().checked_sub(1)? as f64 / 100.0;
        let mut onward = amounts.iter().skip(rank as usize).map(|amount| amount.0);
        let below = onward.next()?;
        let above = onward.next().filter(|_| rank.fract() > 0.0).unwrap_or(below);
        Some(unit.value(below + (above - below) * rank.fract()))
    }

    fn amounts(&mut self, unit: Unit) -> &mut Tree<Amount> {
        match unit {
            Unit::Number => &mut self.numbers,
            Unit::Microsecond => &mut self.durations,
        }
    }
}

impl Tally for Sorted {
    fn add(&mut self, value: &Value, serial: u64) {
        if let Some((unit, amount)) = Unit::read(value) {
            self.amounts(unit).insert(Amount(amount, serial));
        }
    }

    fn remove(&mut self, value: &Value, serial: u64) {
        if let Some((unit, amount)) = Unit::read(value) {
            self.amounts(unit).remove(&Amount(amount, serial).order());
        }
    }
}
