//! What a match must pass beyond the order of its steps, cut into the smallest tests there are.
//! A search makes each as soon as it knows the events that it needs.

use weir_sdk::expr::{Expr, Text};

use super::{Atom, Role, Step};
use crate::syntax::Join;

/// A set of slots, one to a bit. A slot holds one event of a match; slot n is the last of atom n.
pub type Slots = u64;

pub struct Check {
    pub needs: Slots,
    pub test: Test,
}

impl Check {
    /// Stands for every event of the match.
    pub const WHOLE: Slots = 1 << 63;

    /// The slots in a set.
    pub fn slots(set: Slots) -> impl Iterator<Item = usize> {
        members(set & !Self::WHOLE)
    }
}

pub enum Test {
    /// The last event of this atom meets this one of its ties.
    Tie(usize, Expr),
    /// A conjunct of `where` holds.
    Where(Expr),
    /// No event meets this `not`.
    Absent(usize),
    /// The event that an atom of an `or` took does not fit an earlier one.
    FirstFit { atom: usize, earlier: usize },
}

pub fn members(mut set: Slots) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// The atoms that an expression reads, given the name of each.
pub fn names_read<'a>(expr: &Expr, names: impl Iterator<Item = Option<&'a Text>>) -> Slots {
    let reads = expr.reads();
    let is_read =
        |name: Option<&Text>| name.is_some_and(|name| reads.iter().any(|read| name == read.name));
    names.enumerate().fold(0, |all, (atom, name)| all | Slots::from(is_read(name)) << atom)
}

/// Gives edges to the steps that need them, and says how many slots there are in all.
pub fn allot_slots(atoms: &[Atom], steps: &mut [Step]) -> usize {
    let mut slots = atoms.len() + 2;
    for atom in atoms.iter().filter(|atom| atom.role == Role::Middle && !atom.ties.is_empty()) {
        steps[atom.step].edges.get_or_insert_with(|| {
            slots += 2;
            (slots - 2, slots - 1)
        });
    }
    slots
}

pub fn of(atoms: &[Atom], steps: &[Step], condition: Option<&Expr>) -> Vec<Check> {
    let (first, last): (Slots, Slots) = (1 << atoms.len(), 2 << atoms.len());
    let reads = |expr: &Expr| names_read(expr, atoms.iter().map(|atom| atom.name.as_ref()));
    let mut checks = Vec::new();
    let mut add = |needs, test| checks.push(Check { needs, test });
    for (index, atom) in atoms.iter().enumerate() {
        match atom.role {
            Role::Taken => {
                atom.ties
                    .iter()
                    .for_each(|tie| add(reads(tie) | 1 << index, Test::Tie(index, tie.clone())));
                for earlier in earlier_choices(atoms, steps, index)
                    .filter(|earlier| atoms[*earlier].reads != 0)
                {
                    add(atoms[earlier].reads | 1 << index, Test::FirstFit { atom: index, earlier });
                }
            }
            Role::Opening(_) => add(atom.reads | first, Test::Absent(index)),
            Role::Closing(_) => add(atom.reads | last, Test::Absent(index)),
            Role::Middle => {
                if let Some((before, after)) = steps[atom.step].edges.filter(|_| atom.reads != 0) {
                    add(atom.reads | 1 << before | 1 << after, Test::Absent(index));
                }
            }
        }
    }
    for conjunct in condition.iter().flat_map(|condition| condition.conjuncts()) {
        let is_name = |name: &str| atoms.iter().any(|atom| atom.name.as_deref() == Some(name));
        let bare = if conjunct.reads().iter().all(|read| is_name(read.name)) { 0 } else { last };
        let whole = if conjunct.aggregates().is_empty() { 0 } else { Check::WHOLE };
        add(reads(&conjunct) | bare | whole, Test::Where(conjunct));
    }
    checks
}

/// The atoms of an `or` that have a prior claim to an event that this one could take.
fn earlier_choices(atoms: &[Atom], steps: &[Step], atom: usize) -> impl Iterator<Item = usize> {
    let step = &steps[atoms[atom].step];
    let chooses = step.join == Join::Or && !atoms[atom].repeats;
    (step.atoms.start..atom).filter(move |earlier| chooses && !atoms[*earlier].repeats)
}

impl super::Plan {
    /// Whether any event that fits both atoms goes to `earlier`, whatever the rest of the match.
    pub fn outranks(&self, earlier: usize, atom: usize) -> bool {
        self.atoms[atom].role == Role::Taken
            && self.atoms[earlier].reads == 0
            && earlier_choices(&self.atoms, &self.steps, atom).any(|choice| choice == earlier)
    }
}
