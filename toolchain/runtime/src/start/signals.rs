//! Under a launcher, which knows only ranks: says which locale crashed, and flushes streams on SIGTERM.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use crate::{ending, job, os};

const CRASHES: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];

/// For each crash: what to say, and the action of MPI or a sanitizer that was there before.
static REPORTS: OnceLock<[(String, libc::sigaction); CRASHES.len()]> = OnceLock::new();

pub fn obituary(locale: usize, signal: c_int) -> String {
    // SAFETY: `strsignal` gives a C string for any number.
    let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
    format!("locale {locale} was killed by signal {signal} ({name})")
}

pub fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and this only reads the current one.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

pub fn set_action(signal: c_int, action: &libc::sigaction) {
    // SAFETY: callers give an action that was in place before, or a handler of the type that its flags say.
    unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
}

/// Lets the handler run when this thread's stack has overflowed. A sanitizer may have seen to that already.
fn reserve_stack() {
    /// Several times the largest signal frame, which is 11 KB with AMX.
    const BYTES: usize = 64 << 10;
    // SAFETY: zeros are a valid `stack_t`, and the new stack is never freed.
    unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        if stack.ss_flags & libc::SS_DISABLE != 0 {
            let ss_sp = vec![0u8; BYTES].leak().as_mut_ptr().cast();
            libc::sigaltstack(&libc::stack_t { ss_sp, ss_flags: 0, ss_size: BYTES }, ptr::null_mut());
        }
    }
}

pub fn watch(here: usize) {
    reserve_stack();
    REPORTS.get_or_init(|| {
        CRASHES.map(|signal| (format!("pgas: {}\n", obituary(here, signal)), action(signal)))
    });
    for signal in CRASHES {
        let (sa_sigaction, sa_flags) = (on_crash as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
        set_action(signal, &libc::sigaction { sa_sigaction, sa_flags, ..action(signal) });
    }
    let before = action(libc::SIGTERM);
    if before.sa_sigaction == libc::SIG_DFL {
        let sa_sigaction = ending::on_terminate as *const () as usize;
        set_action(libc::SIGTERM, &libc::sigaction { sa_sigaction, sa_flags: libc::SA_RESTART, ..before });
    }
}

extern "C" fn on_crash(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    let index = CRASHES.iter().position(|&crash| crash == signal);
    let Some((reports, index)) = REPORTS.get().zip(index) else { os::die_of(signal) };
    let (report, before) = &reports[index];
    if !job::is_forked() {
        os::write_error(report);
    }
    // A fault happens again on return, for the earlier action to see. A signal that was sent does not.
    set_action(signal, before);
    if info.si_code <= 0 {
        // SAFETY: `raise` has no preconditions.
        unsafe { libc::raise(signal) };
    }
}
