//! A region's frame and constant plan, and the calls that enter, suspend and leave it.

use std::mem::offset_of;

use pgas_abi::region::{self, Part, Role, Slot};
use pgas_abi::{Entry, Technique};

use super::plan::Plan;
use crate::ir::{Builder, Predicate, Value};
use crate::passes::Unit;
use crate::passes::lower::atomic_op;

pub struct Frame<'c> {
    pub address: Value<'c>,
    plan: Value<'c>,
    /// If the loop may wait, a variable that counts its relaxed reads down. LLVM makes a register of it.
    patience: Option<Value<'c>>,
    /// The index of each strip's first lane, by the header of its loop.
    lanes: Vec<(crate::ir::Block<'c>, usize)>,
}

/// The address of the frame's slot with that index.
pub fn slot_at<'c>(build: &Builder<'_, 'c>, frame: Value<'c>, index: usize) -> Value<'c> {
    build.offset(frame, (size_of::<region::Frame>() + index * size_of::<Slot>()) as i64)
}

/// Marks a load or store of a slot's field as one that a register may serve.
pub fn in_register(access: Value<'_>) -> Value<'_> {
    access.mark(crate::passes::windows::WINDOW_FIELD);
    access
}

pub fn window_field<'c>(build: &Builder<'_, 'c>, slot: Value<'c>, offset: usize) -> Value<'c> {
    in_register(build.load_word(slot, offset))
}

/// Whether an access at `address` lies in the slot's window.
pub fn in_window<'c>(build: &Builder<'_, 'c>, slot: Value<'c>, address: Value<'c>) -> Value<'c> {
    let offset = build.sub(address, window_field(build, slot, offset_of!(Slot, begin)));
    build.compare(Predicate::ULT, offset, window_field(build, slot, offset_of!(Slot, span)))
}

/// The plain address of an access in the slot's window.
pub fn through_window<'c>(build: &Builder<'_, 'c>, slot: Value<'c>, address: Value<'c>) -> Value<'c> {
    build.pointer(build.add(address, window_field(build, slot, offset_of!(Slot, delta))))
}

/// Counts accesses in the slot's window, for the profile.
pub fn add_hits<'c>(build: &Builder<'_, 'c>, slot: Value<'c>, count: Value<'c>) {
    let hits = build.add(build.load_word(slot, offset_of!(Slot, hits)), count);
    build.store_field(hits, slot, offset_of!(Slot, hits));
}

/// A constant [`region::SlotPlan`].
fn describe<'c>(
    unit: &Unit<'_, 'c>,
    site: Value<'c>,
    role: Role,
    [op, bytes, flags]: [u32; 3],
    written: &[Part],
) -> Value<'c> {
    let (module, int) = (unit.module, |value: u32| unit.module.int(32).constant(value.into()));
    let parts: Vec<_> =
        written.iter().map(|part| module.constant_struct(&[int(part.offset), int(part.bytes)])).collect();
    let (written, count) =
        (module.add_constant_array("pgas.written", &parts), module.int(64).constant(parts.len() as i64));
    module.constant_struct(&[site, int(role as u32), int(op), int(bytes), int(flags), written, count])
}

/// Makes the code that `body` builds run only if `condition` holds, before `at`.
fn guarded<'c>(
    unit: &Unit<'_, 'c>,
    at: Value<'c>,
    condition: impl FnOnce(&Builder<'_, 'c>) -> Value<'c>,
    body: impl FnOnce(&Builder<'_, 'c>),
) {
    let after = at.parent();
    let build = Builder::cut_before(unit.module, at);
    let then = after.new_before();
    build.branch(build.not(condition(&build)), after, then).expect_taken();
    build.enter(then);
    body(&build);
    build.jump(after);
}

impl<'c> Frame<'c> {
    pub fn new(unit: &mut Unit<'_, 'c>, plan: &Plan<'_, 'c>) -> Self {
        for (transfer, route) in &plan.routes {
            transfer.members.iter().for_each(|&member| unit.report.fate(member).goes(route.clone()));
        }
        let mut slots = Vec::new();
        for slot in &plan.slots {
            let access = slot.transfer.first();
            let route = plan.routes.iter().find(|(transfer, _)| transfer.first() == access);
            let site = unit
                .site_of(&slot.transfer, route.and_then(|(_, route)| route.technique(slot.role)).as_slice());
            let op = atomic_op(unit.module, access).map_or(0, |op| op as u32);
            let bytes = if access.is_bulk() { 0 } else { slot.transfer.size(unit.module) as u32 };
            slots.push(describe(unit, site, slot.role, [op, bytes, slot.flags], &[]));
        }
        let mut lanes = Vec::new();
        for strip in &plan.strips {
            lanes.push((strip.body.header(), slots.len()));
            for lane in &strip.lanes {
                let site =
                    unit.site_for(lane.members.iter().map(|&(member, _)| member), Technique::Bulk as u32);
                slots.push(describe(unit, site, Role::Lane, [0, lane.bytes, lane.flags], &lane.written));
            }
        }
        let patience = (!plan.waits.is_empty()).then(|| {
            let build =
                Builder::before(unit.module, plan.body.preheader().expect("the loop is simple").terminator());
            let variable = build.stack_slot(unit.module.int(64), 8);
            build.store(build.word(region::PATIENCE), variable);
            variable
        });
        Self {
            lanes,
            patience,
            ..Self::with_slots(unit, plan.body.header().terminator(), &slots, plan.flags)
        }
    }

