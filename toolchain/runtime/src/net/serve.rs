//! What an owner does for each kind of request.
//!
//! A handler runs on whichever thread polls, under the engine's lock. So it must not wait or send, and it
//! checks every pointer against this node's allocations.

use std::ptr;

use pgas_abi::AtomicOp;

use super::wire::{self, Kind, take_words};
use crate::fault::{BadPointer, Fault};
use crate::library::calls;
use crate::segment::try_resolve;
use crate::{atomic, collective, ending, heap, region, transfer};

/// Up to this size data is copied, which costs less than a message of its own or tracking a loan.
pub(super) const COPIED_UP_TO: usize = 16 << 10;

pub enum Answer {
    /// An empty reply.
    Done,
    /// A reply in a buffer from the pool.
    Bytes(Vec<u8>),
    /// A reply straight from this node's memory.
    Memory(*const u8, usize),
    /// Receive the request's payload here, and then reply as `Done`.
    Payload(*mut u8, usize),
    /// The message was no request.
    Silence,
    /// One of our own requests, with this tag, was refused.
    Refused(u32, BadPointer),
}

/// An error stops the sender, with the file and line of its access.
pub(super) fn serve(message: &[u8]) -> Result<Answer, BadPointer> {
    let (_, body) = take_words::<1>(message);
    Ok(match Kind::of(message) {
        Kind::Get => get(body)?,
        Kind::Peek => crate::libc::serve_peek(body)?,
        Kind::Put => put(body)?,
        Kind::LargePut => {
            let ([to, bytes], _) = take_words(body);
            Answer::Payload(try_resolve(to, bytes)?, bytes as usize)
        }
        Kind::Fill => fill(body)?,
        Kind::Copy => copy(body)?,
        Kind::Atomic => atomic(body)?,
        Kind::Free => heap::free(take_words::<1>(body).0[0]).map(|()| Answer::Done)?,
        Kind::ReadShape => region::serve::read_shape(body)?,
        Kind::ReadAtomics => region::serve::read_atomics(body)?,
        Kind::Gather => region::serve::gather(body),
        Kind::Fetch => region::serve::fetch(body)?,
        Kind::Writes => region::serve::writes(body),
        Kind::Letter => silently(|| calls::receive_letter(body)),
        Kind::Receipt => silently(|| calls::receive_receipt(body)),
        Kind::Arrival => silently(|| collective::split::count_node(take_words::<1>(body).0[0])),
        Kind::Collective => silently(|| collective::deliver(body)),
        Kind::Refusal => {
            let ([tag, fault, pointer, bytes], _) = take_words(body);
            Answer::Refused(tag as u32, Fault::ALL[fault as usize].at(pointer, bytes))
        }
        Kind::Stop => ending::obey(take_words::<1>(body).0[0] as u8),
    })
}

fn silently(work: impl FnOnce()) -> Answer {
    work();
    Answer::Silence
}

fn get(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([from, bytes], _) = take_words(body);
    let (from, bytes) = (try_resolve(from, bytes)?, bytes as usize);
    if bytes > COPIED_UP_TO {
        return Ok(Answer::Memory(from, bytes));
    }
    let mut reply = wire::buffer();
    reply.reserve(bytes);
    // SAFETY: the source was resolved, and the buffer has room.
    unsafe {
        transfer::move_bytes(reply.as_mut_ptr(), from, bytes);
        reply.set_len(bytes);
    }
    Ok(Answer::Bytes(reply))
}

fn put(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([to], data) = take_words(body);
    // SAFETY: the destination is resolved for this size.
    unsafe { transfer::move_bytes(try_resolve(to, data.len() as u64)?, data.as_ptr(), data.len()) };
    Ok(Answer::Done)
}

fn fill(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([to, bytes, byte], _) = take_words(body);
    // SAFETY: the destination is resolved for this size.
    unsafe { ptr::write_bytes(try_resolve(to, bytes)?, byte as u8, bytes as usize) };
    Ok(Answer::Done)
}

fn copy(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([to, from, bytes], _) = take_words(body);
    // SAFETY: both ends are resolved for this size.
    unsafe { transfer::move_bytes(try_resolve(to, bytes)?, try_resolve(from, bytes)?, bytes as usize) };
    Ok(Answer::Done)
}

fn atomic(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([at, op, bytes, operand, expected], _) = take_words(body);
    let (op, object) = (AtomicOp::ALL[op as usize], try_resolve(at, bytes)?);
    let mut reply = wire::buffer();
    // SAFETY: the object is resolved for this size.
    wire::push_words(&mut reply, &[unsafe { atomic::apply(op, object, bytes as u32, operand, expected) }]);
    Ok(Answer::Bytes(reply))
}
