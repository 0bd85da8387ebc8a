//! How a view moves with the loops: by an affine index, as a matrix, by a cursor, or by data.

use std::ops::Range;

use super::loops::Axis;
use super::places::{Target, View};
use super::{Each, Feature, Generator, length};
use crate::shrink::{optional, replaceable};

/// An array of indices that the loop may also write, if it keeps them in range.
#[derive(Clone)]
pub struct Table {
    cells: Vec<String>,
    ranges: Each<Range<i64>>,
}

/// How many entries a table has past the last that the loop reads, for it to write ahead.
const LOOKAHEAD: i64 = 3;

fn plus(index: &str, offset: i64) -> String {
    if offset == 0 { index.to_owned() } else { format!("{index} + {offset}") }
}

impl Generator {
    fn cell(&self, target: &Target, pointer: &str, index: &str) -> String {
        if !target.cyclic {
            return format!("{pointer}[{index}]");
        }
        format!("{pointer}[({index}) * {} + here]", self.locales)
    }

    /// The axis, counted from the start of its range.
    pub(super) fn offset_along(&mut self, axis: &Axis) -> String {
        if axis.ranges.iter().all(|range| range.start == 0) {
            return axis.value.clone();
        }
        format!("{} - {}", axis.value, self.number(axis.ranges.iter().map(|range| range.start)))
    }

    /// `a[base + 2 * i - j + offset]` for some offsets, or for the first of `run` elements.
    pub(super) fn affine_view(&mut self, target: Target, run: Option<i64>) -> Option<View> {
        let mut axes = self.nest.axes.clone();
        let percent = if axes.len() > 1 { 85 } else { 97 };
        axes.retain(|_| self.chance(percent));
        if self.chance(75) {
            axes.reverse();
        }
        let width = run.unwrap_or_else(|| self.pick(&[1, 1, 1, 2, 3, 9]));
        let (mut lengths, mut lowest) = (self.everywhere(width), self.everywhere(0));
        let mut terms = Vec::new();
        let mut row = 1;
        for axis in &axes {
            let stride = self.pick(&[row, row, row, row, row + 1, 2 * row, 1, 5 * row, 40]);
            let backward = self.chance(15);
            for ((total, lowest), range) in lengths.iter_mut().zip(&mut lowest).zip(&axis.ranges) {
                *total += stride * (length(range) - 1);
                *lowest += if backward { -stride * (range.end - 1) } else { stride * range.start };
            }
            row = *lengths.iter().max()?;
            terms.push((if backward { '-' } else { '+' }, stride, &axis.value));
        }
        let starts = self.position(&target, &lengths)?;

        let mut index = self.number(starts.iter().zip(&lowest).map(|(start, lowest)| start - lowest));
        // With one term the sum is right even if it wraps in 32 bits on the way.
        if terms.len() == 1 && self.chance(40) {
            index = format!("(int){index}");
        }
        for (sign, stride, value) in &terms {
            let factor = match stride {
                1 => String::new(),
                _ if self.chance(50) => format!("{stride} * "),
                _ => format!("{} * ", self.number(self.everywhere(*stride))),
            };
            index += &format!(" {sign} {factor}{value}");
        }
        let pointer = self.disguise(&target);
        let offsets =
            if run.is_some() { vec![0] } else { vec![0, width / 2, width - 1, self.rng.i64(0..width)] };
        let cells =
            offsets.iter().map(|&offset| self.cell(&target, &pointer, &plus(&index, offset))).collect();
        Some(target.view(cells))
    }

    /// `m[i + 1][j]` or `m[j][i]`, through a pointer to rows.
    pub(super) fn matrix_view(&mut self, target: Target) -> Option<View> {
        if target.cyclic {
            return None;
        }
        let mut axes = self.nest.axes.clone();
        self.rng.shuffle(&mut axes);
        let halo = self.pick(&[0, 0, 2]);
        let width = axes[1].ranges.iter().map(length).max()? + halo + self.pick(&[0, 0, 1, 13]);
        let lengths: Each<i64> = axes[0].ranges.iter().map(|rows| (length(rows) + halo) * width).collect();
        let start = self.pointer_to_run(&target, &lengths)?;
        let (of, name, width) = (target.pointee(), self.name("m"), self.number(self.everywhere(width)));
        self.declare(format!("{of} (*{name})[{width}] = ({of} (*)[{width}]){start};"));
        let (row, column) = (self.offset_along(&axes[0]), self.offset_along(&axes[1]));
        let cell = |(down, right)| {
            format!("{name}[{}][{}]", plus(&row, down * halo / 2), plus(&column, right * halo / 2))
        };
        Some(target.view([(1, 1), (0, 1), (2, 1), (1, 0), (1, 2)].map(cell).to_vec()))
    }

    /// A pointer that steps in every iteration, or only in some.
    pub(super) fn cursor_view(&mut self, target: Target) -> Option<View> {
        if target.cyclic {
            return None;
        }
        let step = self.pick(&[1, 1, 2, -1]);
        let travel = self.nest.most_trips * i64::abs(step);
        let start = self.pointer_to_run(&target, &self.everywhere(travel + 2))?;
        let name = self.name("cursor");
        self.declare(format!(
            "{} *{name} = {};",
            target.pointee(),
            plus(&start, if step < 0 { travel } else { 0 })
        ));
        let condition = if self.chance(30) { format!("if ({}) ", self.condition()) } else { String::new() };
        self.nest.steps += &optional(&format!("{condition}{name} += {step};\n"));
        Some(target.view(vec![format!("{name}[0]"), format!("{name}[1]")]))
    }

