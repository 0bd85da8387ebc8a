//! Gathers a thread's calls, in a lane for each locale.
//!
//! A call like the lane's last one only appends its payload, which `pgas.h` does inline and with no lock.
//! Another thread's barrier may send the lane meanwhile: it takes the lock, and reads only as far as the
//! lane's owner has published.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::{mem, ptr};

use super::function::{Function, address};
use super::mail::{Draft, LONGEST_MESSAGE, Origin, RUN_OVERHEAD, stride};
use super::{IS_IN_USE, runner};
use crate::library::{checked_locale, desk, given, given_mut};
use crate::{job, net, os};

/// What all of a thread's lanes may hold together, though each holds at least `SMALLEST_LANE`.
const ALL_LANES: usize = 8 << 20;
const SMALLEST_LANE: usize = 2 << 10;
/// A program that has this many letters under way waits for half of them. It bounds the receivers' memory.
/// Each locale may hold one acknowledgement back, so one more for each is allowed.
const WINDOW: u64 = 32;

/// The part of a lane that its owner uses without the lock: `struct pgas_lane_` in the header.
#[repr(C)]
pub struct Cursor {
    /// Of the last run. No payload has the size that an empty lane has here.
    function: Cell<u64>,
    bytes: Cell<usize>,
    data: Cell<*mut u8>,
    length: AtomicUsize,
    /// What the runs' overheads leave for payloads.
    limit: Cell<usize>,
}

const NO_RUN: usize = usize::MAX;

#[derive(Default)]
struct Lane {
    data: Vec<u8>,
    runs: Vec<Run>,
    /// How much of the data has gone already.
    sent: usize,
}

/// Calls of one function, with payloads of one size that lie in the lane's data from `start` on.
struct Run {
    function: Function,
    bytes: usize,
    start: usize,
}

struct Lanes {
    by_locale: Vec<Lane>,
    /// The locales whose lanes have runs.
    open: Vec<usize>,
}

struct Outbox {
    origin: Origin,
    /// An outbox passes to a new thread once this one is gone, and with it the header's pointers to the cursors.
    thread: AtomicI32,
    cursors: Box<[Cursor]>,
    lanes: Mutex<Lanes>,
}

// SAFETY: only the outbox's thread uses the cells.
unsafe impl Sync for Outbox {}

static OUTBOXES: Mutex<Vec<&'static Outbox>> = Mutex::new(Vec::new());

thread_local! {
    static OWN: Cell<Option<&'static Outbox>> = const { Cell::new(None) };
}

fn is_gone(thread: libc::pid_t) -> bool {
    // SAFETY: signal 0 only asks whether the thread exists.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, 0) != 0 }
}

fn lane_bytes() -> usize {
    /// Ample for a letter's head.
    const HEADROOM: usize = 256;
    (ALL_LANES / job::locales()).clamp(SMALLEST_LANE, LONGEST_MESSAGE - HEADROOM)
}

fn lease() -> &'static Outbox {
    job::refuse_if_forked("make a remote call");
    IS_IN_USE.store(true, Relaxed);
    let origin = runner::origin();
    let mut outboxes = os::lock(&OUTBOXES);
    let free = outboxes.iter().find(|outbox| outbox.origin == origin && is_gone(outbox.thread.load(Relaxed)));
    let outbox = free.copied().unwrap_or_else(|| {
        let outbox = &*Box::leak(Box::new(Outbox::new(origin)));
        outboxes.push(outbox);
        outbox
    });
    // SAFETY: `gettid` has no preconditions.
    outbox.thread.store(unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t, Relaxed);
    OWN.set(Some(outbox));
    outbox
}

