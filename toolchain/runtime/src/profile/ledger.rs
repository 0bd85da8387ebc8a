//! The counters. Each thread has its own, so that counting takes no lock and shares no cache line.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use crate::collective::Call;
use crate::{Site, os};

/// Far more than the sites of one loop, so that few of them meet in one place.
const RECENT: usize = 256;

/// Only its thread adds to it, and any may read it. Sums wrap, so that a count can be taken back.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn add(&self, more: u64) {
        self.0.store(self.get().wrapping_add(more), Relaxed);
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
#[repr(align(64))]
pub struct Counters {
    pub accesses: Counter,
    /// The accesses with no slot that went through a region's buffers.
    pub buffered: Counter,
    pub messages: Counter,
    pub bytes: Counter,
    pub ticks: Counter,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Account {
    Site(Site),
    Peer(usize),
    /// With no arguments.
    Collective(Call),
}

type Entry = (Account, &'static Counters);

struct Ledger {
    recent: [Cell<Option<Entry>>; RECENT],
    all: Cell<FxHashMap<Account, &'static Counters>>,
}

/// The counters of all threads.
static OPENED: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
/// The ledgers of threads that have ended, for new ones to go on with.
static SPARE: Mutex<Vec<&'static mut Ledger>> = Mutex::new(Vec::new());

/// Hands the thread's ledger on when it ends.
struct Lease;

thread_local! {
    static LEDGER: Cell<*mut Ledger> = const { Cell::new(std::ptr::null_mut()) };
    static LEASE: Lease = const { Lease };
}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: the ledger was leaked, and this thread has just given up the only pointer to it.
        os::lock(&SPARE).extend(unsafe { LEDGER.take().as_mut() });
    }
}

#[inline]
fn find(account: Account, hash: u64) -> &'static Counters {
    let place = (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % RECENT;
    // SAFETY: the ledger is this thread's alone.
    match unsafe { LEDGER.get().as_ref() }.and_then(|ledger| ledger.recent[place].get()) {
        Some((recent, counters)) if recent == account => counters,
        _ => look_up(account, place),
    }
}

#[cold]
fn look_up(account: Account, place: usize) -> &'static Counters {
    let _errno = os::keep_errno();
    if LEDGER.get().is_null() {
        let new =
            || Box::leak(Box::new(Ledger { recent: [const { Cell::new(None) }; _], all: Cell::default() }));
        LEDGER.set(os::lock(&SPARE).pop().unwrap_or_else(new));
        // In an exit handler the lease is gone, and the thread keeps the ledger.
        _ = LEASE.try_with(|_| ());
    }
    // SAFETY: the ledger is this thread's alone.
    let ledger = unsafe { &*LEDGER.get() };
    let mut all = ledger.all.take();
    let counters = *all.entry(account).or_insert_with(|| {
        let counters = Box::leak(Box::default());
        os::lock(&OPENED).push((account, counters));
        counters
    });
    ledger.all.set(all);
    ledger.recent[place].set(Some((account, counters)));
    counters
}

#[inline]
pub fn of_site(site: Site) -> &'static Counters {
    find(Account::Site(site), site.to_word())
}

pub fn of_peer(owner: usize) -> &'static Counters {
    find(Account::Peer(owner), owner as u64)
}

#[inline]
pub fn of_collective(call: Call) -> &'static Counters {
    find(Account::Collective(call.with([0, 0])), call.initials())
}

/// An account appears once for each thread that used it.
pub fn totals() -> Vec<Entry> {
    os::lock(&OPENED).clone()
}
