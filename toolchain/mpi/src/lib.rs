//! The runtime's MPI back end: a shared object that the runtime carries as bytes and loads under a launcher.
//!
//! It is the only code that depends on which MPI is installed. It uses the `mpi` crate's raw bindings, since
//! the safe ones tie a request's lifetime to a scope.

mod interface;
mod transfers;

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

pub use interface::*;
use mpi::ffi::*;

#[unsafe(export_name = "pgas_mpi_backend")]
pub static BACKEND: Backend = Backend {
    start,
    all_gather,
    connect,
    send: transfers::send,
    receive: transfers::receive,
    poll: transfers::poll,
    alert,
    muster,
    finish,
    abort,
    communicator,
    thread_level,
};

// The program's MPI_Init and MPI_Finalize are the runtime's stand-ins, so the real ones go by these names.
unsafe extern "C" {
    fn PMPI_Init_thread(argc: *mut c_void, argv: *mut c_void, wanted: c_int, provided: *mut c_int) -> c_int;
    fn PMPI_Finalize() -> c_int;
}

struct Communicators {
    channels: [MPI_Comm; 3],
    muster: MPI_Comm,
    program: MPI_Comm,
}

// SAFETY: MPI's handles may be used from any thread at MPI_THREAD_MULTIPLE.
unsafe impl Send for Communicators {}
// SAFETY: as above.
unsafe impl Sync for Communicators {}

static COMMUNICATORS: OnceLock<Communicators> = OnceLock::new();
static INITIALISED_HERE: AtomicBool = AtomicBool::new(false);

fn communicators() -> &'static Communicators {
    COMMUNICATORS.get().expect("the runtime connects first")
}

/// The value that an MPI call stores through its last argument.
fn result<T>(call: impl FnOnce(*mut T) -> c_int) -> T {
    let mut value = MaybeUninit::zeroed();
    call(value.as_mut_ptr());
    // SAFETY: MPI's handles and integers are valid as zeros, and as whatever the call stored.
    unsafe { value.assume_init() }
}

unsafe extern "C" fn start(before_finalize: extern "C" fn()) -> World {
    unsafe extern "C" fn copied(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        keep: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI gives a place for the answer.
        unsafe { *keep = 0 };
        0
    }
    unsafe extern "C" fn deleted(_: MPI_Comm, _: c_int, hook: *mut c_void, _: *mut c_void) -> c_int {
        // SAFETY: the attribute's value is `before_finalize`.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn()>(hook)() };
        0
    }
    // SAFETY: plain MPI calls, each with valid places for its results.
    unsafe {
        if result(|flag| MPI_Initialized(flag)) == 0 {
            result(|provided| PMPI_Init_thread(null_mut(), null_mut(), RSMPI_THREAD_MULTIPLE, provided));
            INITIALISED_HERE.store(true, Relaxed);
        } else {
            // MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF.
            let key = result(|key| MPI_Comm_create_keyval(Some(copied), Some(deleted), key, null_mut()));
            MPI_Comm_set_attr(RSMPI_COMM_SELF, key, before_finalize as *mut c_void);
        }
        let world = RSMPI_COMM_WORLD;
        let rank = result(|rank| MPI_Comm_rank(world, rank));
        let mut machine =
            result(|new| MPI_Comm_split_type(world, RSMPI_COMM_TYPE_SHARED, rank, RSMPI_INFO_NULL, new));
        let mut host = rank;
        MPI_Bcast((&raw mut host).cast(), 1, RSMPI_INT32_T, 0, machine);
        MPI_Comm_free(&mut machine);
        World {
            rank: rank as u32,
            size: result(|size| MPI_Comm_size(world, size)) as u32,
            host: host as u32,
            threads: thread_level() == RSMPI_THREAD_MULTIPLE,
        }
    }
}

unsafe extern "C" fn all_gather(mine: *const u8, bytes: usize, all: *mut u8) {
    let count = bytes as c_int;
    // SAFETY: the caller gives buffers of these sizes.
    unsafe {
        MPI_Allgather(mine.cast(), count, RSMPI_UINT8_T, all.cast(), count, RSMPI_UINT8_T, RSMPI_COMM_WORLD)
    };
}

unsafe extern "C" fn connect(locale: u32) {
    // SAFETY: plain MPI calls, each with a valid place for its result.
    COMMUNICATORS.get_or_init(|| unsafe {
        let program = result(|new| MPI_Comm_split(RSMPI_COMM_WORLD, 0, locale as c_int, new));
        MPI_Comm_set_errhandler(program, RSMPI_ERRORS_ARE_FATAL);
        let copy = || result(|new| MPI_Comm_dup(program, new));
        Communicators { channels: [copy(), copy(), copy()], muster: copy(), program }
    });
}

unsafe extern "C" fn alert(data: *const u8, bytes: usize, peer: u32) {
    let channel = communicators().channels[Channel::Requests as usize];
    // SAFETY: the bytes are static, so they outlive the send.
    unsafe {
        let mut request = result(|new| {
            MPI_Isend(data.cast(), bytes as c_int, RSMPI_UINT8_T, peer as c_int, 0, channel, new)
        });
        MPI_Request_free(&mut request);
    }
}

unsafe extern "C" fn muster(seconds: f64) {
    let started = Instant::now();
    // SAFETY: plain MPI calls. The job ends next, so the request may stay unfinished.
    unsafe {
        let mut request = result(|new| MPI_Ibarrier(communicators().muster, new));
        while result(|done| MPI_Test(&mut request, done, RSMPI_STATUS_IGNORE)) == 0
            && started.elapsed().as_secs_f64() < seconds
        {
            thread::sleep(Duration::from_micros(100));
        }
    }
}

unsafe extern "C" fn finish() {
    // SAFETY: the caller keeps other threads out of the back end from here on.
    unsafe {
        transfers::cancel();
        if INITIALISED_HERE.load(Relaxed) {
            PMPI_Finalize();
        }
    }
}

unsafe extern "C" fn abort(status: i32) {
    // SAFETY: a plain MPI call.
    unsafe { MPI_Abort(RSMPI_COMM_WORLD, status) };
}

unsafe extern "C" fn communicator(to: *mut c_void) {
    // SAFETY: the caller gives the address of an MPI_Comm.
    unsafe { to.cast::<MPI_Comm>().write(communicators().program) };
}

unsafe extern "C" fn thread_level() -> i32 {
    // SAFETY: a plain MPI call.
    result(|level| unsafe { MPI_Query_thread(level) })
}
