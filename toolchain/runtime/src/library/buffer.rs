//! Private memory that is aligned for any element, and that the program can be left to `free`.

use std::ops::{Deref, DerefMut};
use std::{mem, ptr, slice};

use crate::memory;
use crate::os::HUGE_PAGE;

/// That of a distributed array.
pub const ALIGNMENT: usize = 64;

pub struct Buffer {
    start: *mut u8,
    bytes: usize,
}

impl Buffer {
    pub fn zeroed(bytes: usize) -> Self {
        let mut start = ptr::null_mut();
        // SAFETY: `start` is valid to write, and then has room for the bytes.
        unsafe {
            if libc::posix_memalign(&mut start, ALIGNMENT, bytes.max(1)) != 0 {
                super::out_of_memory(bytes);
            }
            let (first, end) = ((start as usize).next_multiple_of(HUGE_PAGE), start as usize + bytes);
            memory::advise(first..end / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE);
            ptr::write_bytes(start, 0, bytes);
        }
        Self { start: start.cast(), bytes }
    }

    pub fn into_raw(self) -> *mut u8 {
        mem::ManuallyDrop::new(self).start
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the buffer owns these bytes.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the buffer owns these bytes.
        unsafe { slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the memory came from `posix_memalign`.
        unsafe { libc::free(self.start.cast()) };
    }
}
