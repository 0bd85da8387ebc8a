//! A node's memory.
//!
//! Locales that share a node map one unnamed, sparse file, in which each array has a window of its own. So
//! nothing needs allocating in it, `/dev/shm` does not limit it, and it goes with the last process. A locale
//! that is alone uses private memory.

use std::ffi::c_int;
use std::fs::{self, File};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::OnceLock;
use std::{io, mem, ptr};

use crate::ending;
use crate::os::{self, HUGE_PAGE};

/// The most that a node can hold of one array.
pub const WINDOW: u64 = 1 << 46;

/// What each window holds. All from the last of these on are for arrays.
pub const BOARD: usize = 0;
pub const HEAPS: usize = 1;
pub const DESKS: usize = 2;
pub const ARRAYS: usize = 3;
/// Enough for an array in every segment, and the spares.
const WINDOWS: u64 = pgas_abi::SEGMENTS as u64 / 2 * 3;

const MADV_COLLAPSE: c_int = 25;

static FILE: OnceLock<File> = OnceLock::new();

/// Makes the node's file, and gives its descriptor.
pub fn create_shared() -> io::Result<c_int> {
    let size = WINDOW * WINDOWS;
    if os::limit(libc::RLIMIT_FSIZE) < size {
        return Err(io::Error::other("it is a sparse file, and needs `ulimit -f unlimited`"));
    }
    let file = os::memory_file(c"pgas")?;
    file.set_len(size)?;
    Ok(FILE.get_or_init(|| file).as_raw_fd())
}

/// Opens the file that another process of this user made.
pub fn join_shared(process: u64, descriptor: u64) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(format!("/proc/{process}/fd/{descriptor}"))?;
    // The copy never takes the place of a standard stream that was closed.
    let file = file.try_clone()?;
    FILE.get_or_init(|| file);
    Ok(())
}

pub fn is_shared() -> bool {
    FILE.get().is_some()
}

/// Addresses that are set aside, and inaccessible until `back` gives them memory. Unmapped when dropped.
pub struct Reservation(Range<usize>);

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let start = mapped(unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) })?;
        Ok(Self(start..start + bytes))
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Puts zeroed memory behind whole pages, from an offset in a window.
    pub fn back(&self, pages: Range<usize>, window: usize, offset: u64) -> io::Result<()> {
        assert!(self.0.start <= pages.start && pages.end <= self.0.end);
        if pages.is_empty() {
            return Ok(());
        }
        let Some(file) = FILE.get() else { return commit(pages) };
        let (descriptor, offset) = (file.as_raw_fd(), window as u64 * WINDOW + offset);
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: the pages belong to this reservation.
        mapped(unsafe {
            libc::mmap(pages.start as _, pages.len(), access, flags, descriptor, offset as i64)
        })?;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the addresses belong to this reservation.
        unsafe { libc::munmap(self.0.start as _, self.0.len()) };
    }
}

fn mapped(result: *mut libc::c_void) -> io::Result<usize> {
    if result == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(result as usize) }
}

/// Maps the start of a window for good, on a huge page's boundary and between guard pages.
pub fn map_for_good(window: usize, bytes: usize) -> io::Result<usize> {
    let start = reserve_for_good(window, bytes)?;
    commit(start..start + bytes).map(|()| start)
}

/// The same, but each part needs a `commit` before it is used.
pub fn reserve_for_good(window: usize, bytes: usize) -> io::Result<usize> {
    let reservation = Reservation::new(bytes + 2 * HUGE_PAGE)?;
    let start = (reservation.0.start + 1).next_multiple_of(HUGE_PAGE);
    if is_shared() {
        reservation.back(start..start + bytes, window, 0)?;
    }
    mem::forget(reservation);
    // A core dump would fill every hole.
    advise(start..start + bytes, libc::MADV_DONTDUMP);
    Ok(start)
}

/// Makes pages usable. Private ones count against `ulimit -d` and strict overcommit from then on.
pub fn commit(pages: Range<usize>) -> io::Result<()> {
    if is_shared() { Ok(()) } else { allow_access(pages) }
}

