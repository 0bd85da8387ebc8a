//! The queue of a gather or a fetch: addresses that running ahead has foreseen, and their values.
//!
//! The entries are sent in chunks, each sorted by owner, and the loop is lent each chunk as it arrives. A
//! local entry points at the element itself. A remote one points into the replies, which the thread's own
//! writes are applied to as well.

mod coherence;

use std::collections::VecDeque;

use pgas_abi::region::{QUEUE_LOOKAHEAD, Queued, Role};
use pgas_abi::{Wide, segment_of};

use super::ask::{Buckets, Chunk, NOWHERE, Request};
use super::frame::Slot;
use super::outbox::Outbox;
use super::owners::{Anywhere, Blocks, Router};
use super::wire::MOST_PAYLOAD;
use crate::{job, net};

/// The first batch is small, in case the guesses are wrong or the loop ends early.
const FIRST_BATCH: usize = 256;
const SMALLEST_BATCH: usize = 16;
/// The entries and their values stay in a second-level cache.
const MOST_BATCH: u64 = 1 << 14;
const GROWTH: usize = 8;
/// With fewer remote accesses than one in this many, local ones keep to the window.
const FEW_REMOTE: usize = 8;
/// How far to look for an address that is not next, and how many in a row may not be there at all.
const MOST_SKIPPED: usize = 64;
const MOST_STRAYS: u32 = 4;
/// Misses to serve one by one after even the smallest batch was of no use.
const COOLING: u32 = 256;
/// A round trip costs at least as much as this many queued accesses.
pub const ROUND_TRIP: u64 = 128;

pub struct Queue {
    pub slot: Slot,
    /// Where each chunk that is under way ends, and its requests. This comes before the values, so that it is
    /// dropped first, which waits for the replies.
    chunks: VecDeque<(usize, Vec<Request>)>,
    entries: Vec<Queued>,
    values: Vec<u64>,
    /// The positions of the remote entries.
    remote: Vec<u32>,
    /// The entries before this have their values.
    ready: usize,
    /// The segments of the entries.
    pub segments: Vec<Wide>,
    /// The remote entries by address, once a write has needed it: the first of each chain, and each one's next.
    index: Option<(Vec<u32>, Vec<u32>)>,
    batch: usize,
    largest_batch: usize,
    /// Whether local accesses are queued too, to spare the loop a branch that goes either way at random.
    pub takes_all: bool,
    /// How many accesses in a row were not in the queue, and where it stood.
    strays: (u32, usize),
    pub cooling: u32,
    /// What its remote accesses have cost, in queued ones.
    pub total: u64,
}

impl Queue {
    pub fn new(slot: Slot, room: u64) -> Self {
        let largest_batch = (room / (size_of::<Queued>() as u64 + slot.bytes() + 8))
            .clamp(SMALLEST_BATCH as u64, MOST_BATCH) as usize;
        let takes_all = slot.base().is_some() && slot.plan.role == Role::Gather;
        let batch = FIRST_BATCH.min(largest_batch);
        Self {
            slot,
            chunks: VecDeque::new(),
            entries: Vec::new(),
            values: Vec::new(),
            remote: Vec::new(),
            ready: 0,
            segments: Vec::new(),
            index: None,
            batch,
            largest_batch,
            takes_all,
            strays: (0, 0),
            cooling: 0,
            total: 0,
        }
    }

    fn position(&self) -> usize {
        if self.entries.is_empty() { 0 } else { self.slot.used(self.entries.as_ptr()) }
    }

    pub fn is_spent(&self) -> bool {
        self.position() == self.entries.len()
    }

    pub fn is_in(&self, at: Wide) -> bool {
        self.segments.iter().any(|&other| segment_of(other) == segment_of(at))
    }

    /// For the profile, before the entries are dropped.
    pub fn count_unused(&self) {
        super::count::unused(self.slot, &self.entries[self.position()..]);
    }

    /// Drops what is left, and sizes the next batch by how much of this one was used.
    pub fn discard(&mut self) {
        self.count_unused();
        let (used, length) = (self.position(), self.entries.len());
        if used > 1 && used == length {
            self.batch = (self.batch * GROWTH).min(self.largest_batch);
        } else if length > 0 {
            self.cooling = if used <= 1 && self.batch == SMALLEST_BATCH { COOLING } else { 0 };
            self.batch = (2 * used).clamp(SMALLEST_BATCH, self.largest_batch);
        }
        self.chunks.clear();
        self.entries.clear();
        self.remote.clear();
        self.segments.clear();
        (self.ready, self.index, self.strays) = (0, None, (0, 0));
        self.slot.take_back();
    }

    /// Lends the slot an empty queue to fill.
    pub fn open(&mut self) {
        self.entries.reserve(self.batch + QUEUE_LOOKAHEAD);
        let start = self.entries.as_mut_ptr();
        self.slot.lend(start..start.wrapping_add(self.batch));
        // Wasting this many iterations on one remote access costs about as much as its round trip.
        self.slot.update(|slot| slot.stride = (self.batch * FEW_REMOTE).max(4096) as i64);
        if self.takes_all {
            self.slot.close_window();
        } else if self.slot.plan.role == Role::Gather {
            self.slot.open_local_window();
        }
    }

