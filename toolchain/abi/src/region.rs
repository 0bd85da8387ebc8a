//! What a region keeps on the stack, and the constant plan that describes it.
//!
//! A region is a loop between two synchronisation points. Its frame has a slot for each wide access, which
//! inline code reads to find the access's bytes, and which the runtime changes when that code misses.

use crate::{Site, Wide};

/// The largest access that a queue or a log takes.
pub const MOST_SLOT_BYTES: u64 = 256;

/// Operands up to this size get counters of one byte, which overflow at most once in 15 additions.
pub const SMALL_OPERAND: u64 = 8;

/// How many relaxed atomic reads a region makes between calls of the runtime, in case it is a wait. That
/// holds writes back for a few microseconds.
pub const PATIENCE: u64 = 4096;

/// Followed by a [`Slot`] for each in the plan. Compiled code sets `plan` and each slot's `base`.
#[repr(C)]
pub struct Frame {
    pub plan: *const Plan,
    /// The region of a caller, or null.
    pub outer: *mut Frame,
    /// How many iterations strips may run before they call the runtime, which then serves other locales.
    pub credit: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Slot {
    /// The window: an access that starts less than `span` bytes after `begin` is made at its address plus
    /// `delta`. That is this node's memory, or for a load perhaps a copy of another's.
    pub begin: Wide,
    pub span: u64,
    pub delta: u64,
    /// The next [`Queued`] of a gather, or the next free entry of a store's log: a wide address, then the
    /// value, padded to 8 bytes. For a lane, the runtime's answer: the plain address of its first element.
    pub cursor: *mut u8,
    pub limit: *mut u8,
    /// A pointer into the access's segment, or 0. For a lane, its first element.
    pub base: Wide,
    /// The bytes between a lane's elements: in the array when it asks, in plain memory once answered. For a
    /// gather that is to run ahead, the number of iterations that it may run.
    pub stride: i64,
    /// If a lane's window is on a row of a tile: the stride that leads to the next row, how many rows there are
    /// from this one on, and their stride in plain memory. Otherwise `rows` is 0.
    pub pitch: i64,
    pub rows: u64,
    pub packed: i64,
    /// The span in which a load need not be counted: 0 for a copy while profiling, else `span`.
    pub uncounted: u64,
    /// The loads in the rest of the window that were outside the local range below. For a lane, the
    /// iterations that ran in its window.
    pub hits: u64,
    pub local_begin: Wide,
    pub local_span: u64,
    /// The outer window: the same again, or else a [snapshot](SlotPlan::TAKES_SNAPSHOT) of an array around it,
    /// for the accesses that are not in the inner one.
    pub outer_begin: Wide,
    pub outer_span: u64,
    pub outer_delta: u64,
    /// For a slot that [tallies](SlotPlan::TALLIES): a signed byte for each of so many elements from `tally_begin`,
    /// to which it may add instead. It counts those outside the local range in `hits`.
    pub tally_begin: Wide,
    pub tally_count: u64,
    pub tally: *mut u8,
}

/// Inline code prefetches the source of the entry this far on, which may be garbage but can be read.
pub const QUEUE_LOOKAHEAD: usize = 16;

/// An access that running ahead has foreseen.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Queued {
    pub address: Wide,
    /// The operand of a [`Role::Fetch`]. The runtime replaces it by the plain address of the value.
    pub source: u64,
}

#[repr(C)]
pub struct Plan {
    pub slots: *const SlotPlan,
    pub count: u32,
    /// A set of the constants below.
    pub flags: u32,
}

impl Plan {
    /// Loads that miss fetch whole lines, and keep them.
    pub const CACHES: u32 = 1;
    /// Some wide read has no slot with a base.
    pub const READS_ANY_SEGMENT: u32 = 2;
    pub const WRITES_ANY_SEGMENT: u32 = 4;
    /// Some plain read may go through a cast of a wide pointer.
    pub const READS_PLAIN: u32 = 8;
    pub const WRITES_PLAIN: u32 = 16;
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A load through the window.
    Load,
    /// A load through the window or a queue.
    Gather,
    /// A relaxed atomic update whose result is used, through the window or a queue.
    Fetch,
    /// A store through the window or a log.
    Store,
    /// A relaxed atomic store, or update with no use for the result, likewise.
    Update,
    /// The accesses of a strip that move in step.
    Lane,
    /// Any other access. The slot only says which segment it touches.
    Other,
}

#[repr(C)]
pub struct SlotPlan {
    pub site: *const Site,
    pub role: Role,
    /// For a fetch or an update, an [`AtomicOp`](crate::AtomicOp).
    pub op: u32,
    pub bytes: u32,
    /// A set of the constants below.
    pub flags: u32,
    /// The parts of each element that a lane writes.
    pub written: *const Part,
    pub parts: u64,
}

impl SlotPlan {
    pub const READS: u32 = 1;
    pub const WRITES: u32 = 2;
    /// Compiled code has set the slot's base.
    pub const HAS_BASE: u32 = 4;
    /// A strip may make the same access without this slot.
    pub const HAS_LANE: u32 = 8;
    /// A fetch computes its addresses or operands from this load.
    pub const FEEDS_FETCH: u32 = 16;
    /// A lane whose code has the stride built in.
    pub const KEEPS_STRIDE: u32 = 32;
    /// A lane that does not write in every iteration, and so must be on this node.
    pub const WRITES_SOMETIMES: u32 = 64;
    /// A lane whose loads are gathers outside the strip.
    pub const CAN_GATHER: u32 = 128;
    /// A relaxed atomic access. Each such load may be made early, but never sees an older value than the last.
    pub const ATOMIC: u32 = 256;
    /// An atomic gather that looks in the outer window too, and uses up patience.
    pub const TAKES_SNAPSHOT: u32 = 512;
    /// An update that adds or subtracts a small constant.
    pub const TALLIES: u32 = 1024;
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub offset: u32,
    pub bytes: u32,
}
