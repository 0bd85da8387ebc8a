//! All that one thread holds of remote memory, and the writes that keep it coherent.
//!
//! A write goes to the outbox, and to every copy in the cache, the snapshots and the queues. A read of what no
//! copy has is sent after the writes before it. A log is the exception: only its slot knows of what is in it, so
//! any other access to its segment first *claims* the segment, which empties the log and takes it away.

use pgas_abi::region::MOST_SLOT_BYTES;
use pgas_abi::{AtomicOp, Wide, segment_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arena::Id;
use super::ask::Buckets;
use super::cache::Cache;
use super::frame::{Frame, Slot};
use super::log::Log;
use super::outbox::Outbox;
use super::owners;
use super::pace::Pace;
use super::queue::Queue;
use super::read::Misses;
use super::readable::Readable;
use super::shape::Shape;
use super::snapshot::Snapshot;
use super::strip::{LANES_REMEMBERED, Places};
use super::tally::Tally;
use super::wire::number;
use crate::{Site, job, segment, transfer};

#[derive(Default)]
pub struct State {
    /// The most that the buffers may take: three quarters for the cache, and the rest for batches.
    pub cap: u64,
    pub cache: Cache,
    /// Copies of whole arrays. Each is good only while its frame, which writes none of it, is the innermost.
    pub replicas: Vec<(Frame, Id)>,
    pub snapshots: Vec<Snapshot>,
    pub queues: Vec<Queue>,
    pub buckets: Buckets,
    pub logs: Vec<Log>,
    pub tallies: Vec<Tally>,
    pub spare_cells: Vec<u8>,
    /// The segments that have been claimed.
    contested: FxHashSet<usize>,
    pub misses: Misses,
    /// For each lane that can gather, where its last strip ended.
    pub row_ends: FxHashMap<Site, Wide>,
    pub places: Places,
    /// The block that each of a few lanes used last.
    pub last_blocks: [Option<(Slot, Id)>; LANES_REMEMBERED],
    pub pace: Pace,
    pub readable: Readable,
    pub scratch: [u64; MOST_SLOT_BYTES as usize / 8],
}

impl State {
    pub fn new(cap: u64) -> Self {
        let cache = Cache::new(cap / 4 * 3, Outbox::new(cap / 32));
        Self { cap, cache, buckets: vec![Vec::new(); job::locales()], ..Self::default() }
    }

    pub fn claim(&mut self, at: Wide) {
        if self.contested.insert(segment_of(at)) {
            self.drain_logs(false, |log| log.is_in(at));
        }
    }

    pub fn is_contested(&self, at: Wide) -> bool {
        self.contested.contains(&segment_of(at))
    }

    /// Takes back all that was lent to a frame's slots.
    pub fn leave(&mut self, frame: Frame) {
        self.drain_logs(false, |log| log.belongs_to(frame));
        self.queues.extract_if(.., |queue| frame.owns(queue.slot)).for_each(|queue| queue.count_unused());
        self.last_blocks = [None; _];
        self.cache.forget_slots(|slot| frame.owns(slot));
        for (_, id) in self.replicas.extract_if(.., |(owner, _)| *owner == frame) {
            self.cache.evict(id);
        }
    }

    /// Sends every write, and does not wait.
    pub fn flush(&mut self) {
        self.drain_logs(true, |_| true);
        self.cache.write_back();
        self.cache.outbox.send_all();
    }

    /// Finishes every write, and drops everything.
    pub fn finish(&mut self) {
        self.drain_logs(false, |_| true);
        self.cache.write_back();
        self.cache.outbox.send_all();
        self.cache.clear();
        self.queues.iter().for_each(Queue::count_unused);
        self.queues.drain(..).for_each(|queue| queue.slot.take_back());
        self.cache.outbox.finish();
        self.replicas.clear();
        self.snapshots.clear();
        self.cache.history.end_region();
        self.contested.clear();
        self.misses.forget();
        self.row_ends.clear();
        self.last_blocks = [None; _];
        self.readable.forget();
        self.pace = Pace::default();
    }

    /// Drops what queues and snapshots hold of the segment.
    pub fn drop_values_in(&mut self, at: Wide) {
        self.drop_snapshot_in(at);
        self.queues.iter_mut().filter(|queue| queue.is_in(at)).for_each(Queue::discard);
    }

    /// Gets out of the way of a transfer that goes straight to the owners.
    pub fn step_aside(&mut self, at: Wide, bytes: u64) {
        if bytes > 0 && owners::local(at, bytes).is_none() {
            self.claim(at);
            self.cache.evict_range(at..at.saturating_add(bytes));
            self.drop_values_in(at);
            self.cache.outbox.finish();
        }
    }

    /// Before an atomic operation whose result is used. The thread may be waiting, so its writes go first.
    pub fn before_atomic(&mut self, at: Wide, bytes: u64) {
        if owners::remote(at, bytes).is_some() {
            self.claim(at);
            self.make_way_for_atomic(at, bytes);
            self.flush();
        }
    }

    fn make_way_for_atomic(&mut self, at: Wide, bytes: u64) {
        self.cache.evict_range(at..at + bytes);
        self.drop_snapshot_in(at);
        self.queues
            .iter_mut()
            .filter(|queue| queue.is_in(at))
            .for_each(|queue| queue.make_way_for_atomic(at..at + bytes));
    }

    /// A store or a relaxed update. The caller has dealt with any log on the segment.
    pub fn write(&mut self, at: Wide, op: Option<AtomicOp>, value: &[u8], site: Site) {
        let bytes = value.len() as u64;
        if let Some(home) = owners::remote(at, bytes) {
            return self.write_to(home.owner, at, op, value, site);
        }
        if let Some(op) = op {
            transfer::atomic(at, op, bytes as u32, number(value), 0, site);
            return;
        }
        segment::check(at, bytes).unwrap_or_else(|bad| bad.stop(site));
        for (part, home) in owners::homes(at..at + bytes) {
            let piece = &value[(part.start - at) as usize..(part.end - at) as usize];
            match home.delta.map(|delta| part.start.wrapping_add(delta) as *mut u8) {
                // SAFETY: the destination was checked, and is on this node.
                Some(to) => unsafe { transfer::move_bytes(to, piece.as_ptr(), piece.len()) },
                None => self.write_to(home.owner, part.start, None, piece, site),
            }
        }
    }

    /// Likewise for bytes that all belong to an owner on another node.
    #[inline]
    pub fn write_to(&mut self, owner: usize, at: Wide, op: Option<AtomicOp>, value: &[u8], site: Site) {
        let bytes = value.len() as u64;
        if op.is_some() {
            self.make_way_for_atomic(at, bytes);
            return self.cache.outbox.write_one(owner, at, op, value, site);
        }
        self.cache.patch(at, value);
        if bytes <= MOST_SLOT_BYTES {
            self.patch_snapshot(at, value);
            self.queues.iter_mut().filter(|queue| queue.is_in(at)).for_each(|queue| queue.patch(at, value));
            self.cache.outbox.write_one(owner, at, None, value, site);
        } else {
            self.drop_values_in(at);
            // SAFETY: the value is one row.
            unsafe { self.cache.outbox.write(Shape::line(at..at + bytes), value.as_ptr(), 0, site) };
        }
    }
}
