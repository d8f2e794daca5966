//! Floods, and subscribers that do not read.
