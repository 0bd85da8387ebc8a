//! Runs a job on one machine. The process that the user started forks the locales, and stays to watch them:
//! it passes signals on, ends the job if one dies, and exits with the job's status.

use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;
use std::{io, ptr};

use super::signals;
use crate::collective::{Board, Call, End};
use crate::{ending, os};

const PASSED_ON: [c_int; 6] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2];

/// Returns in each locale, with its number.
pub fn fork_locales(locales: usize, board: Board) -> usize {
    let (watched, mask) = os::block_signals(PASSED_ON.into_iter().chain([libc::SIGCHLD]));
    // If SIGCHLD were ignored, the locales' statuses would be lost.
    let on_child = signals::action(libc::SIGCHLD);
    signals::set_action(
        libc::SIGCHLD,
        &libc::sigaction { sa_sigaction: libc::SIG_DFL, sa_flags: 0, ..on_child },
    );
    let mut supervisor = Supervisor { board, running: Vec::new(), status: 0, signal: None, deadline: None };
    // SAFETY: plain calls. The program has not started, so the child has all the threads that matter.
    unsafe {
        libc::fflush(ptr::null_mut());
        let parent = libc::getpid();
        for locale in 0..locales {
            match libc::fork() {
                0 => {
                    os::configure(libc::PR_SET_PDEATHSIG, libc::SIGKILL as u64);
                    if libc::getppid() != parent {
                        os::die_of(libc::SIGKILL);
                    }
                    signals::set_action(libc::SIGCHLD, &on_child);
                    os::set_signal_mask(&mask);
                    return locale;
                }
                -1 => {
                    supervisor
                        .stop(1, &format!("cannot start locale {locale}: {}", io::Error::last_os_error()));
                    break;
                }
                process => supervisor.running.push((process, locale)),
            }
        }
    }
    supervisor.watch(&watched)
}

struct Supervisor {
    board: Board,
    running: Vec<(libc::pid_t, usize)>,
    status: u8,
    /// What killed the locale whose death stopped the job.
    signal: Option<c_int>,
    /// When to kill the locales that have not stopped.
    deadline: Option<Instant>,
}

impl Supervisor {
    fn watch(mut self, watched: &libc::sigset_t) -> ! {
        while !self.running.is_empty() {
            if self.board.stop_status().is_some() {
                self.deadline.get_or_insert_with(|| Instant::now() + ending::FLUSH_TIME);
            }
            let limit = self.deadline.map(|deadline| deadline.duration_since(Instant::now()));
            match os::wait_for_signal(watched, limit).map(|info| (info.si_signo, info.si_code)) {
                Ok((libc::SIGCHLD, _)) => self.reap(),
                // The terminal has sent Ctrl-C to the locales too.
                Ok((libc::SIGINT | libc::SIGQUIT, libc::SI_KERNEL)) => {}
                Ok((signal, _)) => self.send(signal),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => {
                    self.send(libc::SIGKILL);
                    self.deadline = Some(Instant::now() + ending::FLUSH_TIME);
                }
            }
        }
        if let Some(signal) = self.signal {
            // The locale's core dump is the one that matters.
            os::configure(libc::PR_SET_DUMPABLE, 0);
            os::die_of(signal);
        }
        os::exit_now(self.board.stop_status().unwrap_or(self.status).into())
    }

    fn send(&self, signal: c_int) {
        for &(process, _) in &self.running {
            // SAFETY: the process is a child that we have not reaped.
            unsafe { libc::kill(process, signal) };
        }
    }

    fn reap(&mut self) {
        let mut status = 0;
        // SAFETY: the place is valid for the call.
        while let process @ 1.. = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            if let Some(index) = self.running.iter().position(|&(running, _)| running == process) {
                let (_, locale) = self.running.swap_remove(index);
                self.ended(locale, status);
            }
        }
    }

    fn ended(&mut self, locale: usize, wait_status: c_int) {
        let status = libc::WEXITSTATUS(wait_status) as u8;
        if libc::WIFSIGNALED(wait_status) {
            let signal = libc::WTERMSIG(wait_status);
            if self.board.announce_stop(128 + signal as u8) {
                self.signal = Some(signal);
                // A reader such as `head` has all that it wants.
                if signal != libc::SIGPIPE {
                    ending::say(signals::obituary(locale, signal));
                }
            }
        } else if self.board.finished(locale).load(SeqCst) {
            self.status = self.status.max(status);
        } else if status != 0 {
            self.stop(status, &format!("locale {locale} exited with status {status}"));
        } else if self.board.stop_status().is_none() {
            // It left by `_exit` or `exec`. Its memory is still there.
            self.board.post_for(locale, Call::ending(End { status, quit: false }));
        }
    }

    fn stop(&self, status: u8, cause: &str) {
        if self.board.announce_stop(status) {
            ending::say(cause);
        }
    }
}
