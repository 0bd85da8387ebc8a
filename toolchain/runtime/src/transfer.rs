//! Reads, writes and atomics through wide pointers, across any number of owners.
//!
//! Each checks the whole access first, cuts it into pieces that have one owner, and keeps several in flight.
//! All but `start_get` and `start_put` have finished when they return.

use std::collections::VecDeque;
use std::{iter, ptr};

use pgas_abi::{AtomicOp, Wide};

use crate::fault::Fault;
use crate::net::{self, Kind, Ticket};
use crate::segment::{self, Run, Segment, check_or_stop};
use crate::{Site, atomic, job};

/// Pieces in flight. It hides the latency of small pieces, and keeps MPI's lists short.
const WINDOW: usize = 64;
/// A copy between two other nodes goes through this many buffers of this size: one is read while others are
/// written. They fit the cache, and are large enough that a round trip is a twentieth of sending one.
const RELAY_BUFFERS: usize = 3;
const RELAY_BYTES: u64 = 1 << 20;

/// Requests that are under way. Dropping this waits for them.
#[derive(Default)]
pub struct InFlight {
    /// Apart from the rest, so that a transfer of one piece allocates nothing.
    newest: Option<Ticket>,
    older: VecDeque<Ticket>,
}

impl InFlight {
    /// Takes requests as they are started, and waits for the oldest whenever over `window` are under way.
    #[inline]
    pub fn add(&mut self, tickets: impl IntoIterator<Item = Ticket>, window: usize) {
        for ticket in tickets {
            if let Some(before) = self.newest.replace(ticket) {
                self.older.push_back(before);
                self.older.drain(..(self.older.len() + 1).saturating_sub(window));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.newest.is_none()
    }

    /// Does not poll.
    pub fn is_done(&self) -> bool {
        self.older.iter().chain(&self.newest).all(Ticket::is_done)
    }
}

#[inline]
fn wait_for(tickets: impl Iterator<Item = Ticket>) {
    InFlight::default().add(tickets, WINDOW);
}

/// The run of a checked pointer. A local one spans all owners on this node.
fn run_at(segment: &Segment, pointer: Wide) -> Run {
    match segment.mapped_run_at(pointer) {
        Some(run) => Run { begin: run.begin, end: run.end, owner: job::here(), local: Some(run.delta) },
        None => segment.run_at(pointer).expect("the access was checked"),
    }
}

/// Checks an access, and gives the run, start and length of each of its pieces.
#[inline]
fn pieces(mut at: Wide, bytes: u64, site: Site) -> impl Iterator<Item = (Run, Wide, usize)> {
    let segment = (bytes > 0).then(|| check_or_stop(at, bytes, site));
    let end = at + bytes;
    iter::from_fn(move || {
        let (run, start) = (run_at(segment.filter(|_| at < end)?, at), at);
        let most = if run.local.is_some() { bytes } else { net::MAX_TRANSFER as u64 };
        let length = (run.end.min(end) - start).min(most);
        at += length;
        Some((run, start, length as usize))
    })
}

/// `memmove`, in one instruction each way for the sizes that must not tear.
///
/// # Safety
/// As for `memmove`.
#[inline]
pub unsafe fn move_bytes(to: *mut u8, from: *const u8, bytes: usize) {
    /// LLVM would merge calls of `ptr::copy` into one of `memmove`, which writes a short value twice.
    unsafe fn move_one<T>(to: *mut u8, from: *const u8) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<T>().write_unaligned(from.cast::<T>().read_unaligned()) }
    }
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            1 => move_one::<u8>(to, from),
            2 => move_one::<u16>(to, from),
            4 => move_one::<u32>(to, from),
            8 => move_one::<u64>(to, from),
            _ => ptr::copy(from, to, bytes),
        }
    }
}

/// The wide pointer of a buffer that may overlap a wide access, which it can only if both are in one array.
fn overlapping(buffer: *const u8, pointer: Wide, bytes: u64) -> Option<Wide> {
    let mapped = segment::mapping(pointer);
    let is_all_here = mapped.begin <= pointer && pointer.saturating_add(bytes) <= mapped.end;
    let as_wide = (buffer as u64).wrapping_sub(mapped.delta);
    (!is_all_here && (mapped.begin..mapped.end).contains(&as_wide)).then_some(as_wide)
}

/// Reads piece by piece as it is iterated: at once on this node, else by a request, which it gives.
///
/// # Safety
/// `to` must be valid to write for `bytes` until the requests are done, and must not overlap the source.
#[inline]
pub unsafe fn start_get(to: *mut u8, from: Wide, bytes: u64, site: Site) -> impl Iterator<Item = Ticket> {
    // SAFETY: the caller's promise, and `pieces` has checked the source.
    pieces(from, bytes, site).filter_map(move |(run, at, length)| unsafe {
        let to = to.add((at - from) as usize);
        let Some(source) = run.plain(at) else { return Some(net::get(run.owner, to, at, length, site)) };
        move_bytes(to, source, length);
        None
    })
}

