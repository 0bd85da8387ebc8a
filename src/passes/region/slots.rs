//! Rewrites an access to look in its slot before it calls the runtime.
//!
//! ```text
//! x = *p;    →    if (p in slot.window)                 x = *(p + slot.delta);
//!                 else if (slot.cursor->address == p)   x = *slot.cursor++->source;     // a gather
//!                 else if (p in slot.window, counted)   x = *(p + slot.delta), slot.hits++;   // profiling
//!                 else                                  x = *__pgas_slot_load(slot, p);
//!
//! *p = x;    →    if (p in slot.window)                 *(p + slot.delta) = x;
//!                 else if (slot.cursor != slot.limit)   *slot.cursor++ = {p, x};
//!                 else                                  __pgas_slot_store(slot, p, &x);
//! ```
//!
//! The runtime lends a slot a window, a queue or a log only while that is coherent with everything else in
//! the region, and takes it back before it would not be. The slot is read anew for each access.

use std::mem::offset_of;

use pgas_abi::Entry;
use pgas_abi::region::{QUEUE_LOOKAHEAD, Queued, Role, Slot};

use super::ahead::Ahead;
use super::frame::{Frame, add_hits, in_register, in_window, slot_at, through_window, window_field};
use super::hints;
use super::plan::{self, Plan};
use crate::ir::{Block, Builder, Opcode, Predicate, Value};
use crate::passes::Unit;
use crate::passes::arms::Arms;
use crate::passes::unit::Window;

pub fn apply<'c>(unit: &Unit<'_, 'c>, frame: &Frame<'c>, plan: &Plan<'_, 'c>, aheads: &[Option<Ahead<'c>>]) {
    let rewritten = plan.slots.iter().enumerate().filter(|(_, slot)| slot.role != Role::Other);
    let open: Vec<_> =
        rewritten.map(|(index, slot)| rewrite(unit, frame, index, slot, aheads[index].as_ref())).collect();
    // Running ahead takes the results of other accesses, so none is erased until all are rewritten.
    for (arms, build) in open {
        arms.close(&build);
    }
}

/// Goes on if the transfer's bytes are in the slot's window, giving their plain address; else to `otherwise`.
/// An access with no base has no window of its own, and looks in the table.
pub fn find_in_window<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    slot: Option<Value<'c>>,
    (address, bytes): (Value<'c>, u64),
    otherwise: Block<'c>,
) -> Value<'c> {
    let go_on_if = |holds: Value<'c>| {
        let next = otherwise.new_before();
        build.branch(holds, next, otherwise);
        build.enter(next);
    };
    if let Some(slot) = slot {
        go_on_if(in_window(build, slot, address));
        return through_window(build, slot, address);
    }
    let mapping = Window::load(build, unit.mapping(build, address));
    go_on_if(mapping.holds_few(build, address, bytes));
    mapping.translate(build, address)
}

/// Goes on if the entry at `*cursor` is for `address`, giving its value's plain address; else to `otherwise`.
pub fn take_from_queue<'c>(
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

/// As [`find_in_window`], and counts the access if it is remote. Only a job that is profiled gets this far with
/// an address in the window.
fn count_in_window<'c>(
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
    let offset = build.sub(address, build.load_word(slot, offset_of!(Slot, local_begin)));
    let is_remote =
        build.compare(Predicate::UGE, offset, build.load_word(slot, offset_of!(Slot, local_span)));
    add_hits(build, slot, build.resize(is_remote, 64, false));
    through_window(build, slot, address)
}

fn open<'t, 'm, 'c>(
    unit: &Unit<'m, 'c>,
    frame: &Frame<'c>,
    index: usize,
    plan: &'t plan::Slot<'_, 'c>,
) -> (Arms<'t, 'c>, Builder<'m, 'c>) {
    let (arms, build) = Arms::open(unit.module, &plan.transfer);
    if let Some(hint) = &plan.hint {
        hints::apply(&build, hint, frame.address, index, |value| value);
    }
    (arms, build)
}

