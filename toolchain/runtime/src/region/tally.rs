//! Combines additions to one array before they are sent: a counter for each of its elements.

use std::ops::Range;

use pgas_abi::{AtomicOp, Wide, segment_of};

use super::frame::Slot;
use super::outbox::Outbox;
use super::owners;
use super::wire::{Form, Head};
use crate::Site;

/// Operands up to this size get counters of one byte, which overflow at most once in 15 additions.
const SMALL_OPERAND: u64 = 8;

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

    /// Takes what it can of a log's entries. What is left to send is moved to the front; gives how many.
    pub fn add(&mut self, entries: &mut [[u64; 2]], subtracts: bool) -> usize {
        let (start, shift, spare_bits) = (self.array.start, self.shift, 64 - (8 << self.shift));
        let sign = if subtracts { -1 } else { 1 };
        let mut left = 0;
        for next in 0..entries.len() {
            let [at, operand] = entries[next];
            // A misaligned address rotates its low bits to the top, and so has no counter.
            let index = at.wrapping_sub(start).rotate_right(shift) as usize;
            let by = ((operand << spare_bits) as i64 >> spare_bits).wrapping_mul(sign);
            let unsent = if self.cell == 1 {
                match self.cells.get_mut(index) {
                    Some(cell) => {
                        let total = i64::from(*cell as i8).wrapping_add(by);
                        *cell = i8::try_from(total).unwrap_or(0) as u8;
                        i8::try_from(total).is_err().then_some(total)
                    }
                    None => Some(by),
                }
            } else {
                let cell = self.cells.as_chunks_mut().0.get_mut(index);
                cell.map(|cell| *cell = i64::from_le_bytes(*cell).wrapping_add(by).to_le_bytes())
                    .is_none()
                    .then_some(by)
            };
            if let Some(total) = unsent {
                entries[left] = [at, total.wrapping_mul(sign) as u64];
                left += 1;
            }
        }
        left
    }

    /// Gives the counters back, all zero.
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
