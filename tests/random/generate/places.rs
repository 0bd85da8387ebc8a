//! The elements that statements read and write. A [`Target`] is an array seen through some pointer, with the
//! indices that each locale may use; a [`View`] is a few neighbouring elements of it that move with the loops.

use std::ops::Range;

use super::memory::{CASTABLE, Element, Kind, Role, Storage};
use super::{Each, Feature, Generator, length};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A commutative atomic operation, at the same time as other locales.
    Update,
}

/// What may be done to an element.
#[derive(Clone, Copy)]
pub struct Rights {
    pub element: Element,
    pub writable: bool,
    /// If there are any, nothing else is allowed.
    pub updates: &'static [&'static str],
    pub wide: bool,
    /// Seen through a type that may be misaligned, so not for atomics.
    pub cast: bool,
}

impl Rights {
    fn allow(&self, access: Access) -> bool {
        match access {
            Access::Read => self.updates.is_empty(),
            Access::Write => self.writable,
            Access::Update => !self.updates.is_empty(),
        }
    }
}

#[derive(Clone)]
pub struct View {
    pub rights: Rights,
    /// Lvalues with no side effects.
    pub cells: Vec<String>,
    /// The cells exist only where this holds.
    pub guard: Option<String>,
}

impl View {
    pub fn exclusive(element: Element, cells: Vec<String>) -> Self {
        let rights = Rights { element, writable: true, updates: &[], wide: true, cast: false };
        Self { rights, cells, guard: None }
    }
}

pub struct Target {
    pub rights: Rights,
    pub pointer: String,
    pub ranges: Each<Range<i64>>,
    /// Where the locale's own block starts, which is where accesses turn remote.
    pub own_starts: Each<i64>,
    /// Index `i` stands for element `i * locales + here`.
    pub cyclic: bool,
    pub array: usize,
}

impl Target {
    pub fn pointee(&self) -> String {
        let Rights { element, wide, cast, .. } = self.rights;
        format!(
            "{}{}{}",
            if cast { "any_" } else { "" },
            element.name,
            if wide { " pgas_global" } else { "" }
        )
    }

    pub fn view(&self, cells: Vec<String>) -> View {
        View { rights: self.rights, cells, guard: None }
    }
}

/// Some bytes that move with the loops.
pub struct Span {
    pub address: String,
    pub array: usize,
    wide: bool,
}

impl Span {
    /// Declares a pointer to its characters.
    pub fn declare(&self, name: &str) -> String {
        let of = if self.wide { "char pgas_global" } else { "char" };
        format!("{of} *{name} = ({of} *){};\n", self.address)
    }
}

/// How often to look for something that fits before doing without.
const ATTEMPTS: usize = 12;

impl Generator {
    pub(super) fn view(&mut self, access: Access) -> Option<View> {
        let known: Vec<View> = self.nest.views.iter().filter(|it| it.rights.allow(access)).cloned().collect();
        if !known.is_empty() && self.chance(if self.nest.views.len() > 4 { 85 } else { 35 }) {
            return Some(self.pick(&known));
        }
        let irregular = self.has(if access == Access::Read { Feature::Gathers } else { Feature::Scatters });
        let view = (0..ATTEMPTS).find_map(|_| {
            let target = self.target(access)?;
            match self.rng.u8(..10) {
                0..=5 if irregular || access == Access::Update => Some(self.irregular_view(target)),
                6 | 7 if self.has(Feature::Cursors) => self.cursor_view(target),
                0 | 1 | 8 if self.nest.axes.len() > 1 => self.matrix_view(target),
                _ => self.affine_view(target, None),
            }
        })?;
        self.nest.views.push(view.clone());
        Some(view)
    }

    pub(super) fn span(&mut self, access: Access, bytes: i64) -> Option<Span> {
        (0..ATTEMPTS).find_map(|_| {
            let target = self.target(access).filter(|it| !it.cyclic)?;
            let (array, Element { size, kind, .. }) = (target.array, target.rights.element);
            if kind == Kind::Real && access == Access::Write {
                return None;
            }
            let view = self.affine_view(target, Some((bytes + size - 1) / size))?;
            Some(Span { address: format!("&{}", view.cells[0]), array, wide: view.rights.wide })
        })
    }

    /// A pointer to this many consecutive elements that stay where they are.
    pub(super) fn run_of(&mut self, access: Access, counts: &[i64]) -> Option<(String, Target)> {
        (0..ATTEMPTS).find_map(|_| {
            let target = self.target(access).filter(|it| !it.cyclic)?;
            Some((self.pointer_to_run(&target, counts)?, target))
        })
    }

