//! Copies that are started now and waited for later.

use std::ffi::c_int;

use pgas_abi::Wide;

use crate::Site;
use crate::net::{self, Ticket};
use crate::transfer::{self, InFlight};

/// A copy with more pieces on other nodes waits for its first ones, since MPI searches its requests one by one.
pub const MOST_PIECES: usize = 256;

/// A `pgas_copy`, which is null once it is done.
pub type Handle = Option<Box<InFlight>>;

fn handle(tickets: impl Iterator<Item = Ticket>) -> Handle {
    let mut copy = InFlight::default();
    copy.add(tickets, MOST_PIECES);
    (!copy.is_empty()).then(|| Box::new(copy))
}

pub unsafe extern "C" fn get_async(to: *mut u8, from: Wide, bytes: u64) -> Handle {
    // SAFETY: the program keeps its buffer until it has waited.
    handle(unsafe { transfer::start_get(to, from, bytes, Site::UNKNOWN) })
}

pub unsafe extern "C" fn put_async(to: Wide, from: *const u8, bytes: u64) -> Handle {
    // SAFETY: the program keeps its buffer until it has waited.
    handle(unsafe { transfer::start_put(to, from, bytes, Site::UNKNOWN) })
}

pub extern "C" fn wait(handle: &mut Handle) {
    *handle = None;
}

pub extern "C" fn done(handle: &mut Handle) -> c_int {
    handle.take_if(|copy| {
        net::poll();
        copy.is_done()
    });
    handle.is_none().into()
}
