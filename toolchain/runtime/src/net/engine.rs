//! The transfers that this locale has under way, and what to do as each finishes.
//!
//! One receive is always posted for requests from anybody. A request's MPI tag names the receive that its
//! sender posted for the reply, so replies land in place and nothing is kept for a peer between requests.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Release};
use std::{ptr, slice};

use slab::Slab;

use super::serve::{Answer, serve};
use super::wire::{self, Effect, Kind, MAX_REQUEST};
use crate::Site;
use crate::mpi::{ANY, Backend, Channel, Completion, Transfer};

/// MPI promises tags up to this. Reusing one is harmless, as long as the replies keep their order.
const TAGS: u32 = 32767;

enum Pending {
    Inbox,
    Sent(Vec<u8>),
    /// The payload of our write, whose reply tells the caller that the memory is free again.
    PayloadSent,
    Reply {
        peer: u32,
        tag: u32,
        site: Site,
        length: Arc<AtomicUsize>,
    },
    /// A reply that MPI is reading from the node's memory.
    Lent {
        peer: u32,
    },
    /// A payload that MPI is writing to the node's memory.
    Payload {
        peer: u32,
        tag: u32,
    },
}

/// A peer for which MPI is using the node's memory. Its requests wait if they could see or spoil that.
#[derive(Default)]
struct Busy {
    reads: usize,
    writing: bool,
    held: VecDeque<(u32, Vec<u8>)>,
}

impl Busy {
    fn blocks(&self, effect: Effect) -> bool {
        self.writing || self.reads > 0 && effect == Effect::Writes
    }
}

/// What a poll found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Idle,
    /// Nothing finished, but something is under way.
    Waiting,
    Finished,
    /// Data was asked of us, so more may be.
    Served,
}

pub struct Engine {
    backend: &'static Backend,
    pending: Slab<Pending>,
    busy: BTreeMap<u32, Busy>,
    inbox: *mut u8,
    last_tag: u32,
}

// SAFETY: the inbox belongs to the engine, and MPI may be called from any thread.
unsafe impl Send for Engine {}

impl Engine {
    pub fn new(backend: &'static Backend) -> Self {
        let inbox = vec![0u64; MAX_REQUEST / 8].leak().as_mut_ptr().cast();
        let mut engine = Self { backend, pending: Slab::new(), busy: BTreeMap::new(), inbox, last_tag: 0 };
        engine.open_inbox();
        engine
    }

    /// Sends a request. `length` is set when the reply is in `reply`.
    ///
    /// # Safety
    /// `reply` and `payload` must stay valid until then.
    pub unsafe fn request(
        &mut self,
        peer: u32,
        message: Vec<u8>,
        payload: Option<*const [u8]>,
        reply: *mut [u8],
        site: Site,
        length: Arc<AtomicUsize>,
    ) {
        self.last_tag = self.last_tag % TAGS + 1;
        let tag = self.last_tag;
        // Only a poll takes the reply off the wire, so its receive can be posted while the request travels.
        self.send(Channel::Requests, peer, tag, message);
        self.start_receive(Channel::Replies, peer, tag, reply, Pending::Reply { peer, tag, site, length });
        if let Some(payload) = payload {
            self.start_send(Channel::Payloads, peer, tag, payload, Pending::PayloadSent);
        }
    }

    pub fn send(&mut self, channel: Channel, peer: u32, tag: u32, message: Vec<u8>) {
        let data = ptr::from_ref(message.as_slice());
        self.start_send(channel, peer, tag, data, Pending::Sent(message));
    }

    pub fn poll(&mut self) -> Activity {
        let mut count = 0;
        // SAFETY: the engine's lock keeps other threads out, and nothing below polls again.
        let completions = unsafe { slice::from_raw_parts((self.backend.poll)(&mut count), count) };
        let otherwise = if self.is_quiet() { Activity::Idle } else { Activity::Waiting };
        completions.iter().map(|completion| self.complete(completion)).max().unwrap_or(otherwise)
    }

    /// Whether only the inbox is pending.
    fn is_quiet(&self) -> bool {
        self.pending.len() == 1
    }

    /// Whether a peer waits for a large transfer, which moves only while we poll.
    pub fn is_awaited(&self) -> bool {
        !self.busy.is_empty() || self.is_sending()
    }

    pub fn is_sending(&self) -> bool {
        self.pending.iter().any(|(_, pending)| matches!(pending, Pending::Sent(_)))
    }

