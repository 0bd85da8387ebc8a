//! Distributed arrays: making, mapping and freeing them.

mod storage;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pgas_abi::{Mapping, OFFSET_BITS, Reach, SEGMENTS, Wide, segment_of, wide};

use self::storage::Storage;
use crate::collective::{self, Call};
use crate::fault::Fault;
use crate::layout::Distribution;
use crate::{Site, cast, heap, job, os, region, segment};

/// Arrays start in the middle of their segment, so that `a - 1` is in it too.
const START: u64 = 1 << (OFFSET_BITS - 1);
pub const MAX_BYTES: u64 = START - 1;

pub struct Array {
    pub distribution: Distribution,
    pub is_statics: bool,
    start: Wide,
    /// The address that place 0 has, or would have.
    origin: usize,
    has_plain_pointers: AtomicBool,
}

struct Arrays {
    by_segment: BTreeMap<usize, Storage>,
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
}

/// Collective. Makes a zeroed array, or gives `None` on every locale. `call` must determine the distribution,
/// which is `None` if the size overflowed.
pub fn allocate(call: Call, distribution: Option<Distribution>, is_statics: bool) -> Option<Wide> {
    // After this, what the other locales freed before is back with the system.
    heap::trim();
    collective::barrier(call);
    let distribution = distribution.filter(|distribution| distribution.bytes <= MAX_BYTES)?;
    let segment = free_segment()?;

    let storage = Storage::new(call, &distribution, is_statics)?;

    let (start, places) = (wide(segment, START), distribution.places(job::get().mates.clone()));
    let origin = storage.first().wrapping_sub(places.start as usize);
    region::expect(distribution.bytes - (places.end - places.start));
    segment::add_array(Array { distribution, is_statics, start, origin, has_plain_pointers: false.into() });
    cast::add_array(storage.addresses(), start);
    collective::barrier(call);
    storage.map_mates_pages();
    os::lock(&ARRAYS).by_segment.insert(segment, storage);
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
    match segment::find(pointer).map(segment::Segment::array) {
        Some(Some(array)) if array.start == pointer && !array.is_statics => {}
        None if pointer == 0 => {}
        None if segment::why_missing(pointer) == Fault::Freed => Fault::DoubleFree.at(pointer, 0).stop(site),
        _ => Fault::NotAnArray.at(pointer, 0).stop(site),
    }
    let number = segment_of(pointer).saturating_sub(job::locales());
    collective::barrier(Call::new("pgas_all_free(array %)").with([number as u64, 0]));
    if let Some(storage) = os::lock(&ARRAYS).by_segment.remove(&segment_of(pointer)) {
        segment::remove(pointer);
        cast::remove(storage.addresses());
        // SAFETY: every locale has finished with the array.
        unsafe { storage.free() };
    }
}
