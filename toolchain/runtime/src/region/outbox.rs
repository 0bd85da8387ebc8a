//! Writes on their way to their owners: one message in the making for each, whose records keep their order.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::null_mut;

use pgas_abi::{AtomicOp, Wide, segment_of};

use super::shape::Shape;
use super::wire::{self, Failure, Form, Head, MOST_PAYLOAD, sized};
use super::{owners, serve};
use crate::net::{self, Kind, Ticket, push_words};
use crate::{Site, job};

/// Messages that may be unacknowledged. Beyond that a writer waits, so that a slow owner is not flooded.
const MOST_IN_FLIGHT: usize = 32;

const NO_ROOM: Range<*mut u8> = null_mut()..null_mut();

#[derive(Default)]
struct Draft {
    message: Vec<u8>,
    /// The last record, and where its payload starts.
    open: Option<(Head, usize)>,
    /// A bit for each segment that is written, modulo 64.
    segments: u64,
}

impl Draft {
    fn close(&mut self) {
        if let Some((_, start)) = self.open.take() {
            let length = (self.message.len() - start) as u64;
            self.message[start - 8..start].copy_from_slice(&length.to_le_bytes());
        }
    }
}

#[derive(Default)]
pub struct Outbox {
    /// By owner. A draft has no buffer until it is used.
    drafts: Vec<Draft>,
    /// Owners that have had a draft since all were last sent.
    started: Vec<usize>,
    /// A draft this long is sent, so that all together stay under the cap.
    full: usize,
    pub bytes_sent: usize,
    in_flight: VecDeque<(Ticket, Box<Failure>)>,
    /// For a batch, by owner. All are empty between batches.
    rooms: Vec<Range<*mut u8>>,
}

fn bit(at: Wide) -> u64 {
    1 << (segment_of(at) % 64)
}

impl Outbox {
    pub fn new(bytes: u64) -> Self {
        let full = (bytes as usize / job::locales()).clamp(256, MOST_PAYLOAD);
        let drafts = std::iter::repeat_with(Draft::default).take(job::locales()).collect();
        Self { drafts, full, rooms: vec![NO_ROOM; job::locales()], ..Self::default() }
    }

    /// The owner's message, with a record for `head` at its end.
    #[inline]
    fn record(&mut self, owner: usize, head: Head, at: Wide) -> &mut Vec<u8> {
        if self.drafts[owner].message.len() >= self.full {
            self.send(owner);
        }
        let draft = &mut self.drafts[owner];
        if draft.message.is_empty() {
            draft.message = net::message(Kind::Writes, &[]);
            self.started.push(owner);
        }
        if head.form != Form::Keyed || draft.open.is_none_or(|(open, _)| open != head) {
            draft.close();
            push_words(&mut draft.message, &head.words());
            push_words(&mut draft.message, &[0]);
            draft.open = Some((head, draft.message.len()));
        }
        draft.segments |= bit(at);
        &mut draft.message
    }

