//! `pgas_alloc`: a heap for each locale, which the whole node maps.
//!
//! Small objects come from slabs by way of a cache in each thread. Large ones are runs of pages. The heap is
//! address space for more than the machine's memory, so it has no size to choose.

mod central;
mod class;
mod spans;
mod view;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::{io, ptr};

use central::{Central, List};
use class::CLASSES;
use pgas_abi::Wide;
use view::Page;
pub use view::View;

use crate::fault::{BadPointer, Fault};
use crate::memory::{self, Reservation};
use crate::{job, os, segment};

/// The heaps of a node take at most a quarter of the address space.
const ALL_HEAPS: u64 = 1 << 45;
const SMALLEST_HEAP: u64 = 8 << 20;

struct Heaps {
    /// Of all the node's heaps, one after another.
    addresses: Range<usize>,
    each: usize,
    own: View,
    central: Mutex<Central>,
}

static HEAPS: OnceLock<Heaps> = OnceLock::new();

struct Cache([Cell<List>; CLASSES]);

thread_local! {
    static CACHE: Cache = const { Cache::new() };
}

/// How much address space each locale of a node should have for its heap.
pub fn size_for(mates: usize) -> usize {
    let all = ALL_HEAPS.min(os::limit(libc::RLIMIT_AS) / 4);
    // The power of two is at least twice the memory, which leaves room for fragmentation.
    let mut each = 1 << (4 * memory::installed()).min(all / mates as u64).max(SMALLEST_HEAP).ilog2();
    // Tools such as valgrind leave far less address space.
    while each > SMALLEST_HEAP as usize && Reservation::new(2 * each * mates).is_err() {
        each /= 2;
    }
    each
}

/// Maps the node's heaps, and gives the addresses of this locale's.
pub fn start(each: usize) -> io::Result<Range<usize>> {
    let mates = &job::get().mates;
    let start = memory::reserve_for_good(memory::HEAPS, each * mates.len())?;
    let own = view_at(start, each, job::here());
    memory::commit(own.directory())?;
    let central = Mutex::new(Central::new(own));
    HEAPS.get_or_init(|| Heaps { addresses: start..start + each * mates.len(), each, own, central });
    Ok(own.address(0)..own.address(own.bytes))
}

fn view_at(start: usize, each: usize, mate: usize) -> View {
    let start = start + (mate - job::get().mates.start) * each;
    // SAFETY: `start` mapped a heap there for each locale of the node.
    unsafe { View::new(start..start + each) }
}

#[inline]
fn heaps() -> &'static Heaps {
    HEAPS.get().expect("the constructor maps the heaps")
}

fn central() -> MutexGuard<'static, Central> {
    job::refuse_if_forked("call pgas_alloc");
    os::lock(&heaps().central)
}

/// A locale's heap, if it is on this node.
pub fn view_of(locale: usize) -> Option<View> {
    job::get().mates.contains(&locale).then(|| view_at(heaps().addresses.start, heaps().each, locale))
}

/// The wide pointer for an address in one of the node's heaps.
pub fn pointer_to(address: usize) -> Option<Wide> {
    let Heaps { addresses, each, .. } = heaps();
    addresses.contains(&address).then(|| {
        let owner = job::get().mates.start + (address - addresses.start) / each;
        (address as u64).wrapping_sub(segment::mapping(segment::on_locale(owner, 0)).delta)
    })
}

/// The address of a new zeroed object.
#[inline]
pub fn allocate(bytes: usize) -> Option<usize> {
    let Some(class) = class::of(bytes) else { return out_of_line(move || central().allocate(bytes)) };
    let object = with_cache(move |cache| cache.take(class))?;
    let own = heaps().own;
    let offset = own.offset(object);
    let Page::Slab { start, .. } = own.page(offset) else { unreachable!("the cache holds objects of slabs") };
    own.slot(class, start, offset)?.1.store(bytes as u16 + 1, Relaxed);
    // SAFETY: the object is ours now, and its class holds this many bytes.
    unsafe {
        // Most objects are tiny, and a fixed size needs no call.
        match class {
            0 => ptr::write_bytes(object as *mut u8, 0, 16),
            1 => ptr::write_bytes(object as *mut u8, 0, 32),
            _ => ptr::write_bytes(object as *mut u8, 0, bytes),
        }
    }
    Some(object)
}

/// Frees an object in any heap of this node.
#[inline(always)]
pub fn free(pointer: Wide) -> Result<(), BadPointer> {
    let heap = segment::find(pointer).and_then(|segment| segment.heap_at(pointer));
    let (view, offset) = heap.ok_or(Fault::NotAnObject.at(pointer, 0))?;
    match view.retire(offset).map_err(|fault| fault.at(pointer, 0))? {
        _ if segment::locale_of(pointer) != job::here() => view.give_back(offset),
        Some(class) => with_cache(move |cache| cache.give(class, view.address(offset))),
        None => out_of_line(move || central().reclaim(offset)),
    }
    Ok(())
}

/// Gives the system the memory that this locale's heap no longer needs.
pub fn trim() {
    if !job::is_forked() {
        central().trim();
    }
}

/// In a forked process, the cached objects are still the parent's.
pub fn forget_cache() {
    let _ = CACHE.try_with(|cache| cache.0.iter().for_each(|list| list.set(List::EMPTY)));
}

#[inline(always)]
fn with_cache<T>(work: impl FnOnce(&Cache) -> T + Copy) -> T {
    // The thread's own is gone by the time that `atexit` handlers run.
    CACHE.try_with(work).unwrap_or_else(|_| out_of_line(move || work(&Cache::new())))
}

/// Keeps rare work out of the paths for small objects, which then need no calls and few registers.
#[cold]
#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

impl Cache {
    const fn new() -> Self {
        Self([const { Cell::new(List::EMPTY) }; CLASSES])
    }

    #[inline(always)]
    fn take(&self, class: usize) -> Option<usize> {
        let mut list = self.0[class].get();
        if list.length == 0 {
            list = out_of_line(move || central().take_batch(class));
        }
        let object = list.pop();
        self.0[class].set(list);
        object
    }

    #[inline(always)]
    fn give(&self, class: usize, object: usize) {
        let mut list = self.0[class].get();
        // SAFETY: the caller has just retired the object.
        unsafe { list.push(object) };
        self.0[class].set(list);
        if list.length > 2 * class::ALL[class].batch {
            self.shrink(class, class::ALL[class].batch);
        }
    }

    #[inline(never)]
    fn shrink(&self, class: usize, length: usize) {
        let (mut list, mut central) = (self.0[class].get(), central());
        while list.length > length
            && let Some(object) = list.pop()
        {
            central.reclaim(heaps().own.offset(object));
        }
        self.0[class].set(list);
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        (0..CLASSES).filter(|&class| self.0[class].get().length > 0).for_each(|class| self.shrink(class, 0));
    }
}
