//! Stands in for the program's own `MPI_Init` and `MPI_Finalize`, since MPI can be initialised only once.

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::loader::symbol;
use crate::{ending, job};

// As the MPI standard has them.
type Init = unsafe extern "C" fn(*mut u8, *mut u8) -> c_int;
type InitThread = unsafe extern "C" fn(*mut u8, *mut u8, c_int, *mut c_int) -> c_int;
type Finalize = unsafe extern "C" fn() -> c_int;
type Finalized = unsafe extern "C" fn(*mut c_int) -> c_int;
const SUCCESS: c_int = 0;

/// The program has called `MPI_Finalize`.
static IS_FINALIZED: AtomicBool = AtomicBool::new(false);

/// MPI's own function, for a job that has not started MPI itself.
fn real(name: &CStr) -> *mut c_void {
    if job::locales() > 1 {
        ending::fail(
            "this program calls MPI, which PGAS_LOCALES does not start: use mpirun or pgas-run --mpi",
        );
    }
    symbol(name).unwrap_or_else(|| ending::fail("this program calls MPI, but is not linked with it"))
}

pub unsafe extern "C" fn init(argc: *mut u8, argv: *mut u8) -> c_int {
    if job::get().mpi.is_some() {
        return SUCCESS;
    }
    // SAFETY: the function has this type, and the arguments are the program's.
    unsafe { transmute::<*mut c_void, Init>(real(c"PMPI_Init"))(argc, argv) }
}

pub unsafe extern "C" fn init_thread(
    argc: *mut u8,
    argv: *mut u8,
    wanted: c_int,
    level: *mut c_int,
) -> c_int {
    if let Some(backend) = job::get().mpi {
        // SAFETY: MPI is running, and the place is the program's.
        unsafe { *level = (backend.thread_level)() };
        return SUCCESS;
    }
    // SAFETY: the function has this type, and the arguments are the program's.
    unsafe { transmute::<*mut c_void, InitThread>(real(c"PMPI_Init_thread"))(argc, argv, wanted, level) }
}

/// The runtime needs MPI until the program ends, and finalises it then.
pub extern "C" fn finalize() -> c_int {
    if job::get().mpi.is_some() {
        IS_FINALIZED.store(true, SeqCst);
        return SUCCESS;
    }
    // SAFETY: the function has this type.
    unsafe { transmute::<*mut c_void, Finalize>(real(c"PMPI_Finalize"))() }
}

pub unsafe extern "C" fn finalized(flag: *mut c_int) -> c_int {
    let is_finalized = IS_FINALIZED.load(SeqCst);
    if !is_finalized && let Some(real) = symbol(c"PMPI_Finalized") {
        // SAFETY: the function has this type, and the place is the program's.
        return unsafe { transmute::<*mut c_void, Finalized>(real)(flag) };
    }
    // SAFETY: the place is the program's.
    unsafe { *flag = is_finalized.into() };
    SUCCESS
}
