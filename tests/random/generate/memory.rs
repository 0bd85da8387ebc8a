//! Element types, arrays, and the roles that keep a phase free of races.

use std::ops::Range;

use super::Generator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    /// Holds only small whole numbers, so sums are exact in any order. Never seen through a cast.
    Real,
    Struct(&'static [&'static str]),
}

/// A type from `support.h`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Element {
    pub name: &'static str,
    pub size: i64,
    pub kind: Kind,
}

const fn element(name: &'static str, size: i64, kind: Kind) -> Element {
    Element { name, size, kind }
}

pub const U64: Element = element("u64", 8, Kind::Integer);
pub const RECORD: Element = element("record", 24, Kind::Struct(&["a", "b", "c", "d", "e", "f[0]", "f[1]"]));

/// Each of these has a twin, `any_<name>`, that may alias anything at any alignment.
pub const CASTABLE: [Element; 8] = [
    element("u8", 1, Kind::Integer),
    element("u16", 2, Kind::Integer),
    element("u32", 4, Kind::Integer),
    U64,
    element("i16", 2, Kind::Integer),
    element("i32", 4, Kind::Integer),
    element("i64", 8, Kind::Integer),
    element("odd", 7, Kind::Struct(&["a", "b", "c"])),
];

const OTHERS: [Element; 8] = [
    U64,
    element("double", 8, Kind::Real),
    element("double", 8, Kind::Real),
    element("float", 4, Kind::Real),
    RECORD,
    RECORD,
    element("large", 96, Kind::Struct(&["a", "b", "c", "d"])),
    element("bits", 4, Kind::Struct(&["a", "b", "c"])),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Spread,
    /// From `pgas_alloc` on this locale.
    Heap(usize),
    Static,
    /// Each locale has its own, from `malloc`.
    Private,
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub element: Element,
    pub count: i64,
    pub storage: Storage,
}

#[derive(Clone)]
pub enum Role {
    /// All locales read all of it.
    Read,
    /// Each locale does as it likes with its range of elements, indexed by locale. The ranges are disjoint.
    Divided(Vec<Range<i64>>),
    /// Each locale does as it likes with every nth element.
    Cyclic,
    /// All locales apply these atomic operations, which commute with each other, and ignore the results.
    Updated(&'static [&'static str]),
}

fn block(count: i64, locales: usize, locale: usize) -> Range<i64> {
    let each = (count + locales as i64 - 1) / locales as i64;
    (each * locale as i64).min(count)..(each * (locale as i64 + 1)).min(count)
}

impl Array {
    /// The elements that `locale` may reach with a plain pointer.
    pub fn owned(&self, locales: usize, locale: usize) -> Range<i64> {
        match self.storage {
            Storage::Spread => block(self.count, locales, locale),
            Storage::Heap(owner) if owner != locale => 0..0,
            Storage::Static if locale != 0 => 0..0,
            _ => 0..self.count,
        }
    }
}

impl Generator {
    pub(super) fn new_array(&mut self) -> String {
        let element = self.pick(&[CASTABLE, OTHERS].concat());
        let count =
            if self.chance(50) { self.scale } else { self.rng.i64(self.scale / 2 + 1..=2 * self.scale) };
        let storage = match self.rng.u8(..10) {
            0 => Storage::Heap(self.rng.usize(..self.locales)),
            1 if count < 2000 => Storage::Static,
            2 | 3 if !self.arrays.is_empty() => Storage::Private,
            _ => Storage::Spread,
        };
        let (name, of) = (self.name("a"), element.name);
        let wide = format!("{of} pgas_global *{name}");
        let (declaration, word) = match storage {
            Storage::Spread => (format!("{wide} = pgas_all_alloc({count}, sizeof({of}))"), "SPREAD"),
            Storage::Heap(owner) => (format!("{wide} = alloc_on({owner}, {count} * sizeof({of}))"), "HEAP"),
            Storage::Static => (format!("STATIC_ARRAY({of}, {name}, {count})"), "STATIC"),
            Storage::Private => (format!("{of} *{name} = malloc({count} * sizeof({of}))"), "PRIVATE"),
        };
        let cast = if storage == Storage::Private { "(void pgas_global *)" } else { "" };
        let (is_real, seed) = (u8::from(element.kind == Kind::Real), self.data_seed());
        let fill = format!("fill({cast}{name}, {word}, {count}, sizeof({of}), {is_real}, {seed})");
        self.arrays.push(Array { name, element, count, storage });
        format!("{declaration};\n{fill};\n")
    }

    /// A locale is active if it has a part of every array that is shared out.
    pub(super) fn assign_roles(&mut self) {
        self.active.clear();
        while self.active.is_empty() {
            self.roles = self.arrays.clone().iter().map(|array| self.role(array)).collect();
            let has_part = |locale: usize, (array, role): (&Array, &Role)| match role {
                Role::Divided(ranges) => !ranges[locale].is_empty(),
                Role::Cyclic => (locale as i64) < array.count,
                Role::Read | Role::Updated(_) => true,
            };
            let is_active =
                |&locale: &usize| self.arrays.iter().zip(&self.roles).all(|it| has_part(locale, it));
            self.active = (0..self.locales).filter(is_active).collect();
        }
    }

    fn role(&mut self, array: &Array) -> Role {
        let (count, locales) = (array.count, self.locales);
        let divided = |part: &dyn Fn(usize) -> Range<i64>| Role::Divided((0..locales).map(part).collect());
        if array.storage == Storage::Private {
            return divided(&|_| 0..count);
        }
        let shift = self.rng.usize(..locales);
        match (self.rng.u8(..20), array.element.kind) {
            (0..=2, Kind::Integer) => {
                let operations: [&[&str]; 7] =
                    [&["add"], &["add", "sub"], &["and"], &["or"], &["xor"], &["min"], &["max"]];
                Role::Updated(self.pick(&operations))
            }
            (0 | 1, Kind::Real) => Role::Updated(&["add", "sub"]),
            (0..=8, _) => Role::Read,
            (9..=11, _) => divided(&|locale| block(count, locales, locale)),
            (12..=14, _) => divided(&|locale| block(count, locales, (locale + 1) % locales)),
            (15 | 16, _) => {
                let mut cuts: Vec<i64> =
                    (1..locales).map(|_| self.rng.i64(0..=count)).chain([0, count]).collect();
                cuts.sort_unstable();
                divided(&|locale| cuts[(locale + shift) % locales]..cuts[(locale + shift) % locales + 1])
            }
            (17, _) => divided(&|locale| if locale == shift { 0..count } else { 0..0 }),
            _ => Role::Cyclic,
        }
    }
}
