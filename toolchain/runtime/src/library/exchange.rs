//! Collectives that move much data. Each locale lays out what it offers in its heap, and the others fetch it.

use std::ffi::c_int;
use std::{iter, ptr};

use pgas_abi::Wide;

use super::buffer::Buffer;
use super::copies::MOST_PIECES;
use super::{checked_product, given, given_mut, shared_object, spread};
use crate::collective::{self, Call};
use crate::layout::starts;
use crate::segment::plain_address;
use crate::transfer::{self, InFlight};
use crate::{Site, api, job, net};

/// Up to this many bytes in all travel in one round, which costs less than two more trips.
const IN_ONE_ROUND: usize = 128 << 10;

/// Fills the part of `all` that starts at `starts[locale]` from `source(locale)`, for every locale.
fn fetch(all: &mut [u8], starts: &[usize], source: impl Fn(usize) -> Wide) {
    let mut copies = InFlight::default();
    // Each locale begins with its next, so that no owner is asked by all at once.
    for locale in (job::here() + 1..job::locales()).chain(0..=job::here()) {
        let part = &mut all[starts[locale]..starts[locale + 1]];
        // SAFETY: the parts are disjoint, and outlive the copies.
        let tickets = unsafe {
            transfer::start_get(part.as_mut_ptr(), source(locale), part.len() as u64, Site::UNKNOWN)
        };
        copies.add(tickets, MOST_PIECES);
    }
}

/// Lets `fill` write this locale's offer, and `take` read everybody's.
fn offer<T>(call: Call, bytes: usize, fill: impl FnOnce(&mut [u8]), take: impl FnOnce(&[Wide]) -> T) -> T {
    let mine = shared_object(bytes);
    // SAFETY: the object is new, and has this size.
    fill(unsafe { given_mut(plain_address(mine), bytes) });
    let taken = take(&collective::words(call, mine));
    collective::barrier(call);
    api::free_at(mine, Site::UNKNOWN);
    taken
}

/// Sends each locale the pieces that `parcel` lists for it. Gives what arrives, and where each locale's starts.
pub fn all_to_all<'a, P: Iterator<Item = &'a [u8]>>(
    call: Call,
    parcel: impl Fn(usize) -> P,
) -> (Buffer, Vec<usize>) {
    let locales = job::locales();
    let borders = starts((0..locales).map(|locale| parcel(locale).map(<[u8]>::len).sum()));
    // An offer is the borders of its parcels, and then the parcels.
    const BORDER: usize = size_of::<u64>();
    let table = BORDER * borders.len();
    let fill = |mut room: &mut [u8]| {
        let mut push = |piece: &[u8]| room.split_off_mut(..piece.len()).expect("room").copy_from_slice(piece);
        borders.iter().for_each(|border| push(&border.to_le_bytes()));
        (0..locales).flat_map(&parcel).for_each(push);
    };
    offer(call, table + borders[locales], fill, |offers| {
        let mut entries = vec![0; 2 * BORDER * locales];
        let own_entry = |locale: usize| offers[locale] + (BORDER * job::here()) as u64;
        fetch(&mut entries, &starts(iter::repeat_n(2 * BORDER, locales)), own_entry);
        let spans: Vec<[u64; 2]> = entries.chunks(2 * BORDER).map(|entry| net::take_words(entry).0).collect();
        let starts = starts(spans.iter().map(|[begin, end]| (end - begin) as usize));
        let mut received = Buffer::zeroed(starts[locales]);
        fetch(&mut received, &starts, |locale| offers[locale] + table as u64 + spans[locale][0]);
        (received, starts)
    })
}

/// Fills `all` with each locale's bytes, at `starts`. They may come from `all` itself.
///
/// # Safety
/// Both pointers must be valid for the sizes that `starts` gives.
pub unsafe fn all_gather(call: Call, mine: *const u8, all: *mut u8, starts: &[usize]) {
    let (own, total) = (starts[job::here() + 1] - starts[job::here()], starts[job::locales()]);
    // SAFETY: the caller's promise. `mine` has been read by the time that `all` is written.
    unsafe {
        if total <= IN_ONE_ROUND {
            let mine = given(mine, own).to_vec();
            return collective::round(call, &mine, |gathered| {
                given_mut(all, total).copy_from_slice(gathered)
            });
        }
        let take = |offers: &[Wide]| fetch(given_mut(all, total), starts, |locale| offers[locale]);
        offer(call, own, |room| room.copy_from_slice(given(mine, own)), take);
    }
}

