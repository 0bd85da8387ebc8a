//! Counts, for the profile, the remote accesses that inline code makes with no call of the runtime.
//!
//! | Way | Counted |
//! |---|---|
//! | a window on a copy | by inline code, in the slot's `hits`, which are collected when the window changes |
//! | a tally that a slot has | likewise, until it is taken back |
//! | a strip | as it is granted: its iterations, less those on this node |
//! | a queue | as it is sent; entries that are skipped or left over are taken back |
//! | a log | as it is emptied |

use std::ops::Range;

use pgas_abi::Wide;
use pgas_abi::region::{Queued, Role};

use super::frame::Slot;
use super::owners;
use super::wire::{Form, Head};
use crate::net::take_words;
use crate::{profile, segment};

/// Whether any byte of a valid access is on another node.
#[inline]
pub fn is_remote(at: Wide, bytes: u64) -> bool {
    let is_elsewhere = |(_, home): (_, owners::Home)| home.delta.is_none();
    let spans_runs = || owners::homes(at..at.saturating_add(bytes)).any(is_elsewhere);
    match segment::mapping(at) {
        mapped if mapped.end != 0 => {
            bytes > 0 && (at < mapped.begin || bytes > mapped.end.saturating_sub(at))
        }
        _ => spans_runs(),
    }
}

/// The addresses at which an access lies wholly in the contiguous part that this node has of a segment.
fn local_starts(at: Wide, bytes: u64) -> Range<Wide> {
    let mapped = segment::mapping(at);
    mapped.begin..(mapped.end + 1).saturating_sub(bytes).max(mapped.begin)
}

impl Slot {
    /// Has inline code count its way through the window, which has just been opened on a copy.
    #[inline]
    pub fn count_hits(self) {
        if !profile::is_on() {
            return;
        }
        let (is_lane, bytes) = (self.plan.role == Role::Lane, self.bytes());
        self.update(|slot| {
            let local = local_starts(slot.begin, bytes);
            // A strip cannot tell the local part of a whole array's copy from the rest, so it has to ask.
            if is_lane && local.start < slot.begin + slot.span && slot.begin < local.end {
                slot.span = 0;
            }
            (slot.uncounted, slot.hits) = (0, 0);
            (slot.local_begin, slot.local_span) = (local.start, local.end - local.start);
        });
    }

    /// Lends the slot a counter for each element from `start` on.
    pub fn open_tally(self, start: Wide, cells: &mut [u8]) {
        self.close_tally();
        let local = local_starts(start, self.bytes());
        self.update(|slot| {
            (slot.tally_begin, slot.tally_count, slot.tally) =
                (start, cells.len() as u64, cells.as_mut_ptr());
            (slot.local_begin, slot.local_span, slot.hits) = (local.start, local.end - local.start, 0);
        });
    }

    pub fn close_tally(self) {
        if self.update(|slot| std::mem::take(&mut slot.tally_count)) > 0 {
            profile::accesses(self.site(), self.update(|slot| slot.hits) as i64);
        }
    }

    /// Before the window changes, or the slot goes.
    #[inline]
    pub fn collect_hits(self) {
        if let Some(hits) =
            self.update(|slot| (slot.uncounted != slot.span).then(|| std::mem::take(&mut slot.hits)))
        {
            profile::accesses(self.site(), hits as i64);
        }
    }
}

/// Counts the iterations that a lane is granted on a copy.
#[inline]
pub fn strip(lane: Slot, at: Wide, stride: i64, granted: u64) {
    if profile::is_on() {
        let local = steps_within(local_starts(at, lane.bytes()), at, stride, granted);
        profile::accesses(lane.site(), (granted - local) as i64);
    }
}

/// How many of `count` addresses, from `first` and `stride` apart, are in the range.
fn steps_within(range: Range<Wide>, first: Wide, stride: i64, count: u64) -> u64 {
    let lowest = first.wrapping_add_signed(stride.min(0) * (count as i64 - 1));
    let below = |bound: Wide| match (bound.saturating_sub(lowest), stride.unsigned_abs()) {
        (distance, step) if distance == 0 || distance > step * (count - 1) => count * u64::from(distance > 0),
        (distance, step) => distance.div_ceil(step),
    };
    below(range.end) - below(range.start)
}

/// Takes back entries of a queue that inline code will not use.
#[inline]
pub fn unused(slot: Slot, entries: &[Queued]) {
    if profile::is_on() {
        // An entry that was never sent has no source, and one that its owner refused has no address.
        let was_sent =
            |entry: &&Queued| entry.source != 0 && owners::local(entry.address, slot.bytes()).is_none();
        profile::accesses(slot.site(), -(entries.iter().filter(was_sent).count() as i64));
    }
}

/// Counts the entries of a log that are about to go to a tally.
#[inline]
pub fn tallied(slot: Slot, base: Wide, entries: &[[u64; 2]]) {
    if profile::is_on() {
        // A sign bit in place of a comparison, which SSE2 does not have for words.
        let Range { start, end } = local_starts(base, slot.bytes());
        let is_outside =
            |&[at, _]: &[u64; 2]| (at.wrapping_sub(start) | end.wrapping_sub(1).wrapping_sub(at)) >> 63;
        let remote = if start == end { entries.len() as u64 } else { entries.iter().map(is_outside).sum() };
        profile::accesses(slot.site(), remote as i64);
    }
}

/// Counts the data of each record in a message of writes, for the line that wrote it.
pub fn writes(owner: usize, mut records: &[u8]) {
    while !records.is_empty() {
        let (head, rest) = Head::take(records);
        let ([length], rest) = take_words(rest);
        let bytes =
            if head.form == Form::Keyed { length / (head.step + head.bytes) * head.bytes } else { length };
        profile::data(head.site, owner, bytes as i64);
        records = &rest[length as usize..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_counted_as_a_walk_would() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (start, first) = (random.u64(900..1100), random.u64(900..1100));
            let (range, stride, count) =
                (start..start + random.u64(..80), random.i64(-20..20), random.u64(1..30));
            let walk = (0..count as i64).map(|step| first.wrapping_add_signed(step * stride));
            let expected = walk.filter(|at| range.contains(at)).count() as u64;
            assert_eq!(steps_within(range, first, stride, count), expected);
        }
    }
}
