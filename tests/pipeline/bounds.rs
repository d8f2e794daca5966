//! Memory under ever-new keys and sources.
