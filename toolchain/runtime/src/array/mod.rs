//! Distributed arrays: making, mapping and freeing them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pgas_abi::{Mapping, OFFSET_BITS, Reach, SEGMENTS, Wide, segment_of, wide};

use crate::collective::{self, Call};
use crate::fault::Fault;
use crate::layout::Distribution;
use crate::memory::{self, Reservation};
use crate::os::{self, HUGE_PAGE, PAGE};
use crate::{Site, cast, heap, job, region, segment};

/// Arrays start in the middle of their segment, so that `a - 1` is in it too.
const START: u64 = 1 << (OFFSET_BITS - 1);
pub const MAX_BYTES: u64 = START - 1;

/// At most this much of the other nodes' parts is kept inaccessible on each side of ours. All of them
/// together could outgrow the address space.
const GUARD: u64 = 1 << 30;

/// On huge pages, arrays that start alike would meet in the same cache sets at every index. So they start
/// at different multiples of this, which moves both the line in a page and the page.
const STAGGER: usize = PAGE + 5 * 64;
const STAGGERS: usize = 16;
/// Each locale maps all of its node's part at once if together they map less than this. A part so small has no
/// huge pages, and a fault for each small one costs several times as much.
const MAPPED_BY_ALL: u64 = 2 * HUGE_PAGE as u64;

pub struct Array {
    pub distribution: Distribution,
    pub is_statics: bool,
    start: Wide,
    /// The address that place 0 has, or would have.
    origin: usize,
    /// This locale's share of the node's pages, which it populates and releases.
    share: Range<usize>,
    has_plain_pointers: AtomicBool,
}

struct Arrays {
    by_segment: BTreeMap<usize, Reservation>,
    /// Where the search for a free segment goes on. Going round makes a stale pointer stay stale for long.
    next: usize,
}

static ARRAYS: Mutex<Arrays> = Mutex::new(Arrays { by_segment: BTreeMap::new(), next: 0 });

impl Array {
    pub fn bounds(&self) -> Range<Wide> {
        self.start..self.start + self.distribution.bytes
    }

    /// Whether this locale's program has ever been given a plain pointer into the array. Until then, a region
    /// knows that plain loads and stores do not touch it.
    pub fn has_plain_pointers(&self) -> bool {
        self.has_plain_pointers.load(Relaxed)
    }

    /// To be called before the program is given one.
    pub fn expose(&self) {
        if !self.has_plain_pointers() {
            self.has_plain_pointers.store(true, Relaxed);
        }
    }

    pub(crate) fn mapping(&self) -> Mapping {
        let whole = 0..self.distribution.bytes;
        match self.distribution.span(job::get().mates.clone()) {
            Some(span) if span == whole => self.mapped(span, 0, Reach::Whole),
            Some(span) if !span.is_empty() => self.mapped(span.clone(), span.start, Reach::Partial),
            _ => Mapping::default(),
        }
    }

    pub(crate) fn stored_run(&self, pointer: Wide) -> Option<Mapping> {
        let (run, place) = self.distribution.stored_run(job::get().mates.clone(), pointer - self.start)?;
        Some(self.mapped(run, place, Reach::Partial))
    }

    fn mapped(&self, offsets: Range<u64>, place: u64, reach: Reach) -> Mapping {
        let (begin, end) = (self.start + offsets.start, self.start + offsets.end);
        Mapping { begin, end, delta: (self.address(place) as u64).wrapping_sub(begin), reach: reach as u64 }
    }

    fn address(&self, place: u64) -> usize {
        self.origin.wrapping_add(place as usize)
    }

    /// The plain address of one of this locale's bytes, of the end of a block of its own, or of its empty one.
    pub fn own_address(&self, pointer: Wide) -> Option<usize> {
        self.expose();
        let (here, offset) = (job::here(), pointer.checked_sub(self.start)?);
        if let Some(block) = self.distribution.span(here..here + 1) {
            return (block.start..=block.end).contains(&offset).then(|| self.address(offset));
        }
        let is_mine = |&byte: &u64| byte < self.distribution.bytes && self.distribution.owner(byte).0 == here;
        let byte = [offset, offset.wrapping_sub(1)].into_iter().find(is_mine)?;
        Some(pointer.wrapping_add(self.stored_run(self.start + byte)?.delta) as usize)
    }

    /// The wide pointer for an address in or near this node's part.
    pub(crate) fn pointer_to(&self, address: usize) -> Wide {
        let place = address.wrapping_sub(self.origin) as u64;
        self.start.wrapping_add(self.distribution.offset_at(job::get().mates.clone(), place))
    }

