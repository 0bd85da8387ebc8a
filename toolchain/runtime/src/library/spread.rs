//! A range of wide memory that all locales work on together.

use std::ops::Range;
use std::{iter, slice};

use pgas_abi::Wide;

use super::buffer::Buffer;
use super::exchange;
use crate::collective::{self, Call};
use crate::layout::Layout;
use crate::segment::{self, Segment};
use crate::{Site, ending, job, transfer};

/// Blocks shorter than this cost more in messages or system calls than in copying.
const SHORT_BLOCK: u64 = 16 << 10;

/// Offsets count from `start`.
pub struct Spread {
    call: Call,
    start: Wide,
    segment: &'static Segment,
}

impl Spread {
    /// Collective. Checks that all locales name the same bytes, and gives `None` if there are none.
    pub fn agree(call: Call, start: Wide, bytes: u64) -> Option<Self> {
        let mine = start.to_le_bytes();
        let is_same =
            collective::round(call, &mine, |all| all.chunks(mine.len()).all(|theirs| theirs == mine));
        if bytes == 0 {
            return None;
        }
        if !is_same {
            ending::fail(format_args!("the locales gave different pointers to {call}"));
        }
        Some(Self { call, start, segment: segment::check_or_stop(start, bytes, Site::UNKNOWN) })
    }

    pub fn has_short_blocks(&self) -> bool {
        let layout = self.segment.array().map(|array| &array.distribution.layout);
        job::locales() > 1 && matches!(layout, Some(&Layout::Cyclic { block }) if block < SHORT_BLOCK)
    }

    /// The owner and the offsets of each piece of a range, in order.
    fn pieces(&self, mut range: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> {
        iter::from_fn(move || {
            let run = (!range.is_empty()).then(|| self.segment.run_at(self.start + range.start))??;
            let piece = range.start..range.end.min(run.end - self.start);
            range.start = piece.end;
            Some((run.owner, piece))
        })
    }

    /// The offset and the memory of each piece of a range that this locale owns, in order.
    pub fn own(&self, mut range: Range<u64>) -> impl Iterator<Item = (u64, &mut [u8])> {
        iter::from_fn(move || {
            if let Some(array) = self.segment.array().filter(|_| !range.is_empty()) {
                let skipped = self.start - array.bounds().start;
                let block = array.distribution.next_block(job::here(), skipped + range.start, false)?;
                range.start = range.start.max(block.start.saturating_sub(skipped));
            }
            let at = self.start + range.start;
            let run = (!range.is_empty()).then(|| self.segment.run_at(at))??;
            let run = Some(run).filter(|run| run.owner == job::here())?;
            let (offset, end) = (range.start, range.end.min(run.end - self.start));
            range.start = end;
            // SAFETY: the bytes were checked, and the program has lent them to the collective.
            Some((offset, unsafe { slice::from_raw_parts_mut(run.plain(at)?, (end - offset) as usize) }))
        })
    }

    /// Collective. Gives each locale the bytes from its border to the next. Once it returns, they may change.
    pub fn collect(&self, borders: &[u64]) -> Buffer {
        let mine = borders[job::here()]..borders[job::here() + 1];
        let mut share = Buffer::zeroed((mine.end - mine.start) as usize);
        if !self.has_short_blocks() {
            let from = self.start + mine.start;
            // SAFETY: the buffer has this size.
            unsafe { transfer::get(share.as_mut_ptr(), from, mine.end - mine.start, Site::UNKNOWN) };
            collective::barrier(self.call);
            return share;
        }
        let own = |locale: usize| self.own(borders[locale]..borders[locale + 1]).map(|(_, piece)| &*piece);
        let (received, mut starts) = exchange::all_to_all(self.call, own);
        for (owner, piece) in self.pieces(mine.clone()) {
            let length = (piece.end - piece.start) as usize;
            let to = &mut share[(piece.start - mine.start) as usize..][..length];
            to.copy_from_slice(&received[starts[owner]..][..length]);
            starts[owner] += length;
        }
        share
    }

    /// Collective. The reverse of [`Self::collect`].
    pub fn deal(&self, borders: &[u64], share: &[u8]) {
        let mine = borders[job::here()]..borders[job::here() + 1];
        if !self.has_short_blocks() {
            // SAFETY: a slice is valid to read.
            unsafe {
                transfer::put(self.start + mine.start, share.as_ptr(), share.len() as u64, Site::UNKNOWN)
            };
            return collective::barrier(self.call);
        }
        let mut parcels = vec![Vec::new(); job::locales()];
        for (owner, piece) in self.pieces(mine.clone()) {
            let within = (piece.start - mine.start) as usize..(piece.end - mine.start) as usize;
            parcels[owner].extend_from_slice(&share[within]);
        }
        let (received, _) = exchange::all_to_all(self.call, |locale| iter::once(&parcels[locale][..]));
        let mut rest = &received[..];
        for (_, piece) in self.own(borders[0]..borders[job::locales()]) {
            piece.copy_from_slice(rest.split_off(..piece.len()).expect("every byte was sent"));
        }
        collective::barrier(self.call);
    }
}

/// The borders of equal shares of `count` elements, in bytes from `first` on.
pub fn shares(first: u64, count: u64, size: u64) -> Vec<u64> {
    let each = count.div_ceil(job::locales() as u64);
    (0..=job::locales() as u64).map(|locale| first + count.min(each * locale) * size).collect()
}
