//! Which events a rule or filter gets, and what it is told of each.

use std::borrow::Cow;
use std::cell::Cell;

use weir_expr::{Dialect, Expr, Scope, Selector, SyntaxError, TypePattern, pack};

use super::slice::{Flowing, Slice};
use crate::config::{Checked, PluginUse};
use crate::model::plugin::{DefaultKey, Wanted};
use crate::model::{Batch, Entry, EntryKind, Event, Key, Value};

/// The selectors, key and values of one use of a plugin.
#[derive(Debug)]
pub struct Listener {
    /// Each selector with the bit that it sets.
    selectors: Vec<(Selector, u64)>,
    /// An event must meet one of these too, if there are any.
    narrow: Vec<Selector>,
    /// The bits that a late event can set.
    hears_late: u64,
    keying: Keying,
    values: Vec<Expr>,
    /// Whether any event had a key, once there has been one.
    pub any_keyed: Cell<Option<bool>>,
}

#[derive(Debug)]
enum Keying {
    Default(DefaultKey),
    By(Vec<Expr>),
}

impl Listener {
    /// Joins what the plugin wants with what the configuration says.
    pub fn new(
        uses: &PluginUse,
        wanted: &[Wanted],
        values: &[String],
        key: DefaultKey,
        accepts_late: bool,
        dialect: Dialect,
    ) -> Checked<Self> {
        let unreadable = |text: &str, error: SyntaxError| {
            uses.plugin_place.error(format!("the plugin asks for `{text}`: {error}"))
        };
        if wanted.len() > 64 {
            return Err(uses.plugin_place.error("the plugin asks for more than 64 selectors"));
        }
        let every_input = [Selector { kind: TypePattern::Inputs, condition: None }];
        let on = uses.on.as_deref();
        let (mut selectors, mut hears_late) = (Vec::new(), if accepts_late { u64::MAX } else { 0 });
        for (index, Wanted { text, even_late }) in wanted.iter().enumerate() {
            let bit = 1 << index;
            hears_late |= if *even_late { bit } else { 0 };
            match text {
                Some(text) => selectors.push((
                    Selector::parse(text, dialect).map_err(|error| unreadable(text, error))?,
                    bit,
                )),
                None => selectors.extend(
                    on.unwrap_or(&every_input).iter().map(|selector| (selector.clone(), bit)),
                ),
            }
        }
        let narrow =
            on.filter(|_| wanted.iter().all(|wanted| wanted.text.is_some())).unwrap_or_default();
        let shut_out =
            |(own, _): &(Selector, u64)| !narrow.iter().any(|on| on.kind.overlaps(&own.kind));
        if let (Some(on), Some((own, _))) = (narrow.first(), selectors.first())
            && selectors.iter().all(shut_out)
        {
            return Err(uses.plugin_place.error(format!(
                "no event can reach it: `on` lets in `{}`, but it looks for `{}`; `on` only narrows, so leave it out",
                on.kind, own.kind
            )));
        }
        selectors.shrink_to_fit();
        Ok(Self {
            selectors,
            narrow: narrow.to_vec(),
            hears_late,
            any_keyed: Cell::new(None),
            keying: uses.by.clone().map_or(Keying::Default(key), Keying::By),
            values: values
                .iter()
                .map(|text| Expr::parse(text, dialect).map_err(|error| unreadable(text, error)))
                .collect::<Checked<_>>()?,
        })
    }

