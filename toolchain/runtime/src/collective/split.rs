//! The split barrier.
//!
//! Its end must not wait for another locale's end, so it cannot be a round, whose steps need the leaders.
//! Locales count their arrivals instead, and the last of a node tells every other node. It takes a round's
//! number all the same: any other call with that number is a mismatch.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{Call, ROUNDS, Verdict, nodes};
use crate::library::{calls, desk};
use crate::net::{self, Kind};
use crate::{ending, job, os};

const BEGIN: Call = Call::new("pgas_barrier_begin()");

static IS_OPEN: AtomicBool = AtomicBool::new(false);
static ENDED: AtomicU64 = AtomicU64::new(0);

#[inline]
pub(crate) fn refuse_if_open(action: impl std::fmt::Display) {
    if IS_OPEN.load(Relaxed) {
        ending::fail(format_args!("{action} between pgas_barrier_begin and pgas_barrier_end"));
    }
}

/// How often this node's locales, and whole nodes, have arrived at barriers of this one's parity. Nobody can
/// be two barriers ahead.
fn arrivals(barrier: u64) -> &'static [AtomicU64; 2] {
    &desk::of(job::get().mates.start).arrivals[barrier as usize % 2]
}

/// Notes that a node has arrived.
pub(crate) fn count_node(barrier: u64) {
    arrivals(barrier)[1].fetch_add(1, SeqCst);
    job::get().mates.clone().for_each(|mate| desk::of(mate).bell.ring());
}

pub extern "C" fn begin() {
    let (_errno, job) = (os::keep_errno(), job::get());
    job::refuse_if_forked("take part in a collective");
    ending::refuse_if_finished(BEGIN);
    refuse_if_open(BEGIN);
    calls::settle(BEGIN);
    IS_OPEN.store(true, Relaxed);
    let (mut rounds, barrier) = (os::lock(&ROUNDS), ENDED.load(Relaxed));
    rounds.last = rounds.last.wrapping_add(1);
    job.board.post(job.here - job.mates.start, rounds.last, BEGIN, &[]);
    if (arrivals(barrier)[0].fetch_add(1, SeqCst) + 1).is_multiple_of(job.mates.len() as u64) {
        count_node(barrier);
        for node in (0..job.nodes()).filter(|&node| node != job.node) {
            net::post(job.node_starts[node], net::message(Kind::Arrival, &[barrier]));
        }
    }
}

pub extern "C" fn end() {
    if !IS_OPEN.swap(false, Relaxed) {
        ending::fail("pgas_barrier_end without pgas_barrier_begin");
    }
    let (job, round, barrier) = (job::get(), os::lock(&ROUNDS).last, ENDED.fetch_add(1, Relaxed));
    let _wait = crate::profile::Wait::in_collective(const { Call::new("pgas_barrier_end()") });
    desk::wait_until(|| {
        let mut verdict = nodes::verdict_in_mail(round).unwrap_or(Verdict::of(BEGIN, job.here));
        verdict.merge(&Verdict::of(BEGIN, job.here));
        for (seat, mate) in
            job.mates.clone().enumerate().filter(|&(seat, _)| job.board.is_posted(seat, round))
        {
            verdict.merge(&Verdict::of(*job.board.read(seat, round).0, mate));
        }
        if let Some(other) = [verdict.least, verdict.greatest].into_iter().find(|vote| vote.call != BEGIN) {
            let action =
                other.call.end().map_or_else(|| format!("called {}", other.call), |_| "ended".to_owned());
            ending::fail(format_args!(
                "mismatched collectives: this is a split barrier, but locale {} {action}",
                other.locale
            ));
        }
        arrivals(barrier)[1].load(SeqCst) == (barrier / 2 + 1) * job.nodes() as u64
    });
}
