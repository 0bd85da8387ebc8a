//! What every locale of a node can see of a heap: which objects are live, and how large they are.
//!
//! A heap is a header page, a directory with a word for each page of data, and the data. Offsets count from
//! the start of the data.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU64, AtomicUsize};

use super::class;
use crate::fault::Fault;
use crate::os::{HUGE_PAGE, PAGE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Page {
    Free,
    Slab {
        class: usize,
        start: usize,
    },
    /// The first page of a large object.
    Head {
        bytes: usize,
    },
    /// The same, once freed and until the owner takes the pages back.
    Retired {
        bytes: usize,
    },
    Tail {
        start: usize,
    },
}

impl Page {
    fn encode(self) -> u64 {
        let (tag, value) = match self {
            Self::Free => (0, 0),
            Self::Head { bytes } => (1, bytes),
            Self::Retired { bytes } => (2, bytes),
            Self::Tail { start } => (3, start),
            Self::Slab { class, start } => (4 + class, start),
        };
        (value << 8 | tag) as u64
    }

    #[inline]
    fn decode(word: u64) -> Self {
        let value = (word >> 8) as usize;
        match word as u8 {
            0 => Self::Free,
            1 => Self::Head { bytes: value },
            2 => Self::Retired { bytes: value },
            3 => Self::Tail { start: value },
            tag => Self::Slab { class: usize::from(tag) - 4, start: value },
        }
    }
}

/// A heap as this process maps it.
#[derive(Clone, Copy)]
pub struct View {
    header: usize,
    data: usize,
    pub bytes: usize,
}

impl View {
    /// # Safety
    /// The addresses must be mapped for good, start out zeroed, and serve as nothing but this heap.
    pub unsafe fn new(addresses: Range<usize>) -> Self {
        let directory = addresses.len() / PAGE * size_of::<u64>();
        let data = addresses.start + (PAGE + directory).next_multiple_of(HUGE_PAGE);
        // The last page is left out, so that the end of this heap is not the start of the next.
        Self { header: addresses.start, data, bytes: addresses.end - PAGE - data }
    }

    /// The addresses of the header and the directory.
    pub fn directory(self) -> Range<usize> {
        self.header..self.data
    }

    #[inline]
    pub fn address(self, offset: usize) -> usize {
        self.data + offset
    }

    #[inline]
    pub fn offset(self, address: usize) -> usize {
        address.wrapping_sub(self.data)
    }

    #[inline]
    fn entry(self, offset: usize) -> &'static AtomicU64 {
        assert!(offset < self.bytes);
        // SAFETY: the directory has a word for each page.
        unsafe { &*((self.header + PAGE) as *const AtomicU64).add(offset / PAGE) }
    }

    #[inline]
    pub fn page(self, offset: usize) -> Page {
        Page::decode(self.entry(offset).load(Relaxed))
    }

    pub fn set_pages(self, offsets: Range<usize>, page: Page) {
        offsets.step_by(PAGE).for_each(|offset| self.entry(offset).store(page.encode(), Relaxed));
    }

    /// The start of the slot that holds a byte of a slab, and its state: 0 if free, else 1 + the object's size.
    #[inline]
    pub fn slot(self, class: usize, slab: usize, offset: usize) -> Option<(usize, &'static AtomicU16)> {
        let class = &class::ALL[class];
        let index = class.index(offset - slab);
        let states = self.address(slab + class.count * class.size) as *const AtomicU16;
        // SAFETY: a slab has a state for each of its objects.
        (index < class.count).then(|| (slab + index * class.size, unsafe { &*states.add(index) }))
    }

    /// Whether the bytes lie in one live object.
    #[inline]
    pub fn check(self, offset: usize, bytes: u64) -> Result<(), Fault> {
        let end = match self.page(offset) {
            Page::Slab { class, start } => {
                let (object, state) = self.slot(class, start, offset).ok_or(Fault::OutOfRange)?;
                object + usize::from(state.load(Relaxed)).checked_sub(1).ok_or(Fault::Freed)?
            }
            _ => self.extent(offset).ok_or(Fault::Freed)?.end,
        };
        if offset < end && bytes <= (end - offset) as u64 { Ok(()) } else { Err(Fault::OutOfRange) }
    }

    /// The objects of the slab, or the live large object, in whose pages a byte lies.
    pub fn extent(self, offset: usize) -> Option<Range<usize>> {
        let start = match self.page(offset) {
            Page::Tail { start } => start,
            _ => offset / PAGE * PAGE,
        };
        match self.page(start) {
            Page::Slab { class, start } => {
                Some(start..start + class::ALL[class].count * class::ALL[class].size)
            }
            Page::Head { bytes } => Some(start..start + bytes),
            _ => None,
        }
    }

    /// Marks an object as freed, and gives its class if it is small.
    #[inline(always)]
    pub fn retire(self, offset: usize) -> Result<Option<usize>, Fault> {
        match self.page(offset) {
            Page::Slab { class, start } => match self.slot(class, start, offset) {
                Some((object, state)) if object == offset => match state.load(Relaxed) {
                    0 => Err(Fault::DoubleFree),
                    _ => {
                        // A swap would also catch two frees in the same instant, at a third more for each.
                        state.store(0, Relaxed);
                        Ok(Some(class))
                    }
                },
                _ => Err(Fault::NotAnObject),
            },
            head @ Page::Head { bytes } if offset.is_multiple_of(PAGE) => {
                let retired = Page::Retired { bytes }.encode();
                let swapped = self.entry(offset).compare_exchange(head.encode(), retired, Relaxed, Relaxed);
                swapped.map(|_| None).map_err(|_| Fault::DoubleFree)
            }
            Page::Free | Page::Retired { .. } => Err(Fault::DoubleFree),
            Page::Head { .. } | Page::Tail { .. } => Err(Fault::NotAnObject),
        }
    }

    /// A stack of the objects that other locales have retired. Links are 1 + an offset, or 0.
    fn returned(self) -> &'static AtomicUsize {
        // SAFETY: the header is a page of its own.
        unsafe { &*(self.header as *const AtomicUsize) }
    }

    /// Hands a retired object back to the owner.
    pub fn give_back(self, offset: usize) {
        let link = self.address(offset) as *mut usize;
        let _ = self.returned().fetch_update(Release, Relaxed, |top| {
            // SAFETY: the object is retired, and at least a word long.
            unsafe { link.write(top) };
            Some(offset + 1)
        });
    }

    /// For the owner: the offsets of the objects that were given back.
    pub fn take_returned(self) -> impl Iterator<Item = usize> {
        let mut next = if self.returned().load(Relaxed) == 0 { 0 } else { self.returned().swap(0, Acquire) };
        std::iter::from_fn(move || {
            let offset = next.checked_sub(1)?;
            // SAFETY: `give_back` wrote the link, and nothing has reused the object yet.
            next = unsafe { (self.address(offset) as *const usize).read() };
            Some(offset)
        })
    }
}
