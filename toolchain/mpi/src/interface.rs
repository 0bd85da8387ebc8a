//! What the runtime and its MPI back end agree on. Both crates compile this file.

use std::ffi::c_void;

/// Where a process stands in `MPI_COMM_WORLD`.
#[repr(C)]
#[derive(Default)]
pub struct World {
    pub rank: u32,
    pub size: u32,
    /// The lowest rank on this machine.
    pub host: u32,
    /// Whether several threads may call MPI at once.
    pub threads: bool,
}

/// Messages on different channels never match.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Channel {
    Requests,
    Replies,
    /// The data of large writes.
    Payloads,
}

/// As the peer or tag of a receive, this matches all.
pub const ANY: u32 = u32::MAX;

/// A send or a receive. The memory must stay valid until `poll` has reported its token.
#[repr(C)]
pub struct Transfer {
    pub data: *mut u8,
    pub bytes: usize,
    pub peer: u32,
    pub tag: u32,
    pub channel: Channel,
    pub token: usize,
}

/// A transfer that has finished. All but the token is set only for a receive.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Completion {
    pub token: usize,
    pub bytes: usize,
    pub peer: u32,
    pub tag: u32,
}

/// The back end exports one of these as `pgas_mpi_backend`. An MPI error ends the job. Only one thread at a
/// time may be in `send`, `receive`, `poll` or `finish`.
#[repr(C)]
pub struct Backend {
    /// Initialises MPI unless the program has. If so, `before_finalize` runs when the program finalises it.
    pub start: unsafe extern "C" fn(before_finalize: extern "C" fn()) -> World,
    /// Blocks until `all` holds `bytes` from each process, in the order of the world's ranks.
    pub all_gather: unsafe extern "C" fn(mine: *const u8, bytes: usize, all: *mut u8),
    /// Collective. Makes the channels, on which peers are named by locale.
    pub connect: unsafe extern "C" fn(locale: u32),
    pub send: unsafe extern "C" fn(&Transfer),
    pub receive: unsafe extern "C" fn(&Transfer),
    /// Makes progress. The completions stay valid until the next call.
    pub poll: unsafe extern "C" fn(count: &mut usize) -> *const Completion,
    /// Sends a few static bytes as a request, from any thread, and never reports on them.
    pub alert: unsafe extern "C" fn(data: *const u8, bytes: usize, peer: u32),
    /// Waits until every locale has called this, but no longer than the time given.
    pub muster: unsafe extern "C" fn(seconds: f64),
    /// Cancels what is being received, and finalises MPI if `start` initialised it.
    pub finish: unsafe extern "C" fn(),
    pub abort: unsafe extern "C" fn(status: i32),
    /// Stores an `MPI_Comm` for the program's use, in which ranks are locales.
    pub communicator: unsafe extern "C" fn(to: *mut c_void),
    /// `MPI_Query_thread`
    pub thread_level: unsafe extern "C" fn() -> i32,
}
