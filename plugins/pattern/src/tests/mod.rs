//! Tests of the whole plugin, through the SDK's native rig.

mod cases;
mod oracle;
mod property;
