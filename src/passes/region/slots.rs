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
//! An atomic gather looks in a snapshot too, and an update that adds a small constant looks first in a tally.
//!
//! The runtime lends a slot any of these only while that is coherent with everything else in the region,
//! and takes it back before it would not be. The slot is read anew for each access.

use std::mem::offset_of;

use pgas_abi::Entry;
use pgas_abi::region::{Role, Slot};

use super::ahead::{self, Ahead};
use super::frame::{Frame, in_register, in_window, slot_at, through_window, window_field};
use super::plan::{self, Plan};
use super::{hints, lookup};
use crate::analysis::access::Access;
use crate::analysis::loops::Loops;
use crate::ir::{Builder, Predicate, Value};
use crate::passes::Unit;
use crate::passes::arms::Arms;

/// What a slot needs to see into later iterations, made while the loops are still as they were analysed.
pub struct Lookout<'c> {
    ahead: Option<Ahead<'c>>,
    last_index: Option<Value<'c>>,
}

/// One for each slot of the plan.
pub fn prepare<'c>(unit: &Unit<'_, 'c>, loops: &Loops<'c>, plan: &Plan<'_, 'c>) -> Vec<Lookout<'c>> {
    let lookout = |(index, slot): (usize, &plan::Slot<'_, 'c>)| Lookout {
        ahead: slot.slice.as_ref().map(|slice| ahead::build(unit, loops, plan, index, slice)),
        last_index: slot.hint.as_ref().and_then(|hint| hints::last_index(unit.module, hint)),
    };
    plan.slots.iter().enumerate().map(lookout).collect()
}

pub fn apply<'c>(unit: &Unit<'_, 'c>, frame: &Frame<'c>, plan: &Plan<'_, 'c>, lookouts: &[Lookout<'c>]) {
    let mut rewrites = Vec::new();
    for (index, slot) in plan.slots.iter().enumerate().filter(|(_, slot)| slot.role != Role::Other) {
        let mut rewrite = Rewrite::open(unit, frame.address, index, slot, lookouts[index].last_index);
        match slot.role {
            Role::Store | Role::Update => rewrite.write(),
            _ => rewrite.read(frame.address, lookouts[index].ahead.as_ref()),
        }
        rewrites.push(rewrite);
    }
    // Running ahead takes the results of other accesses, so none is erased until all are rewritten.
    for Rewrite { arms, build, .. } in rewrites {
        arms.close(&build);
    }
}

struct Rewrite<'a, 'm, 'c> {
    unit: &'a Unit<'m, 'c>,
    plan: &'a plan::Slot<'a, 'c>,
    arms: Arms<'a, 'c>,
    build: Builder<'m, 'c>,
    access: Access<'c>,
    /// The addresses of the slot and of its cursor.
    slot: Value<'c>,
    cursor: Value<'c>,
    /// Where the transfer starts, as a number.
    address: Value<'c>,
}

impl<'a, 'm, 'c> Rewrite<'a, 'm, 'c> {
    fn open(
        unit: &'a Unit<'m, 'c>,
        frame: Value<'c>,
        index: usize,
        plan: &'a plan::Slot<'a, 'c>,
        last_index: Option<Value<'c>>,
    ) -> Self {
        let (arms, build) = Arms::open(unit.module, &plan.transfer);
        hints::apply(unit, &build, plan, (frame, index), last_index, |value| value, || arms.new_block());
        let slot = slot_at(&build, frame, index);
        let cursor = build.offset(slot, offset_of!(Slot, cursor) as i64);
        let address = build.address(plan.transfer.start());
        Self { unit, plan, arms, build, access: plan.transfer.first(), slot, cursor, address }
    }

    fn read(&mut self, frame: Value<'c>, ahead: Option<&Ahead<'c>>) {
        let Self { unit, plan, access, slot, cursor, address, .. } = *self;
        let may_have_copy = plan.has_window() && !access.is_atomic();
        let elsewhere = self.arms.new_block();
        let plain = if may_have_copy {
            lookup::uncounted(&self.build, slot, address, elsewhere)
        } else {
            lookup::in_windows(unit, &self.build, &plan.transfer, Some((plan, slot)), address, elsewhere)
        };
        if access.writes() {
            self.arms.direct(&self.build, plain);
        } else {
            self.read_from(plain);
        }
        self.build.enter(elsewhere);

        if ahead.is_some() {
            let missed = self.arms.new_block();
            self.read_from(lookup::in_queue(&self.build, slot, cursor, address, missed));
            self.build.enter(missed);
        }
        if may_have_copy {
            let missed = self.arms.new_block();
            self.read_from(lookup::counted(&self.build, slot, address, missed));
            self.build.enter(missed);
        }
        self.read_from(self.ask_runtime(frame, ahead));
    }

