//! Outages, backlogs and steps of the clock.
