//! Reads that have no lane and no queue, and so go through the cache one at a time.

use pgas_abi::Wide;
use pgas_abi::region::{MOST_SLOT_BYTES, Plan};
use rustc_hash::FxHashMap;

use super::arena::Id;
use super::frame::{Frame, Slot};
use super::owners::{self, Home};
use super::predict::{NEAR, Want};
use super::state::State;
use crate::{Site, transfer};

/// The rows of the first tile for a stride that has shown itself twice.
const FIRST_ROWS: u64 = 16;
/// A hit saves a round trip, and keeping a line costs a quarter of one. After this many lines more than have
/// paid, only one miss in a few fetches a line.
const LINES_PER_HIT: u32 = 4;
const MOST_WASTED: u32 = 1024;
const PROBE_EVERY: u32 = 16;

/// What the misses of such reads have shown in this region.
#[derive(Default)]
pub struct Misses {
    /// For each access: where it last missed, and how far that was from the miss before.
    last: FxHashMap<Site, (Wide, i64)>,
    /// The lines that were fetched, less those that hits have paid for.
    wasted: u32,
}

impl Misses {
    pub fn forget(&mut self) {
        self.last.clear();
        self.wasted = 0;
    }
}

impl State {
    /// A block with remote bytes of one owner's, for an access with no lane.
    fn block_for(&mut self, mut want: Want, home: &Home) -> Option<Id> {
        self.claim(want.at);
        if want.count == 1 && self.cache.find(want.at, want.bytes, None).is_none() {
            let (last, stride) = self.misses.last.entry(want.site).or_default();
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
            self.misses.wasted = self.misses.wasted.saturating_sub(LINES_PER_HIT);
            return false;
        }
        self.misses.wasted += 1;
        if self.misses.wasted < MOST_WASTED || self.misses.wasted.is_multiple_of(PROBE_EVERY) {
            return false;
        }
        self.misses.wasted = MOST_WASTED + self.misses.wasted % PROBE_EVERY;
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
