//! `weir alerts ack`, `clear` and `silence`.

use std::io::Write;
use std::path::Path;

use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value as Json, json};

use crate::cli::config::confirm;
use crate::cli::print::Format;
use crate::cli::target::Target;
use crate::model::{Duration, Printable};

/// Who gives a command, and to which gateway.
#[derive(clap::Args)]
struct Giver {
    /// Who does this, for the history
    #[arg(long, env = "USER", hide_env_values = true, value_name = "NAME")]
    by: Option<String>,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct OneAlert {
    /// The alert's id, or enough of its start
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    id: String,
    #[command(flatten)]
    giver: Giver,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("scope").required(true).multiple(true))]
pub struct Silence {
    /// Alerts of this rule
    #[arg(long, group = "scope")]
    rule: Option<String>,
    /// Alerts in this zone, or in one within it
    #[arg(long, group = "scope")]
    zone: Option<String>,
    /// Alerts about this subject
    #[arg(long, group = "scope")]
    subject: Option<String>,
    /// For how long, such as 2h; 0s ends the silence with the same rule, zone and subject
    #[arg(long = "for", value_name = "DURATION")]
    span: Duration,
    #[command(flatten)]
    giver: Giver,
}

/// A command, ready to be sent.
pub struct Order {
    verb: &'static str,
    fields: Json,
    giver: Giver,
    /// What is so once it is done.
    outcome: String,
}

impl OneAlert {
    pub fn order(self, verb: &'static str, done: &str) -> Order {
        let outcome = format!("{} is {done}", Printable(&self.id));
        Order { verb, fields: json!({ "alert": self.id }), giver: self.giver, outcome }
    }
}

impl Silence {
    pub fn order(self) -> Order {
        let Self { rule, zone, subject, span, giver } = self;
        let fields =
            json!({ "rule": rule, "zone": zone, "subject": subject, "for": span.to_string() });
        let named = [("rule", rule), ("zone", zone), ("subject", subject)].into_iter();
        let scope =
            named.filter_map(|(kind, name)| Some(format!("the {kind} {}", Printable(name?))));
        let scope = scope.collect::<Vec<_>>().join(" and ");
        let outcome = match span {
            Duration::ZERO => format!("alerts with {scope} are no longer silenced"),
            _ => format!("alerts with {scope} are silenced for {span}"),
        };
        Order { verb: "silence", fields, giver, outcome }
    }
}

impl Order {
    pub fn give(self, out: &mut impl Write, data: &Path, format: Format) -> anyhow::Result<()> {
        let Self { verb, mut fields, giver: Giver { by, note, target }, outcome } = self;
        (fields["by"], fields["note"]) = (json!(by), json!(note));
        let verdict = target.send(data, format!("command/{verb}"), fields.to_string())?;
        Ok(confirm(out, &outcome, &verdict, format)?)
    }
}
