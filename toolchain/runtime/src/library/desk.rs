//! Each locale's place in the node's shared memory, where others leave it work and wake it.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Site, ending, job, memory, net, os, profile};

/// A wait yields for about as long as waking takes, and then sleeps.
const YIELD_FOR: Duration = Duration::from_micros(50);
/// Not everything that is waited for rings a bell: a store from another node does not, nor a mismatch.
const NAP_BESIDE_CALLS: Duration = Duration::from_micros(500);
/// Only a failure elsewhere takes this long to notice.
const NAP: Duration = Duration::from_millis(100);

#[repr(C, align(128))]
pub struct Desk {
    /// The last letter to arrive, which leads to those before it.
    pub mail: AtomicU64,
    /// Letters that have arrived here and are not yet acknowledged.
    pub owed: AtomicU64,
    /// Wakes the thread that runs calls.
    pub mail_bell: Bell,
    /// Whether that thread has work.
    pub is_working: AtomicBool,
    /// Letters that are not yet acknowledged, by their origin.
    pub unfinished: [AtomicU64; 2],
    /// Wakes threads in [`wait_until`].
    pub bell: Bell,
    /// At the leader's desk, for even and odd split barriers.
    pub arrivals: [Arrivals; 2],
}

/// How often a locale of this node has arrived, and how often a whole node has.
#[repr(C)]
pub struct Arrivals {
    pub mates: AtomicU64,
    pub nodes: AtomicU64,
}

#[repr(C)]
pub struct Bell {
    rings: AtomicU32,
    sleepers: AtomicU32,
}

impl Bell {
    pub fn rings(&self) -> u32 {
        self.rings.load(SeqCst)
    }

    pub fn ring(&self) {
        self.rings.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) > 0 {
            os::wake_all(&self.rings);
        }
    }

    /// Returns at once if the bell has rung since `rings` was read.
    pub fn sleep(&self, rings: u32, limit: Option<Duration>) {
        self.sleepers.fetch_add(1, SeqCst);
        os::sleep_on(&self.rings, rings, limit);
        self.sleepers.fetch_sub(1, SeqCst);
    }
}

/// The desk of a locale on this node.
pub fn of(locale: usize) -> &'static Desk {
    static START: LazyLock<usize> = LazyLock::new(|| {
        let bytes = (job::get().mates.len() * size_of::<Desk>()).next_multiple_of(os::PAGE);
        memory::map_for_good(memory::DESKS, bytes)
            .unwrap_or_else(|error| ending::fail(format_args!("cannot map shared memory: {error}")))
    });
    let mates = &job::get().mates;
    assert!(mates.contains(&locale));
    // SAFETY: there is room for each locale of the node, and zeros are valid.
    unsafe { &*(*START as *const Desk).add(locale - mates.start) }
}

pub fn own() -> &'static Desk {
    of(job::here())
}

/// Waits, and leaves the core to the thread that runs calls whenever that has work.
pub fn wait_until(mut done: impl FnMut() -> bool) {
    let _errno = os::keep_errno();
    let _wait = profile::Wait::for_data(Site::UNKNOWN);
    let desk = own();
    let mut since = None;
    let has_work = || desk.is_working.load(SeqCst) || desk.mail.load(SeqCst) != 0;
    loop {
        let rings = desk.bell.rings();
        if done() {
            return;
        }
        if has_work() {
            if job::is_networked() {
                net::poll();
            }
            desk.bell.sleep(rings, Some(NAP_BESIDE_CALLS));
        } else if job::is_networked() {
            net::wait_until(Site::UNKNOWN, || done() || has_work());
        } else if since.get_or_insert_with(Instant::now).elapsed() < YIELD_FOR {
            thread::yield_now();
        } else {
            desk.bell.sleep(rings, Some(NAP));
            refuse_if_mail_is_lost();
        }
    }
}

/// Whoever sent a letter to a locale that has vanished would wait for it for ever.
fn refuse_if_mail_is_lost() {
    let is_lost = |&mate: &usize| job::has_vanished(mate) && of(mate).owed.load(SeqCst) > 0;
    if let Some(mate) = job::get().mates.clone().find(is_lost) {
        ending::fail(format_args!("a remote call to locale {mate}, whose process has gone"));
    }
}
