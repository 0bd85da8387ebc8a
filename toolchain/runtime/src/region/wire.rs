//! The requests that regions send, and what an owner does with each.
//!
//! | Kind | Words | Then | Reply |
//! |---|---|---|---|
//! | `ReadShape` | a shape, and the start and length of the part that is needed | | the shape that is safe to read, and its bytes; or nothing |
//! | `ReadAtomics` | the start and length of a range | | its bytes, with no aligned word torn |
//! | `Gather` | a [`Head`] | keys | the values, up to the first that is in no allocation |
//! | `Fetch` | a [`Head`] | keys, each with an operand | the old values |
//! | `Writes` | | records: a [`Head`], a length and a payload | nothing, or a [`Failure`] |

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgas_abi::{AtomicOp, Wide};

use super::arena::PREFIX;
use super::shape::Shape;
use crate::fault::{BadPointer, Fault};
use crate::net::{self, Answer, Kind, Ticket, push_words, take_words};
use crate::{Site, atomic, segment};

/// Open MPI sends up to 64 KB over TCP without waiting for the receiver, so neither side need be polling.
pub const MOST_PAYLOAD: usize = 63 << 10;
/// The reply to a `ReadShape` has this much before its data.
pub const SHAPE_BYTES: usize = size_of::<Shape>();
/// Elements between a prefetch and its use: about one memory latency's worth.
pub const PREFETCH_DISTANCE: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Rows of `bytes`, `step` apart.
    Rows,
    /// Elements of `bytes`, each after a key of `step` bytes.
    Keyed,
    /// A signed number of `step` bytes to add to each element of `bytes` in turn.
    Dense,
}

/// What all the elements of a batch share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Head {
    pub form: Form,
    /// `None` for a plain read or write.
    pub op: Option<AtomicOp>,
    pub bytes: u64,
    pub step: u64,
    pub base: Wide,
    pub site: Site,
}

impl Head {
    pub fn words(&self) -> [u64; 4] {
        let op = self.op.map_or(0xff, |op| op as u64);
        [self.form as u64 | op << 8 | self.bytes << 16, self.step, self.base, self.site.to_word()]
    }

    pub(super) fn take(message: &[u8]) -> (Self, &[u8]) {
        let ([first, step, base, site], rest) = take_words(message);
        let form = [Form::Rows, Form::Keyed, Form::Dense][usize::from(first as u8)];
        let op = AtomicOp::ALL.get(usize::from((first >> 8) as u8)).copied();
        (Self { form, op, bytes: first >> 16, step, base, site: Site::from_word(site) }, rest)
    }
}

/// A write that its owner refused: the site, which only the sender can read, the fault, and the access.
pub type Failure = [u64; 4];

pub fn stop([site, fault, pointer, bytes]: Failure) -> ! {
    Fault::ALL[fault as usize].at(pointer, bytes).stop(Site::from_word(site))
}

/// Evaluates `$body` with `$size` a constant for the usual sizes, so that copying an element is one move.
/// `SIZE` is the same, or 0 for any other size: a function that is generic over it stays apart for each.
macro_rules! sized {
    ($bytes:expr, $size:ident => $body:expr) => {
        sized!($bytes, $size, _SIZE => $body)
    };
    ($bytes:expr, $size:ident, $constant:ident => $body:expr) => {
        match $bytes as usize {
            4 => { const $constant: usize = 4; let $size = $constant; $body }
            8 => { const $constant: usize = 8; let $size = $constant; $body }
            16 => { const $constant: usize = 16; let $size = $constant; $body }
            $size => { const $constant: usize = 0; $body }
        }
    };
}
pub(super) use sized;

#[inline(always)]
pub fn prefetch(address: u64) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}

