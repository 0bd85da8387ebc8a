//! All that one thread holds of remote memory, and the plain reads and writes that keep it coherent.
//!
//! A write goes to the outbox, and to every copy in the cache, the snapshots and the queues. A read of what no copy has is
//! sent after the writes before it. A log is the exception: only its slot knows of what is in it, so any
//! other access to its segment first *claims* the segment, which empties the log and takes it away.

use pgas_abi::region::{MOST_SLOT_BYTES, Plan};
use pgas_abi::{AtomicOp, Wide, segment_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arena::Id;
use super::ask::Buckets;
use super::cache::Cache;
use super::frame::{Frame, Slot};
use super::log::Log;
use super::outbox::Outbox;
use super::owners::{self, Home};
use super::pace::Pace;
use super::predict::{NEAR, Want};
use super::queue::Queue;
use super::readable::Readable;
use super::shape::Shape;
use super::snapshot::Snapshot;
use super::strip::{LANES_REMEMBERED, Places};
use super::tally::Tally;
use super::wire::number;
use crate::{Site, job, segment, transfer};

/// The rows of the first tile for a stride that has shown itself twice.
const FIRST_ROWS: u64 = 16;
/// A hit saves a round trip, and keeping a line costs a quarter of one. After this many lines more than have
/// paid, only one miss in a few fetches a line.
const LINES_PER_HIT: u32 = 4;
const MOST_WASTED: u32 = 1024;
const PROBE_EVERY: u32 = 16;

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
    /// For each access with no lane: where it last missed, and how far that was from the miss before.
    misses: FxHashMap<Site, (Wide, i64)>,
    /// For each lane that can gather, where its last strip ended.
    pub row_ends: FxHashMap<Site, Wide>,
    wasted: u32,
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
        self.misses.clear();
        self.wasted = 0;
        self.row_ends.clear();
        self.last_blocks = [None; _];
        self.readable.forget();
        self.pace = Pace::default();
    }

    /// Drops the values of the segment that are held outside the cache's lists.
    pub fn drop_queues_in(&mut self, at: Wide) {
        self.drop_snapshot_in(at);
        self.queues.iter_mut().filter(|queue| queue.is_in(at)).for_each(Queue::discard);
    }

    /// Gets out of the way of a transfer that goes straight to the owners.
    pub fn step_aside(&mut self, at: Wide, bytes: u64) {
        if bytes > 0 && owners::local(at, bytes).is_none() {
            self.claim(at);
            self.cache.evict_range(at..at.saturating_add(bytes));
            self.drop_queues_in(at);
            self.cache.outbox.finish();
        }
    }

    /// Before an atomic operation whose result is used. The thread may be waiting, so its writes go first.
    pub fn before_atomic(&mut self, at: Wide, bytes: u64) {
        if owners::remote(at, bytes).is_some() {
            self.claim(at);
            self.make_way_for_atomic(at, bytes, true);
            self.flush();
        }
    }

    fn make_way_for_atomic(&mut self, at: Wide, bytes: u64, reads: bool) {
        self.cache.evict_range(at..at + bytes);
        self.drop_snapshot_in(at);
        self.queues
            .iter_mut()
            .filter(|queue| queue.is_in(at))
            .for_each(|queue| queue.make_way_for_atomic(at..at + bytes, reads));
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
            self.make_way_for_atomic(at, bytes, false);
            return self.cache.outbox.write_one(owner, at, op, value, site);
        }
        self.cache.patch(at, value);
        if bytes <= MOST_SLOT_BYTES {
            self.patch_snapshot(at, value);
            self.queues.iter_mut().filter(|queue| queue.is_in(at)).for_each(|queue| queue.patch(at, value));
            self.cache.outbox.write_one(owner, at, None, value, site);
        } else {
            self.drop_queues_in(at);
            // SAFETY: the value is one row.
            unsafe { self.cache.outbox.write(Shape::line(at..at + bytes), value.as_ptr(), 0, site) };
        }
    }

    /// A block with remote bytes of one owner's, for an access with no lane.
    fn block_for(&mut self, mut want: Want, home: &Home) -> Option<Id> {
        self.claim(want.at);
        if want.count == 1 && self.cache.find(want.at, want.bytes, None).is_none() {
            let (last, stride) = self.misses.entry(want.site).or_default();
            let step = want.at.wrapping_sub(std::mem::replace(last, want.at)) as i64;
            // After a tile, the next miss is a whole number of strides on.
            let is_steady = stride.unsigned_abs() > NEAR
                && step.checked_rem(*stride) == Some(0)
                && step.signum() == stride.signum();
            if is_steady {
                want = Want { stride: *stride, count: FIRST_ROWS, may_pack: true, ..want };
            } else {
                *stride = step;
            }
        }
        self.cache.obtain(&want, home)
    }

    /// Makes a small read straight from its owner if it misses, and the lines before were of no use.
    ///
    /// # Safety
    /// `to` is valid to write for `bytes`.
    unsafe fn read_past_cache(&mut self, to: *mut u8, from: Wide, bytes: u64, site: Site) -> bool {
        let Some(home) = owners::remote(from, bytes).filter(|_| bytes <= MOST_SLOT_BYTES) else {
            return false;
        };
        if self.cache.find(from, bytes, None).is_some() {
            self.wasted = self.wasted.saturating_sub(LINES_PER_HIT);
            return false;
        }
        self.wasted += 1;
        if self.wasted < MOST_WASTED || self.wasted.is_multiple_of(PROBE_EVERY) {
            return false;
        }
        self.wasted = MOST_WASTED + self.wasted % PROBE_EVERY;
        self.claim(from);
        self.cache.write_back();
        self.cache.outbox.send_before_reading(from, home.owner);
        // SAFETY: the caller's promise.
        unsafe { transfer::get(to, from, bytes, site) };
        true
    }

    /// A load that found nothing in its window.
    pub fn load(&mut self, frame: Frame, slot: Slot, at: Wide) -> *const u8 {
        let (bytes, caches) = (slot.bytes(), frame.has(Plan::CACHES));
        if let Some((range, delta)) = owners::local(at, bytes) {
            slot.open_window(range, delta);
            return at.wrapping_add(delta) as *const u8;
        }
        let home = owners::remote(at, bytes).filter(|_| caches);
        let Some(id) = home.and_then(|home| self.block_for(Want::one(at, bytes, slot.site()), &home)) else {
            return self.read_to_scratch(caches, at, bytes, slot.site());
        };
        self.cache.lend(slot, id, at);
        self.cache.blocks[id].address(at)
    }

    /// Copies as much as one block has, or else makes way for the caller to ask the owner.
    pub fn peek(&mut self, to: &mut [u8], from: Wide, site: Site) -> Option<u64> {
        let (wanted, home) = (to.len() as u64, owners::remote(from, 1));
        let Some(id) = home.and_then(|home| {
            self.block_for(Want { stride: 1, count: wanted, ..Want::one(from, 1, site) }, &home)
        }) else {
            self.step_aside(from, wanted);
            return None;
        };
        let block = &self.cache.blocks[id];
        let bytes = block.shape.clip(from..from + wanted).next()?.end - from;
        // SAFETY: both have that many bytes.
        unsafe { to.as_mut_ptr().copy_from_nonoverlapping(block.address(from), bytes as usize) };
        Some(bytes)
    }

    pub fn read_to_scratch(&mut self, caches: bool, at: Wide, bytes: u64, site: Site) -> *const u8 {
        let mut value = [0u64; MOST_SLOT_BYTES as usize / 8];
        // SAFETY: no slot has more bytes.
        unsafe { self.read(caches, value.as_mut_ptr().cast(), at, bytes, site) };
        self.scratch = value;
        self.scratch.as_ptr().cast()
    }

    /// # Safety
    /// `to` is valid to write for `bytes`.
    pub unsafe fn read(&mut self, caches: bool, to: *mut u8, from: Wide, bytes: u64, site: Site) {
        // SAFETY: the caller's promise.
        if caches && unsafe { self.read_past_cache(to, from, bytes, site) } {
            return;
        }
        let mut done = 0;
        while done < bytes {
            let (at, left) = (from.wrapping_add(done), bytes - done);
            let Some(home) =
                owners::home(at).filter(|home| caches && left <= home.bounds.end.saturating_sub(at))
            else {
                break;
            };
            let left = left.min(home.run.end - at);
            let (source, length) = match home.delta {
                Some(delta) => (at.wrapping_add(delta) as *mut u8, left),
                None => {
                    // An element that lies across two blocks is read from each in turn.
                    let whole = (left <= MOST_SLOT_BYTES)
                        .then(|| self.block_for(Want::one(at, left, site), &home))
                        .flatten();
                    let in_pieces = Want { stride: 1, count: left, ..Want::one(at, 1, site) };
                    let Some(id) = whole.or_else(|| self.block_for(in_pieces, &home)) else { break };
                    let block = &self.cache.blocks[id];
                    (
                        block.address(at),
                        block.shape.clip(at..at + left).next().map_or(0, |part| part.end - at),
                    )
                }
            };
            // SAFETY: the caller's promise, and the source has that many bytes.
            unsafe { transfer::move_bytes(to.add(done as usize), source, length as usize) };
            done += length;
        }
        // The cache is off, or the address is bad and this reports it.
        if done < bytes {
            self.step_aside(from, bytes);
            // SAFETY: the caller's promise.
            unsafe { transfer::get(to, from, bytes, site) };
        }
    }
}
