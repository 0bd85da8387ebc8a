//! How a job ends. Each locale waits in a last collective, and so serves its memory until all have finished.
//! If that cannot be, [`mod@stop`] takes over.

mod stop;

use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::time::Duration;
use std::{ptr, thread};

use self::stop::{FAILURE, flush_for_good, flush_streams, let_one_thread_pass, stop};
pub(crate) use self::stop::{FLUSH_TIME, abandon_lock, fail, nap, obey, on_terminate, say};
use crate::collective::{self, Call, End, Verdict};
use crate::library::{calls, locks};
use crate::{Site, job, leaks, net, os, profile};

/// A locale that fails gives the others this long to reach a collective or their own end. Often all fail
/// together, and only one is to say why.
pub(crate) const GRACE: Duration = Duration::from_millis(500);

static EXIT_STATUS: AtomicU8 = AtomicU8::new(0);
/// The last collective is over.
static FINISHED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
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
        locks::watch_abandoned();
        calls::settle_at_end();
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
        return profile::finish();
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
    profile::finish();
    if job.here == verdict.greatest.locale && (worst.status != 0 || !verdict.agrees()) {
        say(describe(worst, job.here));
    }
    if worst.status != 0 && job.mpi.is_some() {
        // The launcher kills the rest as soon as one has failed.
        flush_streams();
    }
    leave();
}

/// All locales do this together.
fn leave() {
    let job = job::get();
    FINISHED.store(true, SeqCst);
    job.board.finished(job.seat()).store(true, SeqCst);
    if let Some(backend) = job.mpi {
        net::close();
        // SAFETY: no other thread can reach the back end now.
        leaks::excusing_mpi(|| unsafe { (backend.finish)() });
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
