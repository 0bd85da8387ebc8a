//! Copies of the remote part of an array, for relaxed atomic loads at random places in it.
//!
//! C lets a relaxed load give an old value, on three conditions:
//!
//! | Condition | Kept by |
//! |---|---|
//! | nothing older than what happened before it | taking the snapshot within the region |
//! | nothing older than the thread has read or written | applying its stores, and dropping the snapshot at any other atomic operation on the array's remote part |
//! | a new value in reasonable time | dropping the snapshot after so many loads |
//!
//! The local part is always read in place, through the slot's inner window.

use std::ops::Range;

use pgas_abi::region::{Role, SlotPlan};
use pgas_abi::{Wide, segment_of};

use super::arena::Id;
use super::frame::{Frame, Slot};
use super::gather::price;
use super::state::State;
use super::{owners, wire};
use crate::{Site, profile, transfer};

/// A snapshot serves this many times as many loads as it cost, so that renewing it takes a few percent.
const LIFETIME: u64 = 64;
/// What the round trips for any snapshot cost, in queued loads.
const LEAST_PRICE: u64 = 1024;

pub struct Snapshot {
    array: Range<Wide>,
    /// Has room for the whole array, and is in no list of the cache's.
    block: Id,
    /// The size of an element, none of which has two owners.
    bytes: u64,
    loads_left: u64,
    site: Site,
}

impl State {
    /// Lends the slot a snapshot of the array that has the element, taking one if the queue has earned it.
    pub fn find_snapshot(&mut self, frame: Frame, index: usize, at: Wide) -> Option<*const u8> {
        let slot = Some(self.queues[index].slot).filter(|slot| slot.has(SlotPlan::TAKES_SNAPSHOT))?;
        self.snapshots.retain(|snapshot| self.cache.is_live(snapshot.block));
        if !self.snapshots.iter().any(|snapshot| snapshot.array.contains(&at)) {
            self.take_snapshot(frame, index, at)?;
        }
        let serves = |snapshot: &&Snapshot| snapshot.array.contains(&at) && snapshot.bytes == slot.bytes();
        let snapshot = self.snapshots.iter().find(serves)?;
        let source = self.cache.blocks[snapshot.block].address(at);
        slot.open_local_window();
        // The profile counts each load as it comes here.
        if !profile::is_on() {
            slot.open_outer_window(snapshot.array.clone(), (source as u64).wrapping_sub(at));
            self.cache.note_lent(slot);
        }
        Some(slot.through_window(at).unwrap_or(source))
    }

    fn take_snapshot(&mut self, frame: Frame, index: usize, at: Wide) -> Option<()> {
        let (slot, array) = (self.queues[index].slot, owners::array(at)?.bounds());
        let (site, bytes, length) = (slot.site(), slot.bytes(), array.end - array.start);
        let price = price(&array);
        let would_drop_it = |other: Slot| {
            other.op().is_some() || other.plan.role == Role::Other && other.has(SlotPlan::WRITES)
        };
        let is_possible = slot.base().is_some_and(|base| segment_of(base) == segment_of(at))
            && self.has_room_for_array(length)
            && !frame.slots_in(at).any(would_drop_it)
            && owners::is_in_whole_elements(array.clone(), bytes);
        (is_possible && self.has_earned_copy(index, &array)).then_some(())?;

        self.claim(at);
        self.cache.write_back();
        self.drop_values_in(at);
        self.queues[index].total = 0;
        let block = self.cache.reserve(array.clone(), site);
        let mut arriving = Vec::new();
        for (part, home) in owners::homes(array.clone()).filter(|(_, home)| home.delta.is_none()) {
            self.cache.outbox.send_before_reading(at, home.owner);
            let to = self.cache.blocks[block].address(part.start);
            // SAFETY: the block has room for the array, and outlives the tickets.
            arriving.extend(unsafe { wire::read_atomics(home.owner, part, to, site) });
        }
        drop(arriving);
        self.snapshots.push(Snapshot {
            array,
            block,
            bytes,
            loads_left: LIFETIME * price.max(LEAST_PRICE),
            site,
        });
        Some(())
    }

    /// Applies a store of the thread's own to remote bytes.
    pub fn patch_snapshot(&mut self, at: Wide, written: &[u8]) {
        if let Some(snapshot) = self.snapshots.iter().find(|snapshot| snapshot.array.contains(&at))
            && self.cache.is_live(snapshot.block)
        {
            let to = self.cache.blocks[snapshot.block].address(at);
            // SAFETY: the store was checked, so it lies in the array.
            unsafe { transfer::move_bytes(to, written.as_ptr(), written.len()) };
        }
    }

    /// For when the thread sees the remote part of the segment in some other way. The next snapshot must be
    /// earned in full, since this one may not have paid.
    pub fn drop_snapshot_in(&mut self, at: Wide) {
        for snapshot in self.snapshots.extract_if(.., |one| segment_of(one.array.start) == segment_of(at)) {
            self.cache.history.forget(snapshot.site);
            self.cache.evict(snapshot.block);
        }
    }

    /// Counts relaxed loads, and drops the snapshots that have served enough.
    pub fn age_snapshots(&mut self, loads: u64) {
        let has_expired = |snapshot: &mut Snapshot| {
            snapshot.loads_left = snapshot.loads_left.saturating_sub(loads);
            snapshot.loads_left == 0
        };
        for snapshot in self.snapshots.extract_if(.., has_expired) {
            self.cache.evict(snapshot.block);
        }
    }
}
