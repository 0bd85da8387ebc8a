//! Element types, arrays, and the roles that keep a phase free of races.

use std::ops::Range;

use super::{Generator, length};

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
    /// In blocks of any lengths.
    Uneven,
    /// In blocks of this many elements, dealt round the locales.
    BlockCyclic(i64),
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
    /// Indexed by locale: consecutive elements that it may reach with a plain pointer.
    pub owned: Vec<Range<i64>>,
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

impl Generator {
    pub(super) fn new_array(&mut self) -> String {
        let element = self.pick(&[CASTABLE, OTHERS].concat());
        let count =
            if self.chance(50) { self.scale } else { self.rng.i64(self.scale / 2 + 1..=2 * self.scale) };
        let storage = match self.rng.u8(..10) {
            0 if count < 2000 => Storage::Static,
            1 | 2 if !self.arrays.is_empty() => Storage::Private,
            _ => self.shared_storage(),
        };
        let contents = if element.kind == Kind::Real { "REALS" } else { "BYTES" };
        let (array, declaration) = self.allocate(element, count, storage, contents);
        self.arrays.push(array);
        declaration
    }

    pub(super) fn shared_storage(&mut self) -> Storage {
        match self.rng.u8(..8) {
            0 => Storage::Heap(self.rng.usize(..self.locales)),
            1 => Storage::Uneven,
            2 | 3 => Storage::BlockCyclic(self.pick(&[1, 3, 16, 100, 1024, self.scale / 5 + 1])),
            _ => Storage::Spread,
        }
    }

    /// An array, and the statements that declare and fill it.
    pub(super) fn allocate(
        &mut self,
        element: Element,
        count: i64,
        storage: Storage,
        contents: &str,
    ) -> (Array, String) {
        let (name, of, owned) = (self.name("a"), element.name, self.ownership(count, storage));
        let spread = |call: String| (format!("{of} pgas_global *{name} = pgas_all_alloc{call}"), "SPREAD");
        let (declaration, word) = match storage {
            Storage::Spread => spread(format!("({count}, sizeof({of}))")),
            Storage::Uneven => {
                let counts: Vec<String> = owned.iter().map(|part| length(part).to_string()).collect();
                spread(format!("_blocks(per_locale({}), sizeof({of}))", counts.join(", ")))
            }
            Storage::BlockCyclic(each) => spread(format!("_cyclic({count}, sizeof({of}), {each})")),
            Storage::Heap(owner) => {
                (format!("{of} pgas_global *{name} = alloc_on({owner}, {count} * sizeof({of}))"), "HEAP")
            }
            Storage::Static => (format!("STATIC_ARRAY({of}, {name}, {count})"), "STATIC"),
            Storage::Private => (format!("{of} *{name} = malloc({count} * sizeof({of}))"), "PRIVATE"),
        };
        let cast = if storage == Storage::Private { "(void pgas_global *)" } else { "" };
        let fill =
            format!("fill({cast}{name}, {word}, {count}, sizeof({of}), {contents}, {})", self.data_seed());
        (Array { name, element, count, storage, owned }, format!("{declaration};\n{fill};\n"))
    }

    fn ownership(&mut self, count: i64, storage: Storage) -> Vec<Range<i64>> {
        let locales = self.locales;
        let each_locale = |part: &dyn Fn(usize) -> Range<i64>| (0..locales).map(part).collect();
        let all_on = |owner| each_locale(&|locale| if locale == owner { 0..count } else { 0..0 });
        match storage {
            Storage::Spread => each_locale(&|locale| block(count, locales, locale)),
            Storage::Uneven => self.cut_up(count),
            Storage::BlockCyclic(each) => {
                let round = self.rng.usize(..=(count / each) as usize / locales);
                let border = |block: usize| (block as i64 * each).min(count);
                each_locale(&|locale| border(round * locales + locale)..border(round * locales + locale + 1))
            }
            Storage::Heap(owner) => all_on(owner),
            Storage::Static => all_on(0),
            Storage::Private => vec![0..count; locales],
        }
    }

    /// Consecutive ranges of any lengths, one for each locale.
    fn cut_up(&mut self, count: i64) -> Vec<Range<i64>> {
        let mut cuts: Vec<i64> =
            (1..self.locales).map(|_| self.rng.i64(0..=count)).chain([0, count]).collect();
        cuts.sort_unstable();
        cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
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
            (9 | 10, _) => Role::Divided(array.owned.clone()),
            (11, _) => divided(&|locale| block(count, locales, locale)),
            (12..=14, _) => divided(&|locale| block(count, locales, (locale + 1) % locales)),
            (15 | 16, _) => {
                let parts = self.cut_up(count);
                divided(&|locale| parts[(locale + shift) % locales].clone())
            }
            (17, _) => divided(&|locale| if locale == shift { 0..count } else { 0..0 }),
            _ => Role::Cyclic,
        }
    }
}
