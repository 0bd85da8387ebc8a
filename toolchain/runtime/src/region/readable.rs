//! Tells code that runs ahead whether it may read plain memory, without touching it.

use rustc_hash::FxHashMap;

const PAGE: u64 = 4096;
/// One system call asks about this many pages: about 2 µs for 8,192 indices of 8 bytes.
const PAGES: u32 = u16::BITS;
const CHUNK: u64 = PAGE * PAGES as u64;

/// What is known holds until the region ends, since a call that could unmap memory ends it.
#[derive(Default)]
pub struct Readable {
    /// A bit for each page of a chunk that is known to be readable.
    chunks: FxHashMap<u64, u16>,
}

impl Readable {
    /// The end of the readable memory from `at`, or 0 if `bytes` there are not readable.
    pub fn end(&mut self, at: u64, bytes: u64) -> u64 {
        let mut end = at;
        while end - at < bytes {
            let (chunk, page) = (end / CHUNK, (end % CHUNK / PAGE) as u32);
            let known = self.chunks.entry(chunk).or_default();
            if *known >> page & 1 == 0 {
                *known |= (((1u32 << probe(chunk * CHUNK + u64::from(page) * PAGE, PAGES - page)) - 1)
                    << page) as u16;
            }
            match (*known >> page).trailing_ones() {
                0 => return 0,
                pages => end = chunk * CHUNK + u64::from(page + pages) * PAGE,
            }
        }
        end
    }

    pub fn forget(&mut self) {
        self.chunks.clear();
    }
}

/// How many of the pages from `first` are readable, up to the first that is not.
fn probe(first: u64, pages: u32) -> u32 {
    let mut sink = [0u8; PAGES as usize];
    let to = libc::iovec { iov_base: sink.as_mut_ptr().cast(), iov_len: sink.len() };
    let from: [_; PAGES as usize] = std::array::from_fn(|page| libc::iovec {
        iov_base: first.wrapping_add(page as u64 * PAGE) as *mut _,
        iov_len: 1,
    });
    // SAFETY: the kernel writes at most one byte a page to `sink`, and reports a bad source as a short count.
    // The system call is made directly, since sanitizers check the ranges that libc's wrapper is given.
    let read = unsafe {
        libc::syscall(libc::SYS_process_vm_readv, libc::getpid(), &to, 1usize, &from, pages as usize, 0usize)
    };
    read.max(0) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readable_memory_ends_at_a_guard_page() {
        let length = 40 * PAGE as usize;
        // SAFETY: a new private mapping, of which one page is then made inaccessible.
        let start = unsafe {
            let start = libc::mmap(
                std::ptr::null_mut(),
                length,
                libc::PROT_READ,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
                -1,
                0,
            );
            libc::mprotect(start.add(20 * PAGE as usize), PAGE as usize, libc::PROT_NONE);
            start as u64
        };
        let (mut readable, guard) = (Readable::default(), start + 20 * PAGE);
        assert_eq!(readable.end(start, guard - start), guard);
        assert_eq!(readable.end(guard - 4, 8), 0);
        assert!(readable.end(guard + PAGE, 8) >= guard + 2 * PAGE);
        assert_eq!([0, u64::MAX - 3].map(|wild| readable.end(wild, 8)), [0, 0]);
    }
}
