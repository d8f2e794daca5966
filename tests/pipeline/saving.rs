//! A pipeline that is saved and restored.
