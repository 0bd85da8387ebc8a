//! Regions: stretches of one thread's work in which remote data is fetched early, kept, and written late.
//!
//! Compiled code finds most of its bytes through the slots of a [frame](frame), and calls these entry points
//! when it misses; `pgas_abi::Entry` documents them. Everything that is held is the thread's own [`State`].
//!
//! | Module | Job |
//! |---|---|
//! | `cache`, `arena`, `predict` | copies of remote memory, their room, and what to fetch |
//! | `read` | loads and copies that go through the cache |
//! | `strip`, `pace` | plain memory for regular loops, and serving others meanwhile |
//! | `gather`, `queue`, `ask`, `readable` | irregular reads, found by running ahead |
//! | `snapshot`, `history` | copies of atomic arrays, and when a large step pays |
//! | `log`, `tally` | irregular writes |
//! | `outbox`, `wire`, `serve` | messages, and the owner's side |
//! | `count` | the profile |

mod arena;
mod ask;
mod cache;
pub mod count;
mod frame;
mod gather;
mod history;
mod log;
mod outbox;
mod owners;
mod pace;
mod predict;
mod queue;
mod read;
mod readable;
pub mod serve;
mod shape;
mod snapshot;
mod state;
mod strip;
mod tally;
pub mod wire;

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgas_abi::region::{self as abi, Plan, Role};
use pgas_abi::{AtomicOp, Wide};

pub use self::count::is_remote;
use self::frame::Frame;
use self::state::State;
use crate::{Site, os, profile};

pub const USUAL_CAP: u64 = 32 << 20;
pub const SMALLEST_CAP: u64 = 64 << 10;
/// No block may outgrow one message.
pub const LARGEST_CAP: u64 = 1 << 30;
/// A transfer this long gains nothing from a copy, and would push out others.
const STEP_ASIDE_FROM: u64 = 64 << 10;

static CAP: AtomicU64 = AtomicU64::new(USUAL_CAP);

thread_local! {
    static INNERMOST: Cell<Option<Frame>> = const { Cell::new(None) };
    /// Whether the state may hold anything.
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
    /// Not dropped by Rust, which would do so before the program's own exit handlers have run.
    static STATE: Cell<*mut State> = const { Cell::new(null_mut()) };
}

/// Sets how many bytes of buffers each thread may have.
pub fn set_cap(bytes: u64) {
    CAP.store(bytes, Relaxed);
}

/// Gives this thread's cache its pages when an array with that many remote bytes is made, so that no loop
/// stops for them.
pub fn expect(remote_bytes: u64) {
    if remote_bytes >= os::HUGE_PAGE as u64 / 2 {
        with_state(|state| state.cache.blocks.populate(2 * remote_bytes));
    }
}

fn with_state<T>(work: impl FnOnce(&mut State) -> T) -> T {
    let _errno = os::keep_errno();
    IS_BUSY.set(true);
    if STATE.get().is_null() {
        create_state();
    }
    // SAFETY: only this thread has the state. No entry point is called while another runs, since none of
    // the runtime's waits runs the program's code.
    work(unsafe { &mut *STATE.get() })
}

#[cold]
fn create_state() {
    extern "C" fn destroy(_: *mut libc::c_void) {
        // SAFETY: the thread is ending, and the pointer came from the box below.
        drop(unsafe { Box::from_raw(STATE.replace(null_mut())) });
    }
    static AT_THREAD_EXIT: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: the key is valid to write.
        assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(destroy)) }, 0, "out of thread keys");
        key
    });
    STATE.set(Box::into_raw(Box::new(State::new(CAP.load(Relaxed)))));
    // SAFETY: the key was created.
    unsafe { libc::pthread_setspecific(*AT_THREAD_EXIT, STATE.get().cast()) };
}

fn innermost() -> Frame {
    INNERMOST.get().expect("a slot's region has begun")
}

fn reset(frame: Frame) {
    frame.update(|frame| frame.credit = pace::FIRST_CREDIT);
    for slot in frame.slots() {
        slot.update(|slot| (slot.span, slot.uncounted, slot.tally_begin, slot.tally_count) = (0, 0, 0, 0));
        slot.open_local_window();
        slot.take_back();
    }
}

fn finish() {
    if IS_BUSY.get() {
        with_state(State::finish);
        IS_BUSY.set(false);
    }
}

pub unsafe extern "C" fn begin(frame: *mut abi::Frame) {
    // SAFETY: compiled code keeps the frame until it ends the region.
    let frame = unsafe { Frame::new(frame) }.expect("a frame");
    let outer = Frame::raw(INNERMOST.replace(Some(frame)));
    frame.update(|frame| frame.outer = outer);
    reset(frame);
}

pub extern "C" fn end() {
    let frame = innermost();
    INNERMOST.set(frame.outer());
    match frame.outer() {
        None => finish(),
        Some(_) if IS_BUSY.get() => with_state(|state| state.leave(frame)),
        Some(_) => {}
    }
}

pub extern "C" fn pause() -> *mut abi::Frame {
    finish();
    Frame::raw(INNERMOST.take())
}

pub unsafe extern "C" fn resume(innermost: *mut abi::Frame) {
    // SAFETY: it came from `pause`, in the same function.
    INNERMOST.set(unsafe { Frame::new(innermost) });
    std::iter::successors(INNERMOST.get(), |frame| frame.outer()).for_each(reset);
}

