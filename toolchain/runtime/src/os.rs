//! Small wrappers over the system's calls.

use std::ffi::{CStr, c_int};
use std::fs::{self, File};
use std::os::fd::FromRawFd;
use std::sync::atomic::AtomicU32;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem, process, ptr, thread};

use crate::ending;

pub const PAGE: usize = 4096;
pub const HUGE_PAGE: usize = 2 << 20;

unsafe extern "C" {
    pub static stdout: *mut libc::FILE;
    pub fn flockfile(stream: *mut libc::FILE);
    pub fn funlockfile(stream: *mut libc::FILE);
}

/// A panic aborts, so no mutex is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn set_errno(value: c_int) {
    // SAFETY: the location is this thread's errno.
    unsafe { *libc::__errno_location() = value };
}

/// Restores `errno` when dropped.
pub struct KeepErrno(c_int);

pub fn keep_errno() -> KeepErrno {
    // SAFETY: the location is this thread's errno.
    KeepErrno(unsafe { *libc::__errno_location() })
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        set_errno(self.0);
    }
}

/// Sleeps while `word` holds `value`, until woken by any process that maps it. It may return early.
pub fn sleep_on(word: &AtomicU32, value: u32, limit: Option<Duration>) {
    let limit = limit.map(timespec);
    let limit = limit.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: both pointers are valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, value, limit) };
}

pub fn wake_all(word: &AtomicU32) {
    // SAFETY: the word is valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, c_int::MAX) };
}

fn timespec(time: Duration) -> libc::timespec {
    libc::timespec { tv_sec: time.as_secs() as i64, tv_nsec: time.subsec_nanos().into() }
}

/// Blocks these signals in this thread, and gives the set and the mask that it replaced.
pub fn block_signals(signals: impl IntoIterator<Item = c_int>) -> (libc::sigset_t, libc::sigset_t) {
    // SAFETY: zeros are an empty set, and both sets are valid for the calls.
    unsafe {
        let (mut set, mut before) = (mem::zeroed(), mem::zeroed());
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, &mut before);
        (set, before)
    }
}

pub fn set_signal_mask(mask: &libc::sigset_t) {
    // SAFETY: the set is valid for the call.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, ptr::null_mut()) };
}

/// Waits for one of these blocked signals.
pub fn wait_for_signal(signals: &libc::sigset_t, limit: Option<Duration>) -> io::Result<libc::siginfo_t> {
    let limit = limit.map(timespec);
    // SAFETY: zeros are a valid `siginfo_t`, and the pointers are valid for the call.
    unsafe {
        let mut info = mem::zeroed();
        match libc::sigtimedwait(signals, &mut info, limit.as_ref().map_or(ptr::null(), ptr::from_ref)) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(info),
        }
    }
}

pub fn this_thread() -> libc::pthread_t {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() }
}

/// Starts a thread that takes none of the program's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    let faults = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
    let (_, before) = block_signals((1..=libc::SIGRTMAX()).filter(|signal| !faults.contains(signal)));
    // Remote calls expect the stack that a program's own thread has.
    let started = thread::Builder::new().name(name.to_owned()).stack_size(8 << 20).spawn(work);
    set_signal_mask(&before);
    if let Err(error) = started {
        ending::fail(format_args!("cannot start a thread: {error}"));
    }
}

/// Dies of a signal as if it had no handler.
pub fn die_of(signal: c_int) -> ! {
    let (set, _) = block_signals([signal]);
    // SAFETY: plain calls on this process's own signals.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        libc::raise(signal);
    }
    exit_now(128 + signal)
}

/// Exits with no handlers and no flush.
pub fn exit_now(status: c_int) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// One write to standard error, so that locales' lines do not mix. A signal handler may call it.
pub fn write_error(text: &str) {
    // SAFETY: the text is valid for the call.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// Waits for the readers of standard output and error, where those are pipes.
pub fn wait_until_output_is_read(limit: Duration) {
    let is_unread = |descriptor| {
        // SAFETY: zeros are a valid `stat`, and both places are valid for the calls.
        unsafe {
            let (mut status, mut unread): (libc::stat, c_int) = (mem::zeroed(), 0);
            libc::fstat(descriptor, &mut status);
            status.st_mode & libc::S_IFMT == libc::S_IFIFO
                && libc::ioctl(descriptor, libc::FIONREAD, &mut unread) == 0
                && unread > 0
        }
    };
    let started = Instant::now();
    while [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().any(is_unread) && started.elapsed() < limit {
        thread::sleep(Duration::from_millis(1));
    }
}

/// `prctl`, for an option that takes one number. valgrind looks at all the arguments.
pub fn configure(option: c_int, value: u64) {
    // SAFETY: such an option touches no memory.
    unsafe { libc::prctl(option, value, 0u64, 0u64, 0u64) };
}

/// The soft limit on a resource.
pub fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the place is valid for the call.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}

/// This process's number in `/proc`, which in a container need not be what `getpid` gives.
pub fn proc_id() -> u64 {
    let link = fs::read_link("/proc/self").ok();
    link.and_then(|link| link.to_str()?.parse().ok()).unwrap_or_else(|| process::id().into())
}

/// An unnamed file in memory. It is closed on `exec`, and never takes the place of a standard stream.
pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: a new descriptor has no other owner.
        descriptor => unsafe { File::from_raw_fd(descriptor) }.try_clone(),
    }
}
