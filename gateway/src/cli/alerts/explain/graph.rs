//! An alert's evidence as a graph, for Graphviz or Mermaid. Arrows lead from causes to effects.

use std::io::{self, Write};

use super::Story;
use super::captions::{self, Captions};
use crate::model::Printable;
use crate::store::{Branch, TextId};

/// The most characters in a line of a box.
const MAX_LINE: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Input,
    Output,
    /// The alert, or a rule's text.
    Note,
}

struct Node {
    name: String,
    shape: Shape,
    /// None has a control character.
    lines: Vec<String>,
}

struct Edge {
    from: String,
    to: String,
    /// Whether it leads from a note.
    is_dotted: bool,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl Graph {
    pub fn of(story: Story, captions: &Captions) -> Self {
        let mut graph = Self::default();
        graph.add_node("alert".to_owned(), Shape::Note, captions.heading());
        for (tree, evidence) in ["raised", "cleared"].into_iter().zip(story.trees()) {
            let root = graph.add_event(tree, evidence.root(), captions);
            graph.edges.push(Edge { from: root, to: "alert".to_owned(), is_dotted: true });
        }
        for version in captions.rules.iter() {
            let lines =
                [version.title()].into_iter().chain(version.text.toml.lines().map(From::from));
            let lines = lines.map(|line| Printable(line).to_string());
            graph.add_node(rule_name(version.id, captions), Shape::Note, lines.collect());
        }
        graph
    }

    /// Adds an event and all below it, and gives the name of its node.
    fn add_event(&mut self, tree: &str, branch: Branch, captions: &Captions) -> String {
        let name = format!("{tree}{}", branch.number());
        if branch.is_repeated() {
            return name;
        }
        let omitted = Some(branch.causes_omitted()).filter(|&count| count > 0);
        let lines = [captions.time(branch, true), captions.headline(branch)]
            .into_iter()
            .chain(captions::notes(branch))
            .chain(omitted.map(captions::omission));
        let shape = if branch.event().rule().is_some() { Shape::Output } else { Shape::Input };
        self.add_node(name.clone(), shape, lines.collect());
        if let Some(version) = captions.rules.behind(branch) {
            let from = rule_name(version.id, captions);
            self.edges.push(Edge { from, to: name.clone(), is_dotted: true });
        }
        for cause in branch.causes() {
            let from = self.add_event(tree, cause, captions);
            self.edges.push(Edge { from, to: name.clone(), is_dotted: false });
        }
        name
    }

    fn add_node(&mut self, name: String, shape: Shape, lines: Vec<String>) {
        let fold = |line: &String| {
            let chars: Vec<_> = line.chars().collect();
            chars.chunks(MAX_LINE).map(String::from_iter).collect::<Vec<_>>()
        };
        self.nodes.push(Node { name, shape, lines: lines.iter().flat_map(fold).collect() });
    }

    pub fn dot(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "digraph alert {{\n  rankdir=BT\n  node [fontname=monospace]")?;
        for Node { name, shape, lines } in &self.nodes {
            // Graphviz reads both its own escapes and HTML's entities in a label.
            let line = |line: &String| {
                line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l"
            };
            let look = match shape {
                Shape::Input => "shape=box",
                Shape::Output => "shape=box style=rounded",
                Shape::Note => "shape=note",
            };
            writeln!(
                out,
                "  {name} [{look} label=\"{}\"]",
                String::from_iter(lines.iter().map(line))
            )?;
        }
        for Edge { from, to, is_dotted } in &self.edges {
            let look = if *is_dotted { " [style=dotted arrowhead=none]" } else { "" };
            writeln!(out, "  {from} -> {to}{look}")?;
        }
        writeln!(out, "}}")
    }

    pub fn mermaid(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "flowchart BT")?;
        for Node { name, shape, lines } in &self.nodes {
            let label =
                lines.iter().map(|line| mermaid_text(line)).collect::<Vec<_>>().join("<br>");
            let (open, close) = match shape {
                Shape::Input => ("[", "]"),
                Shape::Output => ("(", ")"),
                Shape::Note => ("[[", "]]"),
            };
            writeln!(out, "  {name}{open}\"{label}\"{close}")?;
        }
        self.edges.iter().try_for_each(|Edge { from, to, is_dotted }| {
            writeln!(out, "  {from} {} {to}", if *is_dotted { "-.-" } else { "-->" })
        })
    }
}

fn rule_name(id: TextId, captions: &Captions) -> String {
    format!("rule{}", captions.rules.iter().take_while(|version| version.id != id).count())
}

/// A label may hold HTML, Markdown, formulas and icons, so all but the plainest marks go by number.
fn mermaid_text(line: &str) -> String {
    let mut after_digit = false;
    let escape = |char: char| {
        // A colon in a time is harmless. After a word it may name an icon or start a style.
        let is_plain = !char.is_ascii_punctuation()
            || matches!(char, '.' | ',' | '-' | '+' | '/' | '=' | '\'')
            || (char == ':' && after_digit);
        after_digit = char.is_ascii_digit();
        if is_plain { char.to_string() } else { format!("#{};", u32::from(char)) }
    };
    line.chars().map(escape).collect()
}
