//! Loads the MPI back end, and stands in for the program's own `MPI_Init` and `MPI_Finalize`.

#[path = "../../mpi/src/interface.rs"]
mod interface;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::Write;
use std::mem::transmute;
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

pub use interface::*;

use crate::{ending, job, os};

#[cfg(embeds_mpi)]
const LIBRARY: Option<&[u8]> = Some(include_bytes!(env!("PGAS_MPI_LIBRARY")));
#[cfg(not(embeds_mpi))]
const LIBRARY: Option<&[u8]> = None;

pub fn load() -> Result<&'static Backend, String> {
    let library = LIBRARY.ok_or("the pgas-cc that linked it was built without MPI")?;
    // Naming `dlopen` would earn every static link a warning.
    let dlopen = symbol(libc::RTLD_DEFAULT, c"dlopen").ok_or("it was linked with -static")?;
    let file = os::memory_file(c"pgas-mpi").and_then(|mut file| file.write_all(library).map(|()| file));
    let file = file.map_err(|error| format!("cannot unpack its MPI back end: {error}"))?;
    // The file stays open, and is named by this process's number, so that a debugger can read it too.
    let path = CString::new(format!("/proc/{}/fd/{}", os::proc_id(), file.into_raw_fd())).expect("no NUL");
    // SAFETY: `dlopen` has this type, the symbol is a `Backend` by the shared interface, and a failure leaves
    // a C string for `dlerror`.
    unsafe {
        let dlopen =
            transmute::<*mut c_void, unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void>(dlopen);
        // MPI's plug-ins need its symbols to be global. Looking ours up that way also tells the loader that we
        // depend on it, so that MPI's destructors run after ours.
        let loaded = !dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL).is_null();
        match loaded.then(|| symbol(libc::RTLD_DEFAULT, c"pgas_mpi_backend")).flatten() {
            Some(backend) => Ok(&*backend.cast()),
            None => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
        }
    }
}

pub(crate) fn symbol(handle: *mut c_void, name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the handle is one of the loader's constants, and the name is a C string.
    Some(unsafe { libc::dlsym(handle, name.as_ptr()) }).filter(|address| !address.is_null())
}

/// MPI's own function, for a job that has not started MPI itself.
fn real(name: &CStr) -> *mut c_void {
    if job::locales() > 1 {
        ending::fail(
            "this program calls MPI, which PGAS_LOCALES does not start: use mpirun or pgas-run --mpi",
        );
    }
    symbol(libc::RTLD_DEFAULT, name)
        .unwrap_or_else(|| ending::fail("this program calls MPI, but is not linked with it"))
}

pub unsafe extern "C" fn init(argc: *mut u8, argv: *mut u8) -> c_int {
    type Init = unsafe extern "C" fn(*mut u8, *mut u8) -> c_int;
    match job::get().mpi {
        Some(_) => 0,
        // SAFETY: the standard gives it this type, and the arguments are the program's.
        None => unsafe { transmute::<*mut c_void, Init>(real(c"PMPI_Init"))(argc, argv) },
    }
}

pub unsafe extern "C" fn init_thread(
    argc: *mut u8,
    argv: *mut u8,
    wanted: c_int,
    level: *mut c_int,
) -> c_int {
    type InitThread = unsafe extern "C" fn(*mut u8, *mut u8, c_int, *mut c_int) -> c_int;
    // SAFETY: the standard gives it this type, and the arguments are the program's.
    unsafe {
        let Some(backend) = job::get().mpi else {
            return transmute::<*mut c_void, InitThread>(real(c"PMPI_Init_thread"))(
                argc, argv, wanted, level,
            );
        };
        *level = (backend.thread_level)();
    }
    0
}

/// The program has called `MPI_Finalize`.
static IS_FINALIZED: AtomicBool = AtomicBool::new(false);

pub unsafe extern "C" fn finalized(flag: *mut c_int) -> c_int {
    type Finalized = unsafe extern "C" fn(*mut c_int) -> c_int;
    let is_finalized = IS_FINALIZED.load(SeqCst);
    // SAFETY: the standard gives it this type, and the place is the program's.
    unsafe {
        if !is_finalized && let Some(real) = symbol(libc::RTLD_DEFAULT, c"PMPI_Finalized") {
            return transmute::<*mut c_void, Finalized>(real)(flag);
        }
        *flag = is_finalized.into();
    }
    0
}

/// The runtime needs MPI until the program ends, and finalises it then.
pub extern "C" fn finalize() -> c_int {
    match job::get().mpi {
        Some(_) => {
            IS_FINALIZED.store(true, SeqCst);
            0
        }
        // SAFETY: the standard gives it this type.
        None => unsafe {
            transmute::<*mut c_void, unsafe extern "C" fn() -> c_int>(real(c"PMPI_Finalize"))()
        },
    }
}
