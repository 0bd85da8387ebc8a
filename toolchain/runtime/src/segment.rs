//! What each segment of the wide address space holds, and which parts of it are on this node.
//!
//! Segment 0 is null's, segment `1 + n` is locale `n`'s, and the rest are for arrays. Lookups take no lock.

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use pgas_abi::{Flag, Mapping, OFFSET_BITS, Reach, SEGMENTS, Wide, segment_of, wide};

use crate::array::Array;
use crate::fault::{BadPointer, Fault};
use crate::{Site, heap, job, os};

/// A live segment. It stays valid until the program frees the array.
pub struct Segment {
    bounds: Range<Wide>,
    contents: Contents,
}

enum Contents {
    /// The view is there if the locale is on this node.
    Locale {
        owner: usize,
        heap: Option<heap::View>,
    },
    Array(Array),
}

/// Contiguous bytes of one owner.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub begin: Wide,
    pub end: Wide,
    pub owner: usize,
    /// If they are on this node, what to add to a wide pointer, with wrapping, for its plain address.
    pub local: Option<u64>,
}

impl Run {
    #[inline]
    pub fn plain(&self, pointer: Wide) -> Option<*mut u8> {
        self.local.map(|delta| pointer.wrapping_add(delta) as *mut u8)
    }
}

#[repr(C)]
struct Table {
    mappings: UnsafeCell<[Mapping; SEGMENTS]>,
    /// Only toolchain/gdb reads this.
    locales: AtomicUsize,
}

// SAFETY: an entry changes only while the program has no pointer into its segment.
unsafe impl Sync for Table {}

const UNMAPPED: Mapping = Mapping { begin: 0, end: 0, delta: 0, reach: Reach::Partial as u64 };
static TABLE: Table = Table { mappings: UnsafeCell::new([UNMAPPED; SEGMENTS]), locales: AtomicUsize::new(0) };
static LIVE: [AtomicPtr<Segment>; SEGMENTS] = [const { AtomicPtr::new(ptr::null_mut()) }; SEGMENTS];
static WAS_USED: [AtomicBool; SEGMENTS] = [const { AtomicBool::new(false) }; SEGMENTS];

impl Segment {
    /// The whole array, all of one object's static variables, or a locale's heap.
    #[inline]
    pub fn bounds(&self) -> Range<Wide> {
        self.bounds.clone()
    }

    #[inline]
    pub fn is_heap(&self) -> bool {
        self.array().is_none()
    }

    pub fn is_statics(&self) -> bool {
        self.array().is_some_and(|array| array.is_statics)
    }

    #[inline]
    pub fn array(&self) -> Option<&Array> {
        match &self.contents {
            Contents::Array(array) => Some(array),
            Contents::Locale { .. } => None,
        }
    }

    /// A heap on this node, and the offset in it of a pointer that is within its bounds.
    #[inline]
    pub(crate) fn heap_at(&self, pointer: Wide) -> Option<(heap::View, usize)> {
        match self.contents {
            Contents::Locale { heap: Some(view), .. } if self.bounds.contains(&pointer) => {
                Some((view, (pointer - self.bounds.start) as usize))
            }
            _ => None,
        }
    }

    /// The owner's run that holds a byte. In this locale's own segment, that is all of its address space.
    #[inline]
    pub fn run_at(&self, pointer: Wide) -> Option<Run> {
        let start = self.bounds.start;
        match &self.contents {
            &Contents::Locale { owner, heap } => {
                let (begin, end, local) = match (heap, mapping(pointer)) {
                    (Some(_), mapped) => (mapped.begin, mapped.end, Some(mapped.delta)),
                    (None, _) => (start, self.bounds.end, None),
                };
                (begin..end).contains(&pointer).then_some(Run { begin, end, owner, local })
            }
            Contents::Array(array) => self.bounds.contains(&pointer).then(|| {
                let (owner, block) = array.distribution.owner(pointer - start);
                let local = self.mapped_run_at(pointer).map(|mapped| mapped.delta);
                Run { begin: start + block.start, end: start + block.end, owner, local }
            }),
        }
    }

