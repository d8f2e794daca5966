//! Puts rules in the order in which they run: each after all whose outputs it reads.

use std::collections::BTreeMap;
use std::ops::Bound;

use weir_expr::TypePattern;

use crate::model::Text;

/// The types that a rule makes and reads. A context counts as the type `context.NAME`.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub makes: Vec<Text>,
    pub reads: Vec<TypePattern>,
    /// The rules that its `unless` names, by their index.
    pub unless: Vec<usize>,
}

/// The depth of each rule, or else some rules that feed each other, each feeding the next.
pub fn depths(rules: &[Links]) -> Result<Vec<usize>, Vec<usize>> {
    let feeders = feeders(rules);
    let mut fed = vec![Vec::new(); feeders.len()];
    for (node, feeders) in feeders.iter().enumerate() {
        feeders.iter().for_each(|feeder| fed[*feeder].push(node));
    }
    let mut waiting: Vec<usize> = feeders.iter().map(Vec::len).collect();
    let mut ready: Vec<usize> = (0..feeders.len()).filter(|node| waiting[*node] == 0).collect();
    let mut depths = vec![0; feeders.len()];
    while let Some(node) = ready.pop() {
        depths[node] += usize::from(node < rules.len());
        for &next in &fed[node] {
            depths[next] = depths[next].max(depths[node]);
            waiting[next] -= 1;
            ready.extend((waiting[next] == 0).then_some(next));
        }
    }
    match waiting.iter().position(|count| *count > 0) {
        Some(stuck) => Err(circle(stuck, &feeders, &waiting)
            .into_iter()
            .filter(|node| *node < rules.len())
            .collect()),
        None => Ok(depths[..rules.len()].to_vec()),
    }
}

/// What feeds each node. The rules come first and then a node for each type, so that many rules
/// that read what many make need no edge for each pair.
pub fn feeders(rules: &[Links]) -> Vec<Vec<usize>> {
    let mut feeders: Vec<_> = rules.iter().map(|links| links.unless.clone()).collect();
    let mut types = BTreeMap::<&str, usize>::new();
    for (rule, links) in rules.iter().enumerate() {
        for kind in &links.makes {
            let node = *types.entry(kind).or_insert(feeders.len());
            feeders.resize(feeders.len().max(node + 1), Vec::new());
            feeders[node].push(rule);
        }
    }
    for (rule, links) in rules.iter().enumerate() {
        for pattern in &links.reads {
            let found: Vec<usize> = match pattern {
                TypePattern::Inputs => Vec::new(),
                TypePattern::Exact(kind) => types.get(kind.as_str()).copied().into_iter().collect(),
                TypePattern::Below(parent) => {
                    let (first, beyond) = (format!("{parent}."), format!("{parent}/"));
                    let below = types.range::<str, _>((
                        Bound::Included(first.as_str()),
                        Bound::Excluded(beyond.as_str()),
                    ));
                    // A wildcard never selects the rule's own output.
                    let others = |node: usize| {
                        feeders[node].iter().copied().filter(|maker| *maker != rule).collect()
                    };
                    below
                        .flat_map(|(kind, node)| {
                            if links.makes.iter().any(|own| own == kind) {
                                others(*node)
                            } else {
                                vec![*node]
                            }
                        })
                        .collect()
                }
            };
            feeders[rule].extend(found);
        }
    }
    feeders
}

/// Each node that is stuck has a feeder that is, so going upstream must come round.
fn circle(stuck: usize, feeders: &[Vec<usize>], waiting: &[usize]) -> Vec<usize> {
    let upstream =
        |node: &usize| feeders[*node].iter().copied().find(|feeder| waiting[*feeder] > 0);
    let on_circle =
        std::iter::successors(Some(stuck), upstream).nth(feeders.len()).unwrap_or(stuck);
    let mut circle: Vec<_> = std::iter::successors(upstream(&on_circle), upstream)
        .take_while(|node| *node != on_circle)
        .collect();
    circle.push(on_circle);
    circle.reverse();
    circle
}

#[cfg(test)]
mod tests {
    use weir_expr::{Dialect, Selector};

    use super::*;

    fn depths_of(rules: &[(&str, &str)]) -> Result<Vec<usize>, Vec<usize>> {
        let links = |(reads, makes): &(&str, &str)| Links {
            makes: vec![(*makes).into()],
            reads: reads
                .split(' ')
                .map(|text| Selector::parse(text, Dialect::RULE).unwrap().kind)
                .collect(),
            unless: Vec::new(),
        };
        depths(&rules.iter().map(links).collect::<Vec<_>>())
    }

    #[test]
    fn a_rule_is_one_deeper_than_the_deepest_that_it_reads() {
        assert_eq!(
            depths_of(&[("low mid", "top"), ("low", "mid"), ("*", "low")]),
            Ok(vec![3, 2, 1])
        );
    }

    #[test]
    fn a_wildcard_reads_other_rules_but_not_its_own() {
        assert_eq!(
            depths_of(&[("s.*", "s.seen"), ("raw", "s.seen"), ("raw", "st.x")]),
            Ok(vec![2, 1, 1])
        );
    }

    #[test]
    fn a_circle_is_named_without_the_rules_that_hang_from_it() {
        let mut circle =
            depths_of(&[("hen", "dinner"), ("egg", "hen"), ("hen", "egg")]).unwrap_err();
        circle.sort_unstable();
        assert_eq!(circle, [1, 2]);
        assert_eq!(depths_of(&[("echo", "echo")]), Err(vec![0]));
    }
}
