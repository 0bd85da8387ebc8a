//! What an owner does with each of the requests in [`wire`](super::wire).

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgas_abi::{AtomicOp, Wide};

use super::owners;
use super::shape::Shape;
use super::wire::{Failure, Form, Head, PREFETCH_DISTANCE, append, number, prefetch, sized};
use crate::fault::BadPointer;
use crate::net::{self, Answer, push_words, take_words};
use crate::{atomic, segment, transfer};

/// Each row of a tile starts with a miss that the processor cannot foresee.
const ROWS_AHEAD: u64 = 4;

/// MPI and `memcpy` may read a word in parts, so this takes each whole.
pub fn read_atomics(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([start, bytes], _) = take_words(body);
    let (first, bytes) = (segment::try_resolve(start, bytes)?, bytes as usize);
    let before = first as usize % 8;
    // SAFETY: the range is resolved, and a word with a byte of it is on the same page as that byte.
    let words: &[AtomicU64] = unsafe {
        std::slice::from_raw_parts(first.wrapping_sub(before).cast(), (before + bytes).div_ceil(8))
    };
    let mut reply = net::buffer();
    reply.extend(words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()));
    reply.drain(..before);
    reply.truncate(bytes);
    Ok(Answer::Bytes(reply))
}

/// The part of a shape that lies in the same heap object as `needed`, or the same slab of small ones.
fn safe_part(shape: Shape, needed: Wide) -> Option<Shape> {
    let extent = segment::readable_around(needed)?;
    if shape.is_line() {
        return Some(Shape::line(shape.start.max(extent.start)..shape.end().min(extent.end)));
    }
    let mut inside = shape.clip(extent).filter(|row| row.end - row.start == shape.width);
    let first = inside.next()?;
    Some(Shape::new(first.start, shape.width, shape.pitch, 1 + inside.count() as u64))
}

pub fn read_shape(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([start, width, pitch, rows, needed, bytes], _) = take_words(body);
    let mut shape = Shape { start, width, pitch, rows };
    if segment::find(needed).is_some_and(segment::Segment::is_heap) {
        let part = segment::resolve(needed, bytes).and_then(|_| safe_part(shape, needed));
        let Some(part) = part.filter(|part| part.find(needed, bytes).is_some()) else {
            return Ok(Answer::Done);
        };
        shape = part;
    }
    let (mut reply, mut memory) = (net::buffer(), Resolver::around(needed, shape.width));
    reply.reserve(size_of::<Shape>() + shape.bytes() as usize);
    push_words(&mut reply, &[shape.start, shape.width, shape.pitch, shape.rows]);
    for row in 0..shape.rows {
        memory.prefetch(shape.row(row + ROWS_AHEAD).start);
        // SAFETY: the row is resolved.
        unsafe { append(&mut reply, memory.resolve(shape.row(row).start)?, shape.width as usize) };
    }
    Ok(Answer::Bytes(reply))
}

/// Checks many accesses of one size against this node's allocations, quickly while they are in one array.
#[derive(Clone, Copy)]
struct Resolver {
    begin: Wide,
    span: u64,
    delta: u64,
    bytes: u64,
}

impl Resolver {
    fn new(bytes: u64) -> Self {
        Self { begin: 0, span: 0, delta: 0, bytes }
    }

    /// Also allows whatever is safe to read around `at`.
    fn around(at: Wide, bytes: u64) -> Self {
        match segment::readable_around(at).zip(segment::resolve(at, 1)) {
            Some((range, plain)) => {
                let span = owners::starts_in(&range, bytes);
                Self { begin: range.start, span, delta: (plain as u64).wrapping_sub(at), bytes }
            }
            None => Self::new(bytes),
        }
    }

    #[inline(always)]
    fn resolve(&mut self, at: Wide) -> Result<*mut u8, BadPointer> {
        if at.wrapping_sub(self.begin) < self.span {
            Ok(at.wrapping_add(self.delta) as *mut u8)
        } else {
            let (plain, moved) = self.look_up(at)?;
            *self = moved;
            Ok(plain)
        }
    }

    /// By value, so that the caller's stays in registers.
    #[cold]
    fn look_up(self, at: Wide) -> Result<(*mut u8, Self), BadPointer> {
        let plain = segment::try_resolve(at, self.bytes)?;
        Ok((plain, if owners::array(at).is_some() { Self::around(at, self.bytes) } else { self }))
    }

    #[inline(always)]
    fn prefetch(&self, at: Wide) {
        prefetch(at.wrapping_add(self.delta));
        if self.bytes > 16 {
            prefetch(at.wrapping_add(self.delta).wrapping_add(self.bytes - 1));
        }
    }
}