    /// The run that holds a byte and is contiguous on this node, whoever owns it.
    #[inline]
    pub fn mapped_run_at(&self, pointer: Wide) -> Option<Mapping> {
        let mapped = mapping(pointer);
        if mapped.end != 0 {
            return (mapped.begin..mapped.end).contains(&pointer).then_some(mapped);
        }
        self.array().filter(|_| self.bounds.contains(&pointer))?.stored_run(pointer)
    }
}

/// The live segment of a pointer, which may be out of its bounds.
#[inline]
pub fn find(pointer: Wide) -> Option<&'static Segment> {
    // SAFETY: a segment outlives the program's right to use it: see `remove`.
    unsafe { LIVE[segment_of(pointer)].load(Acquire).as_ref() }
}

/// The same, for a pointer that the program must have kept valid.
#[inline]
pub fn find_or_stop(pointer: Wide, site: Site) -> &'static Segment {
    find(pointer).unwrap_or_else(|| why_missing(pointer).at(pointer, 0).stop(site))
}

/// The entry of the table that compiled code reads.
#[inline]
pub fn mapping(pointer: Wide) -> Mapping {
    // SAFETY: see `Table`.
    unsafe { (*TABLE.mappings.get())[segment_of(pointer)] }
}

/// The plain address of a byte that the table maps, such as one in a heap of this node.
#[inline]
pub fn plain_address<T>(pointer: Wide) -> *mut T {
    pointer.wrapping_add(mapping(pointer).delta) as *mut T
}

/// The plain address of a byte if it is on this node, and how many from there on are contiguous.
#[inline]
pub fn in_place(pointer: Wide) -> Option<(*mut u8, u64)> {
    let run = find(pointer)?.mapped_run_at(pointer)?;
    Some((pointer.wrapping_add(run.delta) as *mut u8, run.end - pointer))
}

pub(crate) fn table() -> *const Mapping {
    TABLE.mappings.get().cast()
}

/// The segment of an access that lies in one live allocation, as far as this node can tell.
#[inline]
pub fn check(pointer: Wide, bytes: u64) -> Result<&'static Segment, BadPointer> {
    let bad = |fault: Fault| fault.at(pointer, bytes);
    let segment = find(pointer).ok_or_else(|| bad(why_missing(pointer)))?;
    let fits = |end: Wide| bytes <= end - pointer;
    let inside = segment.bounds.contains(&pointer);
    match segment.contents {
        Contents::Locale { heap: Some(view), .. } if inside => {
            view.check((pointer - segment.bounds.start) as usize, bytes).map_err(bad)?;
        }
        _ if inside && fits(segment.bounds.end) => {}
        Contents::Locale { owner, .. } if !inside && owner != job::here() => return Err(bad(Fault::Private)),
        Contents::Locale { .. } if !inside && segment.run_at(pointer).is_some_and(|run| fits(run.end)) => {}
        _ => return Err(bad(Fault::OutOfRange)),
    }
    Ok(segment)
}

#[inline]
pub fn check_or_stop(pointer: Wide, bytes: u64, site: Site) -> &'static Segment {
    check(pointer, bytes).unwrap_or_else(|bad| bad.stop(site))
}

pub(crate) fn why_missing(pointer: Wide) -> Fault {
    match segment_of(pointer) {
        0 => Fault::Null,
        segment if WAS_USED[segment].load(Relaxed) => Fault::Freed,
        _ => Fault::Wild,
    }
}

/// For an owner: the plain address of bytes that another node asks for, if they lie in a live allocation and
/// are contiguous on this node. Private memory is refused.
#[inline]
pub fn try_resolve(pointer: Wide, bytes: u64) -> Result<*mut u8, BadPointer> {
    let segment = check(pointer, bytes)?;
    if !segment.bounds.contains(&pointer) {
        return Err(Fault::Private.at(pointer, bytes));
    }
    match segment.mapped_run_at(pointer) {
        Some(run) if bytes <= run.end - pointer => Ok(pointer.wrapping_add(run.delta) as *mut u8),
        _ => Err(Fault::OutOfRange.at(pointer, bytes)),
    }
}

