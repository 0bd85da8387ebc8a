//! Requests to locales on other nodes.
//!
//! An owner applies one sender's requests in the order in which they were sent. It serves them inside every
//! wait, and from the helper thread while it computes. Nothing here changes `errno`.

mod engine;
pub(crate) mod helper;
mod serve;
mod wait;
mod wire;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use engine::{Activity, Engine};
use pgas_abi::Wide;
pub use serve::Answer;
pub use wait::wait_until;
pub use wire::{Kind, MAX_REQUEST, buffer, message, push_words, recycle, take_words};

use crate::mpi::{Backend, Channel};
use crate::{Site, ending, job, os};

/// The largest get or put. MPI counts in an `int`.
pub const MAX_TRANSFER: usize = 1 << 30;

/// It is there from the start of a job with several nodes until its end.
static ENGINE: Mutex<Option<Engine>> = Mutex::new(None);
/// Threads that want the engine in order to send. Those that only poll would starve them.
static SENDERS: AtomicUsize = AtomicUsize::new(0);
static REQUESTS_SENT: AtomicUsize = AtomicUsize::new(0);

const NO_REPLY_YET: usize = usize::MAX;

/// A request that is under way. Dropping it waits for the reply.
#[must_use = "dropping a ticket waits for it"]
pub struct Ticket {
    length: Arc<AtomicUsize>,
    site: Site,
}

impl Ticket {
    /// Does not poll.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.length.load(Acquire) != NO_REPLY_YET
    }

    /// Serves requests until the reply has come, and gives its length.
    #[inline]
    pub fn wait(&self) -> usize {
        if !self.is_done() {
            wait_until(self.site, || self.is_done());
        }
        self.length.load(Relaxed)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.wait();
    }
}

pub(crate) fn start(backend: &'static Backend) {
    *os::lock(&ENGINE) = Some(Engine::new(backend));
}

/// Once every locale has finished: sends what is left, and keeps all threads out of MPI from then on.
pub(crate) fn close() {
    let mut engine = with_engine(Option::take);
    while let Some(engine) = engine.as_mut().filter(|engine| engine.is_sending()) {
        engine.poll();
        std::thread::yield_now();
    }
    // MPI still has receives posted into its buffers.
    mem::forget(engine);
}

fn with_engine<T>(work: impl FnOnce(&mut Option<Engine>) -> T) -> T {
    job::refuse_if_forked("reach another node");
    let _errno = os::keep_errno();
    let mut engine = ENGINE.try_lock().unwrap_or_else(|_| {
        SENDERS.fetch_add(1, Relaxed);
        let engine = os::lock(&ENGINE);
        SENDERS.fetch_sub(1, Relaxed);
        engine
    });
    work(&mut engine)
}

fn with_open_engine(site: Site, work: impl FnOnce(&mut Engine)) {
    with_engine(|engine| match engine {
        Some(engine) => work(engine),
        None => ending::fail(format_args!("{site}access to another node after this locale has finished")),
    });
}

fn is_awaited() -> bool {
    with_engine(|engine| engine.as_ref().is_some_and(Engine::is_awaited))
}

/// Waits until MPI has taken every message. A large one would otherwise crawl on at the helper thread's pace.
pub fn finish_sending() {
    wait_until(Site::UNKNOWN, || with_engine(|engine| !engine.as_ref().is_some_and(Engine::is_sending)));
}

/// Polls once, unless another thread has the engine.
fn try_poll() -> Option<Activity> {
    if SENDERS.load(Relaxed) > 0 || job::is_forked() {
        return None;
    }
    ENGINE.try_lock().ok()?.as_mut().map(Engine::poll)
}

/// Serves what has arrived, unless another thread is at it. Gives whether anything happened or is under way.
pub fn poll() -> bool {
    let _errno = os::keep_errno();
    let activity = drain();
    helper::note_poll();
    activity > Activity::Idle
}

fn drain() -> Activity {
    /// A steady stream of requests must not hold the caller for ever.
    const MOST_POLLS: usize = 256;
    let (mut most, mut empty) = (Activity::Idle, 0);
    for _ in 0..MOST_POLLS {
        let Some(activity) = try_poll() else { break };
        most = most.max(activity);
        // MPI may report only in the next call what it took off the wire in this one.
        empty = if activity < Activity::Finished { empty + 1 } else { 0 };
        if empty == 2 {
            break;
        }
    }
    most
}

/// How many requests this locale has sent.
pub fn requests_sent() -> usize {
    REQUESTS_SENT.load(Relaxed)
}

/// Every request goes through here.
unsafe fn send(
    owner: usize,
    message: Vec<u8>,
    payload: Option<*const [u8]>,
    reply: *mut [u8],
    site: Site,
) -> Ticket {
    assert!(message.len() <= MAX_REQUEST);
    REQUESTS_SENT.fetch_add(1, Relaxed);
    crate::profile::request(site, owner, &message, reply.len() + payload.map_or(0, <*const [u8]>::len));
    let length = Arc::new(AtomicUsize::new(NO_REPLY_YET));
    // SAFETY: the caller keeps the memory valid until the ticket is done.
    with_open_engine(site, |engine| unsafe {
        engine.request(owner as u32, message, payload, reply, site, length.clone());
    });
    Ticket { length, site }
}

/// Sends a [`message`] without waiting. The reply may be shorter than `capacity`.
///
/// # Safety
/// `reply` must stay valid to write until the ticket is done.
pub unsafe fn request(owner: usize, message: Vec<u8>, reply: *mut u8, capacity: usize, site: Site) -> Ticket {
    // SAFETY: the caller's promise.
    unsafe { send(owner, message, None, ptr::slice_from_raw_parts_mut(reply, capacity), site) }
}

/// A request whose reply is empty.
pub fn order(owner: usize, message: Vec<u8>, site: Site) -> Ticket {
    // SAFETY: no memory is written.
    unsafe { request(owner, message, ptr::dangling_mut(), 0, site) }
}

/// Starts to read up to [`MAX_TRANSFER`] bytes that are contiguous on the owner's node.
///
/// # Safety
/// `to` must stay valid to write until the ticket is done.
pub unsafe fn get(owner: usize, to: *mut u8, from: Wide, bytes: usize, site: Site) -> Ticket {
    // SAFETY: the caller's promise.
    unsafe { request(owner, message(Kind::Get, &[from, bytes as u64]), to, bytes, site) }
}

/// Starts to write likewise.
///
/// # Safety
/// `from` must stay valid and unchanged until the ticket is done.
pub unsafe fn put(owner: usize, to: Wide, from: *const u8, bytes: usize, site: Site) -> Ticket {
    let data = ptr::slice_from_raw_parts(from, bytes);
    // SAFETY: the caller's promise.
    unsafe {
        if bytes > serve::COPIED_UP_TO {
            return send(owner, message(Kind::LargePut, &[to, bytes as u64]), Some(data), &mut [], site);
        }
        let mut message = message(Kind::Put, &[to]);
        message.extend_from_slice(&*data);
        order(owner, message, site)
    }
}

/// Sends a request that is answered by a message of its own.
pub fn post_request(peer: usize, message: Vec<u8>) {
    REQUESTS_SENT.fetch_add(1, Relaxed);
    crate::profile::request(Site::UNKNOWN, peer, &message, message.len());
    post(peer, message);
}

/// Sends a message that has no reply, and does not count as a request.
pub fn post(peer: usize, message: Vec<u8>) {
    with_open_engine(Site::UNKNOWN, |engine| engine.send(Channel::Requests, peer as u32, 0, message));
}
