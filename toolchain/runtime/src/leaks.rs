//! Keeps MPI's own leaks out of LeakSanitizer's report.
//!
//! Suppressions cannot name them, since MPI unloads its plug-ins first. So a hook on `malloc` excuses what is
//! allocated while MPI starts or finishes, and whatever MPI's own threads allocate.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::loader::symbol;
use crate::os::this_thread;

type Ignore = unsafe extern "C" fn(*const c_void);
type Install =
    unsafe extern "C" fn(extern "C" fn(*const c_void, usize), extern "C" fn(*const c_void)) -> c_int;

static IGNORE: OnceLock<Option<Ignore>> = OnceLock::new();
/// The thread that is starting or finishing MPI, or 0.
static CALLER: AtomicU64 = AtomicU64::new(0);
/// The others that allocated meanwhile. Open MPI has two. A thread-local flag could itself call `malloc`.
static MPI_THREADS: [AtomicU64; 8] = [const { AtomicU64::new(0) }; 8];

pub fn excusing_mpi<T>(work: impl FnOnce() -> T) -> T {
    IGNORE.get_or_init(|| {
        let ignore = symbol(c"__lsan_ignore_object")?;
        let install = symbol(c"__sanitizer_install_malloc_and_free_hooks")?;
        // SAFETY: the sanitizers' headers give them these types.
        unsafe {
            transmute::<*mut c_void, Install>(install)(allocated, freed);
            Some(transmute::<*mut c_void, Ignore>(ignore))
        }
    });
    CALLER.store(this_thread(), SeqCst);
    let result = work();
    CALLER.store(0, SeqCst);
    result
}

extern "C" fn allocated(object: *const c_void, _: usize) {
    let (thread, caller) = (this_thread(), CALLER.load(SeqCst));
    let is_mpis = thread == caller
        || MPI_THREADS.iter().any(|known| {
            known.load(SeqCst) == thread
                || caller != 0 && known.compare_exchange(0, thread, SeqCst, SeqCst).is_ok()
        });
    if is_mpis && let Some(Some(ignore)) = IGNORE.get() {
        // SAFETY: the object has just been allocated.
        unsafe { ignore(object) };
    }
}

extern "C" fn freed(_: *const c_void) {}