pub extern "C" fn flush() {
    if IS_BUSY.get() {
        with_state(|state| state.lose_patience(innermost()));
    }
}

pub extern "C" fn slot_load(slot: *mut abi::Slot, at: Wide, operand: u64, ran_ahead: u32) -> *const u8 {
    let (frame, slot) = (innermost(), innermost().slot(slot));
    if ran_ahead == 0 {
        profile::access(slot.site(), at, slot.bytes(), false);
    }
    with_state(|state| match slot.plan.role {
        Role::Load => state.load(frame, slot, at),
        _ => state.gather(frame, slot, at, operand, ran_ahead != 0),
    })
}

pub unsafe extern "C" fn slot_store(slot: *mut abi::Slot, at: Wide, value: *const u8) {
    let (frame, slot) = (innermost(), innermost().slot(slot));
    profile::access(slot.site(), at, slot.bytes(), false);
    // SAFETY: compiled code passes the slot's value.
    let value = unsafe { std::slice::from_raw_parts(value, slot.bytes() as usize) };
    with_state(|state| state.store(frame, slot, at, value));
}

pub extern "C" fn strip(slots: *mut abi::Slot, lanes: u32, count: u64) -> u64 {
    let frame = innermost();
    with_state(|state| state.strip(frame, frame.slots_from(slots).take(lanes as usize), count))
}

pub extern "C" fn readable(at: *const u8, bytes: u64) -> u64 {
    with_state(|state| state.readable.end(at as u64, bytes))
}

/// Makes a read through the thread's buffers if it is in a region, and gives whether it has.
///
/// # Safety
/// `to` is valid to write for `bytes`.
#[inline]
pub unsafe fn read(to: *mut u8, from: Wide, bytes: u64, site: Site) -> bool {
    // SAFETY: the caller's promise.
    buffered(from, bytes, |state| unsafe { state.read(true, to, from, bytes, site) })
}

/// Likewise for the start of a remote string, of which the first byte is known to be valid. Gives how many
/// bytes it has copied.
pub fn peek(to: &mut [u8], from: Wide, site: Site) -> Option<u64> {
    let mut copied = None;
    buffered(from, to.len() as u64, |state| copied = state.peek(to, from, site));
    copied
}

/// Likewise for a write.
///
/// # Safety
/// `from` is valid to read for `bytes`.
#[inline]
pub unsafe fn write(to: Wide, from: *const u8, bytes: u64, site: Site) -> bool {
    buffered(to, bytes, |state| {
        state.claim(to);
        // SAFETY: the caller's promise.
        state.write(to, None, unsafe { std::slice::from_raw_parts(from, bytes as usize) }, site);
    })
}

/// Likewise for a copy.
pub fn copy(to: Wide, from: Wide, bytes: u64, site: Site) -> bool {
    let is_local = |at: Wide| INNERMOST.get().is_none() || owners::local(at, bytes).is_some();
    let (near, far) = if is_local(to) { (to, from) } else { (from, to) };
    let is_done = buffered(far, bytes, |state| {
        let mut buffer = vec![0; bytes as usize];
        // SAFETY: the buffer has that many bytes.
        unsafe { state.read(true, buffer.as_mut_ptr(), from, bytes, site) };
        state.claim(to);
        state.write(to, None, &buffer, site);
    });
    if !is_done && !is_local(near) {
        with_state(|state| state.step_aside(near, bytes));
    }
    is_done
}

/// Likewise for a fill. A long one goes straight to its owners, with no payload.
pub fn fill(to: Wide, byte: u8, bytes: u64, site: Site) -> bool {
    const MOST_BUFFERED: u64 = 4096;
    if bytes <= MOST_BUFFERED {
        // SAFETY: the array has that many bytes.
        return INNERMOST.get().is_some()
            && unsafe { write(to, [byte; MOST_BUFFERED as usize].as_ptr(), bytes, site) };
    }
    if INNERMOST.get().is_some() {
        with_state(|state| state.step_aside(to, bytes));
    }
    false
}

/// Likewise for a relaxed atomic store, or update whose result is not used.
pub fn update(at: Wide, op: AtomicOp, value: &[u8], site: Site) -> bool {
    owners::remote(at, value.len() as u64).is_some()
        && buffered(at, value.len() as u64, |state| {
            state.claim(at);
            state.write(at, Some(op).filter(|&op| op != AtomicOp::Exchange), value, site);
        })
}

/// Prepares for an atomic operation that goes straight to its owner.
#[inline]
pub fn before_atomic(at: Wide, bytes: u64) {
    if IS_BUSY.get() {
        with_state(|state| state.before_atomic(at, bytes));
    }
}

/// Runs `work` for a remote access in a region, or else makes way for the access to go straight.
#[inline]
fn buffered(at: Wide, bytes: u64, work: impl FnOnce(&mut State)) -> bool {
    let Some(frame) = INNERMOST.get().filter(|_| bytes > 0 && owners::local(at, bytes).is_none()) else {
        return false;
    };
    with_state(|state| {
        let is_worth_it = frame.has(Plan::CACHES) && bytes < STEP_ASIDE_FROM.min(state.cap / 64);
        if is_worth_it {
            work(state)
        } else {
            state.step_aside(at, bytes)
        }
        is_worth_it
    })
}
