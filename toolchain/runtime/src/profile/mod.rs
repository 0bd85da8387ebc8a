//! The profile: what each source line asked of other nodes, and how long the locale waited.
//!
//! Profiling changes nothing that is sent. Each hook here is one test of a flag when it is off. Accesses that
//! never reach the runtime are counted in bulk by `region::count`.

mod ledger;
mod merge;
mod save;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use pgas_abi::Wide;

use crate::collective::{self, Call};
use crate::net::{Kind, take_words};
use crate::{Site, job, region};

static IS_ON: AtomicBool = AtomicBool::new(false);
/// The two clocks, when the program started.
static START: OnceLock<(Instant, u64)> = OnceLock::new();

thread_local! {
    static IS_WAITING: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// A barrier on one machine takes little longer than a few calls of `clock_gettime`.
#[inline]
fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// A barrier. Locale 0 decides for all, since a launcher need not pass the variable to other hosts.
pub(crate) fn decide(call: Call) {
    if !collective::all(call, job::here() != 0 || !save::is_wanted()) {
        START.get_or_init(|| (Instant::now(), ticks()));
    }
}

/// Counts from here on, if a profile is wanted. What the runtime does to start is no part of it.
pub(crate) fn start() {
    IS_ON.store(START.get().is_some(), Relaxed);
}

/// A collective, once all locales are at their end.
pub(crate) fn finish() {
    let Some((instant, first_tick)) = START.get().filter(|_| !job::is_forked() && IS_ON.swap(false, Relaxed))
    else {
        return;
    };
    let seconds = instant.elapsed().as_secs_f64();
    let tick = seconds / ticks().saturating_sub(*first_tick).max(1) as f64;
    if let Some(profile) = merge::gather(&ledger::totals(), seconds, tick) {
        save::save(profile);
    }
}

/// Counts an access if any byte of it is on another node. `is_buffered` if it went through a region's buffers.
#[inline]
pub fn access(site: Site, at: Wide, bytes: u64, is_buffered: bool) {
    if is_on() && region::is_remote(at, bytes) {
        let counters = ledger::of_site(site);
        counters.accesses.add(1);
        counters.buffered.add(is_buffered.into());
    }
}

/// Counts remote accesses, or takes back some that were counted before they were made.
#[inline]
pub fn accesses(site: Site, count: i64) {
    if is_on() && count != 0 {
        ledger::of_site(site).accesses.add(count as u64);
    }
}

/// Counts the program's data on its way to or from an owner, or takes some back.
#[inline]
pub fn data(site: Site, owner: usize, bytes: i64) {
    if is_on() {
        ledger::of_site(site).bytes.add(bytes as u64);
        ledger::of_peer(owner).bytes.add(bytes as u64);
    }
}

/// Counts a request. `apart` is the size of its payload and of the room for its reply.
#[inline]
pub fn request(site: Site, owner: usize, message: &[u8], apart: usize) {
    if is_on() {
        count_request(site, owner, message, apart);
    }
}

fn count_request(site: Site, owner: usize, message: &[u8], apart: usize) {
    ledger::of_site(site).messages.add(1);
    ledger::of_peer(owner).messages.add(1);
    let bytes = match Kind::of(message) {
        Kind::Put => take_words::<2>(message).1.len(),
        Kind::Atomic => take_words::<4>(message).0[3] as usize,
        Kind::ReadShape => apart - region::wire::SHAPE_BYTES,
        Kind::Writes => return region::count::writes(owner, take_words::<1>(message).1),
        _ => apart,
    };
    data(site, owner, bytes as i64);
}

enum Cause {
    Data(Site),
    Collective(Call),
}

/// Times a wait until it is dropped.
pub struct Wait {
    cause: Cause,
    since: u64,
}

impl Wait {
    /// A wait within another is part of that one.
    #[inline]
    fn start(cause: impl FnOnce() -> Cause) -> Option<Self> {
        (is_on() && !IS_WAITING.replace(true)).then(|| Self { cause: cause(), since: ticks() })
    }

    #[inline]
    pub fn for_data(site: Site) -> Option<Self> {
        Self::start(|| Cause::Data(site))
    }

    #[inline]
    pub fn in_collective(call: Call) -> Option<Self> {
        Self::start(|| Cause::Collective(call))
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let waited = ticks().saturating_sub(self.since);
        let counters = match self.cause {
            Cause::Data(site) => ledger::of_site(site),
            Cause::Collective(call) => ledger::of_collective(call),
        };
        counters.ticks.add(waited);
        IS_WAITING.set(false);
    }
}
