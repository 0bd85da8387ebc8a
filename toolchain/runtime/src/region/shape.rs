//! Sets of bytes that are evenly spaced, and their arithmetic.

use std::ops::Range;

use pgas_abi::Wide;

/// `rows` runs of `width` bytes, each `pitch` bytes after the last. In a buffer the rows are packed.
///
/// No shape is empty, and rows never touch: a contiguous shape has one row, and its width for a pitch.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub start: Wide,
    pub width: u64,
    pub pitch: u64,
    pub rows: u64,
}

impl Shape {
    pub fn line(bytes: Range<Wide>) -> Self {
        let width = bytes.end - bytes.start;
        Self { start: bytes.start, width, pitch: width, rows: 1 }
    }

    pub fn new(start: Wide, width: u64, pitch: u64, rows: u64) -> Self {
        if rows == 1 || pitch <= width {
            Self::line(start..start + (rows - 1) * pitch + width)
        } else {
            Self { start, width, pitch, rows }
        }
    }

    pub fn is_line(&self) -> bool {
        self.rows == 1
    }

    pub fn bytes(&self) -> u64 {
        self.width * self.rows
    }

    pub fn end(&self) -> Wide {
        self.start + (self.rows - 1) * self.pitch + self.width
    }

    pub fn row(&self, row: u64) -> Range<Wide> {
        let start = self.start + row * self.pitch;
        start..start + self.width
    }

    /// The row that holds all these bytes, and their offset in it.
    pub fn find(&self, at: Wide, bytes: u64) -> Option<(u64, u64)> {
        if at < self.start || at >= self.end() {
            return None;
        }
        let offset = at - self.start;
        let (row, column) =
            if self.is_line() { (0, offset) } else { (offset / self.pitch, offset % self.pitch) };
        (column + bytes <= self.width).then_some((row, column))
    }

    /// The offset in a buffer of a byte that the shape holds.
    pub fn packed(&self, at: Wide) -> u64 {
        let (row, column) = self.find(at, 1).expect("a byte of the shape");
        row * self.width + column
    }

    /// The parts of a range that lie in the shape.
    pub fn clip(&self, range: Range<Wide>) -> impl Iterator<Item = Range<Wide>> {
        let rows_before = |at: Wide| at.saturating_sub(self.start).div_ceil(self.pitch).min(self.rows);
        let rows = rows_before((range.start + 1).saturating_sub(self.width))..rows_before(range.end);
        rows.map(move |row| self.row(row).start.max(range.start)..self.row(row).end.min(range.end))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        if self.start >= other.end() || other.start >= self.end() {
            return false;
        }
        let (few, many) = if self.rows <= other.rows { (self, other) } else { (other, self) };
        // With one pitch, rows that are side by side once are so always.
        let (low, high) = if self.start <= other.start { (self, other) } else { (other, self) };
        let column = (high.start - low.start) % low.pitch;
        let are_side_by_side =
            low.pitch == high.pitch && column >= low.width && column + high.width <= low.pitch;
        !are_side_by_side && (0..few.rows).any(|row| many.clip(few.row(row)).next().is_some())
    }

    /// One shape with just the bytes of both, in the cases that loops make. `other` does not start first.
    fn join(&self, other: &Self) -> Option<Self> {
        let offset = other.start.checked_sub(self.start)?;
        if self.is_line() && other.is_line() {
            return (offset <= self.width).then(|| Self::line(self.start..self.end().max(other.end())));
        }
        if self.pitch != other.pitch {
            None
        } else if self.rows == other.rows && offset <= self.width {
            Some(Self::new(self.start, self.width.max(offset + other.width), self.pitch, self.rows))
        } else {
            let row = offset / self.pitch;
            let is_below = self.width == other.width && offset.is_multiple_of(self.pitch) && row <= self.rows;
            is_below.then(|| Self { rows: self.rows.max(row + other.rows), ..*self })
        }
    }

    /// The same set of bytes in fewer shapes.
    pub fn compact(shapes: &mut Vec<Self>) {
        shapes.sort_unstable();
        shapes.dedup_by(|next, kept| kept.join(next).map(|both| *kept = both).is_some());
    }

    /// Adds a shape to a set, whose length stays in proportion to what [`Self::compact`] would leave.
    pub fn add_to(self, shapes: &mut Vec<Self>) {
        if let Some(last) = shapes.last_mut()
            && let Some(both) = last.join(&self).or_else(|| self.join(last))
        {
            *last = both;
            return;
        }
        if shapes.len() == shapes.capacity() {
            Self::compact(shapes);
            shapes.reserve(shapes.len());
        }
        shapes.push(self);
    }
}

/// How many elements of `bytes`, from one at `start` and `stride` apart, lie in a range that holds the first.
pub fn elements_within(range: &Range<Wide>, start: Wide, stride: i64, bytes: u64) -> u64 {
    let room = if stride < 0 { start - range.start } else { range.end - bytes - start };
    room.checked_div(stride.unsigned_abs()).map_or(u64::MAX, |more| more + 1)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_shape(random: &mut fastrand::Rng) -> Shape {
        Shape::new(random.u64(100..140), random.u64(1..6), [4, 8, 8, 11][random.usize(..4)], random.u64(1..5))
    }

    fn bytes_of(shapes: &[Shape]) -> BTreeSet<Wide> {
        shapes.iter().flat_map(|shape| (0..shape.rows).flat_map(|row| shape.row(row))).collect()
    }

    #[test]
    fn shapes_agree_with_sets_of_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (a, b) = (random_shape(&mut random), random_shape(&mut random));
            let (these, those) = (bytes_of(&[a]), bytes_of(&[b]));
            assert_eq!(a.overlaps(&b), !these.is_disjoint(&those), "{a:?} {b:?}");
            assert!(a.clip(b.row(0)).flatten().eq(these.range(b.row(0)).copied()), "{a:?} {b:?}");
            assert_eq!(a.find(b.start, b.width).is_some(), b.row(0).all(|byte| these.contains(&byte)));
            assert!(these.iter().map(|&byte| a.packed(byte)).eq(0..a.bytes()));
        }
    }

    #[test]
    fn a_set_of_shapes_keeps_exactly_its_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let all: Vec<_> = (0..random.usize(..12)).map(|_| random_shape(&mut random)).collect();
            let mut set = Vec::new();
            all.iter().for_each(|shape| shape.add_to(&mut set));
            Shape::compact(&mut set);
            assert_eq!(bytes_of(&set), bytes_of(&all));
        }
    }
}
