//! How often a loop that runs in strips stops to serve other locales.
//!
//! Requests for a halo come just after a barrier, and a large message moves only while both sides poll. So
//! polls come often at the start of a region and while anything is under way, and ever less often otherwise.

use std::time::{Duration, Instant};

/// The iterations that strips may run before they first look at the clock, and the most between two looks.
pub const FIRST_CREDIT: u64 = 1 << 12;
pub const MOST_CREDIT: u64 = 1 << 16;
/// A poll over TCP takes about 2 µs, so these cost 10% and 1% of the loop.
const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Pace {
    credit: u64,
    pause: Duration,
    due: Option<Instant>,
}

impl Pace {
    /// Polls if it is time, and gives the next credit.
    pub fn serve(&mut self) -> u64 {
        let now = Instant::now();
        if self.due.is_none_or(|due| due <= now) {
            if crate::net::poll() {
                *self = Self::default();
            }
            self.pause = (2 * self.pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            self.due = Some(now + self.pause);
        }
        self.credit = (2 * self.credit).clamp(FIRST_CREDIT, MOST_CREDIT);
        self.credit
    }
}
