//! The loops of a nest: counters of every type and direction, tiles, bands, rows, pointers, lists and
//! `pgas_forall`.

use std::mem::take;
use std::ops::Range;

use super::memory::{Storage, U64};
use super::places::{Access, View};
use super::{Each, Feature, Generator, length};
use crate::shrink::optional;

/// An integer that a loop varies.
#[derive(Clone)]
pub struct Axis {
    pub value: String,
    /// Holds every value that it takes, and is not empty.
    pub ranges: Each<Range<i64>>,
}

struct Loop {
    head: String,
    tail: String,
    axis: Axis,
}

impl Loop {
    fn new(head: String, value: &str, ranges: Each<Range<i64>>) -> Self {
        Self { head: head + " {\n", tail: "}\n".to_owned(), axis: Axis { value: value.to_owned(), ranges } }
    }
}

/// `count` values from `start`, `step` apart, and one value if there are none.
fn covered(start: i64, count: i64, step: i64) -> Range<i64> {
    start..start + (count - 1).max(0) * step + 1
}

impl Generator {
    pub(super) fn loops(&mut self, limit: i64) -> String {
        let share = (self.scale / self.locales as i64).max(1);
        let mut trips = self.pick(&[share, share, share / 2, share / 5, self.scale, 3]).clamp(1, limit);
        let mut counts = Vec::new();
        for left in (0..self.pick(&[0, 1, 1, 1, 1, 1, 2, 2, 2, 3])).rev() {
            let count = if left == 0 { trips } else { self.rng.i64(1..=2 * trips.isqrt()).min(trips) };
            trips /= count;
            counts.push(count);
        }
        if counts.len() > 1 && self.chance(40) {
            counts.reverse();
        }
        // A row of a sparse matrix can have twice the mean length.
        self.nest.most_trips = 2 * counts.iter().product::<i64>();
        let mut tiles = Vec::new();
        let loops = self.level(&counts, &mut tiles);
        format!("{}{loops}{}", tiles.concat(), "}\n".repeat(tiles.len()))
    }

    /// The body of the current loop, with loops of these counts inside it. `tiles` go around the whole nest.
    fn level(&mut self, counts: &[i64], tiles: &mut Vec<String>) -> String {
        let outer_steps = take(&mut self.nest.steps);
        let body = match counts {
            [] if self.nest.axes.is_empty() => self.statements(4..12),
            [] => {
                let most = self.pick(&[1, 1, 2, 4]);
                self.statements(1..most + 1) + &self.synchronise()
            }
            [count, inner @ ..] => {
                let imperfect = self.chance(25);
                let before = if imperfect { self.statements(0..2) } else { String::new() };
                let (views, tables) = (self.nest.views.len(), self.nest.tables.len());
                let Loop { head, tail, axis } = self.one_loop(*count, inner.is_empty(), tiles);
                self.nest.axes.push(axis);
                let inside = self.level(inner, tiles);
                self.nest.axes.pop();
                self.nest.views.truncate(views);
                self.nest.tables.truncate(tables);
                let after = if imperfect { self.statements(0..2) } else { String::new() };
                [before, head, inside, tail, after].concat()
            }
        };
        std::mem::replace(&mut self.nest.steps, outer_steps) + &body
    }

    fn one_loop(&mut self, count: i64, innermost: bool, tiles: &mut Vec<String>) -> Loop {
        let mut counts = self.everywhere(count);
        if self.chance(30) {
            let locale = self.rng.usize(..counts.len());
            counts[locale] = self.pick(&[0, 1, count / 2, count - 1]);
        }
        let outer = self.nest.axes.last().cloned();
        let unusual = match (self.rng.u8(..14), outer) {
            (0..=4, Some(outer)) if innermost && self.has(Feature::Gathers) => {
                Some(self.sparse_row(count, &outer))
            }
            (0 | 1, Some(outer)) => Some(self.band(&counts, &outer)),
            (2 | 5, _) if self.nest.axes.len() == tiles.len() || self.chance(30) => {
                Some(self.tiled(&counts, tiles))
            }
            (6, _) => self.pointer_loop(&counts),
            (7..=9, _) if self.has(Feature::OddLoops) => Some(self.wrapping(&counts)),
            (10, _) if self.has(Feature::OddLoops) && count < 500 => Some(self.list_walk(&counts)),
            (11 | 12, _) => self.forall(&counts),
            _ => None,
        };
        unusual.unwrap_or_else(|| self.counted(&counts))
    }

