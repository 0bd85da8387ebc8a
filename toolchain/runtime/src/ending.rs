//! How a job ends.
//!
//! Normally each locale waits in a last collective, and so serves its memory until all have finished. When the
//! job has to stop early, whoever finds the cause says it and tells the others, and each flushes its streams
//! from whichever thread hears first.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::time::Duration;
use std::{ptr, thread};

use crate::collective::{self, Call, End, Verdict};
use crate::job::{self, Job};
use crate::net::{self, Kind};
use crate::{Site, os};

/// The status of a job that the runtime stops.
const FAILURE: u8 = 1;

/// A locale that fails gives the others this long to reach a collective or their own end. Often all fail
/// together, and only one is to say why.
pub(crate) const GRACE: Duration = Duration::from_millis(500);
/// How long locales have to flush their streams once the job is stopping.
pub(crate) const FLUSH_TIME: Duration = Duration::from_secs(1);

static EXIT_STATUS: AtomicU8 = AtomicU8::new(0);
/// The last collective is over.
static FINISHED: AtomicBool = AtomicBool::new(false);
static TERMINATED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn flockfile(stream: *mut libc::FILE);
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
fn stop(status: u8, cause: Option<&dyn Display>) -> ! {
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
    cause.inspect(|cause| say(cause));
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
    let distances = (0..).map(|step| 1 << step).take_while(|&distance| distance < job.nodes());
    distances.map(|distance| job.node_starts[(job.node + distance) % job.nodes()])
}

fn let_one_thread_pass() {
    static PASSED: AtomicBool = AtomicBool::new(false);
    while PASSED.swap(true, SeqCst) {
        thread::sleep(Duration::MAX);
    }
}

/// Flushes every stream as `exit` does. Threads that still run can add nothing to standard output.
fn flush_for_good() {
    // SAFETY: plain stdio calls. glibc's `fcloseall` only flushes, and does not wait for a blocked reader.
    unsafe {
        flockfile(os::stdout);
        libc::fflush(os::stdout);
        fcloseall();
    }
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

/// Has `exit` note its status for the destructor. A handler that a shared object's constructor registers runs
/// too late for that, so this is repeated at later chances.
pub(crate) fn watch_exit() {
    extern "C" fn note(status: c_int, _: *mut c_void) {
        EXIT_STATUS.store(status as u8, SeqCst);
    }
    // SAFETY: the handler ignores its argument, and is never unloaded.
    unsafe { on_exit(note, ptr::null_mut()) };
}

#[inline]
pub(crate) fn watch_exit_once() {
    static ONCE: Once = Once::new();
    ONCE.call_once(watch_exit);
}

#[inline]
pub(crate) fn refuse_if_finished(call: Call) {
    if FINISHED.load(SeqCst) {
        fail(format_args!("{call} after this locale has finished"));
    }
}

/// The end of a locale that has returned from `main` or called `exit`.
pub(crate) extern "C" fn finish() {
    if EXIT_STATUS.load(SeqCst) == 0 && !job::is_forked() {
        collective::split::refuse_if_open("exit");
        crate::library::locks::watch_abandoned();
        crate::library::calls::settle_at_end();
    }
    end(End { status: EXIT_STATUS.load(SeqCst), quit: false });
}

/// `pgas_exit`
pub fn quit(status: u8) -> ! {
    end(End { status, quit: true });
    flush_for_good();
    os::exit_now(status.into())
}

/// Returns when all locales are at their end.
fn end(end: End) {
    let job = job::get();
    if job.locales == 1 || job::is_forked() || FINISHED.load(SeqCst) {
        return crate::profile::finish();
    }
    if end.quit || end.status != 0 {
        os::spawn("pgas grace", move || {
            thread::sleep(GRACE);
            if !FINISHED.load(SeqCst) {
                stop(end.status, Some(&describe(end, job.here)));
            }
        });
    }
    // SAFETY: a plain stdio call.
    unsafe { libc::fflush(os::stdout) };
    let Some(verdict) = collective::last_round(end) else { stop(end.status, Some(&describe(end, job.here))) };
    let (Some(_), Some(worst)) = (verdict.least.call.end(), verdict.greatest.call.end()) else {
        disagree(&verdict)
    };
    crate::profile::finish();
    if job.here == verdict.greatest.locale && (worst.status != 0 || !verdict.agrees()) {
        say(describe(worst, job.here));
    }
    if worst.status != 0 && job.mpi.is_some() {
        // The launcher kills the rest as soon as one has failed.
        // SAFETY: as in `flush_for_good`.
        unsafe { fcloseall() };
    }
    leave();
}

/// All locales do this together.
fn leave() {
    let job = job::get();
    FINISHED.store(true, SeqCst);
    job.board.finished(job.here - job.mates.start).store(true, SeqCst);
    if let Some(backend) = job.mpi {
        net::close();
        // SAFETY: no other thread can reach the back end now.
        crate::leaks::excusing_mpi(|| unsafe { (backend.finish)() });
    }
}

fn describe(end: End, locale: usize) -> String {
    match end {
        End { status, quit: true } => format!("locale {locale} called pgas_exit({status})"),
        End { status, quit: false } => format!("locale {locale} exited with status {status}"),
    }
}

/// Every locale comes here from a round in which the calls differed.
#[cold]
pub(crate) fn disagree(&Verdict { least, greatest }: &Verdict) -> ! {
    let (status, cause) = match greatest.call.end() {
        Some(end) if end.quit || end.status != 0 => (end.status, describe(end, greatest.locale)),
        Some(_) => {
            let (ended, waiting, call) = (greatest.locale, least.locale, least.call);
            (FAILURE, format!("locale {ended} ended while locale {waiting} waits for it in {call}"))
        }
        None => {
            let [first, second] =
                if least.locale < greatest.locale { [least, greatest] } else { [greatest, least] };
            let [first, second] =
                [first, second].map(|vote| format!("locale {} called {}", vote.locale, vote.call));
            (FAILURE, format!("mismatched collectives: {first}, but {second}"))
        }
    };
    let job = job::get();
    if job.mpi.is_some() && status == 0 {
        // A launcher would report an abort, even with this status.
        let_one_thread_pass();
        flush_for_good();
        if job.here == 0 {
            say(cause);
        }
        leave();
        os::exit_now(0);
    }
    // The first node speaks for all, once its leader has passed the verdict on.
    if job.node == 0 {
        stop(status, Some(&cause));
    }
    net::wait_until(Site::UNKNOWN, || false);
    unreachable!("the first node stops the job")
}
