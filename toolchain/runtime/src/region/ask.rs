//! Sorts a chunk of a queue by owner, asks each for its values, and points the entries at them.

use std::ops::Range;

use pgas_abi::Wide;
use pgas_abi::region::Queued;

use super::frame::Slot;
use super::owners::{self, Router};
use super::wire::{Form, Head, MOST_PAYLOAD};
use crate::net::{self, Kind, Ticket};
use crate::{atomic, job, segment};

/// The address of an entry that has no value. No access has it.
pub const NOWHERE: Wide = Wide::MAX;

/// A request, and where its reply goes.
pub type Request = (Ticket, Range<u64>);

/// For each owner, the positions of its entries in the chunk that is being sorted.
pub type Buckets = Vec<Vec<u32>>;

pub struct Chunk<'a> {
    pub slot: Slot,
    /// The whole queue, and the chunk's part of it.
    pub entries: &'a mut [Queued],
    pub part: Range<usize>,
    /// Room for a value for each entry of the chunk, which outlives the requests.
    pub values: u64,
    /// Gets the positions of the remote entries, in order.
    pub remote: &'a mut Vec<u32>,
}

impl Chunk<'_> {
    /// `prepare` is called for each owner before it is asked.
    pub fn ask<R: Router>(
        mut self,
        router: R,
        buckets: &mut Buckets,
        mut prepare: impl FnMut(usize),
    ) -> Vec<Request> {
        let (first, mates) = (self.remote.len(), &job::get().mates);
        self.place_mapped();
        let (mut owners_used, mut kept) = (Vec::new(), first);
        for next in first..self.remote.len() {
            let position = self.remote[next];
            match router.route(self.entries[position as usize].address) {
                None => self.entries[position as usize] = Queued { address: NOWHERE, source: 0 },
                Some((owner, _)) if mates.contains(&owner) => self.place_local(position as usize),
                Some((owner, _)) => {
                    if buckets[owner].is_empty() {
                        owners_used.push(owner);
                    }
                    buckets[owner].push(position);
                    self.remote[kept] = position;
                    kept += 1;
                }
            }
        }
        self.remote.truncate(kept);

        let (bytes, mut requests) = (self.slot.bytes() as usize, Vec::new());
        let most = MOST_PAYLOAD / bytes.max(R::KEY + self.slot.op().map_or(0, |_| bytes));
        for owner in owners_used {
            prepare(owner);
            requests
                .extend(buckets[owner].chunks(most).map(|positions| self.request(router, owner, positions)));
            buckets[owner].clear();
            buckets[owner].shrink_to(4 * self.part.len() / job::locales());
        }
        requests
    }

    /// Points a gather's entries that are in this node's mapping at their elements, with no branch on which
    /// they are. Adds the positions of all others to the remote ones.
    fn place_mapped(&mut self) {
        let Some(base) = self.slot.base().filter(|_| self.slot.op().is_none()) else {
            return self.remote.extend(self.part.start as u32..self.part.end as u32);
        };
        let mapping = segment::mapping(base);
        let span = owners::starts_in(&(mapping.begin..mapping.end), self.slot.bytes());
        let mut length = self.remote.len();
        self.remote.resize(length + self.part.len(), 0);
        for (entries, start) in
            self.entries[self.part.clone()].chunks_mut(64).zip(self.part.clone().step_by(64))
        {
            let mut outside = 0u64;
            for (bit, entry) in entries.iter_mut().enumerate() {
                entry.source = entry.address.wrapping_add(mapping.delta);
                outside |= u64::from(entry.address.wrapping_sub(mapping.begin) >= span) << bit;
            }
            while outside != 0 {
                self.remote[length] = start as u32 + outside.trailing_zeros();
                (length, outside) = (length + 1, outside & (outside - 1));
            }
        }
        self.remote.truncate(length);
    }

    /// For a fetch, this makes the update.
    fn place_local(&mut self, position: usize) {
        let (entry, bytes) = (&mut self.entries[position], self.slot.bytes());
        let plain =
            owners::local(entry.address, bytes).map_or(0, |(_, delta)| entry.address.wrapping_add(delta));
        // SAFETY: the element is on this node, and each entry has room for a value.
        entry.source = self.slot.op().map_or(plain, |op| unsafe {
            let old = atomic::apply(op, plain as *mut u8, bytes as u32, entry.source, 0);
            (self.values as *mut u8).copy_from_nonoverlapping(old.to_le_bytes().as_ptr(), bytes as usize);
            self.values += bytes;
            self.values - bytes
        });
    }

    fn request<R: Router>(&mut self, router: R, owner: usize, positions: &[u32]) -> Request {
        let (op, bytes, base) = (self.slot.op(), self.slot.bytes(), router.base(owner));
        let head = Head { form: Form::Keyed, op, bytes, step: R::KEY as u64, base, site: self.slot.site() };
        let mut message = net::message(if op.is_some() { Kind::Fetch } else { Kind::Gather }, &head.words());
        let (start, stride) = (message.len(), R::KEY + op.map_or(0, |_| bytes as usize));
        message.resize(start + positions.len() * stride, 0);
        let reply = self.values..self.values + positions.len() as u64 * bytes;
        let places = positions.iter().zip(reply.clone().step_by(bytes as usize));
        for (record, (&position, source)) in message[start..].chunks_exact_mut(stride).zip(places) {
            let (entry, (key, operand)) = (&mut self.entries[position as usize], record.split_at_mut(R::KEY));
            key.copy_from_slice(&(entry.address - base).to_le_bytes()[..R::KEY]);
            if op.is_some() {
                operand.copy_from_slice(&entry.source.to_le_bytes()[..operand.len()]);
            }
            entry.source = source;
        }
        self.values = reply.end;
        // SAFETY: see `values`.
        (
            unsafe {
                net::request(
                    owner,
                    message,
                    reply.start as *mut u8,
                    (reply.end - reply.start) as usize,
                    head.site,
                )
            },
            reply,
        )
    }
}