    /// Gives the value's plain address, after running ahead if the runtime wants that.
    fn ask_runtime(&self, frame: Value<'c>, ahead: Option<&Ahead<'c>>) -> Value<'c> {
        let build = &self.build;
        let operand = self.access.value().map_or(build.word(0), |operand| build.to_bits(operand));
        let ask = |ran_ahead: bool| {
            let arguments = [self.slot, self.plan.transfer.start(), operand, build.int(ran_ahead.into())];
            self.unit.call(build, Entry::SlotLoad, &arguments)
        };
        let first = ask(false);
        let Some(ahead) = ahead else { return first };
        let (asked, fill, answered) = (build.block(), self.arms.new_block(), self.arms.new_block());
        build.branch(build.is_zero(first), fill, answered);
        build.enter(fill);
        ahead.call(build, frame);
        let second = ask(true);
        build.jump(answered);
        build.enter(answered);
        build.phi(first.ty(), &[(first, asked), (second, fill)])
    }

    /// Ends an arm. A copy of remote memory need not be aligned as the original is, unless it is of an atomic.
    fn read_from(&mut self, source: Value<'c>) {
        let results = match self.plan.role {
            Role::Gather if self.access.is_atomic() => return self.arms.direct(&self.build, source),
            Role::Fetch => vec![self.build.load(self.access.instruction.ty(), source)],
            _ => self.arms.in_buffer(&self.build, source, 1),
        };
        self.arms.end(&self.build, results);
    }

    /// Ends an arm that adds to the element's counter, and goes on if it has none or that would overflow.
    fn tally(&mut self, addend: i64) {
        let Self { slot, address, .. } = *self;
        let (build, byte, elsewhere) = (&self.build, self.unit.module.int(8), self.arms.new_block());
        let (has_counter, cell) = lookup::counter(self.unit, build, self.plan, slot, address);
        lookup::go_on_if(build, has_counter, elsewhere);
        let sum = build.intrinsic(
            "llvm.sadd.with.overflow",
            &[byte],
            &[build.load(byte, cell), byte.constant(addend)],
        );
        build.require(build.not(build.extract_field(sum, 1)), elsewhere);
        build.store(build.extract_field(sum, 0), cell);
        let hits = window_field(build, slot, offset_of!(Slot, hits));
        let is_remote = lookup::is_remote(build, address, |field| window_field(build, slot, field));
        in_register(build.store_field(build.add(hits, is_remote), slot, offset_of!(Slot, hits)));
        self.arms.end(build, Vec::new());
        build.enter(elsewhere);
    }

    fn write(&mut self) {
        if let Some(addend) = plan::small_addend(self.unit.module, self.access) {
            self.tally(addend);
        }
        let Self { access, slot, cursor, address, .. } = *self;
        let (build, bytes) = (&self.build, self.plan.transfer.size(self.unit.module));
        let [log, unlogged, missed] = [(); 3].map(|()| self.arms.new_block());
        let entry = in_register(build.load_pointer(cursor, 0));
        let has_room = build.compare(
            Predicate::NE,
            entry,
            in_register(build.load_pointer(slot, offset_of!(Slot, limit))),
        );
        let (inside, plain) = (in_window(build, slot, address), through_window(build, slot, address));
        let logs = if access.is_atomic() { build.and(has_room, build.not(inside)) } else { has_room };
        build.branch(logs, log, unlogged);

        build.enter(log);
        if bytes > 1 {
            // The log would hold back the local part of an access that straddles an edge of the window.
            let offset = build.sub(address, window_field(build, slot, offset_of!(Slot, begin)));
            for edge in
                [build.word(1u64.wrapping_sub(bytes)), window_field(build, slot, offset_of!(Slot, span))]
            {
                let is_clear = build.compare(Predicate::UGE, build.sub(offset, edge), build.word(bytes - 1));
                build.require(is_clear, missed);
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
        if !access.is_atomic() && self.plan.hint.is_none() {
            // Stores leave the processor in order, so one that misses would hold up those to the log.
            build.prefetch(place);
        }
        self.write_to(place);
        let next = build.offset(entry, 8 + bytes.next_multiple_of(8) as i64);
        in_register(build.store(choose(entry, next), cursor));
        self.arms.end(build, Vec::new());

        build.enter(unlogged);
        build.require(inside, missed);
        self.arms.direct(build, plain);

        build.enter(missed);
        let buffer = build.start_buffer(bytes.next_multiple_of(8), 8);
        self.write_to(buffer);
        self.unit.call(build, Entry::SlotStore, &[slot, self.plan.transfer.start(), buffer]);
        build.end_buffer(buffer);
        self.arms.end(build, Vec::new());
    }

    /// Puts the value, or an update's operand, in a buffer.
    fn write_to(&self, buffer: Value<'c>) {
        match self.access.value().filter(|_| self.access.is_atomic()) {
            Some(operand) => _ = self.build.store(self.build.to_bits(operand), buffer),
            None => _ = self.arms.in_buffer(&self.build, buffer, 1),
        }
    }
}
