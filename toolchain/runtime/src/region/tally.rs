//! Combines additions to one array before they are sent: a counter for each of its elements.

use std::ops::Range;

use pgas_abi::region::{SMALL_OPERAND, SlotPlan};
use pgas_abi::{AtomicOp, Wide, segment_of};

use super::frame::Slot;
use super::outbox::Outbox;
use super::owners;
use super::wire::{Form, Head, PREFETCH_DISTANCE, prefetch};
use crate::Site;

pub struct Tally {
    array: Range<Wide>,
    /// The base 2 logarithm of an element's size.
    shift: u32,
    /// The size of a counter: 1 or 8.
    cell: usize,
    cells: Vec<u8>,
    site: Site,
}

impl Tally {
    /// `None` if the counters would take more than `room`, or an element could have two owners. `operands`
    /// are a sample. The counters are taken from `spare`, which is all zero.
    pub fn new(
        base: Wide,
        slot: Slot,
        mut operands: impl Iterator<Item = u64>,
        room: u64,
        spare: &mut Vec<u8>,
    ) -> Option<Self> {
        let (array, bytes) = (owners::array(base)?.bounds(), slot.bytes());
        let spare_bits = 64 - 8 * bytes;
        let is_small = operands
            .all(|operand| ((operand << spare_bits) as i64 >> spare_bits).unsigned_abs() <= SMALL_OPERAND);
        let (cell, elements) = (if is_small { 1 } else { 8 }, (array.end - array.start) / bytes);
        if elements * cell > room || !owners::is_in_whole_elements(array.clone(), bytes) {
            return None;
        }
        let mut cells = std::mem::take(spare);
        cells.resize((elements * cell) as usize, 0);
        Some(Self { array, shift: bytes.ilog2(), cell: cell as usize, cells, site: slot.site() })
    }

    pub fn holds(&self, at: Wide) -> bool {
        segment_of(at) == segment_of(self.array.start)
    }

    /// Lets the slot's inline code add to the counters, if it knows how.
    pub fn lend(&mut self, slot: Slot) {
        if self.cell == 1 && slot.has(SlotPlan::TALLIES) {
            slot.open_tally(self.array.start, &mut self.cells);
        }
    }

    /// Takes what it can of a log's entries. What is left to send is moved to the front; gives how many.
    pub fn add(&mut self, entries: &mut [[u64; 2]], subtracts: bool) -> usize {
        let layout = (self.array.start, self.shift);
        if self.cell == 1 {
            add_to(&mut self.cells, layout, subtracts, entries, |cell, by| {
                let total = i64::from(*cell as i8).wrapping_add(by);
                *cell = total as u8;
                (i64::from(*cell as i8) != total).then(|| empty(cell, total))
            })
        } else {
            add_to(self.cells.as_chunks_mut().0, layout, subtracts, entries, |cell, by| {
                *cell = i64::from_le_bytes(*cell).wrapping_add(by).to_le_bytes();
                None
            })
        }
    }

    /// Gives the counters back, all zero. No slot has them any more.
    pub fn send(mut self, outbox: &mut Outbox) -> Vec<u8> {
        let (remote, local): (Vec<_>, Vec<_>) =
            owners::homes(self.array.clone()).partition(|(_, home)| home.delta.is_none());
        for (part, home) in remote.into_iter().chain(local) {
            let (bytes, step) = (1 << self.shift, self.cell as u64);
            let head = Head {
                form: Form::Dense,
                op: Some(AtomicOp::Add),
                bytes,
                step,
                base: part.start,
                site: self.site,
            };
            let position = |at: Wide| ((at - self.array.start) >> self.shift) as usize * self.cell;
            outbox.add_dense(home.owner, head, &self.cells[position(part.start)..position(part.end)]);
        }
        outbox.apply_local();
        self.cells.fill(0);
        self.cells
    }
}

#[cold]
fn empty(cell: &mut u8, total: i64) -> i64 {
    *cell = 0;
    total
}

/// [`Tally::add`] for one type of counter, to which `add` adds. It gives any total that the counter cannot keep.
#[inline(never)]
fn add_to<Cell>(
    cells: &mut [Cell],
    (start, shift): (Wide, u32),
    subtracts: bool,
    entries: &mut [[u64; 2]],
    add: impl Fn(&mut Cell, i64) -> Option<i64>,
) -> usize {
    // A misaligned address rotates its low bits to the top, and so has no counter.
    let index = |at: Wide| at.wrapping_sub(start).rotate_right(shift) as usize;
    let signed = |number: i64| if subtracts { number.wrapping_neg() } else { number };
    let (spare_bits, mut left) = (64 - (8 << shift), 0);
    for next in 0..entries.len() {
        if let Some(&[later, _]) = entries.get(next + PREFETCH_DISTANCE) {
            prefetch(cells.as_ptr().wrapping_add(index(later)) as u64);
        }
        let [at, operand] = entries[next];
        let by = signed((operand << spare_bits) as i64 >> spare_bits);
        if let Some(total) = cells.get_mut(index(at)).map_or(Some(by), |cell| add(cell, by)) {
            entries[left] = [at, signed(total) as u64];
            left += 1;
        }
    }
    left
}
