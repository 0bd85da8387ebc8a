//! Chooses what to fetch on a miss, and reads ahead.
//!
//! The cache is its own history. A miss right beside a block continues a sweep, forward or backward, and gets
//! a larger block; once blocks are large, the next is asked for while this one is used. Any other miss gets
//! one line, which costs no more than the bytes alone. Tiles grow in the same way, downward and sideways.
//! After enough misses in a small array, each gets as much as it can.

use std::ops::Range;

use pgas_abi::Wide;

use crate::Site;

use super::arena::Id;
use super::cache::{Block, Cache};
use super::owners::{self, Home};
use super::shape::Shape;

/// Over TCP a reply of this size takes 2% longer than one of 8 bytes.
const LINE: u64 = 1024;
/// How close to a block a miss must be to continue it, and the pitch up to which the gaps are fetched too.
pub const NEAR: u64 = 256;
/// Fetching this many bytes more takes a sixth of a round trip over TCP.
const BYTES_PER_MISS: u64 = 8 << 10;
const GROWTH: u64 = 4;
/// A sweep that has come this far is worth a fetch that may be wasted.
const READ_AHEAD_FROM: u64 = 32 << 10;

/// The side on which a block's successor lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Onward {
    Forward,
    Backward,
}

/// `count` elements of `bytes`, `stride` apart, of which the first is needed now.
#[derive(Clone, Copy)]
pub struct Want {
    pub at: Wide,
    pub bytes: u64,
    pub stride: i64,
    pub count: u64,
    /// Whether the elements may be packed into a tile.
    pub may_pack: bool,
    /// If not, they will only be written.
    pub reads: bool,
    pub site: Site,
}

impl Want {
    pub fn one(at: Wide, bytes: u64, site: Site) -> Self {
        Self { at, bytes, stride: 0, count: 1, may_pack: false, reads: true, site }
    }

    fn needed(&self) -> Range<Wide> {
        self.at..self.at + self.bytes
    }

    /// The pitch of the tile that would suit.
    pub fn pitch(&self) -> Option<u64> {
        Some(self.stride.unsigned_abs()).filter(|&pitch| self.may_pack && pitch > self.bytes + NEAR)
    }
}

impl Cache {
    /// A block with the first element, ready for use. The element lies in the run of `home`. `None` if it
    /// lies across two blocks, or in no allocation.
    pub fn obtain(&mut self, want: &Want, home: &Home) -> Option<Id> {
        let want = &Want { may_pack: want.may_pack && self.short_period(home).is_none(), ..*want };
        let usable = |cache: &Self, id: Id| !(want.reads && cache.blocks[id].is_hollow);
        let id = match self.find(want.at, want.bytes, want.pitch()).filter(|&id| usable(self, id)) {
            Some(id) => id,
            // Fetching it whole would mean dropping the lines that have its parts.
            None if want.pitch().is_none()
                && [want.at, want.at + want.bytes - 1]
                    .into_iter()
                    .any(|end| self.find(end, 1, None).is_some_and(|id| usable(self, id))) =>
            {
                return None;
            }
            None => self.start(want, home)?,
        };
        if let Some(onward) = self.blocks[id].onward.take() {
            let Block { shape, was_read_ahead, .. } = self.blocks[id];
            if was_read_ahead && onward == Onward::Forward && !shape.is_line() {
                self.history.prove_tile(want.site, shape);
            }
            self.read_ahead(id, onward, home, want.site);
        }
        // What was read ahead may have overlapped a block that a strip is writing.
        self.is_live(id).then(|| self.blocks[id].wait())?;
        Some(id)
    }

    /// Starts to fetch a block with the first element.
    pub fn start(&mut self, want: &Want, home: &Home) -> Option<Id> {
        self.age();
        let takes_all = want.reads && self.has_earned_all(home, want.site);
        let (shape, onward) = match (self.short_period(home), want.pitch()) {
            (Some(period), _) => (self.runs_for(want, period, home, takes_all), None),
            (None, Some(pitch)) if !takes_all => self.tile_for(want, pitch, home),
            (None, _) => self.line_for(want, home, takes_all),
        };
        if shape.bytes() > self.blocks.largest() {
            return None;
        }
        if !want.reads {
            return Some(self.add_hollow(shape, want.site));
        }
        let id = self.fetch(shape, want.needed(), home, want.site)?;
        self.blocks[id].onward = onward.filter(|_| !home.is_heap && shape.bytes() >= READ_AHEAD_FROM);
        Some(id)
    }

    /// The period of a block-cyclic array whose runs are too short to be fetched one by one.
    fn short_period(&self, home: &Home) -> Option<u64> {
        home.period.filter(|_| home.run.end - home.run.start < READ_AHEAD_FROM.min(self.blocks.largest()))
    }

