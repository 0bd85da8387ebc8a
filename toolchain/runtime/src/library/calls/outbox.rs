//! Gathers a thread's calls, in a lane for each locale.
//!
//! A call like the lane's last one only appends its payload, with no lock. Another thread's barrier may send
//! the lane meanwhile: it takes the lock, and reads only as far as the lane's owner has published.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{mem, ptr};

use super::function::{Function, address};
use super::mail::{Draft, LONGEST_MESSAGE, Origin, RUN_OVERHEAD, stride};
use super::{IS_IN_USE, runner};
use crate::library::{checked_locale, desk, given};
use crate::{job, net, os, transfer};

/// What all of a thread's lanes may hold together, though each holds at least `SMALLEST_LANE`.
const ALL_LANES: usize = 8 << 20;
const SMALLEST_LANE: usize = 2 << 10;
/// A program that has this many letters under way waits for half of them. It bounds the receivers' memory.
/// Each locale may hold one acknowledgement back, so one more for each is allowed.
const WINDOW: u64 = 32;

/// The part of a lane that its owner uses without the lock.
struct Cursor {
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
    /// Each with its function, the size of its payloads, and where they start.
    runs: Vec<(Function, usize, usize)>,
    sent: usize,
}

struct Outbox {
    origin: Origin,
    /// An outbox outlives its thread, and passes to a new one.
    has_thread: AtomicBool,
    cursors: Box<[Cursor]>,
    /// The lanes, and which of them have runs.
    lanes: Mutex<(Vec<Lane>, Vec<usize>)>,
}

// SAFETY: only the outbox's thread uses the cells.
unsafe impl Sync for Outbox {}

static OUTBOXES: Mutex<Vec<&'static Outbox>> = Mutex::new(Vec::new());

struct Lease;

thread_local! {
    static OWN: Cell<Option<&'static Outbox>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease };
}

impl Drop for Lease {
    fn drop(&mut self) {
        OWN.take().inspect(|outbox| outbox.has_thread.store(false, Release));
    }
}

fn lane_bytes() -> usize {
    (ALL_LANES / job::locales()).clamp(SMALLEST_LANE, LONGEST_MESSAGE - 256)
}

fn lease() -> &'static Outbox {
    IS_IN_USE.store(true, Relaxed);
    let _ = LEASE.try_with(|_| ());
    let (origin, mut outboxes) = (runner::origin(), os::lock(&OUTBOXES));
    let free =
        outboxes.iter().find(|outbox| outbox.origin == origin && !outbox.has_thread.swap(true, Acquire));
    let outbox = free.copied().unwrap_or_else(|| {
        let cursor = |_| Cursor {
            function: Cell::new(0),
            bytes: Cell::new(NO_RUN),
            data: Cell::new(ptr::null_mut()),
            length: AtomicUsize::new(0),
            limit: Cell::new(0),
        };
        let lanes = Mutex::new(((0..job::locales()).map(|_| Lane::default()).collect(), Vec::new()));
        let cursors = (0..job::locales()).map(cursor).collect();
        let outbox = &*Box::leak(Box::new(Outbox { origin, has_thread: true.into(), cursors, lanes }));
        outboxes.push(outbox);
        outbox
    });
    OWN.set(Some(outbox));
    outbox
}

/// # Safety
/// The payload must be valid to read.
#[inline]
pub unsafe fn add(locale: c_int, function: Function, payload: *const u8, bytes: usize) {
    let cursor = OWN.get().and_then(|outbox| outbox.cursors.get(locale as usize));
    // SAFETY: the caller's promise.
    unsafe {
        match cursor
            .filter(|cursor| cursor.function.get() == address(function) && cursor.bytes.get() == bytes)
        {
            Some(cursor) if cursor.has_room(stride(bytes)) => cursor.append(payload, bytes),
            _ => add_to_new_run(locale, function, payload, bytes),
        }
    }
}

impl Cursor {
    #[inline]
    fn has_room(&self, bytes: usize) -> bool {
        self.length.load(Relaxed) + bytes <= self.limit.get()
    }

    /// # Safety
    /// The lane must have room, and the payload be valid to read.
    #[inline]
    unsafe fn append(&self, payload: *const u8, bytes: usize) {
        let length = self.length.load(Relaxed);
        // SAFETY: the caller's promise.
        unsafe {
            let to = self.data.get().add(length);
            match bytes {
                8 => ptr::copy_nonoverlapping(payload, to, 8),
                16 => ptr::copy_nonoverlapping(payload, to, 16),
                _ => transfer::move_bytes(to, payload, bytes),
            }
        }
        self.length.store(length + stride(bytes), Release);
    }
}

#[inline(never)]
unsafe extern "C" fn add_to_new_run(locale: c_int, function: Function, payload: *const u8, bytes: usize) {
    let (_errno, locale) = (os::keep_errno(), checked_locale(locale, "pgas_on_async"));
    let outbox = OWN.get().unwrap_or_else(lease);
    let (cursor, needed) = (&outbox.cursors[locale], stride(bytes) + RUN_OVERHEAD);
    if cursor.bytes.get() != NO_RUN && !cursor.has_room(needed) {
        flush_own_to(locale);
        keep_pace(outbox.origin);
    }
    if needed > lane_bytes() {
        let mut draft = Draft::new(outbox.origin, 0, 0);
        // SAFETY: the caller's promise.
        draft.add(function, bytes, 1, unsafe { given(payload, bytes) });
        draft.send(locale);
        return keep_pace(outbox.origin);
    }
    let (lanes, open) = &mut *os::lock(&outbox.lanes);
    let lane = &mut lanes[locale];
    if lane.runs.is_empty() {
        lane.data.resize(lane_bytes(), 0);
        cursor.data.set(lane.data.as_mut_ptr());
        cursor.limit.set(lane.data.len());
        open.push(locale);
    }
    lane.runs.push((function, bytes, cursor.length.load(Relaxed)));
    cursor.function.set(address(function));
    cursor.bytes.set(bytes);
    cursor.limit.set(cursor.limit.get() - RUN_OVERHEAD);
    // SAFETY: the caller's promise, and room has been made.
    unsafe { cursor.append(payload, bytes) };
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
    /// Sends what a lane has published. Its owner starts it afresh.
    fn send(&self, locale: usize, lane: &mut Lane, is_owner: bool) {
        let cursor = &self.cursors[locale];
        let length = cursor.length.load(Acquire);
        if lane.sent < length {
            let mut draft = Draft::new(self.origin, 0, 0);
            let ends = lane.runs.iter().skip(1).map(|&(.., start)| start).chain([length]);
            for (&(function, bytes, start), end) in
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
        let (lanes, open) = &mut *os::lock(&self.lanes);
        for locale in if is_owner { mem::take(open) } else { open.clone() } {
            self.send(locale, &mut lanes[locale], is_owner);
        }
    }
}

pub fn flush_own_to(locale: usize) {
    if let Some(outbox) = OWN.get() {
        let (lanes, open) = &mut *os::lock(&outbox.lanes);
        outbox.send(locale, &mut lanes[locale], true);
        open.retain(|&other| other != locale);
    }
}

pub fn flush_own() {
    OWN.get().inspect(|outbox| outbox.send_all());
}

pub fn is_own_empty() -> bool {
    OWN.get().is_none_or(|outbox| os::lock(&outbox.lanes).1.is_empty())
}

/// Sends the calls of all the program's threads.
pub fn flush_program() {
    os::lock(&OUTBOXES)
        .iter()
        .filter(|outbox| outbox.origin == Origin::Program)
        .for_each(|outbox| outbox.send_all());
}
