//! The requests that regions send: their format, and how reads are asked for.
//!
//! | Kind | Words | Then | Reply |
//! |---|---|---|---|
//! | `ReadShape` | a shape, and the start and length of the part that is needed | | the shape that is safe to read, and its bytes; or nothing |
//! | `ReadAtomics` | the start and length of a range | | its bytes, with no aligned word torn |
//! | `Gather` | a [`Head`] | keys | the values, up to the first that is in no allocation |
//! | `Fetch` | a [`Head`] | keys, each with an operand | the old values |
//! | `Writes` | | records: a [`Head`], a length and a payload | nothing, or a [`Failure`] |

use std::ops::Range;

use pgas_abi::{AtomicOp, Wide};

use super::arena::PREFIX;
use super::shape::Shape;
use crate::fault::Fault;
use crate::net::{self, Kind, Ticket, take_words};
use crate::{Site, profile, transfer};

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
        transfer::move_bytes(to.as_mut_ptr().add(to.len()), from, bytes);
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
    profile::data(site, owner, part.map_or(0, |part| part.bytes() as i64) - shape.bytes() as i64);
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