    /// Counts a miss, and gives whether the owner's whole share of the array would cost little beside them.
    fn has_earned_all(&mut self, home: &Home, site: Site) -> bool {
        let length = |range: &Range<Wide>| range.end - range.start;
        let share =
            home.period.map_or(length(&home.run), |_| length(&home.bounds) / crate::job::locales() as u64);
        let misses = self.misses.entry((home.bounds.start, home.owner)).or_default();
        *misses += 1;
        self.blocks.can_keep(share) && self.history.has_earned(site, *misses, share.div_ceil(BYTES_PER_MISS))
    }

    /// The bytes around `at` that no line has, within the run.
    fn gap(&self, at: Range<Wide>, home: &Home) -> Range<Wide> {
        let ends =
            self.line_before(at.start).map(|id| self.blocks[id].shape.end()).filter(|&end| end <= at.start);
        let starts =
            self.line_after(at.start).map(|id| self.blocks[id].shape.start).filter(|&start| start >= at.end);
        // A line that has part of the element is replaced from the element on.
        let is_cut = self.line_before(at.start).is_some() && ends.is_none();
        let low = if is_cut { at.start } else { ends.unwrap_or(0) };
        let high = if self.line_after(at.start).is_some() && starts.is_none() {
            at.end
        } else {
            starts.unwrap_or(Wide::MAX)
        };
        low.max(home.run.start)..high.min(home.run.end)
    }

    fn line_for(&self, want: &Want, home: &Home, takes_all: bool) -> (Shape, Option<Onward>) {
        let (needed, largest) = (want.needed(), self.blocks.longest_line());
        let near = |id: &Id| {
            let shape = self.blocks[*id].shape;
            shape.start <= needed.end + NEAR && needed.start <= shape.end() + NEAR
        };
        let grown = |neighbour: Option<Id>| {
            neighbour.filter(near).map_or(0, |id| self.blocks[id].shape.width * GROWTH)
        };
        let (after, before) = (grown(self.line_before(want.at)), grown(self.line_after(want.at)));
        let asked = want.stride.unsigned_abs().saturating_mul(want.count - 1).saturating_add(want.bytes);
        // Rows that are each read forward may still be taken from the bottom up, so a sweep can go both ways.
        let (asked_up, asked_down) = if want.stride < 0 { (want.bytes, asked) } else { (asked, want.bytes) };
        let row_above = self
            .line_after(want.at)
            .map(|id| self.blocks[id].shape)
            .filter(|above| above.start - want.at <= asked_up.saturating_add(NEAR));
        let before = before.max(row_above.map_or(0, |above| above.width * GROWTH));
        let up = asked_up.max(after).min(largest.max(want.bytes));
        let down =
            asked_down.max(if after == 0 { before } else { 0 }).min(largest.saturating_sub(up) + want.bytes);
        let (mut low, mut high) = (needed.end.saturating_sub(down), needed.start + up);
        if high - low < LINE.min(largest / 2) {
            let line = LINE.min(1 << (largest / 4).ilog2());
            (low, high) = (low / line * line, high.next_multiple_of(line));
        }
        if takes_all {
            let spare = largest.saturating_sub(high - low) / 2;
            (low, high) = (low.saturating_sub(spare), high + spare);
        }
        let gap = self.gap(needed, home);
        let onward = match (after > 0 || asked_up > up, before > 0 || asked_down > down) {
            (true, _) => Some(Onward::Forward),
            (false, true) => Some(Onward::Backward),
            (false, false) => None,
        };
        (Shape::line(low.max(gap.start)..high.min(gap.end)), onward)
    }

    /// The owner's next runs of a block-cyclic array, as the rows of a tile.
    fn runs_for(&self, want: &Want, period: u64, home: &Home, takes_all: bool) -> Shape {
        let width = home.run.end - home.run.start;
        // The array's last run may be short, and is then no model for the others.
        if takes_all && width * crate::job::locales() as u64 == period {
            let rows = self.blocks.largest() / width;
            let first = home.run.start - (home.run.start - home.bounds.start) / period % rows * period;
            return rows_within(&home.bounds, first..first + width, period, rows, false);
        }
        let is_beside = |shape: &Shape| {
            shape.pitch == period
                && (shape.start + shape.rows * period == home.run.start
                    || shape.start == home.run.start + period)
        };
        let beside = self.tiles().map(|id| self.blocks[id].shape).find(is_beside);
        let asked = want.stride.unsigned_abs().saturating_mul(want.count) / period;
        let rows = beside
            .map_or(LINE / width, |shape| shape.rows * GROWTH)
            .max(asked)
            .max(2)
            .min(self.blocks.largest() / width);
        let goes_down = beside.map_or(want.stride < 0, |shape| shape.start > home.run.start);
        rows_within(&home.bounds, home.run.clone(), period, rows, goes_down)
    }

