//! `[homeassistant]`: whether alerts and contexts are announced to Home Assistant.

use super::route::check_topic_form;
use super::{Checked, Item, Table};
use crate::model::Text;

/// The prefix of the discovery topics, if discovery is on.
pub(super) fn read(table: Table) -> Checked<Option<Text>> {
    let mut table = table.only(&["discovery", "prefix"])?;
    let prefix = table.read("prefix", |item| {
        let text = item.text()?;
        let prefix = text.trim_end_matches('/');
        check_topic_form(prefix).map_err(|cause| item.place.error(cause))?;
        if prefix.split('/').next() == Some("weir") {
            return Err(item.place.error("the topics under weir/ are those of gateways"));
        }
        Ok(Text::from(prefix))
    })?;
    let is_on = table.read("discovery", Item::flag)?.unwrap_or(prefix.is_some());
    Ok(is_on.then(|| prefix.unwrap_or_else(|| "homeassistant".into())))
}
