//! Where bytes live, in the terms that the cache and the batches need.

use std::ops::Range;

use pgas_abi::Wide;

use crate::array::Array;
use crate::layout::Layout;
use crate::segment;

/// One owner's contiguous run.
pub struct Home {
    pub run: Range<Wide>,
    /// The whole array or heap.
    pub bounds: Range<Wide>,
    pub owner: usize,
    /// If the run is on this node, what gives its plain addresses.
    pub delta: Option<u64>,
    pub is_heap: bool,
    /// In a block-cyclic array, the distance to the owner's next run.
    pub period: Option<u64>,
}

#[inline]
pub fn home(at: Wide) -> Option<Home> {
    let segment = segment::find(at)?;
    let run = segment.run_at(at)?;
    let period = segment.array().and_then(|array| match array.distribution.layout {
        Layout::Cyclic { block } => Some(block * array.distribution.locales as u64),
        Layout::Blocks { .. } | Layout::Uneven { .. } => None,
    });
    let (bounds, is_heap) = (segment.bounds(), segment.is_heap());
    Some(Home { run: run.begin..run.end, bounds, owner: run.owner, delta: run.local, is_heap, period })
}

/// The home of bytes that all belong to one owner on another node.
#[inline]
pub fn remote(at: Wide, bytes: u64) -> Option<Home> {
    home(at).filter(|home| home.delta.is_none() && bytes <= home.run.end - at)
}

/// The run on this node that has all these bytes, and what gives its plain addresses.
#[inline]
pub fn local(at: Wide, bytes: u64) -> Option<(Range<Wide>, u64)> {
    let run = segment::find(at)?.mapped_run_at(at).filter(|run| bytes <= run.end - at)?;
    Some((run.begin..run.end, run.delta))
}

/// A valid range, cut where its owner changes.
pub fn homes(mut range: Range<Wide>) -> impl Iterator<Item = (Range<Wide>, Home)> {
    std::iter::from_fn(move || {
        let home = home(range.start).filter(|_| !range.is_empty())?;
        let part = range.start..range.end.min(home.run.end);
        range.start = part.end;
        Some((part, home))
    })
}

/// Whether each locale has one run of the array, which holds a whole number of elements of that size.
pub fn is_in_whole_elements(array: Range<Wide>, bytes: u64) -> bool {
    homes(array).all(|(part, home)| home.period.is_none() && part.end.is_multiple_of(bytes))
}

/// The number of addresses at which an access of that size lies wholly in the range.
#[inline]
pub fn starts_in(range: &Range<Wide>, bytes: u64) -> u64 {
    (range.end - range.start + 1).saturating_sub(bytes)
}

pub fn array(at: Wide) -> Option<&'static Array> {
    segment::find(at)?.array()
}

/// Whether the program may have a plain pointer into the segment of `at`.
pub fn has_plain_pointers(at: Wide) -> bool {
    array(at).map_or(segment::mapping(at).end != 0, Array::has_plain_pointers)
}

/// Finds the owners of many elements of one size, and names each by a *key*: its distance from a base.
pub trait Router: Copy {
    /// The bytes in a key.
    const KEY: usize;
    /// `None` if the element is in no allocation, or has two owners.
    fn route(self, at: Wide) -> Option<(usize, u64)>;
    fn base(self, owner: usize) -> Wide;
    /// The addresses around that of a routed element at which one has the same owner.
    fn starts_beside(self, at: Wide, owner: usize) -> Range<Wide>;
}

/// For an array in equal blocks of less than 4 GB.
#[derive(Clone, Copy)]
pub struct Blocks {
    start: Wide,
    /// The number of addresses at which an element fits.
    span: u64,
    each: u64,
    reciprocal: u64,
    bytes: u64,
}

impl Blocks {
    pub fn new(base: Option<Wide>, bytes: u64) -> Option<Self> {
        let array = array(base?)?;
        let Layout::Blocks { each } = array.distribution.layout else { return None };
        (bytes..=u32::MAX.into()).contains(&each).then(|| Self::of(array.bounds(), each, bytes))
    }

    fn of(bounds: Range<Wide>, each: u64, bytes: u64) -> Self {
        let span = starts_in(&bounds, bytes);
        Self { start: bounds.start, span, each, reciprocal: u64::MAX / each, bytes }
    }
}

impl Router for Blocks {
    const KEY: usize = 4;

    #[inline(always)]
    fn route(self, at: Wide) -> Option<(usize, u64)> {
        let offset = at.wrapping_sub(self.start);
        // The reciprocal is a little low, so the quotient may be one short.
        let mut owner = ((u128::from(offset) * u128::from(self.reciprocal)) >> 64) as u64;
        let mut key = offset - owner * self.each;
        if key > self.each - self.bytes {
            (owner, key) =
                (owner + 1, key.checked_sub(self.each).filter(|&key| key <= self.each - self.bytes)?);
        }
        (offset < self.span).then_some((owner as usize, key))
    }

    fn base(self, owner: usize) -> Wide {
        self.start + owner as u64 * self.each
    }

    fn starts_beside(self, _: Wide, owner: usize) -> Range<Wide> {
        self.base(owner)..(self.base(owner + 1) + 1 - self.bytes).min(self.start + self.span)
    }
}

/// For elements of that size anywhere.
#[derive(Clone, Copy)]
pub struct Anywhere(pub u64);

impl Router for Anywhere {
    const KEY: usize = 8;

    #[inline]
    fn route(self, at: Wide) -> Option<(usize, u64)> {
        let run = segment::find(at)?.run_at(at)?;
        (self.0 <= run.end - at).then_some((run.owner, at))
    }

    fn base(self, _: usize) -> Wide {
        0
    }

    fn starts_beside(self, at: Wide, _: usize) -> Range<Wide> {
        let run = segment::find(at).and_then(|segment| segment.run_at(at)).expect("a routed element");
        run.begin..run.end + 1 - self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_blocks_route_as_division_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let (bytes, scale) = (random.u64(1..20), random.u32(1..32));
            let (each, start) = (bytes + random.u64(..1 << scale), 5 << 48);
            let size = random.u64(1..each << 15);
            let offset = (random.u64(..=size / each + 1) * each + random.u64(..50)).wrapping_sub(25);
            let fits = offset < size && offset + bytes <= size && offset % each + bytes <= each;
            let (router, at) = (Blocks::of(start..start + size, each, bytes), offset.wrapping_add(start));
            assert_eq!(router.route(at), fits.then(|| ((offset / each) as usize, offset % each)));
            let owner = (offset.min(size - 1) / each) as usize;
            assert_eq!(router.starts_beside(at, owner).contains(&at), fits);
        }
    }
}
