//! A stable sort of a distributed array, by regular sampling.
//!
//! Each locale sorts an equal share, cuts it at splitters that all agree on, merges the runs that it is sent,
//! and puts them in their place. Equal elements are told apart by where they stood, so that many duplicates
//! leave the work balanced. An order that is not consistent gives some permutation, as with `qsort`.

use std::ffi::c_int;
use std::ops::Range;
use std::{hint, iter, ptr};

use pgas_abi::Wide;

use super::buffer::{ALIGNMENT, Buffer};
use super::spread::{self, Spread};
use super::{checked_product, exchange};
use crate::collective::{self, Call};
use crate::{job, layout, net};

/// With this many samples from a locale for each locale, none gets over 1 + 1/8 shares.
const OVERSAMPLING: usize = 8;
/// All samples together, unless that would leave a locale with fewer than there are locales.
const MOST_SAMPLES: usize = 1 << 16;

pub type Compare = unsafe extern "C" fn(*const u8, *const u8) -> c_int;

#[derive(Clone, Copy)]
struct Order {
    size: usize,
    compare: Compare,
}

impl Order {
    /// Merges sorted runs, of which the `n`th starts at byte `start(n)`.
    fn merge_runs(self, data: &mut [u8], runs: usize, start: impl Fn(usize) -> usize) {
        let mut spare = Buffer::zeroed(data.len());
        spare.copy_from_slice(data);
        let (to, from) = (data.as_mut_ptr(), spare.as_mut_ptr());
        // SAFETY: both buffers hold all the runs.
        unsafe {
            match self.size {
                4 => self.sort::<4>(to, from, 0..runs, &start),
                8 => self.sort::<8>(to, from, 0..runs, &start),
                16 => self.sort::<16>(to, from, 0..runs, &start),
                _ => self.sort::<0>(to, from, 0..runs, &start),
            }
        }
    }

    /// Leaves the result in `to`. `SIZE` is the size of an element, or 0 for any.
    ///
    /// # Safety
    /// Both buffers must hold these runs.
    unsafe fn sort<const SIZE: usize>(
        self,
        to: *mut u8,
        from: *mut u8,
        runs: Range<usize>,
        start: &impl Fn(usize) -> usize,
    ) {
        let size = if SIZE == 0 { self.size } else { SIZE };
        let middle = runs.start.midpoint(runs.end);
        if runs.len() < 2 {
            return;
        }
        // SAFETY: the caller's promise. Each step moves one element, and neither side passes its end.
        unsafe {
            for half in [runs.start..middle, middle..runs.end].into_iter().filter(|half| half.len() > 1) {
                self.sort::<SIZE>(from, to, half, start);
            }
            let [mut left, left_end, right_end] =
                [runs.start, middle, runs.end].map(|run| from.add(start(run)));
            let (mut right, mut out) = (left_end, to.add(start(runs.start)));
            while left < left_end && right < right_end {
                let takes_right = (self.compare)(left, right) > 0;
                ptr::copy_nonoverlapping(hint::select_unpredictable(takes_right, right, left), out, size);
                left = left.add(size * usize::from(!takes_right));
                right = right.add(size * usize::from(takes_right));
                out = out.add(size);
            }
            let (rest, end) = if left < left_end { (left, left_end) } else { (right, right_end) };
            ptr::copy_nonoverlapping(rest, out, end.offset_from_unsigned(rest));
        }
    }

    /// The size of a sample: an element and then its byte offset among the sorted shares, aligned as the element is.
    fn sample_size(self) -> usize {
        (self.size + size_of::<u64>()).next_multiple_of(ALIGNMENT.min(1 << self.size.trailing_zeros()))
    }

    /// Collective. Evenly spaced samples of every locale's sorted share, merged.
    fn samples(self, call: Call, share: &[u8], borders: &[u64]) -> Buffer {
        let (size, record) = (self.size, self.sample_size());
        let (here, locales) = (job::here(), job::locales());
        let length = |locale: usize| (borders[locale + 1] - borders[locale]) as usize / size;
        let spacing = length(0).div_ceil((OVERSAMPLING * locales).min(MOST_SAMPLES / locales).max(locales));
        let mut mine = Vec::new();
        for at in (0..share.len()).step_by(spacing * size) {
            mine.extend_from_slice(&share[at..at + size]);
            mine.extend_from_slice(&(borders[here] + at as u64).to_le_bytes());
            mine.resize(mine.len().next_multiple_of(record), 0);
        }
        let starts = layout::starts((0..locales).map(|locale| length(locale).div_ceil(spacing) * record));
        let mut samples = Buffer::zeroed(starts[locales]);
        // SAFETY: both have the sizes that `starts` gives.
        unsafe { exchange::all_gather(call, mine.as_ptr(), samples.as_mut_ptr(), &starts) };
        Self { size: record, ..self }.merge_runs(&mut samples, locales, |run| starts[run]);
        samples
    }

    /// Collective. Where this locale's sorted share is to be cut, in bytes: the start of each locale's part, and
    /// the end.
    fn cuts(self, call: Call, share: &[u8], borders: &[u64]) -> Vec<usize> {
        let (size, record) = (self.size, self.sample_size());
        let (here, locales) = (job::here(), job::locales());
        let samples = self.samples(call, share, borders);
        let mut cuts = vec![0];
        for locale in 1..locales {
            let splitter = &samples[samples.len() / record * locale / locales * record..][..record];
            let ([offset], _) = net::take_words(&splitter[size..]);
            let mut range = cuts[locale - 1] / size..share.len() / size;
            while !range.is_empty() {
                let middle = range.start.midpoint(range.end);
                // SAFETY: both are elements.
                let sign = unsafe { (self.compare)(share[middle * size..].as_ptr(), splitter.as_ptr()) };
                let is_before = (sign, borders[here] + (middle * size) as u64) < (0, offset);
                range = if is_before { middle + 1..range.end } else { range.start..middle };
            }
            cuts.push(range.start * size);
        }
        cuts.push(share.len());
        cuts
    }
}

pub unsafe extern "C" fn all_sort(array: Wide, count: usize, size: usize, compare: Compare) {
    let call = Call::new("pgas_all_sort(..., %, %, ...)").with([count as u64, size as u64]);
    let bytes = checked_product(count, size, "pgas_all_sort");
    let Some(spread) = Spread::agree(call, array, bytes as u64) else { return };
    let order = Order { size, compare };
    let borders = spread::shares(0, count as u64, size as u64);
    let mut share = spread.collect(&borders);
    let elements = share.len() / size;
    order.merge_runs(&mut share, elements, |element| element * size);
    if job::locales() == 1 {
        return spread.deal(&borders, &share);
    }

    let cuts = order.cuts(call, &share, &borders);
    let (mut part, starts) = exchange::all_to_all(call, |to| iter::once(&share[cuts[to]..cuts[to + 1]]));
    drop(share);
    order.merge_runs(&mut part, job::locales(), |run| starts[run]);
    let lengths = collective::words(call, part.len() as u64).into_iter().map(|length| length as usize);
    spread.deal(&layout::starts(lengths).into_iter().map(|at| at as u64).collect::<Vec<_>>(), &part);
}