/// For a call that the header cannot append. Gives the thread's cursors.
pub unsafe extern "C" fn start_run(
    locale: c_int,
    function: Function,
    payload: *const u8,
    bytes: usize,
) -> *const Cursor {
    let _errno = os::keep_errno();
    let locale = checked_locale(locale, "pgas_on_async");
    let outbox = OWN.get().unwrap_or_else(lease);
    let cursor = &outbox.cursors[locale];
    let needed = stride(bytes) + RUN_OVERHEAD;
    if cursor.bytes.get() != NO_RUN && cursor.length.load(Relaxed) + needed > cursor.limit.get() {
        flush_own_to(locale);
        keep_pace(outbox.origin);
    }
    if needed > lane_bytes() {
        let mut draft = Draft::new(outbox.origin, 0, 0);
        // SAFETY: the caller's promise.
        draft.add(function, bytes, 1, unsafe { given(payload, bytes) });
        draft.send(locale);
        keep_pace(outbox.origin);
        return outbox.cursors.as_ptr();
    }
    let Lanes { by_locale, open } = &mut *os::lock(&outbox.lanes);
    let lane = &mut by_locale[locale];
    if lane.runs.is_empty() {
        lane.data.resize(lane_bytes(), 0);
        cursor.data.set(lane.data.as_mut_ptr());
        cursor.limit.set(lane.data.len());
        open.push(locale);
    }
    let start = cursor.length.load(Relaxed);
    lane.runs.push(Run { function, bytes, start });
    cursor.function.set(address(function));
    cursor.bytes.set(bytes);
    cursor.limit.set(cursor.limit.get() - RUN_OVERHEAD);
    // SAFETY: the caller's promise, and room has been made.
    unsafe { given_mut(cursor.data.get().add(start), bytes).copy_from_slice(given(payload, bytes)) };
    cursor.length.store(start + stride(bytes), Release);
    outbox.cursors.as_ptr()
}

/// A call never waits here: the letters that it would wait for may be behind it.
fn keep_pace(origin: Origin) {
    let held_back = job::locales() as u64;
    if job::is_networked() {
        net::poll();
    }
    if origin == Origin::Program && origin.unfinished() > held_back + WINDOW {
        desk::wait_until(|| origin.unfinished() <= held_back + WINDOW / 2);
    }
}

impl Outbox {
    fn new(origin: Origin) -> Self {
        let cursor = |_| Cursor {
            function: Cell::new(0),
            bytes: Cell::new(NO_RUN),
            data: Cell::new(ptr::null_mut()),
            length: AtomicUsize::new(0),
            limit: Cell::new(0),
        };
        let cursors = (0..job::locales()).map(cursor).collect();
        let by_locale = (0..job::locales()).map(|_| Lane::default()).collect();
        Self { origin, thread: 0.into(), cursors, lanes: Mutex::new(Lanes { by_locale, open: Vec::new() }) }
    }

    /// Sends what a lane has published. Its owner starts it afresh.
    fn send(&self, locale: usize, lane: &mut Lane, is_owner: bool) {
        let cursor = &self.cursors[locale];
        let length = cursor.length.load(Acquire);
        if lane.sent < length {
            let mut draft = Draft::new(self.origin, 0, 0);
            let ends = lane.runs.iter().skip(1).map(|run| run.start).chain([length]);
            for (&Run { function, bytes, start }, end) in
                lane.runs.iter().zip(ends).filter(|&(_, end)| end > lane.sent)
            {
                let start = start.max(lane.sent);
                // SAFETY: the owner writes only beyond what it has published.
                let payloads = unsafe { given(lane.data.as_ptr().add(start), end - start) };
                draft.add(function, bytes, payloads.len() / stride(bytes), payloads);
            }
            draft.send(locale);
            lane.sent = length;
        }
        if is_owner {
            lane.runs.clear();
            lane.sent = 0;
            cursor.bytes.set(NO_RUN);
            cursor.length.store(0, Relaxed);
        }
    }

    fn send_all(&'static self) {
        let is_owner = OWN.get().is_some_and(|own| ptr::eq(own, self));
        let Lanes { by_locale, open } = &mut *os::lock(&self.lanes);
        for locale in if is_owner { mem::take(open) } else { open.clone() } {
            self.send(locale, &mut by_locale[locale], is_owner);
        }
    }
}

pub fn flush_own_to(locale: usize) {
    if let Some(outbox) = OWN.get() {
        let Lanes { by_locale, open } = &mut *os::lock(&outbox.lanes);
        outbox.send(locale, &mut by_locale[locale], true);
        open.retain(|&other| other != locale);
    }
}

pub fn flush_own() {
    if let Some(outbox) = OWN.get() {
        outbox.send_all();
    }
}

pub fn is_own_empty() -> bool {
    OWN.get().is_none_or(|outbox| os::lock(&outbox.lanes).open.is_empty())
}

/// Sends the calls of all the program's threads.
pub fn flush_program() {
    os::lock(&OUTBOXES)
        .iter()
        .filter(|outbox| outbox.origin == Origin::Program)
        .for_each(|outbox| outbox.send_all());
}