pub unsafe extern "C" fn all_gather_equal(mine: *const u8, bytes: usize, all: *mut u8) {
    checked_product(job::locales(), bytes, "pgas_all_gather");
    let call = const { Call::new("pgas_all_gather(..., %, ...)") }.with([bytes as u64, 0]);
    // SAFETY: the program gives this many bytes, and room for every locale's.
    unsafe { all_gather(call, mine, all, &starts(iter::repeat_n(bytes, job::locales()))) };
}

pub unsafe extern "C" fn all_to_all_counted(
    data: *const u8,
    counts: *const usize,
    size: usize,
    received_counts: *mut usize,
) -> *mut u8 {
    let call = const { Call::new("pgas_all_to_all(..., %, ...)") }.with([size as u64, 0]);
    // SAFETY: the program gives a count for each locale, as many elements, and room for each locale's count.
    unsafe {
        let count = |locale: usize| counts.add(locale).read();
        let total = (0..job::locales()).map(count).fold(0, usize::saturating_add);
        checked_product(total, size, "pgas_all_to_all");
        let borders = starts((0..job::locales()).map(|locale| count(locale) * size));
        let data = given(data, borders[job::locales()]);
        let (received, starts) = all_to_all(call, |to| iter::once(&data[borders[to]..borders[to + 1]]));
        for (locale, span) in starts.windows(2).enumerate().filter(|_| !received_counts.is_null()) {
            received_counts.add(locale).write((span[1] - span[0]) / size.max(1));
        }
        received.into_raw()
    }
}

/// An element-wise reduction, whose operator the header's macro applies. Each locale combines a slice of the
/// elements, or all of them if they are few.
struct Reduction {
    call: Call,
    /// The borders of the slices in bytes, unless each locale has all.
    slices: Option<Vec<usize>>,
}

impl Reduction {
    fn new(count: usize, size: usize, operator: c_int) -> Self {
        // Indexed by the number that the header's macros give, or by `OWN_OPERATOR`.
        const NAMES: [Call; 7] = [
            Call::new("pgas_sum_each(% %-byte integers)"),
            Call::new("pgas_sum_each(% %-byte floats)"),
            Call::new("pgas_min_each(% %-byte integers)"),
            Call::new("pgas_min_each(% %-byte floats)"),
            Call::new("pgas_max_each(% %-byte integers)"),
            Call::new("pgas_max_each(% %-byte floats)"),
            Call::new("pgas_reduce(..., %, %, ...)"),
        ];
        let is_sliced = checked_product(count, size, "a reduction") > IN_ONE_ROUND / job::locales();
        let borders =
            || spread::shares(0, count as u64, size as u64).into_iter().map(|at| at as usize).collect();
        Self {
            call: NAMES[operator as usize].with([count as u64, size as u64]),
            slices: is_sliced.then(borders),
        }
    }
}

/// Gives a row of `length` elements from each locale, which the caller is to combine into the first.
pub unsafe extern "C" fn rows(
    data: *const u8,
    count: usize,
    size: usize,
    operator: c_int,
    length: &mut usize,
) -> *mut u8 {
    let Reduction { call, slices } = Reduction::new(count, size, operator);
    // SAFETY: the program gives this many elements.
    let data = unsafe { given(data, count * size) };
    let Some(borders) = slices else {
        let mut rows = Buffer::zeroed(data.len() * job::locales());
        collective::all_gather(call, data, &mut rows);
        *length = count;
        return rows.into_raw();
    };
    *length = (borders[job::here() + 1] - borders[job::here()]) / size;
    all_to_all(call, |to| iter::once(&data[borders[to]..borders[to + 1]])).0.into_raw()
}

/// Fills `data` from every locale's first row, and frees the rows.
pub unsafe extern "C" fn share_row(data: *mut u8, count: usize, size: usize, operator: c_int, rows: *mut u8) {
    let Reduction { call, slices } = Reduction::new(count, size, operator);
    // SAFETY: the arguments are those of `rows`, and its result.
    unsafe {
        match slices {
            Some(borders) => all_gather(call, rows, data, &borders),
            None => ptr::copy_nonoverlapping(rows, data, count * size),
        }
        libc::free(rows.cast());
    }
}

pub type Combine = unsafe extern "C" fn(into: *mut u8, next: *const u8);

pub unsafe extern "C" fn reduce(data: *mut u8, count: usize, size: usize, combine: Combine) {
    const OWN_OPERATOR: c_int = 6;
    let mut length = 0;
    // SAFETY: the program gives this many elements, and an operator on two of them.
    unsafe {
        let rows = rows(data, count, size, OWN_OPERATOR, &mut length);
        for locale in 1..job::locales() {
            (0..length).for_each(|at| combine(rows.add(at * size), rows.add((locale * length + at) * size)));
        }
        share_row(data, count, size, OWN_OPERATOR, rows);
    }
}
