//! How a thread waits in a job with several nodes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use super::engine::Activity;
use crate::{Site, job, os};

/// Several round trips. By then another thread may have more use for the core.
const YIELD_AFTER: Duration = Duration::from_micros(50);
/// From here on a wait naps for a 200th of its length so far, and so overruns by no more than that.
const NAP_AFTER: Duration = Duration::from_millis(20);
const NAP_FRACTION: u32 = 200;

static WAITERS: AtomicUsize = AtomicUsize::new(0);

/// Whether one of the program's threads is serving requests as it waits.
pub(super) fn has_waiter() -> bool {
    WAITERS.load(Relaxed) > 0
}

/// Serves requests until `done`. Every wait for another node goes through here.
pub fn wait_until(site: Site, mut done: impl FnMut() -> bool) {
    let _errno = os::keep_errno();
    let _wait = crate::profile::Wait::for_data(site);
    WAITERS.fetch_add(1, Relaxed);
    let crowded = job::get().crowded;
    let mut idle_since = None;
    while !done() {
        match super::try_poll() {
            // The thread that has the engine may need this core.
            None => thread::yield_now(),
            Some(Activity::Finished | Activity::Served) => idle_since = None,
            Some(activity) => {
                let now = Instant::now();
                let idle = now - *idle_since.get_or_insert(now);
                if idle > NAP_AFTER && activity == Activity::Idle {
                    thread::sleep((idle / NAP_FRACTION).min(super::helper::LONGEST_NAP));
                } else if idle > YIELD_AFTER || crowded && !idle.is_zero() {
                    thread::yield_now();
                }
            }
        }
    }
    WAITERS.fetch_sub(1, Relaxed);
}
