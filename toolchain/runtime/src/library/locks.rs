//! Fair locks: Mellor-Crummey and Scott's queue, in which each waiter watches memory of its own.
//!
//! A lock is one word, the last place in its queue or null. So a wait sends nothing, and a hand-over is one
//! message.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::mem::offset_of;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;

use pgas_abi::{AtomicOp, Wide};

use super::{calls, desk, shared_object};
use crate::os::{self, this_thread};
use crate::segment::{self, plain_address};
use crate::{Site, api, ending, job, profile, transfer};

/// A place in a queue, in the heap of the locale that stands there.
#[repr(C)]
struct Place {
    next: AtomicU64,
    is_first: AtomicU64,
}

#[derive(Clone, Copy, PartialEq)]
struct Hold {
    place: Wide,
    thread: libc::pthread_t,
    is_in_call: bool,
}

/// The locks that this locale holds.
static HELD: Mutex<BTreeMap<Wide, Hold>> = Mutex::new(BTreeMap::new());

fn note_held(lock: Wide, place: Wide) {
    os::lock(&HELD).insert(lock, Hold { place, thread: this_thread(), is_in_call: calls::is_in_call() });
}

fn own(place: Wide) -> &'static Place {
    // SAFETY: the place is live until its lock is released, and zeros are valid.
    unsafe { &*plain_address(place) }
}

fn replace_last(lock: Wide, expected: Wide, last: Wide, site: Site) -> bool {
    transfer::atomic(lock, AtomicOp::CompareExchange, 8, last, expected, site) == expected
}

/// Writes a field of another's place, and wakes it.
fn tell(place: Wide, field: usize, value: u64, site: Site) {
    transfer::atomic(place + field as u64, AtomicOp::Exchange, 8, value, 0, site);
    let owner = segment::locale_of(place);
    if job::get().mates.contains(&owner) {
        desk::of(owner).bell.ring();
    }
}

pub extern "C" fn lock(lock: Wide, site: Site) {
    if os::lock(&HELD).get(&lock).is_some_and(|hold| hold.thread == this_thread()) {
        ending::fail(format_args!("{site}pgas_lock of a lock that this thread holds already"));
    }
    let place = shared_object(size_of::<Place>());
    let before = transfer::atomic(lock, AtomicOp::Exchange, 8, place, 0, site);
    if before != 0 {
        tell(before, offset_of!(Place, next), place, site);
        let _wait = profile::Wait::for_data(site);
        let ahead = segment::locale_of(before);
        let is_first = || own(place).is_first.load(SeqCst) != 0;
        calls::wait_aside(|| {
            // In this order, since it may hand the lock over just before it goes.
            if job::has_vanished(ahead) && !is_first() {
                ending::abandon_lock(ahead, job::here());
            }
            is_first()
        });
    }
    note_held(lock, place);
}

pub extern "C" fn try_lock(lock: Wide, site: Site) -> c_int {
    let place = shared_object(size_of::<Place>());
    let is_taken = replace_last(lock, 0, place, site);
    if is_taken {
        note_held(lock, place);
    } else {
        api::free_at(place, site);
    }
    is_taken.into()
}

pub extern "C" fn unlock(lock: Wide, site: Site) {
    let Some(Hold { place, .. }) = os::lock(&HELD).remove(&lock) else {
        ending::fail(format_args!("{site}pgas_unlock of a lock that this locale does not hold"))
    };
    let next = || own(place).next.load(SeqCst);
    if next() != 0 || !replace_last(lock, place, 0, site) {
        desk::wait_until(|| next() != 0);
        tell(next(), offset_of!(Place, is_first), 1, site);
    }
    api::free_at(place, site);
}

/// For a locale at its end: stops the job if anybody waits, now or later, for a lock that the program has left
/// locked. Remote calls go on running, so their locks do not count.
pub(crate) fn watch_abandoned() {
    let left: Vec<_> = os::lock(&HELD)
        .iter()
        .filter(|(_, hold)| !hold.is_in_call)
        .map(|(&lock, &hold)| (lock, hold))
        .collect();
    if left.is_empty() {
        return;
    }
    let waiter = move || {
        let held = os::lock(&HELD);
        let still = left.iter().filter(|(lock, hold)| held.get(lock) == Some(hold));
        still.map(|(_, hold)| own(hold.place).next.load(SeqCst)).find(|&next| next != 0)
    };
    os::spawn("pgas locks", move || {
        loop {
            thread::sleep(ending::GRACE);
            if let Some(place) = waiter() {
                return ending::abandon_lock(job::here(), segment::locale_of(place));
            }
        }
    });
}
