//! Copies that are started now and waited for later.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::ptr;

use pgas_abi::Wide;

use crate::net::{self, Ticket};
use crate::{Site, segment, transfer};

/// A copy with more pieces on other nodes waits for its first ones, since MPI searches its requests one by one.
const MOST_PIECES: usize = 256;

/// Requests that are under way. Dropping this waits for them.
#[derive(Default)]
pub struct Copies(VecDeque<Ticket>);

impl Copies {
    /// Calls `each` with the offset and length of each piece, and its plain address or else its owner.
    fn start(
        &mut self,
        pointer: Wide,
        bytes: u64,
        mut each: impl FnMut(usize, usize, Result<*mut u8, usize>) -> Option<Ticket>,
    ) {
        if bytes == 0 {
            return;
        }
        let segment = segment::check(pointer, bytes).unwrap_or_else(|bad| bad.stop(Site::UNKNOWN));
        let (mut at, end) = (pointer, pointer + bytes);
        while at < end {
            let run = segment.run_at(at).expect("the access was checked");
            let length = net::MAX_TRANSFER.min((run.end.min(end) - at) as usize);
            self.0.extend(each((at - pointer) as usize, length, run.plain(at).ok_or(run.owner)));
            self.0.drain(..self.0.len().saturating_sub(MOST_PIECES));
            at += length as u64;
        }
    }

    /// # Safety
    /// `to` must be valid to write until this is dropped.
    pub unsafe fn get(&mut self, to: *mut u8, from: Wide, bytes: u64) {
        // SAFETY: the caller's promise, and `start` has checked the source.
        self.start(from, bytes, |offset, length, place| unsafe {
            let (to, from) = (to.add(offset), from + offset as u64);
            let copied = place.map(|source| transfer::move_bytes(to, source, length));
            copied.err().map(|owner| net::get(owner, to, from, length, Site::UNKNOWN))
        });
    }

    /// # Safety
    /// `from` must be valid to read until this is dropped.
    unsafe fn put(&mut self, to: Wide, from: *const u8, bytes: u64) {
        // SAFETY: the caller's promise, and `start` has checked the destination.
        self.start(to, bytes, |offset, length, place| unsafe {
            let (to, from) = (to + offset as u64, from.add(offset));
            let copied = place.map(|target| transfer::move_bytes(target, from, length));
            copied.err().map(|owner| net::put(owner, to, from, length, Site::UNKNOWN))
        });
    }

    /// A `pgas_copy`, which is null once it is done.
    fn into_handle(self) -> *mut Self {
        if self.0.is_empty() { ptr::null_mut() } else { Box::into_raw(Box::new(self)) }
    }
}

pub unsafe extern "C" fn get_async(to: *mut u8, from: Wide, bytes: u64) -> *mut Copies {
    let mut copies = Copies::default();
    // SAFETY: the program keeps its buffer until it has waited.
    unsafe { copies.get(to, from, bytes) };
    copies.into_handle()
}

pub unsafe extern "C" fn put_async(to: Wide, from: *const u8, bytes: u64) -> *mut Copies {
    let mut copies = Copies::default();
    // SAFETY: the program keeps its buffer until it has waited.
    unsafe { copies.put(to, from, bytes) };
    copies.into_handle()
}

/// The handle is null, or came from one of the two above.
pub extern "C" fn wait(handle: &mut Option<Box<Copies>>) {
    *handle = None;
}

pub extern "C" fn done(handle: &mut Option<Box<Copies>>) -> c_int {
    handle.take_if(|copies| {
        net::poll();
        copies.0.iter().all(Ticket::is_done)
    });
    handle.is_none().into()
}