    fn with_slots(unit: &Unit<'_, 'c>, within: Value<'c>, slots: &[Value<'c>], flags: u32) -> Self {
        let (module, build) = (unit.module, Builder::before(unit.module, within));
        let fields =
            [module.add_constant_array("pgas.slots", slots), build.int(slots.len() as u32), build.int(flags)];
        let bytes = size_of::<region::Frame>() + slots.len() * size_of::<Slot>();
        let address = build.stack_slot(module.int(8).array(bytes as u64), align_of::<region::Frame>() as u64);
        Self {
            address,
            plan: module.add_constant("pgas.plan", module.constant_struct(&fields)),
            patience: None,
            lanes: Vec::new(),
        }
    }

    pub fn first_lane(&self, header: crate::ir::Block<'c>) -> usize {
        self.lanes.iter().find(|(of, _)| *of == header).expect("a strip of this region").1
    }

    /// Builds before `at`. A region whose code reads no slot is not entered at all on one machine.
    fn at(unit: &Unit<'_, 'c>, at: Value<'c>, always: bool, body: impl FnOnce(&Builder<'_, 'c>)) {
        if always {
            body(&Builder::before(unit.module, at));
        } else {
            guarded(unit, at, |build| unit.is_set(build, pgas_abi::Flag::Networked), body);
        }
    }

    fn begin(&self, unit: &Unit<'_, 'c>, build: &Builder<'_, 'c>) {
        build.store_field(self.plan, self.address, offset_of!(region::Frame, plan));
        unit.call(build, Entry::RegionBegin, &[self.address]);
    }

    /// Enters the region before its loop, and leaves it on each way out.
    pub fn enclose(&self, unit: &Unit<'_, 'c>, plan: &Plan<'_, 'c>) {
        let always = !plan.strips.is_empty()
            || !plan.waits.is_empty()
            || plan.slots.iter().any(|slot| slot.role != Role::Other);
        let preheader = plan.body.preheader().expect("the loop is simple");
        Self::at(unit, preheader.terminator(), always, |build| {
            for (index, slot) in plan.slots.iter().enumerate() {
                if let Some(base) = slot.base {
                    build.store_field(
                        build.freeze(base),
                        slot_at(build, self.address, index),
                        offset_of!(Slot, base),
                    );
                }
            }
            self.begin(unit, build);
        });
        for exit in plan.body.exits() {
            Self::at(unit, exit.first_insertion_point(), always, |build| {
                _ = unit.call(build, Entry::RegionEnd, &[])
            });
        }
    }

    /// Makes one call a region.
    pub fn enclose_call(unit: &Unit<'_, 'c>, call: Value<'c>) {
        use region::Plan as Flags;
        let frame = Self::with_slots(
            unit,
            call,
            &[],
            Flags::CACHES | Flags::READS_ANY_SEGMENT | Flags::WRITES_ANY_SEGMENT,
        );
        Self::at(unit, call, false, |build| frame.begin(unit, build));
        let after = call.next().expect("a terminator follows");
        Self::at(unit, after, false, |build| _ = unit.call(build, Entry::RegionEnd, &[]));
    }

    /// Suspends the region around its synchronisation points, and sends its writes when it may be waiting.
    pub fn interrupt(&self, unit: &Unit<'_, 'c>, plan: &Plan<'_, 'c>) {
        for &pause in &plan.pauses {
            let build = Builder::before(unit.module, pause);
            let innermost = unit.call(&build, Entry::RegionPause, &[]);
            build.go_before(pause.next().expect("a pause is no terminator"));
            unit.call(&build, Entry::RegionResume, &[innermost]);
        }
        let Some(patience) = self.patience else { return };
        for &wait in &plan.waits {
            let has_run_out = |build: &Builder<'_, 'c>| {
                let left = build.sub(build.load_word(patience, 0), build.word(1));
                build.store(left, patience);
                build.is_zero(left)
            };
            guarded(unit, wait, has_run_out, |build| {
                unit.call(build, Entry::RegionFlush, &[]);
                build.store(build.word(region::PATIENCE), patience);
            });
        }
    }
}
