//! The memory behind a node's part of an array.
//!
//! Mapping and unmapping cost tens of microseconds, so the last few small arrays to be freed keep their memory for
//! the next of their shape. The locales of a node make and free arrays in the same order, and so all choose the
//! same spare, or the same window in the node's file.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::{iter, ptr};

use crate::collective::{self, Call};
use crate::job;
use crate::layout::{Distribution, Layout};
use crate::memory::{self, Reservation};
use crate::os::{self, HUGE_PAGE, PAGE};

/// At most this much of the other nodes' parts is kept inaccessible on each side of ours. All of them
/// together could outgrow the address space.
const GUARD: u64 = 1 << 30;

/// On huge pages, arrays that start alike would meet in the same cache sets at every index. So they start
/// at different multiples of this, which moves both the line in a page and the page.
const STAGGER: usize = PAGE + 5 * 64;
const STAGGERS: usize = 16;
/// Each locale maps all of its node's part at once if together they map less than this. A part so small has
/// hardly a huge page, and a fault for each small one costs several times as much.
const MAPPED_BY_ALL: usize = 4 * HUGE_PAGE;
/// Enough for the work vectors of a solver. Each is under a huge page.
const MOST_SPARES: usize = 8;

pub struct Storage {
    distribution: Distribution,
    reservation: Reservation,
    window: usize,
    /// The addresses of the node's bytes.
    stored: Range<usize>,
    /// This locale's share of their pages, which it clears and releases.
    share: Range<usize>,
}

struct Stock {
    /// Newest first.
    spares: VecDeque<Storage>,
    free_windows: Vec<usize>,
    unused_window: usize,
}

static STOCK: Mutex<Stock> =
    Mutex::new(Stock { spares: VecDeque::new(), free_windows: Vec::new(), unused_window: memory::ARRAYS });

impl Storage {
    /// Collective. Gives `None` on every locale if any lacks the memory, which is zeroed once all have returned.
    pub fn new(call: Call, distribution: &Distribution, is_statics: bool) -> Option<Self> {
        let mut stock = os::lock(&STOCK);
        let fits = |spare: &Self| spare.distribution == *distribution && !is_statics;
        if let Some(index) = stock.spares.iter().position(fits) {
            let spare = collective::all(call, true).then(|| stock.spares.remove(index))??;
            // SAFETY: the pages are mapped, and no array has them yet.
            unsafe { ptr::write_bytes(spare.share.start as *mut u8, 0, spare.share.len()) };
            return Some(spare);
        }
        let window = stock.free_windows.last().copied().unwrap_or(stock.unused_window);
        let mapped = Self::map(window, distribution, is_statics);
        let storage = collective::all(call, mapped.is_some()).then_some(mapped)??;
        if stock.free_windows.pop().is_none() {
            stock.unused_window += 1;
        }
        storage.populate();
        Some(storage)
    }

    /// Maps the node's part, untouched as yet.
    fn map(window: usize, distribution: &Distribution, is_statics: bool) -> Option<Self> {
        let places = distribution.places(job::get().mates.clone());
        let stored = (places.end - places.start) as usize;
        if stored >= HUGE_PAGE && stored as u64 > memory::available().min(memory::WINDOW / 2) {
            return None;
        }
        // Static variables may ask for any alignment.
        let unit = if stored >= HUGE_PAGE || is_statics { HUGE_PAGE } else { PAGE };
        let stagger = if unit == HUGE_PAGE && !is_statics { window % STAGGERS * STAGGER } else { 0 };
        let before = places.start.min(GUARD) as usize + PAGE;
        let after = (distribution.bytes - places.end).min(GUARD) as usize + PAGE;
        // Aligning the window, the offset within a unit, and rounding the end can each take a unit.
        let reservation =
            Reservation::new((before + stored + after).next_multiple_of(PAGE) + 3 * unit).ok()?;

        // The window in the node's file starts here, on a boundary of the unit as huge pages need.
        let start = (reservation.addresses().start + before).next_multiple_of(unit);
        let first = start + (places.start as usize + stagger) % unit;
        let stored = first..first + stored;
        let pages = pages_of(&stored);
        reservation.back(pages.clone(), window, (pages.start - start) as u64).ok()?;
        let share = own_share(distribution, &stored, unit);
        Some(Self { distribution: distribution.clone(), reservation, window, stored, share })
    }

    /// The address of the first byte that the node has.
    pub fn first(&self) -> usize {
        self.stored.start
    }

    /// With the inaccessible ones on each side.
    pub fn addresses(&self) -> Range<usize> {
        self.reservation.addresses()
    }

    /// Whether the mates take turns with small pages. Each then faults in only its own, which saves a triad over
    /// such arrays about 5%.
    fn is_dealt_by_page(&self) -> bool {
        matches!(self.distribution.layout, Layout::Cyclic { block } if block >= PAGE as u64)
            && job::get().mates.len() > 1
            && self.stored.len() < HUGE_PAGE
    }

    fn populate(&self) {
        if !self.is_dealt_by_page() {
            return memory::populate(self.share.clone());
        }
        let (array, mates) = (&self.distribution, &job::get().mates);
        let own_from = |offset| array.next_block(job::here(), offset, false);
        for block in iter::successors(own_from(0), |block| own_from(block.end)) {
            let (run, place) = array.stored_run(mates.clone(), block.start).expect("the node has our blocks");
            let first = self.first() + (place + block.start - run.start) as usize;
            memory::populate(pages_of(&(first..first + (block.end - block.start) as usize)));
        }
    }

    /// For when every locale has returned from `new`.
    pub fn map_mates_pages(&self) {
        let mates = job::get().mates.len();
        if mates > 1 && self.stored.len() < MAPPED_BY_ALL / mates && !self.is_dealt_by_page() {
            memory::populate(pages_of(&self.stored));
        }
    }

    /// # Safety
    /// Every locale must have finished with the array.
    pub unsafe fn free(self) {
        let mut stock = os::lock(&STOCK);
        let unwanted = if self.distribution.bytes < HUGE_PAGE as u64 {
            stock.spares.push_front(self);
            (stock.spares.len() > MOST_SPARES).then(|| stock.spares.pop_back()).flatten()
        } else {
            Some(self)
        };
        if let Some(Self { share, window, .. }) = unwanted.as_ref() {
            // SAFETY: the caller's promise.
            unsafe { memory::release(share.clone()) };
            stock.free_windows.push(*window);
        }
    }
}

fn pages_of(bytes: &Range<usize>) -> Range<usize> {
    let start = bytes.start / PAGE * PAGE;
    start..if bytes.is_empty() { start } else { bytes.end.next_multiple_of(PAGE) }
}

/// This locale's share of the pages around the node's stored bytes: about its own block, in whole units.
fn own_share(distribution: &Distribution, stored: &Range<usize>, unit: usize) -> Range<usize> {
    let (here, mates, pages) = (job::here(), &job::get().mates, pages_of(stored));
    let start_of = |locale: usize| {
        let nth = locale - mates.start;
        let preceding = match distribution.span(mates.start..locale) {
            Some(span) => (span.end - span.start) as usize,
            None => stored.len() / mates.len() * nth,
        };
        match nth {
            0 => pages.start,
            _ if locale == mates.end => pages.end,
            _ => (stored.start + preceding).next_multiple_of(unit).min(pages.end),
        }
    };
    start_of(here)..start_of(here + 1)
}