fn rewrite<'t, 'm, 'c>(
    unit: &Unit<'m, 'c>,
    frame: &Frame<'c>,
    index: usize,
    plan: &'t plan::Slot<'_, 'c>,
    ahead: Option<&Ahead<'c>>,
) -> (Arms<'t, 'c>, Builder<'m, 'c>) {
    if matches!(plan.role, Role::Store | Role::Update) {
        return rewrite_write(unit, frame, index, plan);
    }
    let (transfer, access) = (&plan.transfer, plan.transfer.first());
    let (mut arms, build) = open(unit, frame, index, plan);
    let (slot, pointer, bytes) =
        (slot_at(&build, frame.address, index), transfer.start(), transfer.size(unit.module));
    let (address, cursor) = (build.address(pointer), build.offset(slot, offset_of!(Slot, cursor) as i64));
    // A copy of remote memory need not be aligned as the original is, unless it is of an atomic.
    let read = |arms: &mut Arms<'t, 'c>, source: Value<'c>| {
        if access.is_atomic() && plan.role == Role::Gather {
            return arms.direct(&build, source);
        }
        let results = if plan.role == Role::Fetch {
            vec![build.load(access.instruction.ty(), source)]
        } else {
            arms.in_buffer(&build, source, 1)
        };
        arms.end(&build, results);
    };

    let elsewhere = arms.new_block();
    let may_have_copy = plan.base.is_some() && !access.writes() && !access.is_atomic();
    let plain = if may_have_copy {
        let (offset, inside) =
            (build.sub(address, window_field(&build, slot, offset_of!(Slot, begin))), arms.new_block());
        let span = window_field(&build, slot, offset_of!(Slot, uncounted));
        build.branch(build.compare(Predicate::ULT, offset, span), inside, elsewhere);
        build.enter(inside);
        through_window(&build, slot, address)
    } else {
        find_in_window(unit, &build, plan.base.map(|_| slot), (address, bytes), elsewhere)
    };
    if access.writes() {
        arms.direct(&build, plain);
    } else {
        read(&mut arms, plain);
    }
    build.enter(elsewhere);

    if ahead.is_some() {
        let missed = arms.new_block();
        read(&mut arms, take_from_queue(&build, slot, cursor, address, missed));
        build.enter(missed);
    }
    if may_have_copy {
        let missed = arms.new_block();
        read(&mut arms, count_in_window(&build, slot, address, missed));
        build.enter(missed);
    }
    let operand = access.value().map_or(build.word(0), |operand| build.to_bits(operand));
    let ask = |ran_ahead: bool| {
        unit.call(&build, Entry::SlotLoad, &[slot, pointer, operand, build.int(ran_ahead.into())])
    };
    let mut source = ask(false);
    if let Some(ahead) = ahead {
        let (asked, fill, answered) = (build.block(), arms.new_block(), arms.new_block());
        build.branch(build.is_zero(source), fill, answered);
        build.enter(fill);
        ahead.call(&build, frame.address);
        let second = ask(true);
        build.jump(answered);
        build.enter(answered);
        source = build.phi(source.ty(), &[(source, asked), (second, fill)]);
    }
    read(&mut arms, source);
    (arms, build)
}

fn rewrite_write<'t, 'm, 'c>(
    unit: &Unit<'m, 'c>,
    frame: &Frame<'c>,
    index: usize,
    plan: &'t plan::Slot<'_, 'c>,
) -> (Arms<'t, 'c>, Builder<'m, 'c>) {
    let (transfer, access) = (&plan.transfer, plan.transfer.first());
    let (mut arms, build) = open(unit, frame, index, plan);
    let (slot, pointer, bytes) =
        (slot_at(&build, frame.address, index), transfer.start(), transfer.size(unit.module));
    let (address, cursor) = (build.address(pointer), build.offset(slot, offset_of!(Slot, cursor) as i64));
    let write = |arms: &Arms<'t, 'c>, buffer: Value<'c>| match access.value().filter(|_| access.is_atomic()) {
        Some(operand) => _ = build.store(build.to_bits(operand), buffer),
        None => _ = arms.in_buffer(&build, buffer, 1),
    };
    let (log, unlogged, missed) = (arms.new_block(), arms.new_block(), arms.new_block());
    let entry = in_register(build.load_pointer(cursor, 0));
    let has_room =
        build.compare(Predicate::NE, entry, in_register(build.load_pointer(slot, offset_of!(Slot, limit))));
    let (inside, plain) = (in_window(&build, slot, address), through_window(&build, slot, address));
    build.branch(
        if access.is_atomic() { build.and(has_room, build.not(inside)) } else { has_room },
        log,
        unlogged,
    );

    build.enter(log);
    if bytes > 1 {
        // The log would hold back the local part of an access that straddles an edge of the window.
        let offset = build.sub(address, window_field(&build, slot, offset_of!(Slot, begin)));
        for edge in [build.word(1u64.wrapping_sub(bytes)), window_field(&build, slot, offset_of!(Slot, span))]
        {
            build.require(
                build.compare(Predicate::UGE, build.sub(offset, edge), build.word(bytes - 1)),
                missed,
            );
        }
    }
    // A plain store chooses its place with no branch, since a scatter's would go either way at random.
    let choose = |local: Value<'c>, logged: Value<'c>| {
        if access.is_atomic() {
            return logged;
        }
        let chosen = build.select(inside, local, logged);
        chosen.mark("unpredictable");
        chosen
    };
    build.store(address, entry);
    let place = choose(plain, build.offset(entry, 8));
    if !access.is_atomic() && plan.hint.is_none() {
        // Stores leave the processor in order, so one that misses would hold up those to the log.
        build.prefetch(place);
    }
    write(&arms, place);
    in_register(
        build.store(choose(entry, build.offset(entry, 8 + bytes.next_multiple_of(8) as i64)), cursor),
    );
    arms.end(&build, Vec::new());

    build.enter(unlogged);
    build.require(inside, missed);
    arms.direct(&build, plain);

    build.enter(missed);
    let buffer = build.start_buffer(bytes.next_multiple_of(8), 8);
    write(&arms, buffer);
    unit.call(&build, Entry::SlotStore, &[slot, pointer, buffer]);
    build.end_buffer(buffer);
    arms.end(&build, Vec::new());
    (arms, build)
}