/// Writes likewise.
///
/// # Safety
/// `from` must be valid to read for `bytes` until the requests are done, and must not overlap the destination.
#[inline]
pub unsafe fn start_put(to: Wide, from: *const u8, bytes: u64, site: Site) -> impl Iterator<Item = Ticket> {
    // SAFETY: the caller's promise, and `pieces` has checked the destination.
    pieces(to, bytes, site).filter_map(move |(run, at, length)| unsafe {
        let from = from.add((at - to) as usize);
        let Some(target) = run.plain(at) else { return Some(net::put(run.owner, at, from, length, site)) };
        move_bytes(target, from, length);
        None
    })
}

/// # Safety
/// `to` must be valid to write for `bytes`.
pub unsafe fn get(to: *mut u8, from: Wide, bytes: u64, site: Site) {
    match overlapping(to, from, bytes) {
        Some(to) => copy(to, from, bytes, site),
        // SAFETY: the caller's promise.
        None => wait_for(unsafe { start_get(to, from, bytes, site) }),
    }
}

/// # Safety
/// `from` must be valid to read for `bytes`.
pub unsafe fn put(to: Wide, from: *const u8, bytes: u64, site: Site) {
    match overlapping(from, to, bytes) {
        Some(from) => copy(to, from, bytes, site),
        // SAFETY: the caller's promise.
        None => wait_for(unsafe { start_put(to, from, bytes, site) }),
    }
}

pub fn fill(to: Wide, byte: u8, bytes: u64, site: Site) {
    wait_for(pieces(to, bytes, site).filter_map(|(run, at, length)| {
        let Some(target) = run.plain(at) else {
            let message = net::message(Kind::Fill, &[at, length as u64, byte.into()]);
            return Some(net::order(run.owner, message, site));
        };
        // SAFETY: `pieces` has checked the destination.
        unsafe { ptr::write_bytes(target, byte, length) };
        None
    }));
}

/// `memmove`. Overlap is safe because the pieces go in the right direction, and none is written before the
/// ones before it have been read.
pub fn copy(to: Wide, from: Wide, bytes: u64, site: Site) {
    if bytes == 0 {
        return;
    }
    let (targets, sources) = (check_or_stop(to, bytes, site), check_or_stop(from, bytes, site));
    let overlaps = to.abs_diff(from) < bytes;
    let backwards = overlaps && to > from;
    let mut relay = Relay::default();
    let mut in_flight = InFlight::default();
    let mut left = bytes;
    while left > 0 {
        let next = if backwards { left - 1 } else { bytes - left };
        let (target, source) = (run_at(targets, to + next), run_at(sources, from + next));
        let room = |run: Run, at: Wide| if backwards { at + 1 - run.begin } else { run.end - at };
        let job = job::get();
        let same_node = job.node_of(target.owner) == job.node_of(source.owner);
        let most = match (target.local, source.local) {
            (Some(_), Some(_)) => left,
            (None, None) if !same_node => RELAY_BYTES,
            _ => net::MAX_TRANSFER as u64,
        };
        let length = room(target, to + next).min(room(source, from + next)).min(left).min(most);
        let offset = if backwards { left - length } else { next };
        let (to, from, size) = (to + offset, from + offset, length as usize);
        left -= length;

        // SAFETY: both ranges were checked, and every request ends before this function does.
        let ticket = unsafe {
            match (target.plain(to), source.plain(from)) {
                (Some(to), Some(from)) => {
                    move_bytes(to, from, size);
                    None
                }
                (Some(to), None) => Some(net::get(source.owner, to, from, size, site)),
                (None, Some(from)) => Some(net::put(target.owner, to, from, size, site)),
                (None, None) if same_node => {
                    Some(net::order(target.owner, net::message(Kind::Copy, &[to, from, length]), site))
                }
                (None, None) => {
                    let (buffer, write) = relay.next(size);
                    net::get(source.owner, buffer, from, size, site).wait();
                    *write = Some(net::put(target.owner, to, buffer, size, site));
                    None
                }
            }
        };
        match ticket {
            Some(ticket) if overlaps => _ = ticket.wait(),
            _ => in_flight.add(ticket, WINDOW),
        }
    }
}

/// Buffers, each after the write that is reading it, so that the write is dropped first.
#[derive(Default)]
struct Relay {
    buffers: [(Option<Ticket>, Vec<u8>); RELAY_BUFFERS],
    turn: usize,
}

impl Relay {
    fn next(&mut self, bytes: usize) -> (*mut u8, &mut Option<Ticket>) {
        self.turn = (self.turn + 1) % RELAY_BUFFERS;
        let (write, buffer) = &mut self.buffers[self.turn];
        *write = None;
        buffer.reserve(bytes);
        (buffer.as_mut_ptr(), write)
    }
}

/// Gives the old value.
pub fn atomic(at: Wide, op: AtomicOp, bytes: u32, operand: u64, expected: u64, site: Site) -> u64 {
    let run = check_or_stop(at, bytes.into(), site).run_at(at).expect("the access was checked");
    if run.end - at < bytes.into() {
        Fault::Straddles.at(at, bytes.into()).stop(site);
    }
    // SAFETY: the object was checked, and `old` outlives the request.
    unsafe {
        if let Some(object) = run.plain(at) {
            return atomic::apply(op, object, bytes, operand, expected);
        }
        let mut old = 0u64;
        let message = net::message(Kind::Atomic, &[at, op as u64, bytes.into(), operand, expected]);
        net::request(run.owner, message, (&raw mut old).cast(), size_of_val(&old), site).wait();
        old
    }
}
