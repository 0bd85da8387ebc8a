//! The calls of `pgas.h` that are built on the core: each module exports its own, and the header documents them.
//!
//! | Module | Job |
//! |---|---|
//! | `distribution`, `forall` | choosing who owns what, and finding what this locale owns |
//! | `calls`, `locks`, `copies` | remote calls, locks and non-blocking copies |
//! | `exchange`, `sort`, `files` | collectives that move much data |
//! | `spread`, `buffer`, `desk` | what those share: ranges of arrays, aligned memory, and waiting |

mod buffer;
pub mod calls;
pub mod copies;
pub(crate) mod desk;
pub mod distribution;
pub mod exchange;
pub mod files;
pub mod forall;
pub mod locks;
pub mod sort;
mod spread;

use std::ffi::{c_int, c_void};
use std::slice;

use pgas_abi::Wide;

use crate::{ending, heap, job, os, segment};

/// `pgas_range`
#[repr(C)]
pub struct Range {
    begin: u64,
    end: u64,
}

fn checked_locale(locale: c_int, call: &str) -> usize {
    usize::try_from(locale).ok().filter(|&locale| locale < job::locales()).unwrap_or_else(|| {
        ending::fail(format_args!("{call} for locale {locale}, in a job of {}", job::locales()))
    })
}

fn checked_product(count: usize, size: usize, call: &str) -> usize {
    let bytes = count.checked_mul(size).filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes.unwrap_or_else(|| {
        ending::fail(format_args!("{call} of {count} elements of {size} bytes is too large"))
    })
}

/// The program's buffer, which may be null if it is empty.
///
/// # Safety
/// It must be valid to read for as long as the result is used.
unsafe fn given<'a>(data: *const u8, bytes: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if bytes == 0 { &[] } else { unsafe { slice::from_raw_parts(data, bytes) } }
}

/// # Safety
/// As for [`given`], and valid to write.
pub unsafe fn given_mut<'a>(data: *mut u8, bytes: usize) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    if bytes == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(data, bytes) } }
}

/// A zeroed object in this locale's heap, where others can reach it.
fn shared_object(bytes: usize) -> Wide {
    let address = heap::allocate(bytes).unwrap_or_else(|| out_of_memory(bytes));
    segment::on_locale(job::here(), address)
}

fn out_of_memory(bytes: usize) -> ! {
    ending::fail(format_args!("no memory for a buffer of {bytes} bytes"))
}

pub unsafe extern "C" fn mpi_comm(to: *mut c_void) -> c_int {
    let Some(backend) = job::get().mpi else {
        os::set_errno(libc::ENOTSUP);
        return -1;
    };
    // SAFETY: the program gives the address of an MPI_Comm.
    unsafe { (backend.communicator)(to) };
    0
}
