//! The thread that answers for a locale while it computes, and ends it when the job stops.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::engine::Activity;
use super::wait::has_waiter;
use crate::{ending, job, os};

/// Each wake-up takes 20 to 50 µs from the computing thread: this makes that 2 to 4%, and an answer under 2 ms.
pub(super) const LONGEST_NAP: Duration = Duration::from_micros(1200);
/// The first nap after some work. They double from there.
const SHORTEST_NAP: Duration = Duration::from_micros(40);
/// A peer that walks a list asks again within a round trip, so the helper stays for a few.
const LINGER: Duration = Duration::from_micros(40);
/// A loop that polled this recently will do so again, at less cost than a switch to the helper.
const POLLS_WITHIN: Duration = Duration::from_micros(250);

static LAST_POLL: Mutex<Option<Instant>> = Mutex::new(None);

/// Tells the helper that one of the program's threads is serving requests as it computes.
pub(super) fn note_poll() {
    *os::lock(&LAST_POLL) = Some(Instant::now());
}

fn has_poller() -> bool {
    os::lock(&LAST_POLL).is_some_and(|last| last.elapsed() < POLLS_WITHIN)
}

pub fn start() {
    os::spawn("pgas helper", || {
        if !job::is_networked() {
            loop {
                ending::nap(None);
            }
        }
        ask_to_run_promptly();
        let mut nap = LONGEST_NAP;
        loop {
            ending::nap(Some(nap));
            if has_waiter() || has_poller() {
                nap = LONGEST_NAP;
                continue;
            }
            nap = match super::drain() {
                Activity::Served => {
                    linger();
                    SHORTEST_NAP
                }
                Activity::Idle | Activity::Waiting | Activity::Finished if has_waiter() => LONGEST_NAP,
                Activity::Finished => SHORTEST_NAP,
                Activity::Waiting if super::is_awaited() => SHORTEST_NAP,
                Activity::Idle | Activity::Waiting => (2 * nap).min(LONGEST_NAP),
            };
        }
    });
}

fn linger() {
    let mut last = Instant::now();
    while last.elapsed() < LINGER && !has_waiter() {
        match super::try_poll() {
            Some(Activity::Served) => last = Instant::now(),
            Some(_) => {}
            None => return,
        }
    }
}

/// A short time slice lets this thread take the core as soon as it wakes. Kernels before 6.12 ignore it.
pub fn ask_to_run_promptly() {
    const SLICE_NANOSECONDS: u64 = 100_000;
    // SAFETY: the attributes are plain integers, and valid for the calls, which touch only this thread.
    unsafe {
        let (mut attributes, size) = (std::mem::zeroed::<libc::sched_attr>(), size_of::<libc::sched_attr>());
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0 {
            attributes.sched_runtime = SLICE_NANOSECONDS;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
    os::configure(libc::PR_SET_TIMERSLACK, 1000);
}
