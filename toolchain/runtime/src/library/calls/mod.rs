//! Remote calls.
//!
//! Calls travel in *letters*, which a locale's own thread for calls runs one at a time. A letter is
//! acknowledged when it has run, and every collective first waits for this locale's letters. Calls that calls
//! make are covered by Dijkstra and Scholten's scheme: while a locale has any under way, it holds back the
//! acknowledgement of the letter that set it to work.
//!
//! | Module | Job |
//! |---|---|
//! | `outbox` | gathers each thread's calls by locale |
//! | `function` | names a function so that another process can find it |
//! | `mail` | the format of letters, and their way there and back |
//! | `runner` | the threads that run them |

mod function;
mod mail;
mod outbox;
mod runner;

use std::ffi::c_int;
use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

pub use function::Function;
pub(crate) use mail::{receive_letter, receive_receipt};
pub use outbox::{Cursor, start_run};
pub(crate) use runner::{start, wait_aside};

use self::mail::{Answer, Draft, Origin};
use super::{checked_locale, desk, given, given_mut, shared_object};
use crate::segment::plain_address;
use crate::{Site, api, ending, os};

/// Whether this locale has made a call or run one.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

pub unsafe extern "C" fn on(
    locale: c_int,
    function: Function,
    payload: *const u8,
    bytes: usize,
    result: *mut u8,
    result_bytes: usize,
) {
    let _errno = os::keep_errno();
    let locale = checked_locale(locale, "pgas_on");
    outbox::flush_own_to(locale);
    let answer = shared_object(size_of::<Answer>().saturating_add(result_bytes));
    let mut draft = Draft::new(runner::origin(), answer, result_bytes);
    // SAFETY: the program gives this many bytes.
    draft.add(function, bytes, 1, unsafe { given(payload, bytes) });
    draft.send(locale);
    let place = plain_address::<Answer>(answer);
    // SAFETY: the program gives room for the result. The answer is live until it is freed here, and its result
    // has been written when it says so.
    unsafe {
        wait_aside(|| (*place).is_there.load(SeqCst));
        given_mut(result, result_bytes).copy_from_slice(given(place.add(1).cast(), result_bytes));
    }
    api::free_at(answer, Site::UNKNOWN);
}

pub extern "C" fn on_wait() {
    settle("pgas_on_wait()");
}

/// Waits for every call that this locale's program has made, and for those that they make.
#[inline]
pub(crate) fn settle(before: impl Display) {
    #[cold]
    fn wait(before: &dyn Display) {
        if is_in_call() {
            ending::fail(format_args!("{before} inside a remote call"));
        }
        let _errno = os::keep_errno();
        outbox::flush_program();
        desk::wait_until(|| Origin::Program.unfinished() == 0);
    }
    if IS_IN_USE.load(Relaxed) {
        wait(&before);
    }
}

/// The same for a locale that ends well.
pub(crate) fn settle_at_end() {
    if !is_in_call() {
        settle("exit");
    }
}

/// Whether this thread is running a remote call.
pub(crate) fn is_in_call() -> bool {
    runner::origin() == Origin::Call
}
