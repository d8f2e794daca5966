//! Limits on the data folder, and disks that fail.