    /// Starts to add keyed elements of the segment of `at`, whose heads differ only by owner.
    pub fn batch<H: Fn(usize) -> Head>(&mut self, at: Wide, head: H) -> Batch<'_, H> {
        Batch { rooms: std::mem::take(&mut self.rooms), outbox: self, at, head, owners: Vec::new() }
    }

    /// Adds one store or update of at most a few hundred bytes.
    pub fn write_one(&mut self, owner: usize, at: Wide, op: Option<AtomicOp>, value: &[u8], site: Site) {
        let head = Head { form: Form::Keyed, op, bytes: value.len() as u64, step: 8, base: 0, site };
        let message = self.record(owner, head, at);
        push_words(message, &[at]);
        // SAFETY: the value has that many bytes.
        unsafe { wire::append(message, value.as_ptr(), value.len()) };
    }

    /// Adds a write of a shape of one owner's, from rows that are `pitch` apart.
    ///
    /// # Safety
    /// The rows are valid to read.
    pub unsafe fn write(&mut self, shape: Shape, from: *const u8, pitch: u64, site: Site) {
        let Some(home) = owners::home(shape.start) else {
            crate::fault::reject(shape.start, shape.width, site)
        };
        let head = |base, bytes| Head { form: Form::Rows, op: None, bytes, step: shape.pitch, base, site };
        let (mut row, mut column) = (0, 0);
        while row < shape.rows {
            let room = self.room(home.owner) as u64;
            let (at, source) =
                (shape.row(row).start + column, from.wrapping_add((row * pitch + column) as usize));
            // Narrow rows go whole, many to a record, and wide ones in pieces.
            let width = (shape.width - column).min(room);
            let rows = if width == shape.width { (room / width).min(shape.rows - row) } else { 1 };
            let message = self.record(home.owner, head(at, width), at);
            // SAFETY: the caller's promise.
            sized!(width, size => (0..rows).for_each(|row| unsafe { wire::append(message, source.add((row * pitch) as usize), size) }));
            (row, column) =
                if column + width == shape.width { (row + rows, 0) } else { (row, column + width) };
        }
    }

    /// Adds a [`Form::Dense`] record for one owner's elements, from `head.base` on.
    pub fn add_dense(&mut self, owner: usize, mut head: Head, mut cells: &[u8]) {
        while !cells.is_empty() {
            let piece;
            (piece, cells) = cells.split_at(cells.len().min(self.room(owner) / 8 * 8));
            if piece.iter().any(|&byte| byte != 0) {
                self.record(owner, head, head.base).extend_from_slice(piece);
            }
            head.base += piece.len() as u64 / head.step * head.bytes;
        }
    }

    /// How many bytes the next record may have. It is worth having, and so no small write is ever split.
    fn room(&mut self, owner: usize) -> usize {
        if self.drafts[owner].message.len() + self.full / 4 > self.full {
            self.send(owner);
        }
        self.full - self.drafts[owner].message.len()
    }

    fn send(&mut self, owner: usize) {
        let mut draft = std::mem::take(&mut self.drafts[owner]);
        let Some((head, _)) = draft.open else { return };
        draft.close();
        if job::get().mates.contains(&owner) {
            serve::apply_writes(&draft.message[8..]).unwrap_or_else(|failure| wire::stop(failure));
            return net::recycle(draft.message);
        }
        self.bytes_sent += draft.message.len();
        let mut failure = Box::<Failure>::default();
        // SAFETY: the box is dropped after the ticket.
        let ticket = unsafe {
            net::request(owner, draft.message, failure.as_mut_ptr().cast(), size_of::<Failure>(), head.site)
        };
        self.in_flight.push_back((ticket, failure));
        self.wait_until_at_most(MOST_IN_FLIGHT);
        if self.started.len() > 2 * self.drafts.len() {
            self.started.sort_unstable();
            self.started.dedup();
        }
    }

    fn wait_until_at_most(&mut self, count: usize) {
        for (ticket, failure) in self.in_flight.drain(..self.in_flight.len().saturating_sub(count)) {
            if ticket.wait() > 0 {
                wire::stop(*failure);
            }
        }
    }

    /// An owner keeps one sender's requests in order, so a read that is sent after this sees the writes.
    pub fn send_before_reading(&mut self, at: Wide, owner: usize) {
        if self.drafts[owner].segments & bit(at) != 0 {
            self.send(owner);
        }
    }

    /// Applies the writes to this node's memory.
    pub fn apply_local(&mut self) {
        job::get().mates.clone().for_each(|owner| self.send(owner));
    }

    pub fn send_all(&mut self) {
        while let Some(owner) = self.started.pop() {
            self.send(owner);
        }
    }

    /// Returns once every write has been applied.
    pub fn finish(&mut self) {
        self.send_all();
        self.wait_until_at_most(0);
    }
}

/// Writes straight into the drafts' spare room. They take it over when this is dropped.
pub struct Batch<'a, H: Fn(usize) -> Head> {
    outbox: &'a mut Outbox,
    at: Wide,
    head: H,
    /// Where each owner's next element goes, and where the last may start.
    rooms: Vec<Range<*mut u8>>,
    owners: Vec<usize>,
}

impl<H: Fn(usize) -> Head> Batch<'_, H> {
    /// Adds elements for one owner, each a key and a value of that size, until its draft is full. Gives how many.
    #[inline(always)]
    pub fn push<'v, const KEY: usize>(
        &mut self,
        owner: usize,
        size: usize,
        elements: impl Iterator<Item = (u64, &'v [u8])>,
    ) -> usize {
        if self.rooms[owner].is_empty() {
            self.make_room(owner);
        }
        let (Range { start: mut next, end }, mut count) = (self.rooms[owner].clone(), 0);
        for (key, value) in elements {
            // SAFETY: the draft has room for an element that starts before the room's end.
            unsafe {
                next.copy_from_nonoverlapping(key.to_le_bytes().as_ptr(), KEY);
                next.add(KEY).copy_from_nonoverlapping(value[..size].as_ptr(), size);
                (next, count) = (next.add(KEY + size), count + 1);
            }
            if next >= end {
                break;
            }
        }
        self.rooms[owner].start = next;
        count
    }

    #[cold]
    fn make_room(&mut self, owner: usize) {
        if !self.hand_over(owner) {
            self.owners.push(owner);
        }
        let (head, full) = ((self.head)(owner), self.outbox.full);
        let message = self.outbox.record(owner, head, self.at);
        let room = full.saturating_sub(message.len()).max(1);
        message.reserve(room + (head.step + head.bytes) as usize);
        let next = message.as_mut_ptr().wrapping_add(message.len());
        self.rooms[owner] = next..next.wrapping_add(room);
    }

    /// Gives whether the owner had any room.
    fn hand_over(&mut self, owner: usize) -> bool {
        let (room, message) =
            (std::mem::replace(&mut self.rooms[owner], NO_ROOM), &mut self.outbox.drafts[owner].message);
        if room != NO_ROOM {
            // SAFETY: the elements up to there have been written.
            unsafe { message.set_len(room.start as usize - message.as_ptr() as usize) };
        }
        room != NO_ROOM
    }
}

impl<H: Fn(usize) -> Head> Drop for Batch<'_, H> {
    fn drop(&mut self) {
        while let Some(owner) = self.owners.pop() {
            self.hand_over(owner);
        }
        self.outbox.rooms = std::mem::take(&mut self.rooms);
    }
}