    fn tile_for(&mut self, want: &Want, pitch: u64, home: &Home) -> (Shape, Option<Onward>) {
        let (at, largest, goes_down) = (want.at, self.blocks.largest(), want.stride < 0);
        let alike =
            || self.tiles().map(|id| (id, self.blocks[id].shape)).filter(|(_, shape)| shape.pitch == pitch);
        // A tile that ends with its owner's rows was not too short, and may be read ahead of.
        let previous_row = Some(at.wrapping_add_signed(-want.stride)).filter(|row| home.run.contains(row));
        let above =
            alike().find_map(|(id, shape)| Some((id, shape, shape.find(previous_row?, want.bytes)?.1)));
        let beside = |probe: Wide| alike().find(|(_, shape)| shape.find(probe, 1).is_some());
        // Columns may be taken a few apart.
        let is_just_left = |(_, shape): &(Id, Shape)| {
            Shape { width: (shape.width + LINE).min(pitch), ..*shape }.find(at, 1).is_some()
        };
        let left = alike().find(is_just_left);
        let right = beside(at + want.bytes);

        let narrowest = want.bytes.next_multiple_of(64);
        let (columns, rows, onward) = match (above, left.or(right)) {
            (Some((id, shape, column)), _) => {
                self.blocks[id].was_continued = true;
                (at - column..at - column + shape.width, (shape.rows * GROWTH * GROWTH).max(want.count), None)
            }
            (None, Some((id, shape))) => {
                let reach = if left.is_some() { 2 * ((at - shape.start) % pitch) } else { 0 };
                let was_continued = self.blocks[id].was_continued;
                let rows = (shape.rows * if was_continued { GROWTH * GROWTH } else { 1 }).max(want.count);
                let rows = rows.min((home.run.end - home.run.start).div_ceil(pitch));
                let width = (shape.width * GROWTH)
                    .max(reach)
                    .min(largest / rows / 64 * 64)
                    .max(narrowest)
                    .min(pitch - 1);
                let (start, side) = if left.is_some() {
                    (at, Onward::Forward)
                } else {
                    ((at + want.bytes).saturating_sub(width), Onward::Backward)
                };
                (start..start + width, rows, (!was_continued && width < shape.width * GROWTH).then_some(side))
            }
            (None, None) => match self.history.starting_tile(want.site, pitch) {
                Some(last) if !goes_down => (at..at + last.width, last.rows, Some(Onward::Forward)),
                _ => (at..at + narrowest, want.count, None),
            },
        };
        let columns = columns.start.max(home.run.start)..columns.end.min(home.run.end);
        let rows = rows.min(largest / (columns.end - columns.start));
        (rows_within(&home.run, columns, pitch, rows, goes_down), onward)
    }

    fn read_ahead(&mut self, id: Id, onward: Onward, home: &Home, site: Site) {
        let shape = self.blocks[id].shape;
        let width =
            if shape.is_line() { (shape.width * 2).min(self.blocks.longest_line()) } else { shape.width };
        let (edge, columns) = match onward {
            Onward::Forward => {
                (shape.start + shape.width, shape.start + shape.width..shape.start + shape.width + width)
            }
            Onward::Backward => (shape.start.wrapping_sub(1), shape.start.saturating_sub(width)..shape.start),
        };
        // A sweep may go on into the next owner's run.
        let Some(home) = owners::home(edge)
            .filter(|next| next.delta.is_none() && (shape.is_line() || next.run == home.run))
        else {
            return;
        };
        if self.find(edge, 1, Some(shape.pitch)).is_some() {
            return;
        }
        let bounds = if shape.is_line() { self.gap(edge..edge + 1, &home) } else { home.run.clone() };
        let columns = columns.start.max(bounds.start)..columns.end.min(bounds.end);
        let next = rows_within(&bounds, columns, shape.pitch, shape.rows, false);
        if let Some(next) = self.fetch(next, edge..edge + 1, &home, site) {
            self.blocks[next].onward = Some(onward);
            self.blocks[next].was_read_ahead = true;
        }
    }
}

/// At most `rows` rows, from `first` upward or downward in memory, that lie within the bounds as it does.
fn rows_within(bounds: &Range<Wide>, first: Range<Wide>, pitch: u64, rows: u64, goes_down: bool) -> Shape {
    let room = if goes_down { first.start - bounds.start } else { bounds.end - first.end };
    let rows = rows.clamp(1, room / pitch + 1);
    Shape::new(
        first.start - if goes_down { (rows - 1) * pitch } else { 0 },
        first.end - first.start,
        pitch,
        rows,
    )
}