    /// Takes the entries that running ahead has made.
    pub fn close(&mut self) {
        // SAFETY: that many were written, but for a gather's sources, which are plain integers.
        unsafe { self.entries.set_len(self.slot.used(self.entries.as_ptr())) };
        self.lend_from(0);
        self.segments.extend(self.slot.base());
        if self.slot.base().is_none() {
            self.segments.extend(
                self.entries
                    .chunk_by(|a, b| segment_of(a.address) == segment_of(b.address))
                    .map(|run| pgas_abi::wide(segment_of(run[0].address), 0)),
            );
            self.segments.sort_unstable();
            self.segments.dedup();
        }
    }

    fn lend_from(&mut self, position: usize) {
        let start = self.entries.as_mut_ptr();
        self.slot.lend(start.wrapping_add(position)..start.wrapping_add(self.ready));
    }

    /// Asks for the values, and gives how many are remote.
    pub fn submit(&mut self, buckets: &mut Buckets, outbox: &mut Outbox) -> usize {
        let bytes = self.slot.bytes();
        if self.slot.plan.role == Role::Fetch {
            // The program stops at a bad address, so it makes no later update.
            let valid = self
                .entries
                .iter()
                .take_while(|entry| Anywhere(bytes).route(entry.address).is_some())
                .count();
            self.entries.truncate(valid);
        }
        self.values.reserve((self.entries.len() * bytes as usize).div_ceil(8));
        // Enough that each of a few owners gets a full message.
        let chunk = MOST_PAYLOAD / bytes.max(8) as usize * (job::locales().min(8) * 15 / 16).max(2) * 15 / 16;
        let chunk = chunk.min(self.largest_batch.div_ceil(2));
        let length = self.entries.len();
        for start in (0..length).step_by(chunk) {
            let (slot, end, values) = (
                self.slot,
                length.min(start + chunk),
                self.values.as_mut_ptr() as u64 + start as u64 * bytes,
            );
            let part = Chunk {
                slot,
                entries: &mut self.entries,
                part: start..end,
                values,
                remote: &mut self.remote,
            };
            let prepare = |owner| self.segments.iter().for_each(|&at| outbox.send_before_reading(at, owner));
            let requests = match Blocks::new(slot.base(), bytes) {
                Some(router) => part.ask(router, buckets, prepare),
                None => part.ask(Anywhere(bytes), buckets, prepare),
            };
            self.chunks.push_back((end, requests));
            if length > chunk {
                net::poll();
            }
        }
        self.index = None;
        let remote = self.remote.len();
        if self.slot.base().is_some() && self.slot.plan.role == Role::Gather {
            self.takes_all = if self.takes_all {
                remote * FEW_REMOTE >= length
            } else {
                length == self.batch && length * FEW_REMOTE >= 4096
            };
        }
        self.total += if remote == 0 { 0 } else { ROUND_TRIP.max(remote as u64) };
        crate::profile::accesses(self.slot.site(), remote as i64);
        remote
    }

    /// Waits for the next chunk, if there is one.
    fn receive(&mut self) -> bool {
        let Some((end, requests)) = self.chunks.pop_front() else { return false };
        for (ticket, reply) in requests {
            let missing = reply.start + ticket.wait() as u64..reply.end;
            if !missing.is_empty() {
                self.entries[self.ready..end]
                    .iter_mut()
                    .filter(|entry| missing.contains(&entry.source))
                    .for_each(|entry| entry.address = NOWHERE);
            }
        }
        let position = self.position();
        self.ready = end;
        self.lend_from(position);
        true
    }

    pub fn receive_all(&mut self) {
        while self.receive() {}
    }

    /// The value for `at`, if it is next or nearly so.
    pub fn take(&mut self, at: Wide) -> Option<*const u8> {
        let first = self.position();
        let reach = if self.slot.plan.role == Role::Fetch { 1 } else { MOST_SKIPPED };
        let found = first + self.entries[first..].iter().take(reach).position(|entry| entry.address == at)?;
        while self.ready <= found && self.receive() {}
        self.lend_from(found + 1);
        super::count::unused(self.slot, &self.entries[first..=found]);
        Some(self.entries[found]).filter(|entry| entry.address == at).map(|entry| entry.source as *const u8)
    }

    /// Counts an access that the queue did not have, and gives whether the queue is still worth keeping.
    pub fn allows_stray(&mut self) -> bool {
        let position = self.position();
        self.strays = (if self.strays.1 == position { self.strays.0 + 1 } else { 1 }, position);
        // Near its end, the loop has more likely gone past it.
        self.strays.0 <= MOST_STRAYS && self.entries.len() - position > MOST_SKIPPED
    }
}