    fn starts(&mut self, counts: &[i64]) -> Each<i64> {
        let (start, by_locale) = (self.pick(&[0, 0, 0, 1, 17]), self.chance(30));
        self.active
            .iter()
            .map(|&locale| start + if by_locale { locale as i64 * counts[0] } else { 0 })
            .collect()
    }

    fn counted(&mut self, counts: &[i64]) -> Loop {
        let (i, starts, step) = (self.name("j"), self.starts(counts), self.pick(&[1, 1, 1, 1, 2, 3]));
        let ranges = starts.iter().zip(counts).map(|(&start, &count)| covered(start, count, step)).collect();
        let ends: Each<i64> = starts.iter().zip(counts).map(|(start, count)| start + count * step).collect();
        let mut types = vec!["int", "long", "unsigned", "size_t", "int", "size_t"];
        for (narrow, most) in [("i16", 32767), ("u16", 65535), ("u8", 255)] {
            types.extend(ends.iter().all(|end| end + step <= most).then_some(narrow));
        }
        let of = self.pick(&types);
        let cast = if self.chance(60) { format!("({of})") } else { String::new() };
        let (start, end) = (self.number(starts), self.number(ends));
        let signed = ["int", "long", "i16"].contains(&of);
        let head = match self.rng.u8(..10) {
            0 => format!("for ({of} {i} = {start}; {i} != {cast}{end}; {i} += {step})"),
            1 if signed => format!("for ({of} {i} = {start}; {i} <= {cast}({end} - 1); {i} += {step})"),
            2 | 3 if signed => {
                format!("for ({of} {i} = {end} - {step}; {i} >= {cast}{start}; {i} -= {step})")
            }
            2 | 3 if step == 1 => format!("for ({of} {i} = {end}; {i}-- > {cast}{start};)"),
            4 if !counts.contains(&0) => {
                let tail = format!("}} while (({i} += {step}) < {cast}{end});\n");
                return Loop { tail, ..Loop::new(format!("{of} {i} = {start};\ndo"), &i, ranges) };
            }
            _ => format!("for ({of} {i} = {start}; {i} < {cast}{end}; {i} += {step})"),
        };
        Loop::new(head, &i, ranges)
    }

    fn bounds(&mut self, counts: &[i64]) -> (String, String, Each<Range<i64>>) {
        let starts = self.starts(counts);
        let end = self.number(starts.iter().zip(counts).map(|(start, count)| start + count));
        let ranges = starts.iter().zip(counts).map(|(&start, &count)| covered(start, count, 1)).collect();
        (self.number(starts), end, ranges)
    }

    fn tiled(&mut self, counts: &[i64], tiles: &mut Vec<String>) -> Loop {
        let (i, tile, side) = (self.name("j"), self.name("tile"), self.pick(&[2, 7, 16, 64]));
        let (start, end, ranges) = self.bounds(counts);
        tiles.push(format!("for (long {tile} = {start}; {tile} < {end}; {tile} += {side}) {{\n"));
        let conditions =
            [format!("{i} < MIN({tile} + {side}, {end})"), format!("{i} < {tile} + {side} && {i} < {end}")];
        Loop::new(format!("for (long {i} = {tile}; {}; {i}++)", self.pick(&conditions)), &i, ranges)
    }

    /// A triangle, or a band around the diagonal.
    fn band(&mut self, counts: &[i64], outer: &Axis) -> Loop {
        let (i, width, row) = (self.name("j"), self.rng.i64(0..9), &outer.value);
        let (mut start, mut end, ranges) = self.bounds(counts);
        let side = self.rng.u8(..3);
        if side != 0 {
            start = format!("MAX({start}, (long){row} - {width})");
        }
        if side != 1 {
            end = format!("MIN({end}, (long){row} + {width})");
        }
        Loop::new(format!("for (long {i} = {start}; {i} < {end}; {i}++)"), &i, ranges)
    }

