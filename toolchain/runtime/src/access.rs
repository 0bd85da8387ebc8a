//! The entry points that compiled code calls for an access. `pgas_abi::Entry` documents them.

use pgas_abi::{AtomicOp, Wide};

use crate::{Site, cast, profile, region, segment, transfer};

pub unsafe extern "C" fn get(to: *mut u8, from: Wide, bytes: u64, site: Site) {
    // SAFETY: the program's own access has this destination.
    unsafe {
        let is_buffered = region::read(to, from, bytes, site);
        if !is_buffered {
            transfer::get(to, from, bytes, site);
        }
        profile::access(site, from, bytes, is_buffered);
    }
}

pub unsafe extern "C" fn put(to: Wide, from: *const u8, bytes: u64, site: Site) {
    // SAFETY: the program's own access has this source.
    unsafe {
        let is_buffered = region::write(to, from, bytes, site);
        if !is_buffered {
            transfer::put(to, from, bytes, site);
        }
        profile::access(site, to, bytes, is_buffered);
    }
}

pub extern "C" fn copy(to: Wide, from: Wide, bytes: u64, site: Site) {
    let is_buffered = region::copy(to, from, bytes, site);
    if !is_buffered {
        transfer::copy(to, from, bytes, site);
    }
    [to, from].into_iter().for_each(|at| profile::access(site, at, bytes, is_buffered));
}

pub extern "C" fn fill(to: Wide, byte: u32, bytes: u64, site: Site) {
    let is_buffered = region::fill(to, byte as u8, bytes, site);
    if !is_buffered {
        transfer::fill(to, byte as u8, bytes, site);
    }
    profile::access(site, to, bytes, is_buffered);
}

pub extern "C" fn atomic(at: Wide, op: u32, bytes: u32, operand: u64, expected: u64, site: Site) -> u64 {
    region::before_atomic(at, bytes.into());
    profile::access(site, at, bytes.into(), false);
    transfer::atomic(at, AtomicOp::ALL[op as usize], bytes, operand, expected, site)
}

pub extern "C" fn update(at: Wide, op: u32, bytes: u32, operand: u64, site: Site) {
    if region::update(at, AtomicOp::ALL[op as usize], &operand.to_le_bytes()[..bytes as usize], site) {
        profile::access(site, at, bytes.into(), true);
    } else {
        atomic(at, op, bytes, operand, 0, site);
    }
}

pub extern "C" fn to_plain(pointer: Wide, site: Site) -> *mut u8 {
    cast::to_plain(pointer, site) as *mut u8
}

pub extern "C" fn to_wide(pointer: *const u8) -> Wide {
    cast::to_wide(pointer as usize)
}

pub extern "C" fn check(at: Wide, bytes: u64, site: Site) {
    if bytes > 0 {
        segment::check_or_stop(at, bytes, site);
    }
}
