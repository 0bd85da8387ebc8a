//! Loads the MPI back end, which the runtime carries as bytes.

#[path = "../../../mpi/src/interface.rs"]
mod interface;
pub mod stand_ins;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::Write;
use std::mem::transmute;
use std::os::fd::IntoRawFd;

pub use interface::*;

use crate::loader::symbol;
use crate::os;

#[cfg(embeds_mpi)]
const LIBRARY: Option<&[u8]> = Some(include_bytes!(env!("PGAS_MPI_LIBRARY")));
#[cfg(not(embeds_mpi))]
const LIBRARY: Option<&[u8]> = None;

pub fn load() -> Result<&'static Backend, String> {
    let library = LIBRARY.ok_or("the pgas-cc that linked it was built without MPI")?;
    // Naming `dlopen` would earn every static link a warning.
    let dlopen = symbol(c"dlopen").ok_or("it was linked with -static")?;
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
        match loaded.then(|| symbol(c"pgas_mpi_backend")).flatten() {
            Some(backend) => Ok(&*backend.cast()),
            None => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
        }
    }
}
