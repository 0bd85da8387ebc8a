//! The frames and slots that compiled code keeps on its stack, and what their plans tell.

use std::ops::Range;
use std::ptr::null_mut;

use pgas_abi::region::{self as abi, Part, Plan, Role, SlotPlan};
use pgas_abi::{AtomicOp, Wide, segment_of};

use crate::{Site, segment};

use super::owners;

/// A frame between its region's beginning and end, on the current thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame(*mut abi::Frame);

/// A slot of such a frame. The runtime forgets it when the frame's region ends.
#[derive(Clone, Copy)]
pub struct Slot {
    raw: *mut abi::Slot,
    pub plan: &'static SlotPlan,
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Frame {
    /// # Safety
    /// `raw` is null or a frame as the ABI describes it, which outlives every use of the result.
    pub unsafe fn new(raw: *mut abi::Frame) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn raw(frame: Option<Self>) -> *mut abi::Frame {
        frame.map_or(null_mut(), |frame| frame.0)
    }

    pub fn update<T>(self, change: impl FnOnce(&mut abi::Frame) -> T) -> T {
        // SAFETY: the frame is live, and compiled code does not run while the runtime does.
        change(unsafe { &mut *self.0 })
    }

    pub fn outer(self) -> Option<Self> {
        // SAFETY: a caller's frame outlives its callee's.
        unsafe { Self::new(self.update(|frame| frame.outer)) }
    }

    fn plan(self) -> &'static Plan {
        // SAFETY: the plan is a constant of the program.
        unsafe { &*self.update(|frame| frame.plan) }
    }

    pub fn has(self, flags: u32) -> bool {
        self.plan().flags & flags != 0
    }

    fn slot_at(self, index: usize) -> Slot {
        assert!(index < self.plan().count as usize);
        // SAFETY: as many slots follow the frame as the plan has.
        unsafe {
            Slot { raw: self.0.add(1).cast::<abi::Slot>().add(index), plan: &*self.plan().slots.add(index) }
        }
    }

    pub fn slots(self) -> impl Iterator<Item = Slot> + Clone {
        (0..self.plan().count as usize).map(move |index| self.slot_at(index))
    }

    fn index_of(self, raw: *mut abi::Slot) -> usize {
        (raw as usize).wrapping_sub(self.0 as usize + size_of::<abi::Frame>()) / size_of::<abi::Slot>()
    }

    pub fn slot(self, raw: *mut abi::Slot) -> Slot {
        self.slot_at(self.index_of(raw))
    }

    /// This slot of the frame and those after it.
    pub fn slots_from(self, raw: *mut abi::Slot) -> impl Iterator<Item = Slot> + Clone {
        (self.index_of(raw)..self.plan().count as usize).map(move |index| self.slot_at(index))
    }

    pub fn owns(self, slot: Slot) -> bool {
        self.index_of(slot.raw) < self.plan().count as usize
    }

    /// The slots whose accesses are certain to be in the segment of `at`.
    pub fn slots_in(self, at: Wide) -> impl Iterator<Item = Slot> {
        self.slots().filter(move |slot| slot.base().is_some_and(|base| segment_of(base) == segment_of(at)))
    }

    /// Whether the region cannot write to the segment of `at`.
    pub fn only_reads(self, at: Wide) -> bool {
        !(self.has(Plan::WRITES_ANY_SEGMENT)
            || self.has(Plan::WRITES_PLAIN) && owners::has_plain_pointers(at)
            || self.slots_in(at).any(|slot| slot.has(SlotPlan::WRITES)))
    }

    /// Whether the region touches the segment of `at` only through slots for which `allowed` holds.
    pub fn touches_only_through(self, at: Wide, allowed: impl Fn(Slot) -> bool) -> bool {
        !(self.has(Plan::READS_ANY_SEGMENT | Plan::WRITES_ANY_SEGMENT)
            || self.has(Plan::READS_PLAIN | Plan::WRITES_PLAIN) && owners::has_plain_pointers(at))
            && self.slots_in(at).all(|slot| allowed(slot) && !slot.has(SlotPlan::HAS_LANE))
    }