    pub(super) fn irregular_view(&mut self, target: Target) -> View {
        let width =
            if target.ranges.iter().all(|range| length(range) > 2) { self.pick(&[1, 1, 1, 2]) } else { 1 };
        let ranges: Each<_> = target.ranges.iter().map(|range| range.start..range.end - width + 1).collect();
        let (index, guard) = if self.chance(25) {
            let (name, entry) = (self.name("t"), self.table_entry(&ranges, "SOME_INVALID", 1));
            self.nest.steps += &optional(&format!("const long {name} = {entry};\n"));
            let (low, high) =
                (self.number(ranges.iter().map(|it| it.start)), self.number(ranges.iter().map(|it| it.end)));
            let guard = format!("{name} >= {low} && {name} < {high}");
            (name, Some(guard))
        } else {
            (self.index_within(&ranges, 2), None)
        };
        let pointer = self.disguise(&target);
        let cells = (0..width).map(|offset| self.cell(&target, &pointer, &plus(&index, offset))).collect();
        View { guard, ..target.view(cells) }
    }

    /// An index that comes from data, through `depth` more levels of it at most.
    pub(super) fn index_within(&mut self, ranges: &[Range<i64>], depth: u8) -> String {
        let value = match self.rng.u8(..10) {
            0..=4 if depth > 0 => {
                let pattern = self.pick(&["RANDOM", "RANDOM", "FEW", "ASCENDING"]);
                return self.table_entry(ranges, pattern, depth - 1);
            }
            5 | 6 if depth > 0 && self.nest.views.len() < 6 && self.chance(70) => self.load(),
            7 if self.chance(30) => "h".to_owned(),
            8 => format!("{} * 2654435761u", self.leaf()),
            _ => {
                let (state, seed) = (self.name("r"), self.data_seed());
                self.declare(format!("u64 {state} = {seed} + here;"));
                self.nest.steps += &optional(&format!("{state} = {state} * 6364136223846793005u + 1;\n"));
                format!("({state} >> 33)")
            }
        };
        self.reduce(&value, ranges)
    }

    fn reduce(&mut self, value: &str, ranges: &[Range<i64>]) -> String {
        let (low, value) =
            (self.number(ranges.iter().map(|range| range.start)), replaceable(value, "(u64)0"));
        if self.chance(30) {
            let mask = self.number(ranges.iter().map(|range| (1 << length(range).ilog2()) - 1));
            return format!("{low} + ({value} & {mask})");
        }
        format!("{low} + {value} % {}", self.number(ranges.iter().map(length)))
    }

    fn table_entry(&mut self, ranges: &[Range<i64>], pattern: &str, depth: u8) -> String {
        let (positions, position) = match self.nest.axes.last().cloned() {
            Some(axis) if self.chance(75) => {
                (axis.ranges.iter().map(length).collect(), self.offset_along(&axis))
            }
            _ => {
                let count = self.rng.i64(1..=self.scale);
                (self.everywhere(count), self.index_within(&self.everywhere(0..count), depth))
            }
        };
        let counts: Each<i64> = positions.iter().map(|count| count + LOOKAHEAD).collect();
        let name = self.new_table(&counts, ranges, pattern);
        let cells = [0, 1, LOOKAHEAD].map(|ahead| format!("{name}[{}]", plus(&position, ahead))).to_vec();
        self.nest.tables.push(Table { cells: cells.clone(), ranges: ranges.to_vec() });
        cells[0].clone()
    }

    pub(super) fn new_table(&mut self, counts: &[i64], ranges: &[Range<i64>], pattern: &str) -> String {
        let (name, of, seed) = (self.name("x"), self.pick(&["u64", "i64", "u32", "i32"]), self.data_seed());
        let homes = [("OWN_BLOCK", true), ("OTHER_BLOCKS", true), ("NEXT_HEAP", true), ("OWN_BLOCK", false)];
        let (home, wide) = if self.chance(45) { ("OWN_HEAP", false) } else { self.pick(&homes) };
        let (lows, highs): (Each<i64>, Each<i64>) =
            ranges.iter().map(|range| (range.start, range.end)).unzip();
        let sizes = [counts, &lows, &highs].map(|values| self.per_locale(values)).join(", ");
        let call = format!("new_table({home}, sizeof({of}), {sizes}, {pattern}, {seed})");
        let declaration =
            if wide { format!("{of} pgas_global *{name} = ") } else { format!("{of} *{name} = ({of} *)") };
        self.set_up(format!("{declaration}{call};"));
        name
    }

    /// Changes an index that this iteration or a later one uses.
    pub(super) fn write_index(&mut self) -> Option<String> {
        if !self.has(Feature::WrittenIndices) || self.nest.tables.is_empty() {
            return None;
        }
        let table = self.pick(&self.nest.tables.clone());
        let value = self.expression(1);
        Some(format!("{} = {};\n", self.pick(&table.cells), self.reduce(&value, &table.ranges)))
    }
}
