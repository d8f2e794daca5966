//! Trouble that is not the fault of any one message.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::plugin::Fault;
use super::{Duration, Event, Printable, Severity, Text, Time};

/// Something that the operator should know. A `name` is written as in `rules.overheat`.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// A device's times are not believed, and its events get their arrival time.
    WrongClock {
        /// The device.
        source: Text,
        /// How far its clock is ahead.
        ahead: Duration,
    },
    /// Most of a source's recent events were late.
    MostlyLate {
        /// The source.
        source: Text,
        /// How many were late.
        late: u32,
        /// Of how many.
        of: u32,
        /// The least window that would have held them.
        window: Duration,
        /// How far its clock is behind, if the delays look like that.
        offset: Option<Duration>,
    },
    /// A configuration is not in force, and nobody may be watching for the answer.
    Config {
        /// The files, or an item.
        about: Text,
        /// Why.
        cause: String,
    },
    /// A route does not deliver.
    Route {
        /// The route.
        name: Text,
        /// Why, and what that costs.
        cause: String,
    },
    /// Something that the gateway depends on fails it.
    Trouble {
        /// [`Self::LINK`], [`Self::STORAGE`], [`Self::OVERLOAD`] or [`Self::CLOCK`].
        rule: &'static str,
        /// Which part, as the alert's key.
        about: Text,
        /// Critical if an alarm may be missed.
        severity: Severity,
        /// What is wrong, what that costs, and what to do.
        message: String,
    },
    /// A plugin failed.
    Fault {
        /// The rule or filter.
        name: Text,
        /// Where in the stream.
        at: Time,
        /// What happened.
        fault: Fault,
        /// The event at which it did, if any.
        event: Option<Arc<Event>>,
        /// What that cost.
        loss: &'static str,
    },
    /// A plugin failed once too often.
    SwitchedOff {
        /// The rule or filter.
        name: Text,
    },
    /// A limit was reached.
    Limit {
        /// The rule or filter.
        name: Text,
        /// What was lost, and which setting to raise.
        loss: &'static str,
    },
}

impl Notice {
    /// How often a wrong clock, lateness or a limit is told again while it lasts.
    pub const REPEAT: Duration = Duration::from_secs(3_600);

    /// The rules under which the gateway alerts.
    pub const RULES: &[&str] = &[
        Self::CLOCK,
        "weir.config",
        "weir.late",
        "weir.limit",
        Self::LINK,
        Self::OFF,
        Self::OVERLOAD,
        "weir.plugin",
        Self::ROUTE,
        Self::STORAGE,
    ];

    /// The rule for a wrong clock, a device's or the gateway's own.
    pub const CLOCK: &str = "weir.clock";

    /// The rule for trouble with the broker, or with the gateways above and below.
    pub const LINK: &str = "weir.link";

    /// The key of the alerts about the way to the gateway above.
    pub const UPSTREAM: &str = "upstream";

    /// The rule for what is dropped or held back under load.
    pub const OVERLOAD: &str = "weir.overload";

    /// The rule for trouble with the data folder.
    pub const STORAGE: &str = "weir.storage";

    /// The rule under which [`Self::SwitchedOff`] alerts.
    pub const OFF: &str = "weir.off";

    /// The rule under which [`Self::Route`] alerts.
    pub const ROUTE: &str = "weir.route";

    /// The rule under which the gateway alerts of it, and that alert's key.
    pub fn subject(&self) -> (&'static str, &Text) {
        match self {
            Self::WrongClock { source, .. } => (Self::CLOCK, source),
            Self::Trouble { rule, about, .. } => (rule, about),
            Self::MostlyLate { source, .. } => ("weir.late", source),
            Self::Config { about, .. } => ("weir.config", about),
            Self::Route { name, .. } => (Self::ROUTE, name),
            Self::Fault { name, .. } => ("weir.plugin", name),
            Self::SwitchedOff { name } => (Self::OFF, name),
            Self::Limit { name, .. } => ("weir.limit", name),
        }
    }

    /// The severity of that alert.
    pub fn severity(&self) -> Severity {
        match self {
            Self::Trouble { severity, .. } => *severity,
            Self::SwitchedOff { .. } => Severity::Critical,
            _ => Severity::Warning,
        }
    }
}

/// One line. With `{:#}`, a fault's trace and event follow on further lines.
impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |text: &str| Printable(text[..text.floor_char_boundary(200)].to_owned());
        match self {
            Self::WrongClock { source, ahead } => {
                let side = if *ahead > Duration::ZERO { "ahead" } else { "behind" };
                let error = Duration::from_secs(ahead.abs().secs().round() as i64);
                write!(
                    f,
                    "the clock of {} is {error} {side}, so its events get their arrival time",
                    brief(source)
                )
            }
            Self::MostlyLate { source, late, of, window, offset } => {
                let millis = |span: &Duration| Duration::from_millis(span.micros() / 1_000);
                write!(
                    f,
                    "{late} of the last {of} events of {} were late; a fixed window of {} would hold them",
                    brief(source),
                    millis(&(*window + Duration::from_micros(999)))
                )?;
                offset.iter().try_for_each(|offset| {
                    write!(
                        f,
                        ", or if its clock is behind, add {} to its clock_offset",
                        millis(offset)
                    )
                })
            }
            Self::Config { about, cause } => write!(f, "{about}: {}", Printable(cause)),
            Self::Route { name, cause } => write!(f, "{name}: {}", Printable(cause)),
            Self::Trouble { message, .. } => Printable(message).fmt(f),
            Self::Fault { name, at, fault, event, loss } => {
                write!(f, "{name}: the plugin failed at {at}: {}; {loss}", brief(&fault.cause))?;
                if !f.alternate() {
                    return Ok(());
                }
                f.write_str(&fault.trace_lines())?;
                let line = event.as_ref().and_then(|event| serde_json::to_string(event).ok());
                line.iter().try_for_each(|line| f.write_str(&Fault::replay_line(line)))
            }
            Self::SwitchedOff { name } => write!(
                f,
                "{name} is switched off until the configuration changes, since its plugin keeps failing"
            ),
            Self::Limit { name, loss } => write!(f, "{name}: {loss}"),
        }
    }
}

/// Lets the notices of trouble that lasts through once in [`Notice::REPEAT`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Reminder(Option<Time>);

impl Reminder {
    /// Whether the trouble is to be told now.
    pub fn is_due(&mut self, now: Time) -> bool {
        let due = self.0.is_none_or(|told| now - told >= Notice::REPEAT);
        self.0 = if due { Some(now) } else { self.0 };
        due
    }
}
