//! Arrays whose owners the program chooses, and questions about who owns what.

use std::ffi::c_int;
use std::{ops, ptr};

use pgas_abi::{Wide, segment_of};

use super::buffer::ALIGNMENT;
use super::{Range, checked_locale};
use crate::api::or_null;
use crate::array::{self, Array};
use crate::collective::{self, Call};
use crate::fault::Fault;
use crate::layout::{Distribution, Layout};
use crate::{Site, access, ending, job, segment};

/// `None` stands for a size that overflowed.
fn allocate(call: Call, layout: Option<Layout>, bytes: Option<u64>) -> Wide {
    let locales = job::locales();
    let distribution = layout.zip(bytes).map(|(layout, bytes)| Distribution { layout, bytes, locales });
    or_null(array::allocate(call, distribution, false))
}

/// A block that is longer than the array is as good as one that is just as long, and cannot overflow.
fn cyclic(block: u64, size: u64, bytes: u64) -> Layout {
    Layout::Cyclic { block: block.saturating_mul(size).min(bytes).max(1) }
}

pub extern "C" fn all_alloc_blocks(my_count: u64, size: u64) -> Wide {
    let call = Call::new("pgas_all_alloc_blocks(..., %)").with([size, 0]);
    let mut end = Some(0u64);
    let ends = collective::words(call, my_count).into_iter().map(|count| {
        end = end?.checked_add(count.checked_mul(size)?);
        end
    });
    let starts: Option<Box<[u64]>> = [Some(0)].into_iter().chain(ends).collect();
    allocate(call, starts.map(|starts| Layout::Uneven { starts }), end)
}

pub extern "C" fn all_alloc_cyclic(count: u64, size: u64, block: u64) -> Wide {
    collective::barrier(Call::new("pgas_all_alloc_cyclic(..., %)").with([block, 0]));
    if block == 0 {
        ending::fail("pgas_all_alloc_cyclic with blocks of 0 elements");
    }
    let call = Call::new("pgas_all_alloc_cyclic(%, %, ...)").with([count, size]);
    let bytes = count.checked_mul(size);
    allocate(call, bytes.map(|bytes| cyclic(block, size, bytes)), bytes)
}

pub extern "C" fn all_alloc_like(model: Wide, unit: u64, size: u64, site: Site) -> Wide {
    let (array, offset) = array_at(model, "pgas_all_alloc_like", site);
    let number = (segment_of(model) - job::locales()) as u64;
    collective::barrier(Call::new("pgas_all_alloc_like(%-byte a[i])").with([unit, 0]));
    let call = Call::new("pgas_all_alloc_like(array %, %)").with([number, size]);
    if offset != 0 {
        ending::fail(format_args!("{site}pgas_all_alloc_like needs the start of an array"));
    }
    let elements = |bytes: u64| match bytes.checked_rem(unit) {
        Some(0) => bytes / unit,
        _ if bytes == 0 => 0,
        _ => ending::fail(format_args!(
            "{site}pgas_all_alloc_like of an array whose blocks are no multiple of its {unit}-byte elements"
        )),
    };
    let scaled = |bytes: u64| elements(bytes).checked_mul(size);
    let bytes = scaled(array.distribution.bytes);
    let layout = match array.distribution.layout {
        Layout::Blocks { each } => scaled(each).map(|each| Layout::Blocks { each }),
        Layout::Uneven { ref starts } => {
            starts.iter().copied().map(scaled).collect::<Option<_>>().map(|starts| Layout::Uneven { starts })
        }
        Layout::Cyclic { .. } if bytes == Some(0) => Some(cyclic(1, size, 0)),
        Layout::Cyclic { block } => bytes.map(|bytes| cyclic(elements(block), size, bytes)),
    };
    allocate(call, layout, bytes)
}

/// The distributed array that a pointer is in or just past, and its offset there.
fn array_at(pointer: Wide, call: &str, site: Site) -> (&'static Array, u64) {
    let found = segment::find_or_stop(pointer, site);
    let Some(array) = found.array().filter(|array| !array.is_statics) else {
        ending::fail(format_args!("{site}{call} of a pointer that is not into a distributed array"))
    };
    match pointer.wrapping_sub(array.bounds().start) {
        offset if offset > array.distribution.bytes => Fault::OutOfRange.at(pointer, 0).stop(site),
        offset => (array, offset),
    }
}

/// The bytes from `pointer` on that a locale owns, counted from there.
fn block(pointer: Wide, locale: usize, call: &str, site: Site) -> ops::Range<u64> {
    let (array, offset) = array_at(pointer, call, site);
    // Also on one locale, where there would be an answer: a program should fail on a laptop if on a cluster.
    let is_cyclic = matches!(array.distribution.layout, Layout::Cyclic { .. });
    let Some(span) = array.distribution.span(locale..locale + 1).filter(|_| !is_cyclic) else {
        ending::fail(format_args!("{site}{call} of a block-cyclic array, whose owners have many blocks"))
    };
    span.start.saturating_sub(offset)..span.end.saturating_sub(offset)
}

pub extern "C" fn range_of(pointer: Wide, unit: u64, locale: c_int, site: Site) -> Range {
    let block = block(pointer, checked_locale(locale, "pgas_range_of"), "pgas_range_of", site);
    Range { begin: block.start.div_ceil(unit.max(1)), end: block.end.div_ceil(unit.max(1)) }
}

pub extern "C" fn own_block(pointer: Wide, unit: u64, site: Site) -> *mut u8 {
    let block = block(pointer, job::here(), "pgas_own_block", site);
    if block.is_empty() {
        // Not null, which `qsort` and `memcpy` refuse even with no elements.
        return ptr::without_provenance_mut(ALIGNMENT);
    }
    if [block.start, block.end].iter().any(|edge| !edge.is_multiple_of(unit)) {
        ending::fail(format_args!(
            "{site}pgas_own_block of an array whose {unit}-byte elements straddle owners"
        ));
    }
    access::to_plain(pointer + block.start, site)
}