/// Calls `each` with the plain address of every keyed element, and the `extra` bytes after its key.
#[inline(always)]
fn for_keyed(
    head: &Head,
    entries: &[u8],
    extra: usize,
    mut each: impl FnMut(*mut u8, &[u8]),
) -> Result<(), BadPointer> {
    #[inline(always)]
    fn walk<const KEY: usize>(
        head: &Head,
        entries: &[u8],
        extra: usize,
        each: &mut impl FnMut(*mut u8, &[u8]),
    ) -> Result<(), BadPointer> {
        let (mut memory, stride) = (Resolver::new(head.bytes), KEY + extra);
        let address = |entry: &[u8]| head.base.wrapping_add(number(&entry[..KEY]));
        let mut later = entries.chunks_exact(stride).skip(PREFETCH_DISTANCE);
        for entry in entries.chunks_exact(stride) {
            if let Some(later) = later.next() {
                memory.prefetch(address(later));
            }
            each(memory.resolve(address(entry))?, &entry[KEY..]);
        }
        Ok(())
    }
    if head.step == 4 {
        walk::<4>(head, entries, extra, &mut each)
    } else {
        walk::<8>(head, entries, extra, &mut each)
    }
}

pub fn gather(body: &[u8]) -> Answer {
    let ((head, keys), mut reply) = (Head::take(body), net::buffer());
    reply.reserve(keys.len() / head.step as usize * head.bytes as usize);
    // An address that was only guessed may be bad. If the program does use it, it asks again.
    // SAFETY: each element is resolved.
    _ = sized!(head.bytes, size => for_keyed(&head, keys, 0, |element, _| unsafe { append(&mut reply, element, size) }));
    Answer::Bytes(reply)
}

pub fn fetch(body: &[u8]) -> Result<Answer, BadPointer> {
    let ((head, entries), mut reply) = (Head::take(body), net::buffer());
    let op = head.op.expect("a fetch has an operation");
    sized!(head.bytes, size => for_keyed(&head, entries, size, |element, operand| {
        // SAFETY: each element is resolved.
        let old = unsafe { atomic::apply(op, element, size as u32, number(operand), 0) };
        reply.extend_from_slice(&old.to_le_bytes()[..size]);
    }))?;
    Ok(Answer::Bytes(reply))
}

pub fn writes(body: &[u8]) -> Answer {
    let Err(failure) = apply_writes(body) else { return Answer::Done };
    let mut reply = net::buffer();
    push_words(&mut reply, &failure);
    Answer::Bytes(reply)
}

/// Applies records to this node's memory, in order.
pub fn apply_writes(mut records: &[u8]) -> Result<(), Failure> {
    while !records.is_empty() {
        let (head, rest) = Head::take(records);
        let ([length], rest) = take_words(rest);
        let payload;
        (payload, records) = rest.split_at(length as usize);
        let applied = sized!(head.bytes, _size, SIZE => apply_record::<SIZE>(&head, payload));
        applied.map_err(|bad| [head.site.to_word(), bad.fault as u64, bad.pointer, bad.bytes])?;
    }
    Ok(())
}

fn apply_record<const SIZE: usize>(head: &Head, payload: &[u8]) -> Result<(), BadPointer> {
    let size = || if SIZE == 0 { head.bytes as usize } else { SIZE };
    // SAFETY: it is given only resolved elements.
    let store = |to: *mut u8, value: &[u8]| unsafe { transfer::move_bytes(to, value.as_ptr(), size()) };
    // SAFETY: likewise.
    let update =
        |op, to: *mut u8, operand: u64| _ = unsafe { atomic::apply(op, to, size() as u32, operand, 0) };
    let mut memory = Resolver::new(head.bytes);
    match (head.form, head.op) {
        (Form::Keyed, None) => for_keyed(head, payload, size(), store),
        (Form::Keyed, Some(AtomicOp::Add)) => {
            for_keyed(head, payload, size(), |to, by| update(AtomicOp::Add, to, number(by)))
        }
        (Form::Keyed, Some(op)) => for_keyed(head, payload, size(), |to, by| update(op, to, number(by))),
        (Form::Rows, _) => payload.chunks_exact(size()).zip(0..).try_for_each(|(row, index): (_, u64)| {
            memory.resolve(head.base + index * head.step).map(|to| store(to, row))
        }),
        (Form::Dense, _) => {
            let mut add = |(by, index): (u64, u64)| match by {
                0 => Ok(()),
                _ => {
                    memory.resolve(head.base + index * size() as u64).map(|to| update(AtomicOp::Add, to, by))
                }
            };
            if head.step == 1 {
                payload.iter().map(|&cell| cell as i8 as u64).zip(0..).try_for_each(&mut add)
            } else {
                payload.chunks_exact(8).map(number).zip(0..).try_for_each(&mut add)
            }
        }
    }
}