/// The little-endian number in up to 8 bytes.
#[inline(always)]
pub fn number(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

/// Appends bytes that are not Rust's to borrow, such as the program's.
///
/// # Safety
/// `from` is valid to read for `bytes`.
#[inline(always)]
pub unsafe fn append(to: &mut Vec<u8>, from: *const u8, bytes: usize) {
    to.reserve(bytes);
    // SAFETY: there is room, and the caller's promise.
    unsafe {
        crate::transfer::move_bytes(to.as_mut_ptr().add(to.len()), from, bytes);
        to.set_len(to.len() + bytes);
    }
}

/// Starts to read a shape of an array.
///
/// # Safety
/// The shape's bytes at `to`, and a [`PREFIX`] before, stay valid to write until the ticket is done.
pub unsafe fn read(owner: usize, shape: Shape, needed: Range<Wide>, to: *mut u8, site: Site) -> Ticket {
    // SAFETY: the caller's promise.
    unsafe {
        if shape.is_line() {
            net::get(owner, to, shape.start, shape.width as usize, site)
        } else {
            read_shape(owner, shape, needed, to, site)
        }
    }
}

unsafe fn read_shape(owner: usize, shape: Shape, needed: Range<Wide>, to: *mut u8, site: Site) -> Ticket {
    const { assert!(size_of::<Shape>() as u64 <= PREFIX) };
    let words = [shape.start, shape.width, shape.pitch, shape.rows, needed.start, needed.end - needed.start];
    let capacity = size_of::<Shape>() + shape.bytes() as usize;
    // SAFETY: the caller's promise.
    unsafe {
        net::request(owner, net::message(Kind::ReadShape, &words), to.sub(size_of::<Shape>()), capacity, site)
    }
}

/// Reads what the owner allows of a shape in its heap, and gives that part.
///
/// # Safety
/// As for [`read`].
pub unsafe fn read_within_object(
    owner: usize,
    shape: Shape,
    needed: Range<Wide>,
    to: *mut u8,
    site: Site,
) -> Option<Shape> {
    // SAFETY: the caller's promise. A reply that is not empty starts with a shape.
    let part = unsafe {
        (read_shape(owner, shape, needed, to, site).wait() > 0)
            .then(|| to.cast::<Shape>().sub(1).read_unaligned())
    };
    crate::profile::data(site, owner, part.map_or(0, |part| part.bytes() as i64) - shape.bytes() as i64);
    part
}

/// Starts to read a range of one owner's part of an array, which others may be writing.
///
/// # Safety
/// As many bytes at `to` stay valid to write until the tickets are done.
pub unsafe fn read_atomics(owner: usize, range: Range<Wide>, to: *mut u8, site: Site) -> Vec<Ticket> {
    let ask = |start: Wide| {
        let bytes = (range.end - start).min(MOST_PAYLOAD as u64);
        let message = net::message(Kind::ReadAtomics, &[start, bytes]);
        // SAFETY: the caller's promise.
        unsafe { net::request(owner, message, to.add((start - range.start) as usize), bytes as usize, site) }
    };
    range.clone().step_by(MOST_PAYLOAD).map(ask).collect()
}

/// MPI and `memcpy` may read a word in parts, so this takes each whole.
pub fn serve_atomics(body: &[u8]) -> Result<Answer, BadPointer> {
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

pub fn serve_read(body: &[u8]) -> Result<Answer, BadPointer> {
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
        memory.prefetch(shape.row(row + 4).start);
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
                let span = super::owners::starts_in(&range, bytes);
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
            let plain;
            (plain, *self) = self.look_up(at)?;
            Ok(plain)
        }
    }

    /// By value, so that the caller's stays in registers.
    #[cold]
    fn look_up(self, at: Wide) -> Result<(*mut u8, Self), BadPointer> {
        let plain = segment::try_resolve(at, self.bytes)?;
        Ok((plain, if super::owners::array(at).is_some() { Self::around(at, self.bytes) } else { self }))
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

pub fn serve_gather(body: &[u8]) -> Answer {
    let ((head, keys), mut reply) = (Head::take(body), net::buffer());
    reply.reserve(keys.len() / head.step as usize * head.bytes as usize);
    // An address that was only guessed may be bad. If the program does use it, it asks again.
    // SAFETY: each element is resolved.
    _ = sized!(head.bytes, size => for_keyed(&head, keys, 0, |element, _| unsafe { append(&mut reply, element, size) }));
    Answer::Bytes(reply)
}

pub fn serve_fetch(body: &[u8]) -> Result<Answer, BadPointer> {
    let ((head, entries), mut reply) = (Head::take(body), net::buffer());
    let op = head.op.expect("a fetch has an operation");
    sized!(head.bytes, size => for_keyed(&head, entries, size, |element, operand| {
        // SAFETY: each element is resolved.
        let old = unsafe { atomic::apply(op, element, size as u32, number(operand), 0) };
        reply.extend_from_slice(&old.to_le_bytes()[..size]);
    }))?;
    Ok(Answer::Bytes(reply))
}

pub fn serve_writes(body: &[u8]) -> Answer {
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
    let store =
        |to: *mut u8, value: &[u8]| unsafe { crate::transfer::move_bytes(to, value.as_ptr(), size()) };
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
