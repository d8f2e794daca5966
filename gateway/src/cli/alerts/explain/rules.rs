//! The rules behind an alert, as they were written when they made its events.

use super::Story;
use crate::model::Text;
use crate::store::{Branch, RuleText, TextId};

/// Each text in the order in which the trees first show it.
pub struct Rules<'a>(Vec<Version<'a>>);

pub struct Version<'a> {
    pub id: TextId,
    /// The rule's name, with a number if the trees hold several of its texts.
    pub label: String,
    pub text: &'a RuleText,
    rule: &'a Text,
}

impl<'a> Rules<'a> {
    pub fn of(story: Story<'a>) -> Self {
        let mut versions: Vec<Version> = Vec::new();
        let mut branches: Vec<_> = story.trees().map(|tree| tree.root()).collect();
        branches.reverse();
        while let Some(branch) = branches.pop() {
            if let Some((id, rule)) = branch.text().zip(branch.event().rule())
                && let Some(text) = story.texts.get(&id)
                && versions.iter().all(|version| version.id != id)
            {
                versions.push(Version { id, label: rule.to_string(), text, rule });
            }
            branches.extend(branch.causes().collect::<Vec<_>>().into_iter().rev());
        }
        let names: Vec<_> = versions.iter().map(|version| version.rule).collect();
        for (index, version) in versions.iter_mut().enumerate() {
            let among =
                |names: &[&Text]| names.iter().filter(|name| **name == version.rule).count();
            if among(&names) > 1 {
                version.label = format!("{} (text {})", version.rule, among(&names[..=index]));
            }
        }
        Self(versions)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Version<'a>> {
        self.0.iter()
    }

    /// The text under which an event was made.
    pub fn behind(&self, branch: Branch) -> Option<&Version<'a>> {
        self.iter().find(|version| Some(version.id) == branch.text())
    }
}

impl Version<'_> {
    /// What stands above its text.
    pub fn title(&self) -> String {
        let since = if self.text.in_force { "" } else { "; changed or removed since" };
        format!("Rule {}, as it was then{since}", self.label)
    }
}
