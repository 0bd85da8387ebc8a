//! The sends and receives that are under way.

use std::cell::UnsafeCell;
use std::ffi::c_int;

use mpi::ffi::*;

use crate::{ANY, Completion, Transfer, communicators, result};

struct Posted {
    token: usize,
    is_receive: bool,
}

struct Transfers {
    /// In step with `posted`.
    requests: Vec<MPI_Request>,
    posted: Vec<Posted>,
    indices: Vec<c_int>,
    statuses: Vec<MPI_Status>,
    completions: Vec<Completion>,
}

struct Shared(UnsafeCell<Transfers>);

// SAFETY: the runtime lets one thread at a time into this module.
unsafe impl Sync for Shared {}

static TRANSFERS: Shared = Shared(UnsafeCell::new(Transfers {
    requests: Vec::new(),
    posted: Vec::new(),
    indices: Vec::new(),
    statuses: Vec::new(),
    completions: Vec::new(),
}));

pub unsafe extern "C" fn send(transfer: &Transfer) {
    let &Transfer { data, bytes, peer, tag, channel, token } = transfer;
    let channel = communicators().channels[channel as usize];
    // SAFETY: the caller is alone here, and keeps the memory valid until the send is reported.
    unsafe {
        let transfers = &mut *TRANSFERS.0.get();
        transfers.requests.push(result(|new| {
            MPI_Isend(data.cast(), bytes as c_int, RSMPI_UINT8_T, peer as c_int, tag as c_int, channel, new)
        }));
        transfers.posted.push(Posted { token, is_receive: false });
    }
}

pub unsafe extern "C" fn receive(transfer: &Transfer) {
    let &Transfer { data, bytes, peer, tag, channel, token } = transfer;
    let channel = communicators().channels[channel as usize];
    // SAFETY: the caller is alone here, and keeps the memory valid until the receive is reported.
    unsafe {
        let peer = if peer == ANY { RSMPI_ANY_SOURCE } else { peer as c_int };
        let tag = if tag == ANY { RSMPI_ANY_TAG } else { tag as c_int };
        let transfers = &mut *TRANSFERS.0.get();
        let request =
            result(|new| MPI_Irecv(data.cast(), bytes as c_int, RSMPI_UINT8_T, peer, tag, channel, new));
        transfers.requests.push(request);
        transfers.posted.push(Posted { token, is_receive: true });
    }
}

pub unsafe extern "C" fn poll(count: &mut usize) -> *const Completion {
    // SAFETY: the caller is alone here.
    let Transfers { requests, posted, indices, statuses, completions } = unsafe { &mut *TRANSFERS.0.get() };
    completions.clear();
    indices.reserve(requests.len());
    statuses.reserve(requests.len());
    let (indices, statuses) = (indices.as_mut_ptr(), statuses.as_mut_ptr());
    // SAFETY: both arrays have room for every request, and MPI fills as many entries as it reports.
    unsafe {
        let done = result(|done| {
            MPI_Testsome(requests.len() as c_int, requests.as_mut_ptr(), done, indices, statuses)
        });
        let done = done.max(0) as usize;
        for nth in 0..done {
            let Posted { token, is_receive } = posted[*indices.add(nth) as usize];
            let status = &*statuses.add(nth);
            let bytes = if is_receive { result(|n| MPI_Get_count(status, RSMPI_UINT8_T, n)) } else { 0 };
            let (peer, tag) = (status.MPI_SOURCE as u32, status.MPI_TAG as u32);
            completions.push(Completion { token, bytes: bytes as usize, peer, tag });
        }
        // From the back, so that no removal moves a request that is yet to be removed.
        let indices = std::slice::from_raw_parts_mut(indices, done);
        indices.sort_unstable();
        for &index in indices.iter().rev() {
            requests.swap_remove(index as usize);
            posted.swap_remove(index as usize);
        }
    }
    *count = completions.len();
    completions.as_ptr()
}

/// Gives up on the receives, and lets the sends finish unwatched.
pub unsafe fn cancel() {
    // SAFETY: the caller is alone here, and never frees the buffers.
    unsafe {
        let transfers = &mut *TRANSFERS.0.get();
        for (mut request, posted) in transfers.requests.drain(..).zip(transfers.posted.drain(..)) {
            if posted.is_receive {
                MPI_Cancel(&mut request);
            }
            MPI_Request_free(&mut request);
        }
    }
}
