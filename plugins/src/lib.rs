//! The built components of Weir's standard plugins.
