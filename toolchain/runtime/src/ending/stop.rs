//! Stops a job early. Whoever finds the cause says it and tells the others, and each flushes its streams from
//! whichever thread hears first.

use std::ffi::c_int;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use super::FINISHED;
use crate::job::{self, Job};
use crate::net::{self, Kind};
use crate::os;

/// The status of a job that the runtime stops.
pub(super) const FAILURE: u8 = 1;

/// How long locales have to flush their streams once the job is stopping.
pub(crate) const FLUSH_TIME: Duration = Duration::from_secs(1);

static TERMINATED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn fcloseall() -> c_int;
}

pub(crate) fn say(message: impl Display) {
    os::write_error(&format!("pgas: {message}\n"));
}

/// Stops the job because of something that this locale did.
#[cold]
pub fn fail(cause: impl Display) -> ! {
    match job::try_get() {
        Some(job) => stop(FAILURE, Some(&format_args!("locale {}: {cause}", job.here))),
        None => stop(FAILURE, Some(&cause)),
    }
}

/// Stops the job, unless it is over, because `holder` has ended with a lock that `waiter` wants.
pub(crate) fn abandon_lock(holder: usize, waiter: usize) {
    if !FINISHED.load(SeqCst) {
        let cause =
            format!("locale {holder} ended while it holds a pgas_mutex that locale {waiter} waits for");
        stop(FAILURE, Some(&cause));
    }
}

/// Stops this locale because another has stopped the job.
pub(crate) fn obey(status: u8) -> ! {
    stop(status, None)
}

/// Of the locales on a node that come with a cause, only the first says it.
pub(super) fn stop(status: u8, cause: Option<&dyn Display>) -> ! {
    let job = job::try_get().filter(|_| !job::is_forked());
    if job.is_some() {
        let_one_thread_pass();
    }
    let first = job.is_none_or(|job| job.board.announce_stop(status));
    let mpi = job.filter(|_| !FINISHED.load(SeqCst)).and_then(|job| Some((job, job.mpi?)));
    if let Some((job, backend)) = mpi.filter(|_| first) {
        let notice = net::message(Kind::Stop, &[status.into()]).leak();
        for peer in leaders_to_tell(job) {
            // SAFETY: the notice is static now.
            unsafe { (backend.alert)(notice.as_ptr(), notice.len(), peer as u32) };
        }
    }
    flush_for_good();
    let cause = cause.filter(|_| first);
    if let Some(cause) = cause {
        say(cause);
    }
    if let Some((_, backend)) = mpi {
        // MPICH's launcher drops what it has not read when a process aborts.
        os::wait_until_output_is_read(FLUSH_TIME);
        // SAFETY: both may be called from any thread.
        unsafe {
            (backend.muster)(FLUSH_TIME.as_secs_f64());
            if cause.is_none() {
                // The launcher should hear from the locale that found the cause.
                thread::sleep(3 * FLUSH_TIME);
            }
            (backend.abort)(status.into());
        }
    }
    os::exit_now(status.into())
}

/// The nodes that are a power of two further on. Each passes the notice on likewise.
fn leaders_to_tell(job: &Job) -> impl Iterator<Item = usize> {
    job.hops().map(|distance| job.node_starts[(job.node + distance) % job.nodes()])
}

pub(super) fn let_one_thread_pass() {
    static PASSED: AtomicBool = AtomicBool::new(false);
    while PASSED.swap(true, SeqCst) {
        thread::sleep(Duration::MAX);
    }
}

/// Flushes every stream as `exit` does. Threads that still run can add nothing to standard output.
pub(super) fn flush_for_good() {
    // SAFETY: plain stdio calls.
    unsafe {
        os::flockfile(os::stdout);
        libc::fflush(os::stdout);
    }
    flush_streams();
}

pub(super) fn flush_streams() {
    // SAFETY: glibc's `fcloseall` only flushes, and does not wait for a blocked reader.
    unsafe { fcloseall() };
}

/// The helper thread's sleep, which ends this locale if the job is stopping.
pub(crate) fn nap(limit: Option<Duration>) {
    let job = job::get();
    // The wake-up for SIGTERM can come just before the sleep.
    job.board.nap(limit.or(job.mpi.map(|_| FLUSH_TIME)));
    if TERMINATED.load(SeqCst) {
        flush_for_good();
        os::die_of(libc::SIGTERM);
    }
    if let Some(status) = job.board.stop_status() {
        obey(status);
    }
}

/// A launcher ends a job with SIGTERM. This has the helper thread flush the streams first.
pub(crate) extern "C" fn on_terminate(signal: c_int) {
    if job::is_forked() || TERMINATED.swap(true, SeqCst) {
        os::die_of(signal);
    }
    let _errno = os::keep_errno();
    job::get().board.rouse();
}
