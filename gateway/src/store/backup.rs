//! A data folder as one file.
