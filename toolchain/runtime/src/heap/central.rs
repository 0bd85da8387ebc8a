//! The owner's side of a heap, behind its lock: pages, slabs and large objects. Free pages are always zero.

use std::collections::BTreeSet;
use std::ops::Range;
use std::{mem, ptr};

use super::class::{self, CLASSES, SLAB, Trailer};
use super::out_of_line;
use super::spans::Spans;
use super::view::{Page, View};
use crate::os::{HUGE_PAGE, PAGE};
use crate::{ending, memory};

/// A freed object this large goes back to the system at once, as in glibc. A smaller one is cleared and kept.
const RELEASED_AT_ONCE: usize = 32 << 20;
/// When this much is kept, the larger free spans go back too.
const KEPT_AT_MOST: usize = 64 << 20;
/// Asking the system what is left costs as much as clearing a megabyte, so it is asked once in this many bytes.
const CHECK_EVERY: usize = 16 << 20;

/// Free objects, each of which starts with the address of the next.
#[derive(Clone, Copy)]
pub struct List {
    first: usize,
    pub length: usize,
}

impl List {
    pub const EMPTY: Self = Self { first: 0, length: 0 };

    /// # Safety
    /// The address must be that of a free object that is in no list.
    #[inline]
    pub unsafe fn push(&mut self, object: usize) {
        // SAFETY: the caller's promise.
        unsafe { (object as *mut usize).write(self.first) };
        *self = Self { first: object, length: self.length + 1 };
    }

    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        let (object, length) = (self.first, self.length.checked_sub(1)?);
        // SAFETY: `push` wrote the link.
        *self = Self { first: unsafe { (object as *const usize).read() }, length };
        Some(object)
    }
}

pub struct Central {
    view: View,
    free: Spans,
    /// For each class, the slabs that have a free object. The lowest is used first, so that the rest empty.
    open: [BTreeSet<usize>; CLASSES],
    /// Nothing beyond this was ever handed out.
    reached: usize,
    /// About how many free bytes are still resident.
    kept: usize,
    unchecked: usize,
}

impl Central {
    pub fn new(view: View) -> Self {
        let mut free = Spans::default();
        free.give(0..view.bytes);
        if !memory::is_shared() {
            // A program with few objects should not pay for a huge page.
            memory::advise(view.address(HUGE_PAGE)..view.address(view.bytes), libc::MADV_HUGEPAGE);
        }
        Self { view, free, open: Default::default(), reached: 0, kept: 0, unchecked: 0 }
    }

    /// The address of a new large object.
    pub fn allocate(&mut self, bytes: usize) -> Option<usize> {
        self.take_returned();
        let pages = self.take_pages(bytes.checked_next_multiple_of(PAGE)?)?;
        self.view.set_pages(pages.start + PAGE..pages.end, Page::Tail { start: pages.start });
        self.view.set_pages(pages.start..pages.start + PAGE, Page::Head { bytes });
        Some(self.view.address(pages.start))
    }

    /// Some free objects of a class, or none if memory has run out.
    pub fn take_batch(&mut self, class: usize) -> List {
        self.take_returned();
        let Some(slab) = self.open[class].first().copied().or_else(|| self.new_slab(class)) else {
            return List::EMPTY;
        };
        let (trailer, shape) = (self.trailer(slab), &class::ALL[class]);
        let batch = List { first: trailer.free, length: shape.batch.min(shape.count - trailer.out) };
        let mut rest = batch;
        while rest.pop().is_some() {}
        (trailer.free, trailer.out) = (rest.first, trailer.out + batch.length);
        if trailer.out == shape.count {
            self.open[class].remove(&slab);
        }
        batch
    }

