//! The threads that run other locales' calls.
//!
//! Only the one that has the *turn* runs anything. A call that has to wait gives up the turn, and another
//! thread takes over, since what it waits for may need a later call. A thread sends what its calls have
//! gathered before it gives up the turn.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, Once};

use super::mail::{self, Head, Letter, Origin};
use super::{IS_IN_USE, outbox};
use crate::library::desk;
use crate::{job, net, os};

/// Threads beyond this many that have nothing to wait for end.
const MOST_SPARE: usize = 2;

struct Work {
    letters: VecDeque<Letter>,
    /// Letters that have been begun and not finished.
    begun: usize,
    /// The letter that set this locale to work, whose acknowledgement is the last.
    first: Option<Head>,
}

static TURN: Mutex<Work> = Mutex::new(Work { letters: VecDeque::new(), begun: 0, first: None });
/// Threads that are not in a call that waits.
static SPARE: AtomicUsize = AtomicUsize::new(1);
/// Calls whose wait is over, and that want the turn back.
static RETURNING: AtomicUsize = AtomicUsize::new(0);
static MAY_RUN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_RUNNER: Cell<bool> = const { Cell::new(false) };
    /// The turn, while a call runs.
    static LENT: Cell<Option<MutexGuard<'static, Work>>> = const { Cell::new(None) };
}

/// Whose calls this thread makes.
pub fn origin() -> Origin {
    if IS_RUNNER.get() { Origin::Call } else { Origin::Program }
}

/// Lets calls run from now on. Only this process can start its thread, so a locale with mates does so now.
pub fn start() {
    MAY_RUN.store(true, SeqCst);
    if job::get().mates.len() > 1 || job::is_networked() && desk::own().mail.load(SeqCst) != 0 {
        summon();
    }
}

pub fn summon() {
    static FIRST: Once = Once::new();
    if MAY_RUN.load(SeqCst) {
        FIRST.call_once(spawn);
    }
}

fn spawn() {
    os::spawn("pgas calls", || {
        IS_RUNNER.set(true);
        net::helper::ask_to_run_promptly();
        loop {
            let rings = desk::own().mail_bell.rings();
            work();
            if SPARE.fetch_update(SeqCst, SeqCst, |spare| (spare > MOST_SPARE).then(|| spare - 1)).is_ok() {
                return;
            }
            desk::own().mail_bell.sleep(rings, None);
        }
    });
}

/// Runs letters until there are none, or a call wants the turn back.
fn work() {
    let mut turn = os::lock(&TURN);
    let desk = desk::own();
    desk.is_working.store(true, SeqCst);
    while RETURNING.load(SeqCst) == 0 {
        turn.letters.extend(mail::collect());
        let Some(letter) = turn.letters.pop_front() else { break };
        IS_IN_USE.store(true, Relaxed);
        let head = letter.head();
        let is_first = turn.first.is_none();
        turn.first.get_or_insert(head);
        turn.begun += 1;
        LENT.set(Some(turn));
        let result = letter.run();
        turn = LENT.take().expect("a call takes its turn back");
        turn.begun -= 1;
        let acknowledges = !is_first || turn.take_first_if_done().is_some();
        if acknowledges || result.is_some() {
            head.send_receipt(result.as_deref(), acknowledges);
        }
        if job::is_networked() {
            net::poll();
        }
    }
    outbox::flush_own();
    if let Some(first) = turn.take_first_if_done() {
        first.send_receipt(None, true);
    }
    desk.is_working.store(false, SeqCst);
    desk.bell.ring();
}

impl Work {
    fn take_first_if_done(&mut self) -> Option<Head> {
        self.first.take_if(|_| self.begun == 0 && Origin::Call.unfinished() == 0 && outbox::is_own_empty())
    }
}

/// Waits, and if this is a call, lets other calls run meanwhile.
pub fn wait_aside(done: impl FnMut() -> bool) {
    if origin() == Origin::Program {
        return desk::wait_until(done);
    }
    let _errno = os::keep_errno();
    let desk = desk::own();
    outbox::flush_own();
    if SPARE.fetch_update(SeqCst, SeqCst, |spare| (spare > 1).then(|| spare - 1)).is_err() {
        spawn();
    }
    desk.is_working.store(false, SeqCst);
    drop(LENT.take());
    desk.mail_bell.ring();
    desk::wait_until(done);
    RETURNING.fetch_add(1, SeqCst);
    LENT.set(Some(os::lock(&TURN)));
    RETURNING.fetch_sub(1, SeqCst);
    SPARE.fetch_add(1, SeqCst);
    desk.is_working.store(true, SeqCst);
}
