//! Letters, and the receipts that answer and acknowledge them.
//!
//! A letter is a [`Head`] and then runs of calls. A run is a function's name, the size of a payload and their
//! number, and then the payloads. It arrives as an object in a heap of the receiver's node, on the list at its desk.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::{iter, ptr};

use pgas_abi::Wide;

use super::function::{Body, Function, Names};
use super::{IS_IN_USE, runner};
use crate::library::buffer::Buffer;
use crate::library::{desk, given, given_mut, shared_object};
use crate::net::{self, Kind};
use crate::segment::{self, plain_address};
use crate::{Site, api, job, transfer};

/// MPI sends up to 64 KB over TCP without waiting for the receiver. Of anything longer, only the address goes.
pub const LONGEST_MESSAGE: usize = 62 << 10;
/// What a run may take besides its payloads: four words, and padding to its alignment.
pub const RUN_OVERHEAD: usize = 32 + 8;
const RUN_ALIGNMENT: usize = 16;

/// The distance between payloads. With runs aligned, it suits any type of that size, and any that is 8-aligned.
#[inline]
pub fn stride(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(8)
}

/// Who made a letter's calls.
#[repr(u64)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Program,
    Call,
}

impl Origin {
    const ALL: [Self; 2] = [Self::Program, Self::Call];

    pub fn unfinished(self) -> u64 {
        desk::own().unfinished[self as usize].load(SeqCst)
    }
}

#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Head {
    /// The letter that arrived before.
    before: Wide,
    pub from: usize,
    pub origin: Origin,
    /// The sender's [`Answer`], or null if nobody waits.
    answer: Wide,
    result_bytes: usize,
    /// With the head.
    bytes: usize,
    /// Where the whole letter is, if only its head has come.
    whole: Wide,
    /// Padding, which would otherwise be sent uninitialised.
    unused: u64,
}

/// The result follows it.
#[repr(C, align(16))]
pub struct Answer {
    pub is_there: AtomicBool,
}

/// A letter in the making, as the message that would carry it.
pub struct Draft {
    head: Head,
    message: Vec<u8>,
    names: Names,
}

/// Where the head is in a message: after its kind.
const HEAD: usize = 8;

impl Draft {
    pub fn new(origin: Origin, answer: Wide, result_bytes: usize) -> Self {
        let head = Head {
            before: 0,
            from: job::here(),
            origin,
            answer,
            result_bytes,
            bytes: 0,
            whole: 0,
            unused: 0,
        };
        let message = net::message(Kind::Letter, &[0; size_of::<Head>() / 8]);
        Self { head, message, names: Names::default() }
    }

    pub fn add(&mut self, function: Function, bytes: usize, count: usize, payloads: &[u8]) {
        let [object, offset] = self.names.name_of(function);
        net::push_words(&mut self.message, &[object, offset, bytes as u64, count as u64]);
        let end = self.message.len() + (stride(bytes) * count).next_multiple_of(RUN_ALIGNMENT);
        self.message.extend_from_slice(payloads);
        self.message.resize(end, 0);
    }

    fn write_head(&mut self) {
        // SAFETY: `new` left room.
        unsafe { self.message[HEAD..].as_mut_ptr().cast::<Head>().write_unaligned(self.head) };
    }

    pub fn send(mut self, locale: usize) {
        job::refuse_if_forked("make a remote call");
        IS_IN_USE.store(true, Relaxed);
        desk::own().unfinished[self.head.origin as usize].fetch_add(1, SeqCst);
        self.head.bytes = self.message.len() - HEAD;
        self.write_head();
        if job::get().mates.contains(&locale) {
            leave_at(locale, copy_to_heap(&self.message[HEAD..]));
            return net::recycle(self.message);
        }
        if self.message.len() > LONGEST_MESSAGE {
            self.head.whole = copy_to_heap(&self.message[HEAD..]);
            self.message.truncate(HEAD + size_of::<Head>());
            self.write_head();
        }
        net::post_request(locale, self.message);
    }
}

fn copy_to_heap(bytes: &[u8]) -> Wide {
    let object = shared_object(bytes.len());
    // SAFETY: the object is new, and has this size.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), plain_address(object), bytes.len()) };
    object
}

fn leave_at(locale: usize, letter: Wide) {
    let desk = desk::of(locale);
    desk.owed.fetch_add(1, SeqCst);
    let _ = desk.mail.fetch_update(SeqCst, SeqCst, |before| {
        // SAFETY: the letter is ours until it is on the list.
        unsafe { (*plain_address::<Head>(letter)).before = before };
        Some(letter)
    });
    desk.mail_bell.ring();
    if locale == job::here() {
        runner::summon();
    }
}

/// For a request handler.
pub fn receive_letter(body: &[u8]) {
    leave_at(job::here(), copy_to_heap(body));
}

/// A letter that has arrived.
pub struct Letter(Wide);

/// Empties this locale's list, oldest first.
pub fn collect() -> impl Iterator<Item = Letter> {
    let letter = |pointer: Wide| (pointer != 0).then_some(Letter(pointer));
    let newest = letter(desk::own().mail.swap(0, SeqCst));
    iter::successors(newest, |later| letter(later.head().before)).collect::<Vec<_>>().into_iter().rev()
}

