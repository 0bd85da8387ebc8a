//! The calls of `pgas.h`, which documents them.

use std::ffi::c_int;
use std::sync::Mutex;
use std::{ptr, slice};

use pgas_abi::{Flag, Wide};

use crate::collective::{self, Call};
use crate::fault::Fault;
use crate::layout::{Distribution, Layout};
use crate::library::given_mut;
use crate::net::{self, Kind};
use crate::segment::{self, Segment};
use crate::{Site, array, ending, heap, job, os};

pub extern "C" fn here() -> c_int {
    ending::watch_exit_once();
    job::here() as c_int
}

pub extern "C" fn locales() -> c_int {
    job::locales() as c_int
}

pub extern "C" fn time() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as f64 + now.tv_nsec as f64 * 1e-9
}

pub extern "C" fn exit(status: c_int) {
    ending::quit(status as u8)
}

pub extern "C" fn messages() -> usize {
    net::requests_sent()
}

/// What an allocator returns.
pub fn or_null(pointer: Option<Wide>) -> Wide {
    pointer.unwrap_or_else(|| {
        os::set_errno(libc::ENOMEM);
        0
    })
}

pub extern "C" fn all_alloc(count: u64, size: u64) -> Wide {
    let locales = job::locales();
    let distribution = count.checked_mul(size).map(|bytes| {
        let layout = Layout::Blocks { each: count.div_ceil(locales as u64) * size };
        Distribution { layout, bytes, locales }
    });
    or_null(array::allocate(Call::new("pgas_all_alloc(%, %)").with([count, size]), distribution, false))
}

pub extern "C" fn all_free(pointer: Wide) {
    all_free_at(pointer, Site::UNKNOWN);
}

pub extern "C" fn all_free_at(pointer: Wide, site: Site) {
    array::free(pointer, site);
}

pub extern "C" fn alloc(bytes: usize) -> Wide {
    or_null(heap::allocate(bytes).map(|address| segment::on_locale(job::here(), address)))
}

pub extern "C" fn free(pointer: Wide) {
    free_at(pointer, Site::UNKNOWN);
}

pub extern "C" fn free_at(pointer: Wide, site: Site) {
    // A forked process may run its parent's `atexit` handlers, and must leave its parent's objects alone.
    if pointer == 0 || job::is_forked() {
        return;
    }
    let owner = segment::locale_of(pointer);
    if owner < job::locales() && !job::get().mates.contains(&owner) {
        net::order(owner, net::message(Kind::Free, &[pointer]), site).wait();
    } else if let Err(bad) = heap::free(pointer) {
        bad.stop(site);
    }
}

pub extern "C" fn locale_of(pointer: Wide) -> c_int {
    locale_of_at(pointer, Site::UNKNOWN)
}

pub extern "C" fn locale_of_at(pointer: Wide, site: Site) -> c_int {
    if pointer == 0 {
        return -1;
    }
    let found = segment::find_or_stop(pointer, site);
    let Some(array) = found.array() else { return segment::locale_of(pointer) as c_int };
    let bytes = array.distribution.bytes;
    match pointer.wrapping_sub(found.bounds().start) {
        offset if offset > bytes => Fault::OutOfRange.at(pointer, 0).stop(site),
        _ if bytes == 0 => 0,
        // The end of an array goes with its last byte.
        offset => array.distribution.owner(offset.min(bytes - 1)).0 as c_int,
    }
}

pub extern "C" fn local(pointer: Wide) -> *mut u8 {
    segment::set(Flag::HasCast);
    if let Some(array) = segment::find(pointer).and_then(Segment::array) {
        array.expose();
    }
    segment::in_place(pointer).map_or(ptr::null_mut(), |(plain, _)| plain)
}

pub extern "C" fn barrier() {
    collective::barrier(const { Call::new("pgas_barrier()") });
}

pub unsafe extern "C" fn broadcast(data: *mut u8, bytes: usize, root: c_int) {
    if !(0..locales()).contains(&root) {
        ending::fail(format_args!("pgas_broadcast from locale {root}, in a job of {}", locales()));
    }
    // SAFETY: the program gives this many bytes.
    let data = unsafe { given_mut(data, bytes) };
    let call = const { Call::new("pgas_broadcast(..., %, %)") }.with([bytes as u64, root as u64]);
    collective::broadcast(call, data, root as usize);
}

/// Every locale's operand of a reduction, in order. The header's macro combines them, so that any type that C
/// can add works. They stay valid until the next reduction.
pub unsafe extern "C" fn operands(
    mine: *const u8,
    bytes: usize,
    reduction: c_int,
    class: c_int,
) -> *const u8 {
    /// Aligned for any arithmetic type.
    static OPERANDS: Mutex<Vec<u128>> = Mutex::new(Vec::new());
    // Indexed by the number that the header's macros give, and then by whether the type is floating.
    const CALLS: [[Call; 2]; 4] = [
        [Call::new("pgas_sum(%-byte integer)"), Call::new("pgas_sum(%-byte float)")],
        [Call::new("pgas_min(%-byte integer)"), Call::new("pgas_min(%-byte float)")],
        [Call::new("pgas_max(%-byte integer)"), Call::new("pgas_max(%-byte float)")],
        [Call::new("pgas_prefix_sum(%-byte integer)"), Call::new("pgas_prefix_sum(%-byte float)")],
    ];
    // The real and complex classes of `__builtin_classify_type`.
    let is_float = matches!(class, 8 | 9);
    let call = CALLS[reduction as usize][usize::from(is_float)].with([bytes as u64, 0]);

    let total = bytes * job::locales();
    let mut operands = os::lock(&OPERANDS);
    operands.resize(total.div_ceil(size_of::<u128>()), 0);
    // SAFETY: the macro gives this many bytes, and the vector has just been sized.
    unsafe {
        let all = slice::from_raw_parts_mut(operands.as_mut_ptr().cast(), total);
        collective::all_gather(call, slice::from_raw_parts(mine, bytes), all);
    }
    operands.as_ptr().cast()
}
