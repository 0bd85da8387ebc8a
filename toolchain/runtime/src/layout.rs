//! Who owns each byte of an array, and where a node stores it. All owner arithmetic is here.
//!
//! An *offset* counts bytes from the array's start. A *place* counts bytes in a node's storage. They are the
//! same, except that a node packs its blocks of a block-cyclic array.

use std::iter;
use std::ops::Range;

/// Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One block for each locale in turn, until the array runs out.
    Blocks { each: u64 },
    /// Where each locale's block starts, and then the array's size.
    Uneven { starts: Box<[u64]> },
    /// Blocks dealt round the locales.
    Cyclic { block: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distribution {
    pub layout: Layout,
    pub bytes: u64,
    pub locales: usize,
}

impl Distribution {
    /// The owner of a byte of the array, and its block around that byte.
    #[inline]
    pub fn owner(&self, offset: u64) -> (usize, Range<u64>) {
        match self.layout {
            Layout::Blocks { each } => {
                let owner = offset / each;
                (owner as usize, owner * each..self.bytes.min((owner + 1) * each))
            }
            Layout::Uneven { ref starts } => {
                let owner = starts.partition_point(|&start| start <= offset) - 1;
                (owner, starts[owner]..starts[owner + 1])
            }
            Layout::Cyclic { block } => {
                let nth = offset / block;
                ((nth % self.locales as u64) as usize, nth * block..self.bytes.min((nth + 1) * block))
            }
        }
    }

    /// The offsets that consecutive locales own, unless they are dealt in turns with other locales'.
    pub fn span(&self, owners: Range<usize>) -> Option<Range<u64>> {
        match self.layout {
            Layout::Blocks { each } => {
                let start = |locale: usize| self.bytes.min(each.saturating_mul(locale as u64));
                Some(start(owners.start)..start(owners.end))
            }
            Layout::Uneven { ref starts } => Some(starts[owners.start]..starts[owners.end]),
            Layout::Cyclic { .. } => (owners.len() == self.locales).then_some(0..self.bytes),
        }
    }

    /// A locale's block that holds a byte of the array, or else its nearest one after it, or before it.
    #[inline]
    pub fn next_block(&self, locale: usize, offset: u64, backwards: bool) -> Option<Range<u64>> {
        let block = self.span(locale..locale + 1).or_else(|| {
            let turns = self.turns(locale..locale + 1);
            let turn = match backwards {
                true => offset.checked_sub(turns.first)? / turns.cycle,
                false => (offset + turns.cycle - turns.first - turns.ours) / turns.cycle,
            };
            let start = turn * turns.cycle + turns.first;
            Some(start..self.bytes.min(start + turns.ours))
        })?;
        (!block.is_empty() && if backwards { block.start <= offset } else { offset < block.end })
            .then_some(block)
    }

    /// The places that a node of these locales needs.
    pub fn places(&self, mates: Range<usize>) -> Range<u64> {
        self.span(mates.clone()).unwrap_or_else(|| {
            let turns = self.turns(mates);
            let last = (self.bytes % turns.cycle).saturating_sub(turns.first).min(turns.ours);
            0..self.bytes / turns.cycle * turns.ours + last
        })
    }

    /// The offsets around a byte that such a node stores contiguously, and the place of the first.
    pub fn stored_run(&self, mates: Range<usize>, offset: u64) -> Option<(Range<u64>, u64)> {
        let (run, place) = match self.span(mates.clone()) {
            Some(span) => (span.clone(), span.start),
            None => {
                let turns = self.turns(mates);
                let turn = offset / turns.cycle;
                let start = turn * turns.cycle + turns.first;
                (start..self.bytes.min(start + turns.ours), turn * turns.ours)
            }
        };
        run.contains(&offset).then_some((run, place))
    }

    /// The offset of the byte that such a node stores at a place.
    pub fn offset_at(&self, mates: Range<usize>, place: u64) -> u64 {
        if self.span(mates.clone()).is_some() {
            return place;
        }
        let turns = self.turns(mates);
        (place / turns.ours).wrapping_mul(turns.cycle).wrapping_add(turns.first + place % turns.ours)
    }

    fn turns(&self, mates: Range<usize>) -> Turns {
        let Layout::Cyclic { block } = self.layout else { unreachable!("the other layouts have spans") };
        let blocks = |count: usize| block * count as u64;
        Turns { cycle: blocks(self.locales), first: blocks(mates.start), ours: blocks(mates.len()) }
    }
}

/// Of every `cycle` bytes of a block-cyclic array, a node has `ours`, from `first` on.
struct Turns {
    cycle: u64,
    first: u64,
    ours: u64,
}

/// Where consecutive parts of these lengths start, and where the last ends.
pub fn starts(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    iter::once(0).chain(ends).collect()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn random(rng: &mut fastrand::Rng) -> Distribution {
        let (locales, bytes) = (rng.usize(1..7), rng.u64(0..80));
        let layout = match rng.u8(0..3) {
            0 => Layout::Blocks { each: bytes.div_ceil(locales as u64) + rng.u64(0..3) },
            1 => {
                let mut starts: Vec<_> = (1..locales).map(|_| rng.u64(0..=bytes)).chain([0, bytes]).collect();
                starts.sort_unstable();
                Layout::Uneven { starts: starts.into() }
            }
            _ => Layout::Cyclic { block: rng.u64(1..20) },
        };
        Distribution { layout, bytes, locales }
    }

    #[test]
    fn a_node_stores_exactly_its_locales_bytes_in_order_without_gaps() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let array = random(&mut rng);
            let first = rng.usize(0..array.locales);
            let mates = first..rng.usize(first + 1..=array.locales);
            let mut places = array.places(mates.clone());
            for offset in 0..array.bytes {
                let (owner, block) = array.owner(offset);
                assert!(block.contains(&offset) && block.clone().all(|other| array.owner(other).0 == owner));
                let stored = array.stored_run(mates.clone(), offset);
                assert_eq!(stored.is_some(), mates.contains(&owner), "{array:?} {mates:?} {offset}");
                if let Some((run, start)) = stored {
                    assert!(run.start <= block.start && block.end <= run.end);
                    let place = start + offset - run.start;
                    assert_eq!(Some(place), places.next(), "{array:?} {mates:?} {offset}");
                    assert_eq!(array.offset_at(mates.clone(), place), offset);
                }
            }
            assert_eq!(places.next(), None, "{array:?} {mates:?}");
        }
    }
}
