//! Stand-ins for libc's functions on wide pointers. `pgas_abi::Entry` documents them.
//!
//! Each hands libc's own function one piece at a time: in place if it is on this node, else a copy.

use std::ffi::c_int;
use std::{ptr, slice};

use libc::FILE;
use pgas_abi::Wide;

use crate::fault::BadPointer;
use crate::net::{self, Answer, Kind};
use crate::os::{flockfile, funlockfile};
use crate::segment::{self, in_place};
use crate::{Site, profile, region, transfer};

/// Most strings end within the first copy. Each further one is four times the size, up to that at which a
/// round trip is a fifth of sending it.
const FIRST_COPY: u64 = 256;
const LARGEST_COPY: u64 = 256 << 10;

/// Goes through wide memory that may end before `left` bytes, as a string does. It reads ahead only within the
/// allocation, and stops the job only when asked for a byte outside.
struct Reader {
    at: Wide,
    left: u64,
    site: Site,
    /// The bytes from `at` that are at hand.
    piece: (*const u8, u64),
    copy: Vec<u8>,
    next_copy: u64,
}

impl Reader {
    fn new(at: Wide, left: u64, site: Site) -> Self {
        Self { at, left, site, piece: (ptr::null(), 0), copy: Vec::new(), next_copy: FIRST_COPY }
    }

    /// At least one byte, unless none is left. In place, only those up to a string's end may be readable.
    #[inline]
    fn peek(&mut self) -> Option<(*const u8, u64)> {
        if self.left > 0 && self.piece.1 == 0 {
            self.piece = match in_place(self.at) {
                Some((plain, bytes)) => (plain, bytes.min(self.left)),
                None => self.fetch(),
            };
        }
        (self.left > 0).then_some(self.piece)
    }

    fn advance(&mut self, bytes: u64) {
        (self.at, self.left) = (self.at + bytes, self.left - bytes);
        self.piece = (self.piece.0.wrapping_add(bytes as usize), self.piece.1 - bytes);
    }

    fn fetch(&mut self) -> (*const u8, u64) {
        let segment = segment::check_or_stop(self.at, 1, self.site);
        let run = segment.run_at(self.at).expect("the byte was checked");
        let most = self.left.min(self.next_copy).min(run.end - self.at);
        self.next_copy = LARGEST_COPY.min(4 * self.next_copy);
        self.copy.resize(size_of::<u64>() + most as usize, 0);
        if let Some(bytes) = region::peek(&mut self.copy[..most as usize], self.at, self.site) {
            profile::accesses(self.site, 1);
            return (self.copy.as_ptr(), bytes);
        }
        let message = net::message(Kind::Peek, &[self.at, most]);
        // SAFETY: the buffer outlives the request.
        unsafe { net::request(run.owner, message, self.copy.as_mut_ptr(), self.copy.len(), self.site) }
            .wait();
        let ([bytes], data) = net::take_words(&self.copy);
        profile::accesses(self.site, 1);
        profile::data(self.site, run.owner, bytes as i64 - self.copy.len() as i64);
        (data.as_ptr(), bytes)
    }
}

/// For an owner: a count, and that many of the bytes asked for, which is all that their allocation has.
pub(crate) fn serve_peek(body: &[u8]) -> Result<Answer, BadPointer> {
    let ([from, most], _) = net::take_words(body);
    let plain = segment::try_resolve(from, 1)?;
    // A binary search for the most that resolves.
    let grow = |bytes: u64, bit: u32| {
        let more = most.min(bytes + (1 << bit));
        if segment::resolve(from, more).is_some() { more } else { bytes }
    };
    let bytes = (0..=most.ilog2()).rev().fold(1, grow);
    let mut reply = net::buffer();
    net::push_words(&mut reply, &[bytes]);
    // SAFETY: that many bytes were resolved.
    reply.extend_from_slice(unsafe { slice::from_raw_parts(plain, bytes as usize) });
    Ok(Answer::Bytes(reply))
}

