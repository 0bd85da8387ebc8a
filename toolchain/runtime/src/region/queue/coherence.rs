//! Keeps the values that wait in a queue in step with what the thread writes and reads meanwhile.

use std::collections::hash_map::Entry;
use std::ops::Range;

use pgas_abi::Wide;
use pgas_abi::region::{Queued, Role};
use rustc_hash::FxHashMap;

use super::{GROWTH, MOST_SKIPPED, Queue, SMALLEST_BATCH};
use crate::region::ask::NOWHERE;

impl Queue {
    /// Calls `each` with every unused remote entry that overlaps a short range.
    fn for_overlapping(&mut self, range: Range<Wide>, mut each: impl FnMut(Queued)) {
        self.receive_all();
        let (bytes, first) = (self.slot.bytes(), self.position());
        let (shift, chains) =
            (bytes.next_power_of_two().ilog2(), (2 * self.remote.len()).next_power_of_two());
        let chain =
            |granule: u64| (granule.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (chains - 1);
        let (heads, next) = self.index.get_or_insert_with(|| {
            let (mut heads, mut next) = (vec![u32::MAX; chains], vec![u32::MAX; self.entries.len()]);
            // Last first, so that a chain is in the order of use and its used entries can be cut off.
            for &position in self.remote.iter().rev() {
                let granule = self.entries[position as usize].address >> shift;
                next[position as usize] = std::mem::replace(&mut heads[chain(granule)], position);
            }
            (heads, next)
        });
        for granule in (range.start + 1 - bytes) >> shift..=(range.end - 1) >> shift {
            let head = &mut heads[chain(granule)];
            while (*head as usize) < first {
                *head = next[*head as usize];
            }
            let members =
                std::iter::successors(Some(*head), |&position| next.get(position as usize).copied());
            let entries = members.map_while(|position| self.entries.get(position as usize));
            entries
                .filter(|entry| entry.address < range.end && range.start < entry.address + bytes)
                .for_each(|entry| each(*entry));
        }
    }

    /// Puts bytes into the values that are waiting, and gives how many had some of them.
    fn overwrite(&mut self, at: Wide, written: &[u8]) -> usize {
        let (bytes, end, mut copies) = (self.slot.bytes(), at + written.len() as u64, 0);
        self.for_overlapping(at..end, |entry| {
            let part = at.max(entry.address)..end.min(entry.address + bytes);
            let from = &written[(part.start - at) as usize..(part.end - at) as usize];
            let to = (entry.source + (part.start - entry.address)) as *mut u8;
            // SAFETY: the part lies within the entry's value.
            unsafe { to.copy_from_nonoverlapping(from.as_ptr(), from.len()) };
            copies += 1;
        });
        copies
    }

    /// Applies a write of the thread's own.
    pub fn patch(&mut self, at: Wide, written: &[u8]) {
        let copies = self.overwrite(at, written);
        // An element that is read and written over and over would make each write as slow as the queue is long.
        if copies > MOST_SKIPPED {
            self.batch = (self.entries.len() * MOST_SKIPPED / copies / GROWTH).max(SMALLEST_BATCH);
            self.largest_batch = (self.batch * GROWTH).min(self.largest_batch);
        }
    }

    /// Drops the queue if an atomic operation on these bytes would make it stale.
    pub fn make_way_for_atomic(&mut self, range: Range<Wide>) {
        let mut is_stale = false;
        self.for_overlapping(range, |_| is_stale = true);
        if is_stale {
            self.discard();
        }
    }

    /// Gives each atomic object of this new batch one value, here and in the older queues. The loop may then take
    /// the entries in any order, and never see an object go back.
    pub fn supersede(&mut self, mut older: Vec<&mut Self>) {
        if self.slot.plan.role == Role::Fetch {
            return older.into_iter().for_each(Self::discard);
        }
        if older.is_empty() {
            return;
        }
        self.receive_all();
        let (bytes, mut values) = (self.slot.bytes(), FxHashMap::<_, &[u8]>::default());
        let entries = self.remote.iter().map(|&position| self.entries[position as usize]);
        for Queued { address, source } in entries.filter(|entry| entry.address != NOWHERE) {
            // SAFETY: each remote entry has a value of its own, which has arrived.
            let value = unsafe { std::slice::from_raw_parts_mut(source as *mut u8, bytes as usize) };
            match values.entry(address) {
                Entry::Occupied(first) => value.copy_from_slice(first.get()),
                Entry::Vacant(place) => {
                    for queue in &mut older {
                        // Part of a wider object would make a value that it never had.
                        if queue.slot.bytes() <= bytes && queue.slot.plan.role == Role::Gather {
                            queue.overwrite(address, value);
                        } else {
                            queue.make_way_for_atomic(address..address + bytes);
                        }
                    }
                    place.insert(&*value);
                }
            }
        }
    }
}
