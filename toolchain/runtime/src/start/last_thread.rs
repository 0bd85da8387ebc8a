//! Ends a locale whose `main` has left by `pthread_exit`.
//!
//! The C library calls `exit(0)` when a process's last thread ends, but the runtime's threads and MPI's never do.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, ptr, thread};

use crate::{job, os};

/// Too short for a person to notice, and long enough that looking costs nothing.
const LOOK_EVERY: Duration = Duration::from_millis(20);

static MPI_THREADS: OnceLock<BTreeSet<PathBuf>> = OnceLock::new();

fn threads() -> BTreeSet<PathBuf> {
    fs::read_dir("/proc/self/task").into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Threads that appear during `start` are not the program's.
pub fn excluding_new_threads<T>(start: impl FnOnce() -> T) -> T {
    let before = threads();
    let result = start();
    MPI_THREADS.get_or_init(|| &threads() - &before);
    result
}

/// Starts to look once the calling thread has ended, so other programs pay nothing.
pub fn watch() {
    let mut key = 0;
    // SAFETY: the destructor ignores its value, and is never unloaded.
    unsafe {
        if libc::pthread_key_create(&mut key, Some(first_thread_ended)) == 0 {
            libc::pthread_setspecific(key, ptr::dangling());
        }
    }
}

extern "C" fn first_thread_ended(_: *mut c_void) {
    if job::is_forked() {
        return;
    }
    let (_, mask) = os::block_signals([]);
    os::spawn("pgas last", move || {
        // A listing can miss a thread while another ends, so it takes two in a row.
        while has_program_thread() || has_program_thread() {
            thread::sleep(LOOK_EVERY);
        }
        os::set_signal_mask(&mask);
        // SAFETY: this is what the C library would do.
        unsafe { libc::exit(0) }
    });
}

fn has_program_thread() -> bool {
    let threads = threads();
    let mut others = threads.iter().filter(|&path| MPI_THREADS.get().is_none_or(|mpi| !mpi.contains(path)));
    // The first thread stays listed, as a zombie.
    let is_exempt = |stat: &str| stat.contains(" (pgas ") || stat.contains(") Z ");
    threads.is_empty()
        || others.any(|path| {
            !fs::read(path.join("stat")).is_ok_and(|stat| is_exempt(&String::from_utf8_lossy(&stat)))
        })
}