    /// Maps this node's part, untouched as yet.
    fn map(segment: usize, distribution: Distribution, is_statics: bool) -> Option<(Self, Reservation)> {
        let places = distribution.places(job::get().mates.clone());
        let stored = (places.end - places.start) as usize;
        if stored as u64 > memory::WINDOW / 2 {
            return None;
        }
        // Static variables may ask for any alignment.
        let unit = if stored >= HUGE_PAGE || is_statics { HUGE_PAGE } else { PAGE };
        let stagger = if unit == HUGE_PAGE && !is_statics { segment % STAGGERS * STAGGER } else { 0 };
        let before = places.start.min(GUARD) as usize + PAGE;
        let after = (distribution.bytes - places.end).min(GUARD) as usize + PAGE;
        // Aligning the window, the offset within a unit, and rounding the end can each take a unit.
        let reservation =
            Reservation::new((before + stored + after).next_multiple_of(PAGE) + 3 * unit).ok()?;

        // The window in the node's file starts here, on a boundary of the unit as huge pages need.
        let window = (reservation.addresses().start + before).next_multiple_of(unit);
        let first = window + (places.start as usize + stagger) % unit;
        let end = if stored == 0 { 0 } else { (first + stored).next_multiple_of(PAGE) };
        let pages = first / PAGE * PAGE..end.max(first / PAGE * PAGE);
        reservation.back(pages.clone(), segment, (pages.start - window) as u64).ok()?;

        let array = Self {
            share: own_share(&distribution, first..first + stored, pages, unit),
            distribution,
            is_statics,
            start: wide(segment, START),
            origin: first.wrapping_sub(places.start as usize),
            has_plain_pointers: AtomicBool::new(false),
        };
        Some((array, reservation))
    }
}

/// This locale's share of the pages around the node's stored bytes: about its own block, in whole units.
fn own_share(
    distribution: &Distribution,
    stored: Range<usize>,
    pages: Range<usize>,
    unit: usize,
) -> Range<usize> {
    let (here, mates) = (job::here(), &job::get().mates);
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

/// Collective. Makes a zeroed array, or gives `None` on every locale. `call` must determine the distribution,
/// which is `None` if the size overflowed.
pub fn allocate(call: Call, distribution: Option<Distribution>, is_statics: bool) -> Option<Wide> {
    // After this, what the other locales freed before is back with the system.
    heap::trim();
    collective::barrier(call);
    let distribution = distribution.filter(|distribution| distribution.bytes <= MAX_BYTES)?;
    let segment = free_segment()?;

    let places = distribution.places(job::get().mates.clone());
    let stored = places.end - places.start;
    let fits = stored < HUGE_PAGE as u64 || stored <= memory::available();
    let mapped = fits.then(|| Array::map(segment, distribution, is_statics)).flatten();
    let all_mapped = collective::all(call, mapped.is_some());
    let (array, reservation) = mapped.filter(|_| all_mapped)?;

    let start = array.start;
    let first = array.origin.wrapping_add(places.start as usize);
    let is_small = (1..MAPPED_BY_ALL).contains(&stored.saturating_mul(job::get().mates.len().max(2) as u64));
    memory::populate(if is_small {
        first / PAGE * PAGE..first + stored as usize
    } else {
        array.share.clone()
    });
    region::expect(array.distribution.bytes - stored);
    segment::add_array(array);
    cast::add_array(reservation.addresses(), start);
    os::lock(&ARRAYS).by_segment.insert(segment, reservation);
    collective::barrier(call);
    Some(start)
}

/// The same on every locale, since all make and free arrays in the same order.
fn free_segment() -> Option<usize> {
    let mut arrays = os::lock(&ARRAYS);
    let usable = job::locales() + 1..SEGMENTS - 1;
    let next = arrays.next.max(usable.start);
    let segment =
        (next..usable.end).chain(usable.start..next).find(|id| !arrays.by_segment.contains_key(id))?;
    arrays.next = segment + 1;
    Some(segment)
}

/// Collective.
pub fn free(pointer: Wide, site: Site) {
    let array = segment::find(pointer).map(segment::Segment::array);
    let share = match array {
        Some(Some(array)) if array.start == pointer && !array.is_statics => Some(array.share.clone()),
        None if pointer == 0 => None,
        None if segment::why_missing(pointer) == Fault::Freed => Fault::DoubleFree.at(pointer, 0).stop(site),
        _ => Fault::NotAnArray.at(pointer, 0).stop(site),
    };
    let number = segment_of(pointer).saturating_sub(job::locales());
    collective::barrier(Call::new("pgas_all_free(array %)").with([number as u64, 0]));
    let Some(share) = share else { return };
    segment::remove(pointer);
    if let Some(reservation) = os::lock(&ARRAYS).by_segment.remove(&segment_of(pointer)) {
        cast::remove(reservation.addresses());
        // SAFETY: every locale has finished with the array.
        unsafe { memory::release(share) };
    }
}