    fn complete(&mut self, &Completion { token, bytes, peer, tag }: &Completion) -> Activity {
        match self.pending.remove(token) {
            Pending::Inbox => {
                // SAFETY: MPI has filled this much of the inbox, and has no more use for it.
                let message = unsafe { slice::from_raw_parts(self.inbox, bytes) };
                let effect = Kind::of(message).effect();
                match self.busy.get_mut(&peer) {
                    Some(busy)
                        if effect != Effect::Nothing && (busy.blocks(effect) || !busy.held.is_empty()) =>
                    {
                        busy.held.push_back((tag, message.to_vec()));
                    }
                    _ => self.answer(peer, tag, message),
                }
                self.open_inbox();
                return if effect == Effect::Nothing { Activity::Finished } else { Activity::Served };
            }
            Pending::Sent(buffer) => wire::recycle(buffer),
            Pending::PayloadSent => {}
            Pending::Reply { length, .. } => length.store(bytes, Release),
            Pending::Lent { peer } => {
                self.busy.entry(peer).or_default().reads -= 1;
                self.resume(peer);
            }
            Pending::Payload { peer, tag } => {
                self.send(Channel::Replies, peer, tag, Vec::new());
                self.busy.entry(peer).or_default().writing = false;
                self.resume(peer);
            }
        }
        Activity::Finished
    }

    fn answer(&mut self, peer: u32, tag: u32, message: &[u8]) {
        match serve(message) {
            Ok(Answer::Done) => self.send(Channel::Replies, peer, tag, Vec::new()),
            Ok(Answer::Bytes(reply)) => self.send(Channel::Replies, peer, tag, reply),
            Ok(Answer::Memory(data, bytes)) => {
                self.busy.entry(peer).or_default().reads += 1;
                let data = ptr::slice_from_raw_parts(data, bytes);
                self.start_send(Channel::Replies, peer, tag, data, Pending::Lent { peer });
            }
            Ok(Answer::Payload(data, bytes)) => {
                self.busy.entry(peer).or_default().writing = true;
                let data = ptr::slice_from_raw_parts_mut(data, bytes);
                self.start_receive(Channel::Payloads, peer, tag, data, Pending::Payload { peer, tag });
            }
            Ok(Answer::Silence) => {}
            Ok(Answer::Refused(refused, bad)) => {
                let site = self.pending.iter().find_map(|(_, pending)| match *pending {
                    Pending::Reply { peer: owner, tag, site, .. } if (owner, tag) == (peer, refused) => {
                        Some(site)
                    }
                    _ => None,
                });
                bad.stop(site.unwrap_or(Site::UNKNOWN));
            }
            Err(bad) => {
                let refusal =
                    wire::message(Kind::Refusal, &[tag.into(), bad.fault as u64, bad.pointer, bad.bytes]);
                self.send(Channel::Requests, peer, 0, refusal);
            }
        }
    }

    /// Serves the requests of a peer that no longer need to wait.
    fn resume(&mut self, peer: u32) {
        while let Some(busy) = self.busy.get_mut(&peer) {
            let is_ready = busy.held.front().is_some_and(|(_, next)| !busy.blocks(Kind::of(next).effect()));
            if is_ready && let Some((tag, message)) = busy.held.pop_front() {
                self.answer(peer, tag, &message);
            } else if busy.blocks(Effect::Writes) {
                return;
            } else {
                self.busy.remove(&peer);
            }
        }
    }

    fn open_inbox(&mut self) {
        let inbox = ptr::slice_from_raw_parts_mut(self.inbox, MAX_REQUEST);
        self.start_receive(Channel::Requests, ANY, ANY, inbox, Pending::Inbox);
    }

    fn start_send(&mut self, channel: Channel, peer: u32, tag: u32, data: *const [u8], pending: Pending) {
        let (bytes, data, token) = (data.len(), data.cast_mut().cast(), self.pending.insert(pending));
        // SAFETY: the lock keeps other threads out, and each kind of `Pending` keeps its memory valid.
        unsafe { (self.backend.send)(&Transfer { data, bytes, peer, tag, channel, token }) };
    }

    fn start_receive(&mut self, channel: Channel, peer: u32, tag: u32, data: *mut [u8], pending: Pending) {
        let (bytes, data, token) = (data.len(), data.cast(), self.pending.insert(pending));
        // SAFETY: as for a send.
        unsafe { (self.backend.receive)(&Transfer { data, bytes, peer, tag, channel, token }) };
    }
}
