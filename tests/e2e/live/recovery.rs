//! Checkpoints, and what a start makes of them.
