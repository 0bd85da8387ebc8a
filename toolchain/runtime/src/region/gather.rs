//! Decides how to serve a gather or a fetch that has missed: from its queue, by running ahead, from the
//! cache, or from a copy of the whole array.

use std::ops::Range;
use std::ptr::null;

use pgas_abi::region::{Plan, Role, SlotPlan};
use pgas_abi::{Mapping, Wide};

use super::frame::{Frame, Slot};
use super::owners;
use super::queue::{Queue, ROUND_TRIP};
use super::state::State;
use crate::segment;

/// A queued remote access costs about as much as fetching this many bytes of a whole array.
const BYTES_PER_ACCESS: u64 = 64;

/// What a copy of the array costs, in queued accesses.
pub fn price(array: &Range<Wide>) -> u64 {
    let Mapping { begin, end, .. } = segment::mapping(array.start);
    // A local byte is copied four times as fast as a remote one.
    (array.end - array.start - (end - begin) / 4 * 3) / BYTES_PER_ACCESS
}

impl State {
    /// Gives null for the caller to run ahead.
    pub fn gather(&mut self, frame: Frame, slot: Slot, at: Wide, operand: u64, ran_ahead: bool) -> *const u8 {
        let index = self.queues.iter().position(|queue| queue.slot == slot);
        if let Some(index) = index {
            if ran_ahead {
                self.submit(index);
            }
            let queue = &mut self.queues[index];
            if let Some(source) = queue.take(at) {
                return source;
            }
            assert!(
                slot.plan.role != Role::Fetch || queue.is_spent(),
                "an update was made that the program does not make"
            );
            if ran_ahead || queue.allows_stray() {
                return self.alone(frame, slot, at, operand);
            }
            queue.discard();
        }
        let takes_all =
            index.is_some_and(|index| self.queues[index].takes_all && self.queues[index].cooling == 0);
        if let Some((range, delta)) = owners::local(at, slot.bytes()) {
            if !takes_all {
                slot.open_window(range, delta);
                return self.alone(frame, slot, at, operand);
            }
        } else if owners::remote(at, slot.bytes()).is_none() {
            return self.alone(frame, slot, at, operand);
        }
        let index = index.unwrap_or_else(|| {
            let queues =
                frame.slots().filter(|slot| matches!(slot.plan.role, Role::Gather | Role::Fetch)).count();
            self.queues.push(Queue::new(slot, self.cap / 8 / queues as u64));
            self.queues.len() - 1
        });
        let find = if slot.has(SlotPlan::ATOMIC) { Self::find_snapshot } else { Self::find_copy };
        if let Some(source) = find(self, frame, index, at) {
            return source;
        }
        if self.queues[index].cooling > 0 || slot.plan.role == Role::Fetch && !frame.may_fetch_early(slot, at)
        {
            self.queues[index].cooling = self.queues[index].cooling.saturating_sub(1);
            self.queues[index].total += if slot.has(SlotPlan::ATOMIC) { ROUND_TRIP } else { 0 };
            slot.open_local_window();
            return self.alone(frame, slot, at, operand);
        }
        // Running ahead may read the other queues.
        self.queues.iter_mut().filter(|queue| frame.owns(queue.slot)).for_each(Queue::receive_all);
        self.queues[index].open();
        null()
    }

    /// Opens the slot's window on a copy that has the element, making one of the whole array if that pays.
    fn find_copy(&mut self, frame: Frame, index: usize, at: Wide) -> Option<*const u8> {
        let slot = self.queues[index].slot;
        let mut found =
            self.cache.find(at, slot.bytes(), None).filter(|&id| !self.cache.blocks[id].is_hollow);
        if let Some(array) = slot.base().and_then(owners::array).map(|array| array.bounds())
            && found.is_none_or(|id| self.cache.blocks[id].shape.bytes() < array.end - array.start)
            && array.contains(&at)
            && self.may_replicate(frame, array.end - array.start, at)
            && self.has_earned_copy(index, &array)
        {
            self.claim(at);
            let replica = self.cache.replicate(array, slot.site());
            self.replicas.push((frame, replica));
            found = Some(replica);
        }
        let id = found?;
        // Going to and fro between two windows costs as much as a queue.
        self.queues[index].total += 1;
        self.cache.blocks[id].wait();
        self.cache.lend(slot, id, at);
        Some(self.cache.blocks[id].address(at))
    }

    /// A small array costs less than the round trip of a first batch, so an access on trust does not wait for one.
    pub fn has_earned_copy(&mut self, index: usize, array: &Range<Wide>) -> bool {
        let (queue, price) = (&self.queues[index], price(array));
        let count = queue.total.max(ROUND_TRIP.min(price.saturating_sub(1)));
        self.cache.history.has_earned(queue.slot.site(), count, price)
    }

    fn may_replicate(&mut self, frame: Frame, bytes: u64, at: Wide) -> bool {
        self.has_room_for_array(bytes)
            && frame.only_reads(at)
            && owners::home(at).is_some_and(|home| home.period.is_none())
    }

    /// A second copy of a whole array must not push out the first.
    pub fn has_room_for_array(&mut self, bytes: u64) -> bool {
        self.replicas.retain(|&(_, id)| self.cache.is_live(id));
        if self.replicas.is_empty() && self.snapshots.is_empty() {
            self.cache.blocks.could_ever_keep(bytes)
        } else {
            self.cache.blocks.can_keep(bytes)
        }
    }

    fn submit(&mut self, index: usize) {
        self.queues[index].close();
        let segments = self.queues[index].segments.clone();
        segments.iter().for_each(|&at| self.claim(at));
        self.cache.write_back();
        let remote = self.queues[index].submit(&mut self.buckets, &mut self.cache.outbox);
        if self.queues[index].slot.has(SlotPlan::ATOMIC) && remote > 0 {
            // Once a thread has read a value, it must not read an older one.
            segments.iter().for_each(|&at| self.drop_snapshot_in(at));
            let (before, rest) = self.queues.split_at_mut(index);
            let (newest, after) = rest.split_first_mut().expect("the queue is there");
            let is_rival = |queue: &&mut Queue| {
                queue.slot.has(SlotPlan::ATOMIC)
                    && !queue.is_spent()
                    && segments.iter().any(|&at| queue.is_in(at))
            };
            newest.supersede(before.iter_mut().chain(after).filter(is_rival).collect());
        }
    }

    /// Makes one access, and leaves the slot's window as it is.
    fn alone(&mut self, frame: Frame, slot: Slot, at: Wide, operand: u64) -> *const u8 {
        if slot.has(SlotPlan::ATOMIC) {
            let op = slot.op().unwrap_or(pgas_abi::AtomicOp::Load);
            self.before_atomic(at, slot.bytes());
            self.scratch[0] = crate::transfer::atomic(at, op, slot.plan.bytes, operand, 0, slot.site());
            return self.scratch.as_ptr().cast();
        }
        self.read_to_scratch(frame.has(Plan::CACHES), at, slot.bytes(), slot.site())
    }
}
