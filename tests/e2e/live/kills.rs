//! A gateway that is killed again and again under load.
