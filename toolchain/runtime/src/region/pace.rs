//! How often a loop that runs in strips, or reads atomics, stops to serve other locales.
//!
//! Requests for a halo come just after a barrier, and a large message moves only while both sides poll. So
//! polls come often at the start of a region and while anything is under way, and ever less often otherwise.

use std::time::{Duration, Instant};

use pgas_abi::region::PATIENCE;

use super::state::State;

/// The iterations that strips may run before they first look at the clock, and the most between two looks.
pub const FIRST_CREDIT: u64 = 1 << 12;
pub const MOST_CREDIT: u64 = 1 << 16;
/// A poll over TCP takes about 2 µs, so these cost 10% and 1% of the loop.
const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_micros(200);

/// A loop that writes more than this before its patience ends is hardly waiting for an answer to each write, and gets more.
const MUCH_WRITTEN: usize = 512;
const LONG_PATIENCE: u64 = 16 * PATIENCE;

#[derive(Default)]
pub struct Pace {
    credit: u64,
    is_patient: bool,
    pause: Duration,
    due: Option<Instant>,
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
    /// Does what a loop that is waiting needs, and gives how many more relaxed reads it may make.
    pub fn lose_patience(&mut self) -> u64 {
        let patience = |pace: &Pace| if pace.is_patient { LONG_PATIENCE } else { PATIENCE };
        self.age_snapshots(patience(&self.pace));
        let before = self.cache.outbox.bytes_sent;
        self.flush();
        self.pace.serve();
        self.pace.is_patient = self.cache.outbox.bytes_sent - before > MUCH_WRITTEN;
        patience(&self.pace)
    }
}
