//! Refuses saved state that searches could not rely on, so that the rule is warmed up instead.

use serde::{Deserialize, Deserializer, de};

pub trait Sound {
    /// Whether it is in order, and its parts agree.
    fn is_sound(&self) -> bool;
}

pub fn read<'de, T: Sound + Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    Some(T::deserialize(input)?).filter(T::is_sound).ok_or_else(|| de::Error::custom("unsound"))
}
