//! Collectives, all on one primitive: a round in which every locale states its call and adds some bytes, and
//! gets everybody's bytes in the order of the locales. A round is a barrier, and stops the job if calls differ.

mod board;
mod call;
mod nodes;
pub(crate) mod split;

use std::sync::Mutex;

pub(crate) use board::Board;
pub use call::{Call, End, Verdict};
pub(crate) use nodes::deliver;

use crate::library::calls;
use crate::{Site, ending, job, net, os, profile};

/// The most bytes that all locales together may add to a round. It fits the cache, and gives the largest job a
/// word for each locale.
pub const MAX_ROUND: usize = 256 << 10;

struct Rounds {
    last: u32,
    gathered: Vec<u8>,
}

static ROUNDS: Mutex<Rounds> = Mutex::new(Rounds { last: 0, gathered: Vec::new() });

impl Rounds {
    /// Gives the verdict if the calls differ.
    #[inline]
    fn meet(&mut self, call: Call, mine: &[u8]) -> Result<(), Box<Verdict>> {
        let _wait = profile::Wait::in_collective(call);
        let job = job::get();
        let (board, seats, seat) = (job.board, job.mates.len(), job.seat());
        self.last = self.last.wrapping_add(1);
        let (round, gathered) = (self.last, &mut self.gathered);
        gathered.clear();
        board.post(seat, round, call, mine);

        let mut seen = 0;
        let full = || {
            while seen < seats && (seen == seat || board.is_posted(seen, round)) {
                seen += 1;
            }
            seen == seats
        };
        let is_networked = job.nodes() > 1;
        if !is_networked {
            board.wait_until(job.crowded, full);
        } else if seat > 0 {
            // The leader meets the other nodes, and posts the outcome in the seat after the last.
            net::wait_until(Site::UNKNOWN, || board.is_posted(seats, round));
            let (verdict, data) = Verdict::read(board.read(seats, round).1);
            gathered.extend_from_slice(data);
            return if verdict.agrees() { Ok(()) } else { Err(verdict.into()) };
        } else if seats > 1 {
            net::wait_until(Site::UNKNOWN, full);
        }

        let mut agrees = true;
        for other in 0..seats {
            let (theirs, data) = if other == seat { (&call, mine) } else { board.read(other, round) };
            agrees &= *theirs == call;
            if agrees && !data.is_empty() {
                gathered.extend_from_slice(data);
            }
        }
        if agrees && !is_networked {
            return Ok(());
        }
        self.reach_verdict(call)
    }

    /// Works out the verdict in full: for the other nodes, or to say how this node's calls differ.
    fn reach_verdict(&mut self, call: Call) -> Result<(), Box<Verdict>> {
        let job = job::get();
        let (board, seats, round) = (job.board, job.mates.len(), self.last);
        let mut verdict = Verdict::of(call, job.here);
        for (seat, locale) in job.mates.clone().enumerate() {
            verdict.merge(&Verdict::of(*board.read(seat, round).0, locale));
        }
        if job.nodes() > 1 {
            nodes::exchange(round, &mut verdict, &mut self.gathered);
            if seats > 1 {
                let mut news = net::buffer();
                verdict.write(&mut news);
                news.extend_from_slice(&self.gathered);
                board.post(seats, round, call, &news);
                net::recycle(news);
            }
        }
        if verdict.agrees() { Ok(()) } else { Err(verdict.into()) }
    }
}

/// Refuses a collective that cannot be made now, and waits for this locale's remote calls.
#[inline]
fn prepare(call: Call) {
    job::refuse_if_forked("take part in a collective");
    ending::refuse_if_finished(call);
    split::refuse_if_open(call);
    calls::settle(call);
}

/// One round. All locales together add at most [`MAX_ROUND`] bytes, in any proportion.
#[inline]
pub fn round<T>(call: Call, mine: &[u8], read: impl FnOnce(&[u8]) -> T) -> T {
    prepare(call);
    let mut rounds = os::lock(&ROUNDS);
    if let Err(verdict) = rounds.meet(call, mine) {
        ending::disagree(&verdict);
    }
    read(&rounds.gathered)
}

/// The job's last round. Gives `None` if this locale is in a collective already.
pub(crate) fn last_round(end: End) -> Option<Verdict> {
    let call = Call::ending(end);
    Some(ROUNDS.try_lock().ok()?.meet(call, &[]).map_or_else(|verdict| *verdict, |()| Verdict::of(call, 0)))
}

#[inline]
pub fn barrier(call: Call) {
    round(call, &[], |_| ());
}

/// Whether something holds on every locale.
pub fn all(call: Call, holds: bool) -> bool {
    round(call, if holds { &[] } else { &[0] }, <[u8]>::is_empty)
}

/// A word from each locale.
pub fn words(call: Call, mine: u64) -> Vec<u64> {
    round(call, &mine.to_le_bytes(), |all| {
        all.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
    })
}

/// Fills `all` with the same number of bytes from each locale. `call` must determine that number.
#[inline]
pub fn all_gather(call: Call, mine: &[u8], all: &mut [u8]) {
    if all.len() <= MAX_ROUND {
        return round(call, mine, |gathered| all.copy_from_slice(gathered));
    }
    let most = MAX_ROUND / job::locales();
    for (nth, piece) in mine.chunks(most).enumerate() {
        round(call, piece, |gathered| {
            for (whole, theirs) in all.chunks_mut(mine.len()).zip(gathered.chunks(piece.len())) {
                whole[nth * most..][..piece.len()].copy_from_slice(theirs);
            }
        });
    }
}

/// `call` must determine the size and the root.
pub fn broadcast(call: Call, data: &mut [u8], root: usize) {
    if data.is_empty() {
        barrier(call);
    }
    for piece in data.chunks_mut(MAX_ROUND) {
        if job::here() == root {
            round(call, piece, |_| ());
        } else {
            round(call, &[], |gathered| piece.copy_from_slice(gathered));
        }
    }
}
