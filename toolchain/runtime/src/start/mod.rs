//! Starts this locale, before `main`.

mod cores;
mod debugger;
mod last_thread;
mod launched;
mod settings;
mod signals;
mod supervisor;

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::{io, thread};

use settings::Mode;

use crate::collective::{self, Board, Call};
use crate::job::{self, Job};
use crate::{ending, heap, leaks, memory, net, os, profile, region, segment};

const START: Call = Call::new("the runtime's start");

pub fn start() {
    region::set_cap(settings::buffer_bytes().unwrap_or_else(|error| ending::fail(error)));
    let (job, heap_size) = match settings::read().unwrap_or_else(|error| ending::fail(error)) {
        Mode::Machine { locales } => on_machine(locales),
        Mode::Launched(launch) => {
            last_thread::excluding_new_threads(|| leaks::excusing_mpi(|| launched::join(&launch)))
        }
    };
    job::set(job);
    let job = job::get();
    let own_heap = or_fail(heap::start(heap_size), "map the heaps");
    if let Some(backend) = job.mpi.filter(|_| job::is_networked()) {
        net::start(backend);
        segment::set(pgas_abi::Flag::Networked);
    }
    if job.locales > 1 {
        share_streams();
        // SAFETY: the handler does only what is safe after a fork.
        unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
        net::helper::start();
    }

    add_locales(own_heap);
    last_thread::watch();
    debugger::wait();
    if job.mpi.is_none() && !job.crowded {
        cores::spread(START);
    }
    profile::decide(START);
}

/// Collective. Gives each locale its segment.
fn add_locales(own_heap: Range<usize>) {
    let mut mine = Vec::new();
    net::push_words(&mut mine, &[own_heap.start as u64, own_heap.end as u64]);
    let mut all = vec![0; mine.len() * job::locales()];
    collective::all_gather(START, &mine, &mut all);
    for (locale, theirs) in all.chunks(mine.len()).enumerate() {
        let ([start, end], _) = net::take_words(theirs);
        segment::add_locale(locale, start as usize..end as usize, heap::view_of(locale));
    }
}

fn or_fail<T>(result: io::Result<T>, action: &str) -> T {
    result.unwrap_or_else(|error| ending::fail(format_args!("cannot {action}: {error}")))
}

/// The job, and the size of a heap.
fn on_machine(locales: usize) -> (Job, usize) {
    if locales > 1 {
        or_fail(memory::create_shared(), "make shared memory");
    }
    let board = or_fail(Board::map(locales), "map shared memory");
    let heap_size = heap::size_for(locales);
    let crowded = locales > 1 && thread::available_parallelism().is_ok_and(|cores| locales > cores.get());
    let here = if locales > 1 { supervisor::fork_locales(locales, board) } else { 0 };
    let node_starts = vec![0, locales];
    (Job { here, locales, node_starts, node: 0, mates: 0..locales, crowded, board, mpi: None }, heap_size)
}

/// Standard input is locale 0's. Standard output goes out a line at a time, so that locales' lines do not mix,
/// follow the order of their barriers, and survive a crash.
fn share_streams() {
    // SAFETY: plain calls on descriptors and streams that are open.
    unsafe {
        if job::here() > 0
            && let Ok(nothing) = File::open("/dev/null")
        {
            if nothing.as_raw_fd() == libc::STDIN_FILENO {
                std::mem::forget(nothing);
            } else {
                libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO);
            }
        }
        // MPICH has taken the stream's own buffer away.
        let buffer = vec![0; libc::BUFSIZ as usize].leak();
        libc::setvbuf(os::stdout, buffer.as_mut_ptr(), libc::_IOLBF, buffer.len());
    }
}

extern "C" fn after_fork() {
    job::mark_forked();
    heap::forget_cache();
}
