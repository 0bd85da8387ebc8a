//! The split barrier.
//!
//! Its end must not wait for another locale's end, so it cannot be a round, whose steps need the leaders.
//! Locales count their arrivals instead, and the last of a node tells every other node. It takes a round's
//! number all the same: any other call with that number is a mismatch.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{Call, ROUNDS, Verdict, nodes};
use crate::library::desk::{self, Arrivals};
use crate::net::{self, Kind};
use crate::{ending, job, os, profile};

const BEGIN: Call = Call::new("pgas_barrier_begin()");

static IS_OPEN: AtomicBool = AtomicBool::new(false);
static ENDED: AtomicU64 = AtomicU64::new(0);

#[inline]
pub(crate) fn refuse_if_open(action: impl std::fmt::Display) {
    if IS_OPEN.load(Relaxed) {
        ending::fail(format_args!("{action} between pgas_barrier_begin and pgas_barrier_end"));
    }
}

/// The counts for barriers of this one's parity. Nobody can be two barriers ahead.
fn arrivals(barrier: u64) -> &'static Arrivals {
    &desk::of(job::get().mates.start).arrivals[barrier as usize % 2]
}

/// Notes that a node has arrived.
pub(crate) fn count_node(barrier: u64) {
    arrivals(barrier).nodes.fetch_add(1, SeqCst);
    job::get().mates.clone().for_each(|mate| desk::of(mate).bell.ring());
}

pub extern "C" fn begin() {
    let _errno = os::keep_errno();
    let job = job::get();
    super::prepare(BEGIN);
    IS_OPEN.store(true, Relaxed);
    let mut rounds = os::lock(&ROUNDS);
    let barrier = ENDED.load(Relaxed);
    rounds.last = rounds.last.wrapping_add(1);
    job.board.post(job.seat(), rounds.last, BEGIN, &[]);
    if (arrivals(barrier).mates.fetch_add(1, SeqCst) + 1).is_multiple_of(job.mates.len() as u64) {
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
    let round = os::lock(&ROUNDS).last;
    let barrier = ENDED.fetch_add(1, Relaxed);
    let all_nodes = (barrier / 2 + 1) * job::get().nodes() as u64;
    let _wait = profile::Wait::in_collective(const { Call::new("pgas_barrier_end()") });
    desk::wait_until(|| {
        refuse_if_mismatched(round);
        arrivals(barrier).nodes.load(SeqCst) == all_nodes
    });
}

/// Stops the job if a mate or another node has made some other call in this barrier's round.
fn refuse_if_mismatched(round: u32) {
    let job = job::get();
    let mut verdict = Verdict::of(BEGIN, job.here);
    if let Some(theirs) = nodes::verdict_in_mail(round) {
        verdict.merge(&theirs);
    }
    for (seat, mate) in job.mates.clone().enumerate() {
        if job.board.is_posted(seat, round) {
            verdict.merge(&Verdict::of(*job.board.read(seat, round).0, mate));
        }
    }
    if let Some(other) = [verdict.least, verdict.greatest].into_iter().find(|vote| vote.call != BEGIN) {
        let action =
            other.call.end().map_or_else(|| format!("called {}", other.call), |_| "ended".to_owned());
        ending::fail(format_args!(
            "mismatched collectives: this is a split barrier, but locale {} {action}",
            other.locale
        ));
    }
}