    /// The selectors that bring it events.
    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.selectors.iter().map(|(selector, _)| selector)
    }

    /// The same for the index. Where one has no condition, that of a single `on` stands in.
    pub fn narrowed(&self) -> impl Iterator<Item = Cow<'_, Selector>> {
        self.selectors().map(|own| match (&own.condition, &self.narrow[..]) {
            (None, [on]) => Cow::Owned(Selector { kind: own.kind.clone(), ..on.clone() }),
            _ => Cow::Borrowed(own),
        })
    }

    /// The `on` that narrows those.
    pub fn narrowing(&self) -> &[Selector] {
        &self.narrow
    }

    /// Every expression that it evaluates.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let by = if let Keying::By(by) = &self.keying { by.as_slice() } else { &[] };
        self.selectors()
            .chain(&self.narrow)
            .filter_map(|selector| selector.condition.as_ref())
            .chain(by)
            .chain(&self.values)
    }

    /// The bits of the selectors that an event meets.
    #[inline]
    pub fn met(&self, event: &Event, scope: &dyn Scope) -> u64 {
        let open = if event.late { self.hears_late } else { u64::MAX };
        let met = self
            .selectors
            .iter()
            .filter(|(selector, bit)| bit & open != 0 && meets(selector, event, scope))
            .fold(0, |met, (_, bit)| met | bit);
        let narrowed_out = || {
            !self.narrow.is_empty()
                && !self.narrow.iter().any(|selector| meets(selector, event, scope))
        };
        if met == 0 || narrowed_out() { 0 } else { met }
    }

    /// An event's key, unless there is a null in it.
    pub fn key(&self, flowing: &Flowing, scope: &dyn Scope) -> Option<Key> {
        let mut bytes = Vec::new();
        self.write_key(flowing, scope, &mut bytes).map(|()| Key::from_bytes(&bytes))
    }

    /// The parts of its key that can be null.
    pub fn nullable_key(&self) -> Vec<Expr> {
        let field = match &self.keying {
            Keying::By(parts) => return parts.clone(),
            Keying::Default(DefaultKey::Subject) => "subject",
            Keying::Default(DefaultKey::Zone) => "zone",
            Keying::Default(_) => return Vec::new(),
        };
        Expr::parse(field, Dialect::INPUT).into_iter().collect()
    }

    /// Whether it has had events, and none of them had a key.
    pub fn is_keyless(&self) -> bool {
        self.any_keyed.get() == Some(false)
    }

    fn write_key(&self, flowing: &Flowing, scope: &dyn Scope, out: &mut Vec<u8>) -> Option<()> {
        self.any_keyed.update(|keyed| keyed.or(Some(false)));
        let event = &flowing.event;
        let part = |expr: &Expr| Some(expr.eval(scope)).filter(|part| !part.is_null());
        let key = match &self.keying {
            Keying::By(parts) if parts.len() == 1 => part(&parts[0])?,
            Keying::By(parts) => parts.iter().map(part).collect::<Option<Value>>()?,
            Keying::Default(DefaultKey::All) => Value::List([].into()),
            Keying::Default(DefaultKey::Source) => event.source.clone().into(),
            Keying::Default(DefaultKey::Subject) => event.subject.clone()?.into(),
            Keying::Default(DefaultKey::Zone) => event.zone.clone()?.into(),
            Keying::Default(DefaultKey::Thing) => thing(flowing),
            Keying::Default(DefaultKey::TypeAndThing) => {
                Value::from_iter([event.kind.clone().into(), thing(flowing)])
            }
        };
        match key {
            // Only a key puts the names of an object in order.
            Value::List(_) | Value::Map(_) => out.extend_from_slice(Key::new(&key).as_bytes()),
            plain => pack::write_value(&plain, out),
        }
        self.any_keyed.set(Some(true));
        Some(())
    }

    /// Adds an event to a batch, unless it has no key.
    pub fn pack(
        &self,
        flowing: &Flowing,
        selectors: u64,
        slice: &Slice,
        batch: &mut Batch,
    ) -> bool {
        let scope = &slice.shared.scope(flowing);
        let key = batch.append(|out| self.write_key(flowing, scope, out).unwrap_or(()));
        if key.len > 0 {
            let entry = Entry {
                kind: EntryKind::Event,
                marks: slice.marks(flowing),
                place: flowing.place,
                selectors,
                key,
                thing: batch.append(|out| pack::write_value(&thing(flowing), out)),
                values: batch.append(|out| {
                    self.values.iter().for_each(|expr| pack::write_value(&expr.eval(scope), out))
                }),
                event: batch.append_event(&flowing.event),
            };
            batch.entries.push(entry);
        }
        key.len > 0
    }
}

/// Whether an event meets a selector.
#[inline]
pub fn meets(selector: &Selector, event: &Event, scope: &dyn Scope) -> bool {
    selector.kind.matches(&event.kind, event.rule().is_some())
        && selector.condition.as_ref().is_none_or(|condition| condition.holds(scope))
}

fn thing(flowing: &Flowing) -> Value {
    let event = &flowing.event;
    flowing
        .thing
        .as_ref()
        .map_or_else(|| event.subject.as_ref().unwrap_or(&event.source).clone().into(), Key::value)
}