    fn target(&mut self, access: Access) -> Option<Target> {
        let index = self.rng.usize(..self.arrays.len());
        let (array, role) = (self.arrays[index].clone(), self.roles[index].clone());
        let (locales, cyclic) = (self.locales as i64, matches!(role, Role::Cyclic));
        let mut rights = Rights {
            element: array.element,
            writable: matches!(role, Role::Divided(_) | Role::Cyclic),
            updates: if let Role::Updated(operations) = role { operations } else { &[] },
            wide: array.storage != Storage::Private,
            cast: false,
        };
        if !rights.allow(access) {
            return None;
        }
        let allowed = |locale: usize| match &role {
            Role::Divided(ranges) => ranges[locale].clone(),
            Role::Cyclic => 0..(array.count - locale as i64 + locales - 1) / locales,
            Role::Read | Role::Updated(_) => 0..array.count,
        };
        let owned: Each<_> = self.active.iter().map(|&locale| array.owned[locale].clone()).collect();
        let ranges = self.active.iter().map(|&locale| allowed(locale)).collect();
        let own_starts = owned.iter().map(|range| range.start).collect();
        let pointer = array.name.clone();
        let plain = rights.wide && !cyclic && self.has(Feature::PlainPointers) && self.chance(40);
        let widened = !rights.wide && self.chance(20);
        rights.wide = rights.wide && !plain || widened;
        let mut target = Target { rights, pointer, ranges, own_starts, cyclic, array: index };

        if plain {
            self.make_plain(&mut target, &owned)?;
        } else if widened {
            target.pointer = format!("(({} *){})", target.pointee(), target.pointer);
        }
        let castable = !cyclic && access != Access::Update && array.element.kind != Kind::Real;
        if castable && self.has(Feature::Casts) && self.chance(50) {
            self.cast(&mut target);
        }
        target.ranges.iter().all(|range| !range.is_empty()).then_some(target)
    }

    /// Narrows the target to the locale's own part, and indexes it from the start of that.
    fn make_plain(&mut self, target: &mut Target, owned: &[Range<i64>]) -> Option<()> {
        let common = |(a, b): (&Range<i64>, &Range<i64>)| a.start.max(b.start)..a.end.min(b.end);
        let parts: Each<_> = target.ranges.iter().zip(owned).map(common).collect();
        if parts.iter().any(Range::is_empty) {
            return None;
        }
        let (start, name) = (self.number(parts.iter().map(|part| part.start)), self.name("own"));
        self.declare(format!(
            "{of} *{name} = ({of} *)({} + {start});",
            target.pointer,
            of = target.pointee()
        ));
        target.pointer = name;
        target.ranges = parts.iter().map(|part| 0..length(part)).collect();
        target.own_starts.fill(0);
        Some(())
    }

    /// With another size or a few bytes' shift, elements straddle owners and overlap those of other views.
    fn cast(&mut self, target: &mut Target) {
        let (old, new) = (target.rights.element.size, self.pick(&CASTABLE));
        let shift = self.pick(&[0, 0, 1, 3]);
        let index = |bytes: i64| (bytes - shift).div_euclid(new.size);
        for (range, own) in target.ranges.iter_mut().zip(&mut target.own_starts) {
            *range = index(range.start * old + new.size - 1).max(0)..index(range.end * old);
            *own = index(*own * old);
        }
        (target.rights.element, target.rights.cast) = (new, true);
        let space = if target.rights.wide { " pgas_global" } else { "" };
        target.pointer = format!("(({} *)((char{space} *){} + {shift}))", target.pointee(), target.pointer);
    }

    /// The same pointer, sometimes by a way that hides where it came from or makes loops load it.
    pub(super) fn disguise(&mut self, target: &Target) -> String {
        let (of, pointer, name) = (target.pointee(), &target.pointer, self.name("q"));
        let (declaration, spelling) = match self.rng.u8(..12) {
            0..=2 if target.rights.wide => (format!("{of} *{name} = hide({pointer});"), name),
            3 if target.rights.wide => {
                (format!("{of} *pgas_global *{name} = boxed({pointer});"), format!("(*{name})"))
            }
            4 => (
                format!("struct {{ {of} *data; }} {name} = {{{pointer}}}; escape(&{name});"),
                format!("{name}.data"),
            ),
            _ => return pointer.clone(),
        };
        self.declare(declaration);
        spelling
    }

    /// Where runs of these lengths start, if they fit: mostly at an edge of what is allowed or of what is local.
    pub(super) fn position(&mut self, target: &Target, lengths: &[i64]) -> Option<Each<i64>> {
        let (choice, nudge, fraction) = (self.rng.u8(..8), self.pick(&[0, 0, 1, 2, 5]), self.rng.f64());
        let start = |((range, own), run): ((&Range<i64>, &i64), &i64)| {
            let last = range.end - run;
            let wanted = match choice {
                0..=2 => range.start + nudge,
                3 => last - nudge,
                4 | 5 => own - nudge,
                6 => own - run / 2,
                _ => range.start + (fraction * (last - range.start) as f64) as i64,
            };
            (last >= range.start).then(|| wanted.clamp(range.start, last))
        };
        target.ranges.iter().zip(&target.own_starts).zip(lengths).map(start).collect()
    }

    pub(super) fn pointer_to_run(&mut self, target: &Target, lengths: &[i64]) -> Option<String> {
        let starts = self.position(target, lengths)?;
        let (pointer, start, name) = (self.disguise(target), self.number(starts), self.name("p"));
        self.declare(format!("{} *{name} = {pointer} + {start};", target.pointee()));
        Some(name)
    }
}