fn allow_access(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: allowing more access disturbs nothing.
    match unsafe { libc::mprotect(pages.start as _, pages.len(), libc::PROT_READ | libc::PROT_WRITE) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Only for advice that leaves the contents alone.
pub fn advise(pages: Range<usize>, advice: c_int) -> bool {
    // SAFETY: such advice changes nothing that a program can read.
    pages.is_empty() || unsafe { libc::madvise(pages.start as _, pages.len(), advice) } == 0
}

/// Faults pages in, as huge pages where the kernel has them.
pub fn populate(pages: Range<usize>) {
    let huge = pages.start.next_multiple_of(HUGE_PAGE)..pages.end / HUGE_PAGE * HUGE_PAGE;
    if is_shared() {
        // Most systems give shared memory huge pages only on this request, which needs a page to start from.
        for page in huge.clone().step_by(HUGE_PAGE) {
            advise(page..page + os::PAGE, libc::MADV_POPULATE_WRITE);
        }
        advise(huge, MADV_COLLAPSE);
    } else {
        advise(huge, libc::MADV_HUGEPAGE);
    }
    advise(pages, libc::MADV_POPULATE_WRITE);
}

/// Gives pages back to the system. They read as zeros afterwards.
///
/// # Safety
/// The pages must be the node's memory, and hold nothing that is still needed.
pub unsafe fn release(pages: Range<usize>) {
    let advice = if is_shared() { libc::MADV_REMOVE } else { libc::MADV_DONTNEED };
    // SAFETY: the caller's promise. Locked pages cannot be given back, and are cleared instead.
    unsafe {
        if !pages.is_empty() && libc::madvise(pages.start as _, pages.len(), advice) != 0 {
            ptr::write_bytes(pages.start as *mut u8, 0, pages.len());
        }
    }
}

/// The machine's memory and swap.
pub fn installed() -> u64 {
    // SAFETY: the structure is plain integers, and valid for the call.
    let info = unsafe {
        let mut info = mem::zeroed();
        libc::sysinfo(&mut info);
        info
    };
    (info.totalram + info.totalswap) * u64::from(info.mem_unit)
}

/// How much more can be touched before the kernel kills something. It would promise any amount.
pub fn available() -> u64 {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let info = read(Path::new("/proc/meminfo"));
    let free =
        field(&info, "MemAvailable:").map(|free| (free + field(&info, "SwapFree:").unwrap_or(0)) << 10);

    let groups = read(Path::new("/proc/self/cgroup"));
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let allowances = Path::new(group).ancestors().filter_map(|group| {
        let group = Path::new("/sys/fs/cgroup").join(group);
        let most: u64 = read(&group.join("memory.max")).trim().parse().ok()?;
        let used = read(&group.join("memory.stat"));
        Some(most.saturating_sub(field(&used, "anon")? + field(&used, "shmem")?))
    });
    allowances.chain(free).min().unwrap_or_else(installed)
}

/// The number after a name that starts a line.
fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| if words.next()? == name { words.next()?.parse().ok() } else { None })
}

/// Zeroed memory of this process's own, on huge pages where the kernel has them. Unmapped when dropped.
pub struct Scratch(Reservation);

impl Scratch {
    pub fn new(bytes: usize) -> Self {
        let made = Reservation::new(bytes.next_multiple_of(os::PAGE) + HUGE_PAGE)
            .and_then(|reservation| allow_access(reservation.addresses()).map(|()| reservation));
        let reservation = made.unwrap_or_else(|error| {
            ending::fail(format_args!("cannot map {bytes} bytes of buffers: {error}"))
        });
        let scratch = Self(reservation);
        // Zeroing a first huge page would take as long as twenty round trips, for a loop that may need one line.
        let end = scratch.0.addresses().end;
        advise((scratch.start() as usize + HUGE_PAGE).min(end)..end, libc::MADV_HUGEPAGE);
        scratch
    }

    /// Faults in so many bytes from the start, all on huge pages.
    pub fn populate(&self, bytes: usize) {
        let pages = self.start() as usize..self.start() as usize + bytes / os::PAGE * os::PAGE;
        advise(pages.clone(), libc::MADV_HUGEPAGE);
        advise(pages, libc::MADV_POPULATE_WRITE);
    }

    pub fn start(&self) -> *mut u8 {
        self.0.addresses().start.next_multiple_of(HUGE_PAGE) as *mut u8
    }
}