    /// Whether a fetch may be made early: nothing else sees its segment, and no wide write can change what
    /// its addresses are computed from. The compiler has dealt with plain writes to plain memory.
    pub fn may_fetch_early(self, fetch: Slot, at: Wide) -> bool {
        let is_safe = |slot: Slot| {
            slot.base().is_none_or(|base| {
                // This locale's own segment holds its private variables too, which the plan does not list.
                let is_constant = self.only_reads(base)
                    && (owners::array(base).is_some() || !owners::has_plain_pointers(base));
                (is_constant || !slot.has(SlotPlan::FEEDS_FETCH))
                    && !(slot.has(SlotPlan::WRITES) && owners::has_plain_pointers(base))
            })
        };
        self.touches_only_through(at, |slot| slot == fetch) && self.slots().all(is_safe)
    }
}

impl Slot {
    pub fn update<T>(self, change: impl FnOnce(&mut abi::Slot) -> T) -> T {
        // SAFETY: the slot is live, and compiled code does not run while the runtime does.
        change(unsafe { &mut *self.raw })
    }

    pub fn has(self, flags: u32) -> bool {
        self.plan.flags & flags != 0
    }

    pub fn bytes(self) -> u64 {
        self.plan.bytes.into()
    }

    pub fn site(self) -> Site {
        Site::from_word(self.plan.site as u64)
    }

    /// The operation of an update or a fetch. A relaxed store needs none, since no small write tears.
    pub fn op(self) -> Option<AtomicOp> {
        let op = AtomicOp::ALL[self.plan.op as usize];
        (self.plan.role == Role::Fetch || self.plan.role == Role::Update && op != AtomicOp::Exchange)
            .then_some(op)
    }

    pub fn written(self) -> &'static [Part] {
        match self.plan.parts {
            0 => &[],
            // SAFETY: the parts are constants of the program.
            parts => unsafe { std::slice::from_raw_parts(self.plan.written, parts as usize) },
        }
    }

    pub fn base(self) -> Option<Wide> {
        self.has(SlotPlan::HAS_BASE).then(|| self.update(|slot| slot.base))
    }

    /// Lets inline code make any access that lies wholly in the range, at its address plus `delta`.
    pub fn open_window(self, range: Range<Wide>, delta: u64) {
        let span = owners::starts_in(&range, self.bytes().max(1));
        self.collect_hits();
        self.update(|slot| {
            (slot.begin, slot.span, slot.uncounted, slot.delta) = (range.start, span, span, delta);
            (slot.pitch, slot.rows, slot.packed) = (0, 0, 0);
            (slot.outer_begin, slot.outer_span, slot.outer_delta) = (range.start, span, delta);
        });
    }

    /// Likewise for the outer window, until the inner one changes.
    pub fn open_outer_window(self, range: Range<Wide>, delta: u64) {
        let span = owners::starts_in(&range, self.bytes());
        self.update(|slot| {
            (slot.outer_begin, slot.outer_span, slot.outer_delta) = (range.start, span, delta)
        });
    }

    pub fn through_window(self, at: Wide) -> Option<*mut u8> {
        self.update(|slot| {
            (at.wrapping_sub(slot.begin) < slot.span).then(|| at.wrapping_add(slot.delta) as *mut u8)
        })
    }

    /// Adjacent slots have consecutive numbers.
    pub fn number(self) -> usize {
        self.raw as usize / size_of::<abi::Slot>()
    }

    pub fn close_window(self) {
        self.open_window(0..0, 0);
    }

    /// Opens the window on what this node has of the base's segment.
    pub fn open_local_window(self) {
        let mapping = self.base().map(segment::mapping).unwrap_or_default();
        self.open_window(mapping.begin..mapping.end, mapping.delta);
    }

    /// Lends the slot the entries of a queue or the room of a log.
    pub fn lend<T>(self, entries: Range<*mut T>) {
        self.update(|slot| (slot.cursor, slot.limit) = (entries.start.cast(), entries.end.cast()));
    }

    pub fn take_back(self) {
        self.lend::<u8>(null_mut()..null_mut());
    }

    /// How many entries inline code has passed since `first`.
    pub fn used<T>(self, first: *const T) -> usize {
        (self.update(|slot| slot.cursor) as usize - first as usize) / size_of::<T>()
    }
}