    /// Takes back an object that has been retired.
    #[inline(always)]
    pub fn reclaim(&mut self, offset: usize) {
        match self.view.page(offset) {
            Page::Slab { class, start } => {
                let (trailer, object) = (self.trailer(start), self.view.address(offset));
                if trailer.out == class::ALL[class].count {
                    out_of_line(|| self.open[class].insert(start));
                }
                // SAFETY: the object is retired, and at least a word long.
                unsafe { (object as *mut usize).write(trailer.free) };
                (trailer.free, trailer.out) = (object, trailer.out - 1);
                // The last slab stays, or a loop that makes and frees a few objects would remake it each time.
                if trailer.out == 0 && self.open[class].len() > 1 {
                    out_of_line(|| self.open[class].remove(&start));
                    self.give_pages(start..start + SLAB);
                }
            }
            Page::Retired { bytes } => self.give_pages(offset..offset + bytes.next_multiple_of(PAGE)),
            _ => ending::fail("the heap is damaged: the program wrote to freed memory or out of range"),
        }
    }

    /// Gives the system what is free and large enough to matter.
    pub fn trim(&mut self) {
        self.take_returned();
        if mem::take(&mut self.kept) > 0 {
            self.free.at_least(SLAB).for_each(|span| self.release(span.start..span.end.min(self.reached)));
        }
    }

    fn take_returned(&mut self) {
        self.view.take_returned().for_each(|offset| self.reclaim(offset));
    }

    fn new_slab(&mut self, class: usize) -> Option<usize> {
        let pages = self.take_pages(SLAB)?;
        // Shared memory gets huge pages only on request. Slabs fill one quickly, unless the heap is tiny.
        let huge = pages.start.next_multiple_of(HUGE_PAGE);
        if memory::is_shared() && huge > 0 && pages.contains(&huge) && huge + HUGE_PAGE <= self.view.bytes {
            memory::populate(self.view.address(huge)..self.view.address(huge + HUGE_PAGE));
        }
        self.view.set_pages(pages.clone(), Page::Slab { class, start: pages.start });
        let (shape, mut objects) = (&class::ALL[class], List::EMPTY);
        for index in (0..shape.count).rev() {
            // SAFETY: the slab is new.
            unsafe { objects.push(self.view.address(pages.start + index * shape.size)) };
        }
        self.trailer(pages.start).free = objects.first;
        self.open[class].insert(pages.start);
        Some(pages.start)
    }

    fn trailer<'a>(&self, slab: usize) -> &'a mut Trailer {
        // SAFETY: each slab ends with one, and the holder of the lock uses one reference at a time.
        unsafe { &mut *(self.view.address(slab + SLAB) as *mut Trailer).sub(1) }
    }

    fn take_pages(&mut self, bytes: usize) -> Option<Range<usize>> {
        self.unchecked = self.unchecked.saturating_add(bytes);
        if self.unchecked >= CHECK_EVERY {
            if bytes.saturating_add(CHECK_EVERY) as u64 > memory::available() {
                return None;
            }
            self.unchecked = 0;
        }
        let start = self.free.take(bytes)?;
        if start + bytes > self.reached {
            let reached = (start + bytes).next_multiple_of(HUGE_PAGE).min(self.view.bytes);
            let fresh = self.view.address(self.reached)..self.view.address(reached);
            if memory::commit(fresh.clone()).is_err() {
                self.free.give(start..start + bytes);
                return None;
            }
            memory::advise(fresh, libc::MADV_DODUMP);
            self.reached = reached;
        }
        self.kept = self.kept.saturating_sub(bytes);
        Some(start..start + bytes)
    }

    #[inline(never)]
    fn give_pages(&mut self, pages: Range<usize>) {
        self.view.set_pages(pages.clone(), Page::Free);
        if pages.len() >= RELEASED_AT_ONCE {
            self.release(pages.clone());
        } else {
            // SAFETY: the pages are ours, and free.
            unsafe { ptr::write_bytes(self.view.address(pages.start) as *mut u8, 0, pages.len()) };
            self.kept += pages.len();
        }
        self.free.give(pages);
        if self.kept > KEPT_AT_MOST {
            self.trim();
        }
    }

    fn release(&self, pages: Range<usize>) {
        // SAFETY: the pages are ours, and free.
        unsafe { memory::release(self.view.address(pages.start)..self.view.address(pages.end)) };
    }
}
