//! The keys of a rule that say what its reports become.

mod alert;

pub use alert::{AlertOutput, Escalation, Unless};
use weir_expr::{Dialect, Expr, Selector, Template, TypePattern};

use super::{Checked, Item, Table};
use crate::model::{Text, Value, is_reserved};

/// What a rule makes of each report.
#[derive(Clone, Debug)]
pub struct Outputs {
    /// The type of the event to make.
    pub emit: Option<Text>,
    /// The type of the event to make at the report's end.
    pub emit_end: Option<Text>,
    /// The data of those events and of the alert.
    pub data: Vec<(Text, Template)>,
    /// The subject, in place of the report's.
    pub subject: Option<Box<Template>>,
    /// The zone, in place of the report's.
    pub zone: Option<Box<Template>>,
    /// The context to set.
    pub context: Option<Box<ContextOutput>>,
    /// The alert to raise.
    pub alert: Option<Box<AlertOutput>>,
    /// Whether its events are for subscribers too.
    pub publish: bool,
    /// It is a trial, whose outputs go to the history alone.
    pub shadow: bool,
    /// Free text, shown with its alerts.
    pub description: Option<Text>,
}

/// `context = { … }`
#[derive(Clone, Debug)]
pub struct ContextOutput {
    /// The context's name.
    pub name: Text,
    /// Which of its values to set.
    pub key: Option<Template>,
    /// The value at a report.
    pub value: Template,
    /// The value at the report's end.
    pub otherwise: Option<Template>,
}

impl Outputs {
    pub(super) fn read(table: &mut Table) -> Checked<Self> {
        let data = table
            .take("data")
            .map(Item::into_table)
            .transpose()?
            .into_iter()
            .flat_map(|data| data.entries);
        Ok(Self {
            emit: table.read("emit", event_type)?,
            emit_end: table.read("emit_end", event_type)?,
            data: data
                .map(|entry| Ok((entry.name, template(&entry.item)?)))
                .collect::<Checked<_>>()?,
            subject: table.read("subject", template)?.map(Box::new),
            zone: table.read("zone", template)?.map(Box::new),
            context: table.read("context", ContextOutput::read)?.map(Box::new),
            alert: table.read("alert", AlertOutput::read)?.map(Box::new),
            publish: table.read("publish", Item::flag)?.unwrap_or(true),
            shadow: table.read("shadow", Item::flag)?.unwrap_or(false),
            description: table.read("description", Item::text)?,
        })
    }

    /// Every expression in its templates.
    pub fn expressions(&self) -> Vec<&Expr> {
        let context = self.context.iter().flat_map(|context| {
            [context.key.as_ref(), Some(&context.value), context.otherwise.as_ref()]
        });
        let message = self.alert.as_ref().and_then(|alert| alert.message.as_ref());
        let single = [self.subject.as_deref(), self.zone.as_deref(), message]
            .into_iter()
            .chain(context)
            .flatten();
        self.data
            .iter()
            .map(|(_, template)| template)
            .chain(single)
            .chain(self.unless().iter().filter_map(|unless| unless.key.as_ref()))
            .flat_map(Template::expressions)
            .collect()
    }

    /// The aggregates in its templates, each once, as they are written.
    pub fn aggregates(&self) -> std::collections::BTreeSet<Text> {
        self.expressions()
            .into_iter()
            .flat_map(Expr::aggregates)
            .map(|aggregate| aggregate.text.clone())
            .collect()
    }

    /// The key that makes something of a report's end, if it has one.
    pub fn at_end(&self) -> Option<&'static str> {
        let otherwise = self.context.as_ref().and_then(|context| context.otherwise.as_ref());
        self.emit_end.as_ref().map(|_| "emit_end").or(otherwise.map(|_| "otherwise"))
    }

    /// The selectors that clear its alert.
    pub fn clear(&self) -> &[Selector] {
        self.alert.as_ref().map_or(&[], |alert| &alert.clear)
    }

    /// The rules whose alerts suppress its own.
    pub fn unless(&self) -> &[Unless] {
        self.alert.as_ref().map_or(&[], |alert| &alert.unless)
    }
}

impl ContextOutput {
    fn read(item: &Item) -> Checked<Self> {
        let mut table = item.table(&["name", "key", "value", "otherwise"])?;
        Ok(Self {
            name: table.require("name", dotted_name)?,
            key: table.read("key", template)?,
            value: table.read("value", template)?.unwrap_or_else(|| Value::from(true).into()),
            otherwise: table.read("otherwise", template)?,
        })
    }
}

fn template(item: &Item) -> Checked<Template> {
    item.template(Dialect::REPORT)
}

fn dotted_name(item: &Item) -> Checked<Text> {
    let name = Some(item.text()?).filter(|name| TypePattern::is_plain(name) && name.len() <= 200);
    name.ok_or_else(|| {
        item.mismatch("a dotted name of letters, digits, _ and -, such as \"door.ajar\"")
    })
}

fn event_type(item: &Item) -> Checked<Text> {
    let kind = Some(dotted_name(item)?).filter(|kind| !is_reserved(kind));
    kind.ok_or_else(|| {
        item.place
            .error("the types under \"context.\", \"alert.\" and \"weir.\" are the gateway's own")
    })
}