    fn wrapping(&mut self, counts: &[i64]) -> Loop {
        let (i, k, count) = (self.name("j"), self.name("k"), self.number(counts.to_vec()));
        if self.chance(40) {
            let below = self.rng.i64(1..=counts[0].max(1));
            let head = format!("for (unsigned {i} = -{below}u; {i} != (unsigned){count} - {below}u; {i}++)");
            let ranges = counts.iter().map(|&count| covered(0, count, 1)).collect();
            return Loop::new(head, &format!("({i} + {below}u)"), ranges);
        }
        let (of, range) = self.pick(&[("u8", 0..256), ("int8_t", -128..128)]);
        let start = self.rng.i64(range.clone());
        let (start, step) = (self.number(self.everywhere(start)), self.pick(&["++", "--", " += 5"]));
        let head = format!("{of} {i} = {start};\nfor (long {k} = 0; {k} < {count}; {k}++, {i}{step})");
        Loop::new(head, &i, self.everywhere(range))
    }

    /// One row of a matrix in compressed sparse row form.
    fn sparse_row(&mut self, mean: i64, outer: &Axis) -> Loop {
        let rows: Each<i64> = outer.ranges.iter().map(|range| length(range) + 1).collect();
        let ranges: Each<Range<i64>> = rows.iter().map(|rows| 0..rows * mean).collect();
        let (first, k) = (self.new_table(&rows, &ranges, "ASCENDING"), self.name("k"));
        let (row, of) = (self.offset_along(outer), self.pick(&["long", "size_t", "int"]));
        Loop::new(format!("for ({of} {k} = {first}[{row}]; {k} < {first}[{row} + 1]; {k}++)"), &k, ranges)
    }

    fn pointer_loop(&mut self, counts: &[i64]) -> Option<Loop> {
        let access = self.pick(&[Access::Read, Access::Write]);
        let (base, target) = self.run_of(access, counts)?;
        let (p, count, of) = (self.name("p"), self.number(counts.to_vec()), target.pointee());
        let head = match self.rng.u8(..3) {
            0 => format!("for ({of} *{p} = {base} + {count}; {p} != {base} && (--{p}, 1);)"),
            1 => format!("for ({of} *{p} = {base}; {p} != {base} + {count}; {p}++)"),
            _ => format!("for ({of} *{p} = {base}; {p} < {base} + {count}; {p}++)"),
        };
        self.nest.views.push(target.view(vec![format!("{p}[0]")]));
        Some(Loop::new(
            head,
            &format!("({p} - {base})"),
            counts.iter().map(|&it| covered(0, it, 1)).collect(),
        ))
    }

    /// The axis covers all iterations, of which each locale runs those whose address it owns.
    fn forall(&mut self, counts: &[i64]) -> Option<Loop> {
        let (access, stride) = (self.pick(&[Access::Read, Access::Write]), self.pick(&[1, 1, 1, 2, 5]));
        let lengths: Each<i64> = counts.iter().map(|count| count * stride).collect();
        let (base, target) = self.run_of(access, &lengths)?;
        // The plain build gives these other owners.
        if !target.rights.wide
            || matches!(self.arrays[target.array].storage, Storage::Static | Storage::Private)
        {
            return None;
        }
        let (i, count) = (self.name("j"), self.number(counts.to_vec()));
        let (start, end, ranges) = self.bounds(counts);
        let index = match self.rng.u8(..6) {
            0 => format!("{end} - 1 - {i}"),
            1 => format!("{i} * {i} % {count}"),
            _ => format!("{i} - {start}"),
        };
        let (cell, cast) = (format!("{base}[{stride} * ({index})]"), self.pick(&["", "(size_t)", "(int)"]));
        let head = format!("pgas_forall({i}, {cast}{start}, {cast}{end}, &{cell})");
        self.nest.views.push(target.view(vec![cell]));
        Some(Loop::new(head, &i, ranges))
    }

    fn list_walk(&mut self, counts: &[i64]) -> Loop {
        let (list, p, k) = (self.name("list"), self.name("p"), self.name("k"));
        let (count, on_all, seed) = (self.per_locale(counts), self.rng.u8(..2), self.data_seed());
        self.set_up(format!("node pgas_global *{list} = new_list({count}, {on_all}, {seed});"));
        // Values that the loop writes reach the checksum in a second walk.
        let walk = format!("for (node pgas_global *{p} = {list}; {p}; {p} = {p}->next");
        self.nest.teardown += &optional(&format!("{walk}) h = h * 31 + {p}->value;\n"));
        self.nest.views.push(View::exclusive(U64, vec![format!("{p}->key"), format!("{p}->value")]));
        let ranges = counts.iter().map(|&count| covered(0, count, 1)).collect();
        Loop::new(format!("long {k} = 0;\n{walk}, {k}++)"), &k, ranges)
    }
}
