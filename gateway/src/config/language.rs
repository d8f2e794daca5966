//! Settings that are written in the expression language.

use weir_expr::{Dialect, Expr, Schedule, Selector, Template};

use super::{Checked, Item};

impl Item {
    /// An expression.
    pub fn expr(&self, dialect: Dialect) -> Checked<Expr> {
        self.syntax(|text| Expr::parse(text, dialect))
    }

    /// One expression, or a list of them.
    pub fn exprs(&self, dialect: Dialect) -> Checked<Vec<Expr>> {
        self.each(|item| item.expr(dialect))
    }

    /// One selector, or a list of them. Each must be one that an event could meet.
    pub fn selectors(&self, dialect: Dialect) -> Checked<Vec<Selector>> {
        self.each(|item| item.syntax(|text| Selector::parse_possible(text, dialect)))
    }

    /// A value in which every text is a template.
    pub fn template(&self, dialect: Dialect) -> Checked<Template> {
        Template::from_value(&self.value(), dialect).map_err(|error| {
            let faulty = self
                .texts()
                .into_iter()
                .find_map(|item| item.syntax(|text| Template::parse(text, dialect)).err());
            faulty.unwrap_or_else(|| self.place.error(error))
        })
    }

    /// One schedule, or a list of them.
    pub fn schedule(&self) -> Checked<Schedule> {
        Schedule::from_value(&self.each(Self::text)?.into_iter().collect())
            .map_err(|message| self.place.error(message))
    }
}
