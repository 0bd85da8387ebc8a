//! The shared memory through which the locales of a node meet, and hear that the job is stopping.
//!
//! In each round every locale fills a slot of its own and reads the others', so a barrier costs one trip of a
//! cache line. Rounds use two sets of slots in turn: nobody can be two rounds ahead of a reader.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};
use std::{hint, io, ptr, slice, thread};

use super::{Call, MAX_ROUND};
use crate::{memory, os, transfer};

/// With a core each, a wait spins for this long, yields until the second time, and then sleeps. Waking takes
/// some 50 µs, which is then too little to matter.
const SPIN_FOR: Duration = Duration::from_micros(20);
const YIELD_UNTIL: Duration = Duration::from_millis(20);
/// With too few cores, it yields this often and then sleeps, which leaves the run queue to those with work.
const CROWDED_YIELDS: u32 = 4;

/// Set beside the status in the word that stops a node, since the status may be 0.
const STOPPING: u32 = 1 << u8::BITS;

/// The data that fits in a slot's two cache lines.
const INLINE: usize = 64;
/// Room for a round's data and its verdict.
const OVERFLOW: usize = MAX_ROUND + os::PAGE;

#[repr(C, align(128))]
struct Word(AtomicU32);

#[repr(C)]
struct Header {
    stop: Word,
    /// 1 if a locale may be asleep in a collective.
    sleepers: Word,
}

/// The call and a word of data are in the cache line that readers wait on.
#[repr(C, align(128))]
struct Slot {
    round: AtomicU32,
    length: UnsafeCell<u32>,
    call: UnsafeCell<Call>,
    data: UnsafeCell<[u8; INLINE]>,
    /// Used in the first set only: the locale has been through the job's last collective.
    finished: AtomicBool,
    /// Likewise: its process has gone without that.
    vanished: AtomicBool,
}

/// It has a seat for each locale of the node, and one more where the leader posts the other nodes' news.
#[derive(Clone, Copy)]
pub struct Board {
    start: usize,
    seats: usize,
}

impl Board {
    pub fn map(mates: usize) -> io::Result<Self> {
        let seats = mates + 1;
        let bytes = size_of::<Header>() + 2 * seats * (size_of::<Slot>() + OVERFLOW);
        Ok(Self { start: memory::map_for_good(memory::BOARD, bytes.next_multiple_of(os::PAGE))?, seats })
    }

    fn header(self) -> &'static Header {
        // SAFETY: `map` made room, and zeros are valid.
        unsafe { &*(self.start as *const Header) }
    }

    /// A slot, and where its data goes if it does not fit.
    #[inline]
    fn slot(self, seat: usize, round: u32) -> (&'static Slot, *mut u8) {
        assert!(seat < self.seats);
        let index = (round % 2) as usize * self.seats + seat;
        // SAFETY: as for the header.
        unsafe {
            let slots = (self.start + size_of::<Header>()) as *mut Slot;
            (&*slots.add(index), slots.add(2 * self.seats).cast::<u8>().add(index * OVERFLOW))
        }
    }

    /// Only the seat's holder may post, and only when it has read the round before.
    #[inline]
    pub(super) fn post(self, seat: usize, round: u32, call: Call, data: &[u8]) {
        assert!(data.len() <= OVERFLOW);
        let (slot, overflow) = self.slot(seat, round);
        // SAFETY: everybody has posted the round before, and so has finished reading this slot.
        unsafe {
            if !data.is_empty() {
                let place = if data.len() <= INLINE { slot.data.get().cast() } else { overflow };
                transfer::move_bytes(place, data.as_ptr(), data.len());
            }
            ptr::write(slot.length.get(), data.len() as u32);
            ptr::write(slot.call.get(), call);
        }
        // Ordered before the look at `sleepers`.
        slot.round.store(round, SeqCst);
    }

    #[inline]
    pub(super) fn is_posted(self, seat: usize, round: u32) -> bool {
        self.slot(seat, round).0.round.load(Acquire) == round
    }

    /// What was posted. It is valid until the reader posts the next round.
    #[inline]
    pub(super) fn read(self, seat: usize, round: u32) -> (&'static Call, &'static [u8]) {
        let (slot, overflow) = self.slot(seat, round);
        // SAFETY: the reader has seen the round posted.
        unsafe {
            let length = *slot.length.get() as usize;
            let place = if length <= INLINE { slot.data.get().cast() } else { overflow };
            (&*slot.call.get(), slice::from_raw_parts(place, length))
        }
    }

    /// Waits for a round to fill, in a job of one node. Whoever sees it full wakes the rest.
    #[inline]
    pub(super) fn wait_until(self, crowded: bool, mut full: impl FnMut() -> bool) {
        /// Between looks at the clock.
        const SPINS: u32 = 64;
        let (mut since, mut yields) = (None, 0);
        'waiting: while !full() {
            if !crowded {
                for _ in 0..SPINS {
                    hint::spin_loop();
                    if full() {
                        break 'waiting;
                    }
                }
            }
            let waited = since.get_or_insert_with(Instant::now).elapsed();
            if waited > YIELD_UNTIL || crowded && yields >= CROWDED_YIELDS {
                let _errno = os::keep_errno();
                self.header().sleepers.0.swap(1, SeqCst);
                if !full() {
                    os::sleep_on(&self.header().sleepers.0, 1, None);
                }
            } else if crowded || waited > SPIN_FOR {
                yields += 1;
                thread::yield_now();
            }
        }
        self.wake_sleepers();
    }

    #[inline]
    fn wake_sleepers(self) {
        let sleepers = &self.header().sleepers.0;
        if sleepers.load(SeqCst) == 1 && sleepers.swap(0, SeqCst) == 1 {
            os::wake_all(sleepers);
        }
    }

    /// For the supervisor: makes a last call in the name of a locale that has gone without one.
    pub fn post_for(self, seat: usize, call: Call) {
        self.slot(seat, 0).0.vanished.store(true, SeqCst);
        let [even, odd] = [0, 1].map(|set| self.slot(seat, set).0.round.load(SeqCst));
        let last = if odd.wrapping_sub(even) == 1 { odd } else { even };
        self.post(seat, last.wrapping_add(1), call, &[]);
        self.wake_sleepers();
    }

    pub fn has_vanished(self, seat: usize) -> bool {
        self.slot(seat, 0).0.vanished.load(SeqCst)
    }

    pub fn finished(self, seat: usize) -> &'static AtomicBool {
        &self.slot(seat, 0).0.finished
    }

    /// Tells the node that the job is stopping. Gives whether this was the first to.
    pub fn announce_stop(self, status: u8) -> bool {
        let stop = &self.header().stop.0;
        let first = stop.compare_exchange(0, STOPPING | u32::from(status), SeqCst, Relaxed).is_ok();
        os::wake_all(stop);
        first
    }

    pub fn stop_status(self) -> Option<u8> {
        Some(self.header().stop.0.load(SeqCst)).filter(|&word| word != 0).map(|word| word as u8)
    }

    /// Sleeps until the job is stopping, at the latest.
    pub fn nap(self, limit: Option<Duration>) {
        os::sleep_on(&self.header().stop.0, 0, limit);
    }

    /// Cuts the node's naps short. A signal handler may call it.
    pub fn rouse(self) {
        os::wake_all(&self.header().stop.0);
    }
}
