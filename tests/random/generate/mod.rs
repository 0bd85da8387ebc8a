//! Writes random programs that have no data race and no undefined behaviour.
//!
//! A *program* fills some arrays and runs *phases* with barriers between them. A phase gives each array a
//! [`Role`], which says what each locale may do to which elements, and runs loop *nests*. The number of
//! locales is known here, so every bound and offset is worked out for each locale to keep within the roles,
//! and reaches the program through `per_locale(...)`.

mod indices;
mod library;
mod loops;
mod memory;
mod places;
mod relaxed;
mod statements;
mod synchronisation;

use std::fmt::Display;
use std::ops::Range;

use fastrand::Rng;

use crate::shrink::optional;
use indices::Table;
use loops::Axis;
use memory::{Array, Role};
use places::View;

/// A value for each locale that runs the nest.
type Each<T> = Vec<T>;

struct Generator {
    rng: Rng,
    locales: usize,
    long_loops: bool,
    /// Roughly how many elements an array has.
    scale: i64,
    names: u32,
    arrays: Vec<Array>,
    /// One for each array.
    roles: Vec<Role>,
    /// The locales that have something to do in this phase.
    active: Vec<usize>,
    nest: Nest,
}

/// What a nest may contain. Most nests have few of these, since an optimisation takes only loops that lack
/// what it cannot handle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Feature {
    Gathers,
    Scatters,
    WrittenIndices,
    Atomics,
    Slots,
    Branches,
    Exits,
    Casts,
    PlainPointers,
    Cursors,
    Library,
    Calls,
    Synchronisation,
    OddLoops,
}

#[derive(Default)]
struct Nest {
    features: Vec<Feature>,
    /// No statement runs more often than this.
    most_trips: i64,
    /// Every locale runs these before and after the nest, so they may be collective.
    setup: String,
    teardown: String,
    /// Only the active locales run these, before the loops.
    declarations: String,
    /// What starts each iteration of the loop that is being written.
    steps: String,
    /// What is in scope in that loop, the innermost last.
    axes: Vec<Axis>,
    views: Vec<View>,
    tables: Vec<Table>,
    /// The label after the loops.
    end: String,
}

/// The body of a function, marked for shrinking.
pub fn program(seed: u64, locales: usize, long_loops: bool) -> String {
    let mut rng = Rng::with_seed(seed);
    let scale = match rng.u8(..10) {
        0 | 1 => rng.i64(1..12),
        2..=7 => rng.i64(30..700),
        _ => rng.i64(10_000..60_000),
    };
    let (arrays, roles, active, nest) = Default::default();
    Generator { rng, locales, long_loops, scale, names: 0, arrays, roles, active, nest }.program(seed)
}

impl Generator {
    fn program(&mut self, seed: u64) -> String {
        let arrays: String = (0..self.rng.u8(1..=4)).map(|_| optional(&self.new_array())).collect();
        let mut phases: String = (0..self.pick(&[1, 1, 2])).map(|_| optional(&self.phase())).collect();
        if self.scale < 1000 && self.chance(25) {
            let rounds = self.pick(&["2", "pick((const long[]){2, 2, 2, 2})"]);
            phases =
                format!("for (long round = 0, rounds = {rounds}; round < rounds; round++) {{\n{phases}}}\n");
        }
        format!(
            "const int here = pgas_here();\nu64 h = 0, sum = 0;\n{arrays}pgas_barrier();\n{phases}finish(\"{seed}\", h + 3 * sum);\n"
        )
    }

    fn phase(&mut self) -> String {
        self.assign_roles();
        let nests: String = (0..self.pick(&[1, 1, 1, 2])).map(|_| optional(&self.nest())).collect();
        nests + "pgas_barrier();\n"
    }

    fn nest(&mut self) -> String {
        use Feature::*;
        let mut features =
            self.pick(&[&[][..], &[], &[Gathers], &[Scatters], &[Gathers, Scatters], &[Library]]).to_vec();
        let rare = [WrittenIndices, Atomics, Slots, Exits, Cursors, Library, Calls, Synchronisation];
        let percent = self.pick(&[0, 8, 8, 35]);
        features.extend(rare.into_iter().filter(|_| self.chance(percent)));
        features.extend([Branches, Casts, PlainPointers, OddLoops].into_iter().filter(|_| self.chance(30)));
        self.nest = Nest { features, end: self.name("end"), ..Nest::default() };

        // Where each access may be a round trip, a long loop would take seconds.
        let long = self.long_loops && !rare.iter().any(|feature| self.has(*feature)) && self.chance(50);
        let limit = if long { 30_000 } else { 400 };
        let loops = match self.rng.u8(..14) {
            0 => self.claiming_loop(limit),
            1 => self.exclusive_loop(limit),
            _ => self.loops(limit),
        };
        let mut condition = String::new();
        if self.active.len() < self.locales {
            condition = format!("if ({}) ", self.per_locale(&vec![1; self.active.len()]));
        }
        let Nest { setup, teardown, declarations, end, .. } = &self.nest;
        let label = if loops.contains("goto") { format!("{end}:;\n") } else { String::new() };
        format!("{setup}{condition}{{\n{declarations}{loops}}}\n{label}{teardown}")
    }

    fn has(&self, feature: Feature) -> bool {
        self.nest.features.contains(&feature)
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn data_seed(&mut self) -> u32 {
        self.rng.u32(..1000)
    }

    fn declare(&mut self, declaration: impl Display) {
        self.nest.declarations += &optional(&format!("{declaration}\n"));
    }

    fn set_up(&mut self, declaration: impl Display) {
        self.nest.setup += &optional(&format!("{declaration}\n"));
    }

    fn everywhere<T: Clone>(&self, value: T) -> Each<T> {
        vec![value; self.active.len()]
    }

    /// Gives 0 on the locales that are not active.
    fn per_locale(&self, values: &[i64]) -> String {
        let value = |locale| self.active.iter().position(|&it| it == locale).map_or(0, |at| values[at]);
        let list: Vec<String> = (0..self.locales).map(|locale| value(locale).to_string()).collect();
        format!("per_locale({})", list.join(", "))
    }

    /// An expression of type `long`: sometimes a constant, if one will do.
    fn number(&mut self, values: impl IntoIterator<Item = i64>) -> String {
        let values: Each<i64> = values.into_iter().collect();
        if values.iter().all(|value| *value == values[0]) && (values[0] == 0 || self.chance(40)) {
            return format!("{}L", values[0]);
        }
        let name = self.name("n");
        self.declare(format!("const long {name} = {};", self.per_locale(&values)));
        name
    }
}

fn length(range: &Range<i64>) -> i64 {
    (range.end - range.start).max(0)
}
