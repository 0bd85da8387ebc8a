//! Collective reads and writes of files. Each locale opens the file and moves its own part.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use pgas_abi::Wide;

use super::buffer::Buffer;
use super::spread::{self, Spread};
use crate::collective::{self, Call};
use crate::{job, net, os};

/// With short blocks, each locale moves this much of the file at a time and the locales exchange it. That is
/// enough for a file system's full speed, and little memory.
const TURN: u64 = 4 << 20;

/// Collective. The `errno` of the lowest locale that has failed, if any has.
fn agree<T>(call: Call, result: io::Result<T>) -> Result<T, c_int> {
    let code = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => libc::ENODATA,
        _ => error.raw_os_error().unwrap_or(libc::EIO),
    };
    let result = result.map_err(code);
    let mine = result.as_ref().err().map(|&code| (code as u64).to_le_bytes());
    let first = |all: &[u8]| (!all.is_empty()).then(|| net::take_words::<1>(all).0[0] as c_int);
    collective::round(call, mine.as_ref().map_or(&[], |word| word), first).map_or(result, Err)
}

/// # Safety
/// The path must be null or a C string.
unsafe fn open(path: *const c_char, writes: bool, offset: u64, bytes: u64) -> io::Result<File> {
    let end = offset.checked_add(bytes).filter(|&end| i64::try_from(end).is_ok() && !path.is_null());
    let end = end.ok_or(io::Error::from_raw_os_error(libc::EINVAL))?;
    // SAFETY: the caller's promise.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    // Without the flag, opening a named pipe would wait for its other end, only to fail at the first seek.
    let file = File::options()
        .read(!writes)
        .write(writes)
        .create(writes)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    if !writes && bytes > 0 {
        // A file that is too short leaves the array as it was.
        file.read_exact_at(&mut [0], end - 1)?;
    }
    Ok(file)
}

/// The borders of the locales' shares in each turn.
fn turns(bytes: u64) -> impl Iterator<Item = Vec<u64>> {
    let most = TURN * job::locales() as u64;
    (0..bytes).step_by(most as usize).map(move |first| spread::shares(first, most.min(bytes - first), 1))
}

/// Collective. Fills the range from the file's bytes at `offset`.
fn read(call: Call, file: &File, offset: u64, to: &Spread, bytes: u64) -> Result<(), c_int> {
    if !to.has_short_blocks() {
        return agree(
            call,
            to.own(0..bytes).try_for_each(|(at, piece)| file.read_exact_at(piece, offset + at)),
        );
    }
    turns(bytes).try_for_each(|borders| {
        let (start, end) = (borders[job::here()], borders[job::here() + 1]);
        let mut share = Buffer::zeroed((end - start) as usize);
        agree(call, file.read_exact_at(&mut share, offset + start))?;
        to.deal(&borders, &share);
        Ok(())
    })
}

/// Collective. The reverse of [`read`].
fn write(call: Call, file: &File, offset: u64, from: &Spread, bytes: u64) -> Result<(), c_int> {
    if !from.has_short_blocks() {
        return agree(
            call,
            from.own(0..bytes).try_for_each(|(at, piece)| file.write_all_at(piece, offset + at)),
        );
    }
    turns(bytes).try_for_each(|borders| {
        agree(call, file.write_all_at(&from.collect(&borders), offset + borders[job::here()]))
    })
}

/// A network file system reports a full disk only now, which dropping the file would ignore.
fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor has no other owner.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn status(result: Result<(), c_int>) -> c_int {
    result.map_err(os::set_errno).map_or(-1, |()| 0)
}

pub unsafe extern "C" fn all_read(path: *const c_char, offset: u64, to: Wide, bytes: u64) -> c_int {
    let call = Call::new("pgas_all_read(..., %, ..., %)").with([offset, bytes]);
    let to = Spread::agree(call, to, bytes);
    // SAFETY: the program gives a path.
    let file = agree(call, unsafe { open(path, false, offset, bytes) });
    status(file.and_then(|file| to.map_or(Ok(()), |to| read(call, &file, offset, &to, bytes))))
}

pub unsafe extern "C" fn all_write(path: *const c_char, offset: u64, from: Wide, bytes: u64) -> c_int {
    let call = Call::new("pgas_all_write(..., %, ..., %)").with([offset, bytes]);
    let from = Spread::agree(call, from, bytes);
    // SAFETY: the program gives a path.
    let file = agree(call, unsafe { open(path, true, offset, bytes) });
    status(file.and_then(|file| {
        if let Some(from) = from {
            write(call, &file, offset, &from, bytes)?;
        }
        agree(call, close(file))
    }))
}
