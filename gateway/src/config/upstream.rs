//! `[upstream]` and `[gateway] children`: the gateway's place in a tree of gateways.

use std::collections::BTreeSet;

use weir_expr::{Selector, TypePattern};

use super::route::selector;
use super::{BrokerPlace, BrokerUrl, Checked, Config, ConfigError, Connection, Item, Place, Table};
use crate::model::Text;

/// The gateway above.
#[derive(Clone, Debug)]
pub struct Upstream {
    /// Its broker.
    pub url: BrokerUrl,
    /// How to log in there.
    pub login: Connection,
    /// Its name.
    pub gateway: Text,
    /// The outputs that it gets. Here `*` is all of them.
    pub on: Vec<Selector>,
    place: Place,
}

impl Upstream {
    pub(super) fn read(table: Table) -> Checked<Option<Self>> {
        if table.entries.is_empty() {
            return Ok(None);
        }
        let (login, mut table) = Connection::read_client(table, &["gateway", "on"])?;
        let Some(BrokerPlace::External(url)) = login.place.clone() else {
            return Err(ConfigError::new(table.place.error("\"url\" is missing")));
        };
        let reworded = |error: ConfigError| ConfigError::new(Self::reword(&error.to_string()));
        let all = || vec![Selector { kind: TypePattern::Inputs, condition: None }];
        Ok(Some(Self {
            url,
            login: login.or(Connection::default()).map_err(reworded)?,
            gateway: table.require("gateway", name)?,
            on: table.read("on", |on| on.each(selector))?.unwrap_or_else(all),
            place: table.place,
        }))
    }

    /// Advice about the keys of `[mqtt]`, for the same keys here.
    pub fn reword(advice: &str) -> String {
        let advice = advice.replace("[mqtt]", "[upstream]");
        match advice.strip_prefix("mqtt").filter(|rest| rest.starts_with(['.', ':'])) {
            Some(rest) => format!("upstream{rest}"),
            None => advice,
        }
    }
}

pub(super) fn children(gateway: &mut Table) -> Checked<BTreeSet<Text>> {
    gateway.take("children").iter().flat_map(Item::items).map(name).collect()
}

fn name(item: &Item) -> Checked<Text> {
    super::checked_name(item.name()?, &item.place)
}

impl Config {
    /// Refuses a gateway that would be above or below itself.
    pub(super) fn check_tree(&self) -> Checked<()> {
        let clash = format!(
            "{:?} is this gateway's own name; give each gateway its own [gateway] name",
            self.gateway
        );
        match &self.upstream {
            Some(upstream) if upstream.gateway == self.gateway => Err(upstream.place.error(clash)),
            _ if self.children.contains(&self.gateway) => {
                Err(ConfigError::new(format!("gateway.children: {clash}")))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::config::{Checked, Config, StabilityMode};
    use crate::model::Document;

    fn parse(text: &str) -> Checked<Config> {
        Config::parse(&[Document { name: "weir.toml".to_owned(), text: text.to_owned() }])
    }

    #[test]
    fn a_fault_is_named_in_the_words_of_its_own_section_and_shows_no_secret() {
        let up = "[upstream]\nurl = 'mqtt://up'\ngateway = 'building'\n";
        for (text, fault) in [
            ("upstream.gateway = 'building'".to_owned(), "\"url\" is missing"),
            ("upstream.url = 'mqtt://up'".to_owned(), "\"gateway\" is missing"),
            (up.replace("building", "main"), "this gateway's own name"),
            ("gateway.children = ['a', 'main']".to_owned(), "this gateway's own name"),
            ("gateway.children = ['a/b']".to_owned(), "goes into topics"),
            (format!("{up}ca_file = 'ca'"), "upstream.ca_file: mqtt://up:1883 has no TLS"),
            (format!("{up}password_file = 'p'"), "upstream.password_file: it needs a username"),
            (format!("{up}password = 'hunter2'"), "password_file"),
            (format!("{up}on = 'alert.risen'"), "unknown type"),
        ] {
            let error = parse(&text).unwrap_err().as_error().to_string();
            assert!(error.contains(fault) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn children_are_waited_for_unless_the_stability_says_otherwise() {
        let waits_for = |stability: &str| {
            let config = parse(&format!("gateway.children = ['a', 'b']\n[stability]\n{stability}"));
            match config.unwrap().stability.mode {
                StabilityMode::Guaranteed { wait_for, .. } => Vec::from_iter(wait_for).join(" "),
                _ => String::new(),
            }
        };
        assert_eq!(waits_for(""), "weir/a weir/b");
        assert_eq!(waits_for("wait_for = ['a', 'door']"), "door weir/a");
        assert_eq!(waits_for("mode = 'guaranteed'\nwait_for = 'weir/b'"), "weir/b");
        assert_eq!(waits_for("window = '5s'"), "");
    }
}