#[inline]
pub fn resolve(pointer: Wide, bytes: u64) -> Option<*mut u8> {
    try_resolve(pointer, bytes).ok()
}

/// For an owner: what is safe to read around a byte, and contiguous on this node. In a heap that is the slab
/// or the large object, live or not in each part.
pub fn readable_around(pointer: Wide) -> Option<Range<Wide>> {
    let segment = find(pointer)?;
    if segment.is_heap() {
        let (view, offset) = segment.heap_at(pointer)?;
        let extent = view.extent(offset)?;
        return Some(segment.bounds.start + extent.start as u64..segment.bounds.start + extent.end as u64);
    }
    segment.mapped_run_at(pointer).map(|run| run.begin..run.end)
}

/// The wide pointer to an address in a locale's process.
#[inline]
pub fn on_locale(locale: usize, address: usize) -> Wide {
    wide(1 + locale, address as u64)
}

/// The locale whose segment a pointer is in. For any other pointer, a number beyond the job's locales.
#[inline]
pub fn locale_of(pointer: Wide) -> usize {
    segment_of(pointer).wrapping_sub(1)
}

/// Sets a flag that compiled code reads.
#[inline]
pub(crate) fn set(flag: Flag) {
    // SAFETY: the byte is in the table, and is only ever set.
    let byte = unsafe { AtomicBool::from_ptr(TABLE.mappings.get().cast::<bool>().add(flag as usize)) };
    if !byte.load(Relaxed) {
        byte.store(true, Relaxed);
    }
}

/// `addresses` are those of the locale's heap in its own process.
pub(crate) fn add_locale(owner: usize, addresses: Range<usize>, heap: Option<heap::View>) {
    let bounds = on_locale(owner, addresses.start)..on_locale(owner, addresses.end);
    let mapped = match heap {
        None => UNMAPPED,
        Some(view) => {
            let delta = (view.address(0) as u64).wrapping_sub(bounds.start);
            if owner == job::here() {
                let (begin, end) = (on_locale(owner, 0), on_locale(owner, (1 << OFFSET_BITS) - 1));
                Mapping { begin, end, delta, reach: Reach::Whole as u64 }
            } else {
                Mapping { begin: bounds.start, end: bounds.end, delta, reach: Reach::IfBaseIsMapped as u64 }
            }
        }
    };
    TABLE.locales.fetch_add(1, Relaxed);
    add(Segment { bounds, contents: Contents::Locale { owner, heap } }, mapped);
}

pub(crate) fn add_array(array: Array) {
    let (bounds, mapped) = (array.bounds(), array.mapping());
    add(Segment { bounds, contents: Contents::Array(array) }, mapped);
}

fn add(segment: Segment, mapped: Mapping) {
    let index = segment_of(segment.bounds.start);
    // SAFETY: see `Table`.
    unsafe { (*TABLE.mappings.get())[index] = mapped };
    LIVE[index].store(Box::into_raw(Box::new(segment)), Release);
}

pub(crate) fn remove(pointer: Wide) {
    /// Only a program that uses an array while it frees it can still hold the segment. Keeping the last few
    /// lets it fail on the array's memory, and not on ours.
    static REMOVED: Mutex<VecDeque<Box<Segment>>> = Mutex::new(VecDeque::new());
    const KEPT: usize = 16;

    let index = segment_of(pointer);
    WAS_USED[index].store(true, Relaxed);
    // SAFETY: see `Table`. The pointer came from `add`, and the swap makes this its only owner.
    let segment = unsafe {
        (*TABLE.mappings.get())[index] = UNMAPPED;
        Box::from_raw(LIVE[index].swap(ptr::null_mut(), Acquire))
    };
    let mut removed = os::lock(&REMOVED);
    removed.truncate(KEPT);
    removed.push_front(segment);
}
