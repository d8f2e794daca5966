//! The zones of a site: how they nest, and which of them holds a position.

use std::cmp::Reverse;

use foldhash::HashMap;
use weir_expr::Frame;

use super::boxes::{Bounds, Boxes};
use super::shape::{Shape, same_frame};
use crate::config::{Checked, ConfigError, Item, Place, Table};
use crate::model::{Map, Position, Text, Value};

/// `[zones]`
#[derive(Debug)]
pub struct Zones {
    pub attributes: HashMap<Text, Map>,
    lineages: HashMap<Text, Lineage>,
    /// The zones that have a shape, innermost first.
    shaped: Vec<(Text, Shape)>,
    /// Where in `shaped` each of them is.
    ranks: HashMap<Text, usize>,
    /// The boxes that cover the shapes of both frames, and the rank of each one's zone.
    boxes: Boxes,
    covered: Vec<usize>,
}

/// What follows for a zone from those around it.
#[derive(Clone, Debug)]
struct Lineage {
    ancestors: usize,
    /// The nearest zone with a shape, from itself outwards.
    drawn: Option<(Text, Frame)>,
}

/// The keys of a zone that tie it to the ground and to other zones.
#[derive(Default)]
struct Ties {
    parents: HashMap<Text, (Text, Place)>,
    shapes: HashMap<Text, (Shape, Place)>,
}

/// All else follows from the attributes.
impl PartialEq for Zones {
    fn eq(&self, other: &Self) -> bool {
        self.attributes == other.attributes
    }
}

impl Zones {
    pub fn read(tables: Vec<(Text, Table)>) -> Checked<Self> {
        let (mut attributes, mut ties) = (HashMap::default(), Ties::default());
        let names: Vec<Text> = tables.iter().map(|(name, _)| name.clone()).collect();
        for (name, table) in tables {
            attributes.insert(name.clone(), ties.read(name, table)?);
        }
        let mut lineages = HashMap::default();
        names.iter().try_for_each(|name| ties.trace(name, &mut lineages))?;

        let mut shaped: Vec<_> =
            ties.shapes.into_iter().map(|(name, (shape, _))| (name, shape)).collect();
        // Areas are compared coarsely, so that between two rooms of one size it is the name that
        // decides, and not rounding. The bits of a positive float are in its order.
        shaped.sort_by_cached_key(|(name, shape)| {
            (Reverse(lineages[name].ancestors), (shape.area() as f32).to_bits(), name.clone())
        });
        let ranks = shaped.iter().enumerate().map(|(rank, (name, _))| (name.clone(), rank));
        let (covered, boxes): (Vec<usize>, Vec<Bounds>) = (shaped.iter().enumerate())
            .flat_map(|(rank, (_, shape))| shape.cover().into_iter().map(move |part| (rank, part)))
            .unzip();
        let (ranks, boxes) = (ranks.collect(), Boxes::new(boxes));
        Ok(Self { attributes, lineages, shaped, ranks, boxes, covered })
    }

    /// The innermost zone that holds a position.
    pub fn at(&self, position: &Position) -> Option<&Text> {
        let point = [position.x, position.y];
        let mut innermost = self.shaped.len();
        for found in self.boxes.meeting(Bounds { low: point, high: point }) {
            let rank = self.covered[found];
            if rank < innermost && self.shaped[rank].1.holds(position) {
                innermost = rank;
            }
        }
        self.shaped.get(innermost).map(|(name, _)| name)
    }

    pub fn shape(&self, zone: &str) -> Option<&Shape> {
        self.ranks.get(zone).map(|rank| &self.shaped[*rank].1)
    }

    /// Refuses coordinates for something in a zone that are not of the kind it is drawn in.
    pub fn check_frame(&self, zone: &str, frame: Frame, place: &Place) -> Checked<()> {
        self.lineages.get(zone).map_or(Ok(()), |lineage| lineage.check_frame(frame, place))
    }
}

impl Lineage {
    fn check_frame(&self, frame: Frame, place: &Place) -> Checked<()> {
        self.drawn.iter().try_for_each(|(zone, theirs)| {
            same_frame(place, frame, &format!("the zone {zone:?} around it"), *theirs)
        })
    }
}

impl Ties {
    /// Notes a zone's ties, and gives its attributes.
    fn read(&mut self, name: Text, mut table: Table) -> Checked<Map> {
        let mut attributes = table.values();
        if let Some(parent) = table.take("parent") {
            attributes.insert("parent", parent.name()?);
            self.parents.insert(name.clone(), (parent.name()?, parent.place));
        }
        if let Some(adjacent) = table.take("adjacent") {
            let names = adjacent.items().iter().map(Item::name);
            attributes.insert("adjacent", names.collect::<Checked<Value>>()?);
        }
        self.shapes.extend(Shape::read(&mut table)?.map(|shape| (name, shape)));
        Ok(attributes)
    }

    /// Works out the lineage of a zone, and of those of its ancestors that have none yet.
    fn trace(&self, zone: &Text, known: &mut HashMap<Text, Lineage>) -> Checked<()> {
        // No chain without a circle is this long.
        let endless = self.parents.len() + 2;
        let chain: Vec<&Text> = self
            .outwards(zone)
            .take_while(|zone| !known.contains_key(*zone))
            .take(endless)
            .collect();
        if let Some(circling) = chain.get(endless - 1) {
            return Err(self.circle(circling));
        }
        for zone in chain.into_iter().rev() {
            let outer = self.parents.get(zone).map(|(parent, _)| &known[parent]);
            let mut lineage = Lineage {
                ancestors: outer.map_or(0, |outer| outer.ancestors + 1),
                drawn: outer.and_then(|outer| outer.drawn.clone()),
            };
            if let Some((shape, place)) = self.shapes.get(zone) {
                lineage.check_frame(shape.frame(), place)?;
                lineage.drawn = Some((zone.clone(), shape.frame()));
            }
            known.insert(zone.clone(), lineage);
        }
        Ok(())
    }

    fn outwards<'a>(&'a self, zone: &'a Text) -> impl Iterator<Item = &'a Text> {
        std::iter::successors(Some(zone), |zone| Some(&self.parents.get(*zone)?.0))
    }

    fn circle(&self, zone: &Text) -> ConfigError {
        let between = self.outwards(zone).skip(1).take_while(|other| *other != zone);
        let circle: Vec<&str> =
            [zone].into_iter().chain(between).chain([zone]).map(Text::as_str).collect();
        let (_, place) = &self.parents[zone];
        place.error(format!("a zone cannot be its own ancestor: {}", circle.join(" is in ")))
    }
}
