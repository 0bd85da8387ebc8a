//! The inline code that finds an access's bytes in a slot, for the loop and for running ahead.
//!
//! A function with an `otherwise` goes there unless it finds them, and gives their plain address.

use std::mem::offset_of;

use pgas_abi::region::{QUEUE_LOOKAHEAD, Queued, Slot, SlotPlan};

use super::frame::{add_hits, in_register, in_window, through_window, window_field};
use super::plan;
use crate::analysis::transfer::Transfer;
use crate::ir::{Block, Builder, Opcode, Predicate, Value};
use crate::passes::Unit;
use crate::passes::unit::Window;

/// Unlike [`Builder::require`], this expects neither way.
pub fn go_on_if<'c>(build: &Builder<'_, 'c>, holds: Value<'c>, otherwise: Block<'c>) {
    let next = otherwise.new_before();
    build.branch(holds, next, otherwise);
    build.enter(next);
}

/// Looks in the slot's window, and in its snapshot if it may have one. An access with no window of its own
/// looks in the table.
pub fn in_windows<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    transfer: &Transfer<'c>,
    slot: Option<(&plan::Slot<'_, 'c>, Value<'c>)>,
    address: Value<'c>,
    otherwise: Block<'c>,
) -> Value<'c> {
    let (holds, plain) = match slot.filter(|(plan, _)| plan.has_window()) {
        Some((plan, slot)) => place(build, plan, slot, address),
        None => place_by_table(unit, build, address, transfer.size(unit.module)),
    };
    go_on_if(build, holds, otherwise);
    plain
}

/// Whether this node has the bytes, and their plain address if so.
pub fn place_by_table<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    address: Value<'c>,
    bytes: u64,
) -> (Value<'c>, Value<'c>) {
    let mapping = Window::load(build, unit.mapping(build, address));
    (mapping.holds_few(build, address, bytes), mapping.translate(build, address))
}

/// Whether the slot's window or snapshot has the access, and its plain address if so, with no branch.
pub fn place<'c>(
    build: &Builder<'_, 'c>,
    plan: &plan::Slot<'_, 'c>,
    slot: Value<'c>,
    address: Value<'c>,
) -> (Value<'c>, Value<'c>) {
    let (is_near, near) = (in_window(build, slot, address), through_window(build, slot, address));
    if plan.flags & SlotPlan::TAKES_SNAPSHOT == 0 {
        return (is_near, near);
    }
    let [begin, span, delta] =
        [offset_of!(Slot, outer_begin), offset_of!(Slot, outer_span), offset_of!(Slot, outer_delta)]
            .map(|field| window_field(build, slot, field));
    let plain = build.select(is_near, near, build.pointer(build.add(address, delta)));
    plain.mark("unpredictable");
    (build.compare(Predicate::ULT, build.sub(address, begin), span), plain)
}

/// Whether the slot's tally has a counter for the element, and its address if so.
pub fn counter<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    plan: &plan::Slot<'_, 'c>,
    slot: Value<'c>,
    address: Value<'c>,
) -> (Value<'c>, Value<'c>) {
    let [begin, count, first] =
        [offset_of!(Slot, tally_begin), offset_of!(Slot, tally_count), offset_of!(Slot, tally)]
            .map(|field| window_field(build, slot, field));
    // A misaligned address rotates its low bits to the top, and so has no counter.
    let (offset, shift) = (build.sub(address, begin), plan.transfer.size(unit.module).ilog2());
    let index = build.intrinsic("llvm.fshr", &[offset.ty()], &[offset, offset, build.word(shift.into())]);
    (build.compare(Predicate::ULT, index, count), build.pointer(build.add(first, index)))
}

/// Looks in the part of the window in which a load need not be counted.
pub fn uncounted<'c>(
    build: &Builder<'_, 'c>,
    slot: Value<'c>,
    address: Value<'c>,
    otherwise: Block<'c>,
) -> Value<'c> {
    let offset = build.sub(address, window_field(build, slot, offset_of!(Slot, begin)));
    let span = window_field(build, slot, offset_of!(Slot, uncounted));
    go_on_if(build, build.compare(Predicate::ULT, offset, span), otherwise);
    through_window(build, slot, address)
}

/// Takes the entry at `*cursor` if it is for `address`.
pub fn in_queue<'c>(
    build: &Builder<'_, 'c>,
    slot: Value<'c>,
    cursor: Value<'c>,
    address: Value<'c>,
    otherwise: Block<'c>,
) -> Value<'c> {
    // Running ahead has a cursor of its own, in a variable.
    let in_slot = |access| if cursor.is(Opcode::Alloca) { access } else { in_register(access) };
    let entry = in_slot(build.load_pointer(cursor, 0));
    build.require(
        build.compare(Predicate::NE, entry, in_register(build.load_pointer(slot, offset_of!(Slot, limit)))),
        otherwise,
    );
    build.require(
        build.compare(Predicate::EQ, build.load_word(entry, offset_of!(Queued, address)), address),
        otherwise,
    );
    in_slot(build.store(build.offset(entry, size_of::<Queued>() as i64), cursor));
    let later = build.freeze(
        build.load_pointer(entry, QUEUE_LOOKAHEAD * size_of::<Queued>() + offset_of!(Queued, source)),
    );
    build.prefetch(later);
    build.load_pointer(entry, offset_of!(Queued, source))
}

/// Looks in the whole window, and counts the access if it is remote. Only a job that is profiled finds anything
/// here that is not [`uncounted`].
pub fn counted<'c>(
    build: &Builder<'_, 'c>,
    slot: Value<'c>,
    address: Value<'c>,
    otherwise: Block<'c>,
) -> Value<'c> {
    // The fields that only this reads are not worth a register.
    let offset = build.sub(address, window_field(build, slot, offset_of!(Slot, begin)));
    build.require(
        build.compare(Predicate::ULT, offset, build.load_word(slot, offset_of!(Slot, span))),
        otherwise,
    );
    add_hits(build, slot, is_remote(build, address, |field| build.load_word(slot, field)));
    through_window(build, slot, address)
}

/// 1 if the address is outside the local range of the slot whose fields `read` gives by their offsets, else 0.
pub fn is_remote<'c>(
    build: &Builder<'_, 'c>,
    address: Value<'c>,
    read: impl Fn(usize) -> Value<'c>,
) -> Value<'c> {
    let offset = build.sub(address, read(offset_of!(Slot, local_begin)));
    build.resize(build.compare(Predicate::UGE, offset, read(offset_of!(Slot, local_span))), 64, false)
}
