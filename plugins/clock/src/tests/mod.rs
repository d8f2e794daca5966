//! Stories of `clock`, and a year on the wall clocks of some time zones.

mod stories;
mod year;
