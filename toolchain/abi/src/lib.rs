//! What compiled code and the runtime agree on: the layout of a wide pointer, the tables that inline code
//! reads, and the runtime's entry points.
#![no_std]

mod atomic;
mod entry;
pub mod region;

pub use atomic::AtomicOp;
pub use entry::{Entry, Kind};

use core::ffi::c_char;

/// The LLVM address space of `pgas_global`.
pub const ADDRESS_SPACE: u32 = 100;

/// A wide pointer: a 16-bit segment above a 48-bit offset. Null is 0.
pub type Wide = u64;
pub const OFFSET_BITS: u32 = 48;
pub const SEGMENTS: usize = 1 << (Wide::BITS - OFFSET_BITS);

pub const fn segment_of(pointer: Wide) -> usize {
    (pointer >> OFFSET_BITS) as usize
}

pub const fn offset_of(pointer: Wide) -> u64 {
    pointer & ((1 << OFFSET_BITS) - 1)
}

pub const fn wide(segment: usize, offset: u64) -> Wide {
    (segment as u64) << OFFSET_BITS | offset
}

/// The name of the hidden variable that points to [`SEGMENTS`] values of [`Mapping`]. It is set before any
/// constructor of the program runs. Every lowered object refers to it, and the number in it changes with
/// any change to this crate that old objects would not survive, so that they fail to link.
#[macro_export]
macro_rules! table_symbol {
    () => {
        "__pgas_table_of_abi_version_3"
    };
}

/// A byte in the table that is 0 or 1, named by its offset. These are in the last segment's `delta`, since
/// that segment maps nothing.
#[repr(usize)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// The job has several nodes.
    Networked = (SEGMENTS - 1) * size_of::<Mapping>() + core::mem::offset_of!(Mapping, delta),
    /// This locale has cast between wide and plain pointers, so one of each kind may lead to the same byte.
    HasCast,
}

/// The bytes of one segment that this process reaches with plain loads and stores. All zero if none.
///
/// The last segment is never used, so that `pointer + size` does not wrap for any mapped pointer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    pub begin: Wide,
    pub end: Wide,
    /// Added to a wide pointer in `begin..end`, with wrapping, this gives its plain address.
    pub delta: u64,
    /// A [`Reach`].
    pub reach: u64,
}

/// What checking one base pointer tells about all valid pointers that are derived from it.
#[repr(u64)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Nothing: part of the segment is on other nodes, or it is not in use.
    Partial = 0,
    /// They are mapped if the base is in `begin..=end`: the heap of another locale on this node.
    IfBaseIsMapped = 1,
    /// They are mapped: this locale's own segment, or an array or static variables wholly on this node.
    Whole = 2,
}

/// What `pgas_step_` gives for the address of a `pgas_forall` that is not known to be affine.
pub const UNKNOWN_STEP: i64 = i64::MIN;

/// Where an access stands in the source. Compiled code passes the address of a constant one.
#[repr(C)]
pub struct Site {
    pub file: *const c_char,
    pub line: u32,
    pub column: u32,
    /// A set of [`Technique`] bits.
    pub techniques: u32,
    /// How many sites follow this one, for other accesses that are made with it.
    pub others: u32,
}

/// What the compiler did about an access.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Technique {
    Aggregated = 1,
    Promoted = 2,
    Cached = 4,
    Bulk = 8,
    Batched = 16,
}

/// The section that holds the image of each static `pgas_global` variable: an ordinary variable with its
/// name and initial value. The runtime gives the section of each executable or shared object a segment.
pub const STATICS_SECTION: &str = "pgas_statics";

/// The name of a hidden 64-bit variable. Added to the address of an image in the same executable or shared
/// object, it gives the variable's wide address.
#[macro_export]
macro_rules! statics_delta_symbol {
    () => {
        "__pgas_statics_delta"
    };
}

/// The section that holds [`Relocation`]s.
pub const RELOCATIONS_SECTION: &str = "pgas_relocations";

/// An initialiser that needs a wide address. At load time, before it copies the images to their segment,
/// the runtime writes `to_wide(target) + addend` to `place`, which need not be aligned.
#[repr(C)]
pub struct Relocation {
    pub place: *mut Wide,
    pub target: *const u8,
    pub addend: i64,
}

/// Starts the ELF note in every executable and shared object that holds the runtime: the name's length, the
/// description's, the type, and the name padded to 4 bytes.
pub const NOTE_HEADER: &[u8; 20] = b"\x05\0\0\0\x04\0\0\0\x01\0\0\0pgas\0\0\0\0";
