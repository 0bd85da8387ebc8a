//! Blocking reads, writes and atomics through wide pointers, across any number of owners.
//!
//! Each checks the whole access first, cuts it into pieces that have one owner, and keeps several in flight.

use std::collections::VecDeque;
use std::ptr;

use pgas_abi::{AtomicOp, Wide};

use crate::fault::Fault;
use crate::net::{self, Kind, Ticket};
use crate::segment::{self, Run, Segment};
use crate::{Site, job};

/// Pieces in flight. It hides the latency of small pieces, and keeps MPI's lists short.
const WINDOW: usize = 64;
/// A copy between two other nodes goes through this many buffers of this size: one is read while others are
/// written. They fit the cache, and are large enough that a round trip is a twentieth of sending one.
const RELAY_BUFFERS: usize = 3;
const RELAY_BYTES: u64 = 1 << 20;

/// Requests that are under way. Dropping this waits for them.
#[derive(Default)]
struct InFlight(VecDeque<Ticket>);

impl InFlight {
    fn add(&mut self, ticket: Ticket) {
        self.0.push_back(ticket);
        self.wait_until_at_most(WINDOW);
    }

    fn wait_until_at_most(&mut self, count: usize) {
        self.0.drain(..self.0.len().saturating_sub(count));
    }
}

fn checked(pointer: Wide, bytes: u64, site: Site) -> &'static Segment {
    segment::check(pointer, bytes).unwrap_or_else(|bad| bad.stop(site))
}

/// The run of a checked pointer. A local one spans all owners on this node.
fn run_at(segment: &Segment, pointer: Wide) -> Run {
    match segment.mapped_run_at(pointer) {
        Some(run) => Run { begin: run.begin, end: run.end, owner: job::here(), local: Some(run.delta) },
        None => segment.run_at(pointer).expect("the access was checked"),
    }
}

/// Calls `each` with the run, start and length of every piece of an access, and waits for what it starts.
#[inline]
fn for_pieces(
    pointer: Wide,
    bytes: u64,
    site: Site,
    mut each: impl FnMut(Run, Wide, usize) -> Option<Ticket>,
) {
    if bytes == 0 {
        return;
    }
    let (segment, mut in_flight) = (checked(pointer, bytes, site), InFlight::default());
    let (mut at, end) = (pointer, pointer + bytes);
    while at < end {
        let run = run_at(segment, at);
        let most = if run.local.is_some() { bytes } else { net::MAX_TRANSFER as u64 };
        let length = (run.end.min(end) - at).min(most);
        match each(run, at, length as usize) {
            Some(last) if at + length == end => drop(last),
            Some(ticket) => in_flight.add(ticket),
            None => {}
        }
        at += length;
    }
}

/// `memmove`, in one instruction each way for the sizes that must not tear.
///
/// # Safety
/// As for `memmove`.
#[inline]
pub unsafe fn move_bytes(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            2 => ptr::copy(from, to, 2),
            4 => ptr::copy(from, to, 4),
            8 => ptr::copy(from, to, 8),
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

/// # Safety
/// `to` must be valid to write for `bytes`.
pub unsafe fn get(to: *mut u8, from: Wide, bytes: u64, site: Site) {
    if let Some(to) = overlapping(to, from, bytes) {
        return copy(to, from, bytes, site);
    }
    // SAFETY: the caller's promise, and `for_pieces` has checked the source.
    for_pieces(from, bytes, site, |run, at, length| unsafe {
        let to = to.add((at - from) as usize);
        match run.plain(at) {
            Some(source) => move_bytes(to, source, length),
            None => return Some(net::get(run.owner, to, at, length, site)),
        }
        None
    });
}

/// # Safety
/// `from` must be valid to read for `bytes`.
pub unsafe fn put(to: Wide, from: *const u8, bytes: u64, site: Site) {
    if let Some(from) = overlapping(from, to, bytes) {
        return copy(to, from, bytes, site);
    }
    // SAFETY: the caller's promise, and `for_pieces` has checked the destination.
    for_pieces(to, bytes, site, |run, at, length| unsafe {
        let from = from.add((at - to) as usize);
        match run.plain(at) {
            Some(target) => move_bytes(target, from, length),
            None => return Some(net::put(run.owner, at, from, length, site)),
        }
        None
    });
}

pub fn fill(to: Wide, byte: u8, bytes: u64, site: Site) {
    for_pieces(to, bytes, site, |run, at, length| match run.plain(at) {
        Some(target) => {
            // SAFETY: `for_pieces` has checked the destination.
            unsafe { ptr::write_bytes(target, byte, length) };
            None
        }
        None => {
            Some(net::order(run.owner, net::message(Kind::Fill, &[at, length as u64, byte.into()]), site))
        }
    });
}

/// `memmove`. Overlap is safe because the pieces go in the right direction, and none is written before the
/// ones before it have been read.
pub fn copy(to: Wide, from: Wide, bytes: u64, site: Site) {
    if bytes == 0 {
        return;
    }
    let (targets, sources) = (checked(to, bytes, site), checked(from, bytes, site));
    let overlaps = to.abs_diff(from) < bytes;
    let backwards = overlaps && to > from;
    // Declared first, so that it outlives the requests that read it.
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
        unsafe {
            match (target.plain(to), source.plain(from)) {
                (Some(to), Some(from)) => move_bytes(to, from, size),
                (Some(to), None) => in_flight.add(net::get(source.owner, to, from, size, site)),
                (None, Some(from)) => in_flight.add(net::put(target.owner, to, from, size, site)),
                (None, None) if same_node => {
                    in_flight.add(net::order(
                        target.owner,
                        net::message(Kind::Copy, &[to, from, length]),
                        site,
                    ));
                }
                (None, None) => {
                    let (buffer, write) = relay.next(size);
                    net::get(source.owner, buffer, from, size, site).wait();
                    *write = Some(net::put(target.owner, to, buffer, size, site));
                }
            }
        }
        if overlaps {
            in_flight.wait_until_at_most(0);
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
    let run = checked(at, bytes.into(), site).run_at(at).expect("the access was checked");
    if run.end - at < bytes.into() {
        Fault::Straddles.at(at, bytes.into()).stop(site);
    }
    // SAFETY: the object was checked, and `old` outlives the request.
    unsafe {
        if let Some(object) = run.plain(at) {
            return crate::atomic::apply(op, object, bytes, operand, expected);
        }
        let mut old = 0u64;
        let message = net::message(Kind::Atomic, &[at, op as u64, bytes.into(), operand, expected]);
        net::request(run.owner, message, (&raw mut old).cast(), size_of_val(&old), site).wait();
        old
    }
}