pub unsafe extern "C" fn find(at: Wide, byte: c_int, bytes: u64, site: Site) -> u64 {
    let mut reader = Reader::new(at, bytes, site);
    while let Some((piece, length)) = reader.peek() {
        // SAFETY: `memchr` stops at the first match, and the program's own call would read as far.
        let found = unsafe { libc::memchr(piece.cast(), byte, length as usize) };
        if !found.is_null() {
            return reader.at - at + (found as u64 - piece as u64);
        }
        reader.advance(length);
    }
    bytes
}

pub unsafe extern "C" fn compare(left: Wide, right: Wide, bytes: u64, strings: u32, site: Site) -> c_int {
    let (mut left, mut right) = (Reader::new(left, bytes, site), Reader::new(right, bytes, site));
    while let (Some((a, a_length)), Some((b, b_length))) = (left.peek(), right.peek()) {
        let length = a_length.min(b_length) as usize;
        // SAFETY: the program's own call would read as far.
        let (order, ended) = unsafe {
            if strings == 0 {
                (libc::memcmp(a.cast(), b.cast(), length), false)
            } else {
                let order = libc::strncmp(a.cast(), b.cast(), length);
                (order, order == 0 && libc::strnlen(a.cast(), length) < length)
            }
        };
        if order != 0 || ended {
            return order;
        }
        left.advance(length as u64);
        right.advance(length as u64);
    }
    0
}

/// Calls `piece` with the number of bytes done and left, until it has done all or says that it fell short. No
/// other thread uses the stream meanwhile. Gives the number of whole elements done.
///
/// # Safety
/// `stream` must be open.
unsafe fn in_pieces(
    size: u64,
    count: u64,
    stream: *mut FILE,
    mut piece: impl FnMut(u64, u64) -> (u64, bool),
) -> u64 {
    let (total, mut done, mut fell_short) = (size.saturating_mul(count), 0, false);
    // SAFETY: the caller's promise.
    unsafe { flockfile(stream) };
    while done < total && !fell_short {
        let (bytes, is_short) = piece(done, total - done);
        (done, fell_short) = (done + bytes, is_short);
    }
    // SAFETY: this thread locked it.
    unsafe { funlockfile(stream) };
    done.checked_div(size).unwrap_or(0)
}

pub unsafe extern "C" fn fread(to: Wide, size: u64, count: u64, stream: *mut FILE, site: Site) -> u64 {
    let mut copy = Vec::<u8>::new();
    // SAFETY: the program's own call has this stream and destination, and `copy` has room.
    unsafe {
        in_pieces(size, count, stream, |done, left| {
            let place = in_place(to + done);
            let (plain, room) = place.unwrap_or_else(|| {
                copy.reserve(left.min(LARGEST_COPY) as usize);
                (copy.as_mut_ptr(), LARGEST_COPY)
            });
            let wanted = left.min(room);
            let bytes = libc::fread(plain.cast(), 1, wanted as usize, stream) as u64;
            if place.is_none() {
                transfer::put(to + done, plain, bytes, site);
                profile::access(site, to + done, bytes, false);
            }
            (bytes, bytes < wanted)
        })
    }
}

pub unsafe extern "C" fn fwrite(from: Wide, size: u64, count: u64, stream: *mut FILE, site: Site) -> u64 {
    let mut reader =
        Reader { next_copy: LARGEST_COPY, ..Reader::new(from, size.saturating_mul(count), site) };
    // SAFETY: the program's own call has this stream and source.
    unsafe {
        in_pieces(size, count, stream, |_, _| {
            let (piece, length) = reader.peek().expect("bytes are left");
            let bytes = libc::fwrite(piece.cast(), 1, length as usize, stream) as u64;
            reader.advance(bytes);
            (bytes, bytes < length)
        })
    }
}
