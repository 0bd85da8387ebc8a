//! How often a loop that runs in strips, or reads atomics, stops to serve other locales.
//!
//! Requests for a halo come just after a barrier, and a large message moves only while both sides poll. So
//! polls come often at the start of a region and while anything is under way, and ever less often otherwise.

use std::time::{Duration, Instant};

use pgas_abi::region::{PATIENCE, SlotPlan};

use super::frame::Frame;
use super::state::State;

/// The iterations that strips may run before they first look at the clock, and the most between two looks.
pub const FIRST_CREDIT: u64 = 1 << 12;
pub const MOST_CREDIT: u64 = 1 << 16;
/// A poll over TCP takes about 2 µs, so these cost 10% and 1% of the loop.
const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_micros(200);

/// A loop that has written more than this is hardly waiting for an answer to each write, nor is one that roams
/// over an array. Its patience runs out this many times for each time that it sends.
const MUCH_WRITTEN: usize = 512;
const CALLS_PER_SEND: u32 = 16;

#[derive(Default)]
pub struct Pace {
    credit: u64,
    pause: Duration,
    due: Option<Instant>,
    sends_to_skip: u32,
}

impl Pace {
    /// Polls if it is time, and gives the next credit.
    pub fn serve(&mut self) -> u64 {
        let now = Instant::now();
        if self.due.is_none_or(|due| due <= now) {
            if crate::net::poll() {
                (self.credit, self.pause) = (0, Duration::ZERO);
            }
            self.pause = (2 * self.pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            self.due = Some(now + self.pause);
        }
        self.credit = (2 * self.credit).clamp(FIRST_CREDIT, MOST_CREDIT);
        self.credit
    }
}

impl State {
    /// Does what a loop needs that may be waiting on the atomics that it reads.
    pub fn lose_patience(&mut self, frame: Frame) {
        self.age_snapshots(PATIENCE);
        self.pace.sends_to_skip = self.pace.sends_to_skip.checked_sub(1).unwrap_or_else(|| {
            let before = self.cache.outbox.bytes_sent;
            self.flush();
            let is_no_wait = self.cache.outbox.bytes_sent - before > MUCH_WRITTEN
                || frame.slots().any(|slot| slot.has(SlotPlan::TAKES_SNAPSHOT));
            if is_no_wait { CALLS_PER_SEND - 1 } else { 0 }
        });
        self.pace.serve();
    }
}