impl Letter {
    pub fn head(&self) -> Head {
        // SAFETY: a letter starts with its head.
        unsafe { *plain_address(self.0) }
    }

    /// Runs the calls and frees the letter. Gives the result, if somebody waits for it.
    pub fn run(self) -> Option<Buffer> {
        let head = self.head();
        let fetched = (head.whole != 0).then(|| {
            let mut whole = Buffer::zeroed(head.bytes);
            // SAFETY: the buffer has this size.
            unsafe { transfer::get(whole.as_mut_ptr(), head.whole, head.bytes as u64, Site::UNKNOWN) };
            api::free_at(head.whole, Site::UNKNOWN);
            whole
        });
        // SAFETY: a letter that is here has the size that its head gives.
        let whole = fetched.as_deref().unwrap_or_else(|| unsafe { given(plain_address(self.0), head.bytes) });
        let mut result = (head.answer != 0).then(|| Buffer::zeroed(head.result_bytes));
        let place =
            result.as_mut().filter(|room| !room.is_empty()).map_or(ptr::null_mut(), |room| room.as_mut_ptr());
        let mut runs = &whole[size_of::<Head>()..];
        let mut names = Names::default();
        while !runs.is_empty() {
            let ([object, offset, bytes, count], payloads) = net::take_words(runs);
            let function = names.function([object, offset], head.from).expect("a name is not that of null");
            let (bytes, length) = (bytes as usize, stride(bytes as usize) * count as usize);
            // SAFETY: the program asked for these calls.
            unsafe { call_each(function, &payloads[..length], bytes, place) };
            runs = &payloads[length.next_multiple_of(RUN_ALIGNMENT)..];
        }
        api::free_at(self.0, Site::UNKNOWN);
        result
    }
}

/// Makes the calls of a run. If the first payload starts with a wide pointer into this node, as when calls
/// update a table, each one's target is fetched into the cache a few calls early. A wrong guess costs only time.
///
/// # Safety
/// The function must be safe to call with each payload.
#[inline(never)]
unsafe fn call_each(function: Body, payloads: &[u8], bytes: usize, result: *mut u8) {
    /// Enough to cover a miss with calls of a few nanoseconds.
    const CALLS_AHEAD: usize = 16;
    let first_word = |payload: &[u8]| net::take_words::<1>(payload).0[0];
    let first = first_word(payloads);
    let mut calls = payloads.chunks_exact(stride(bytes));
    // SAFETY: the caller's promise. A prefetch never faults.
    unsafe {
        if let Some(run) = segment::find(first).and_then(|segment| segment.mapped_run_at(first)) {
            let later = payloads.get(CALLS_AHEAD * stride(bytes)..).unwrap_or_default();
            for (ahead, payload) in later.chunks_exact(stride(bytes)).zip(&mut calls) {
                _mm_prefetch::<_MM_HINT_T0>(first_word(ahead).wrapping_add(run.delta) as *const i8);
                function(payload.as_ptr(), bytes, result);
            }
        }
        calls.for_each(|payload| function(payload.as_ptr(), bytes, result));
    }
}

/// In a receipt that acknowledges nothing.
const NO_ORIGIN: u64 = u64::MAX;

impl Head {
    /// Sends the result if there is one, and the acknowledgement if it is due.
    pub fn send_receipt(&self, result: Option<&[u8]>, acknowledges: bool) {
        self.deliver_receipt(result, acknowledges);
        desk::own().owed.fetch_sub(acknowledges.into(), SeqCst);
    }

    fn deliver_receipt(&self, result: Option<&[u8]>, acknowledges: bool) {
        let (answer, mut result) = result.map_or((0, &[][..]), |result| (self.answer, result));
        let acknowledged = if acknowledges { self.origin as u64 } else { NO_ORIGIN };
        if job::get().mates.contains(&self.from) {
            return apply_receipt(self.from, answer, acknowledged, result);
        }
        if result.len() > LONGEST_MESSAGE {
            let place = answer + size_of::<Answer>() as u64;
            // SAFETY: a slice is valid to read.
            unsafe { transfer::put(place, result.as_ptr(), result.len() as u64, Site::UNKNOWN) };
            result = &[];
        }
        let mut message = net::message(Kind::Receipt, &[answer, acknowledged]);
        message.extend_from_slice(result);
        net::post(self.from, message);
    }
}

/// For a request handler.
pub fn receive_receipt(body: &[u8]) {
    let ([answer, acknowledged], result) = net::take_words(body);
    apply_receipt(job::here(), answer, acknowledged, result);
}

fn apply_receipt(locale: usize, answer: Wide, acknowledged: u64, result: &[u8]) {
    let desk = desk::of(locale);
    if let Some(&origin) = Origin::ALL.get(acknowledged as usize)
        && desk.unfinished[origin as usize].fetch_sub(1, SeqCst) == 1
        && origin == Origin::Call
    {
        desk.mail_bell.ring();
    }
    if answer != 0 {
        let place = plain_address::<Answer>(answer);
        // SAFETY: the caller keeps its answer, with room for the result, until it is there.
        unsafe {
            given_mut(place.add(1).cast(), result.len()).copy_from_slice(result);
            (*place).is_there.store(true, SeqCst);
        }
    }
    desk.bell.ring();
}
