//! Makes the function that runs a [slice](crate::analysis::slice) ahead of its loop.
//!
//! When a gather finds its queue empty, it passes the loop's live values to this function, which starts at
//! the gather and follows the nest, appending each address that is outside the slot's window, until the queue
//! is full, the nest ends or its fuel runs out. The real loop then goes on from where it was.
//!
//! The function writes only the queue, and is defined for any input, since what it reads may be stale: it has
//! no poison, checks divisors, asks the runtime before it reads a page of the process's own memory, and reads
//! other wide memory only where a window or queue has it already. Where a check fails it returns.
//!
//! Every value lives in a stack slot, so that the function can start in the middle of a loop. LLVM makes
//! registers of them.

use std::mem::offset_of;

use pgas_abi::region::{Queued, Slot};
use pgas_abi::{Entry, OFFSET_BITS};
use rustc_hash::FxHashMap;

use super::frame::{in_register, slot_at};
use super::plan::Plan;
use super::{hints, lookup};
use crate::analysis::access::Access;
use crate::analysis::loops::Loops;
use crate::analysis::slice::Slice;
use crate::analysis::transfer::Transfer;
use crate::ir::{Block, Builder, Function, Linkage, Opcode, Place, Predicate, Type, Value};
use crate::passes::Unit;
use crate::passes::unit::Window;

const PAGE: u64 = 4096;

pub struct Ahead<'c> {
    function: Function<'c>,
    inputs: Vec<Value<'c>>,
}

impl<'c> Ahead<'c> {
    pub fn call(&self, build: &Builder<'_, 'c>, frame: Value<'c>) {
        let arguments: Vec<_> = [frame].into_iter().chain(self.inputs.iter().copied()).collect();
        build.call(self.function, &arguments);
    }
}

/// Whether the real loop has the value at hand when it reaches `site`.
fn is_live<'c>(loops: &Loops<'c>, value: Value<'c>, site: Value<'c>) -> bool {
    let Some(block) = value.block() else { return true };
    if block == site.parent() {
        return block.instructions().take_while(|&at| at != site).any(|at| at == value);
    }
    loops.cfg.dominates(block, site.parent())
        && loops.around(block).is_none_or(|id| loops[id].contains(site.parent()))
}

/// For the plan's slot with that index.
pub fn build<'c>(
    unit: &Unit<'_, 'c>,
    loops: &Loops<'c>,
    plan: &Plan<'_, 'c>,
    index: usize,
    slice: &Slice<'_, 'c>,
) -> Ahead<'c> {
    let (module, site) = (unit.module, plan.slots[index].transfer.first().instruction);
    let values = || slice.needed.iter().copied().filter(|value| !value.ty().is_void());
    let inputs: Vec<_> =
        values().filter(|&value| !slice.nest.body.defines(value) || is_live(loops, value, site)).collect();
    let types: Vec<_> =
        [module.plain_pointer()].into_iter().chain(inputs.iter().map(|input| input.ty())).collect();
    let caller = site.parent().function();
    let function = module.add_function(&[caller.name(), b".ahead"].concat(), module.void().function(&types));
    function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    function.target_like(caller);
    for attribute in ["noinline", "nounwind", "disable_sanitizer_instrumentation", "null_pointer_is_valid"] {
        function.as_value().add_attribute(Place::Function, attribute, 0);
    }

    let build = Builder::at_end(module, function.append_block());
    let (parameters, stop) = (function.parameters(), function.append_block());
    let variable = |first: Value<'c>| {
        let slot = build.stack_slot(first.ty(), 64);
        build.store(first, slot);
        slot
    };
    let homes: FxHashMap<_, _> = values().map(|value| (value, variable(value.ty().zero()))).collect();
    for (input, &parameter) in inputs.iter().zip(&parameters[1..]) {
        build.store(build.freeze(parameter), homes[input]);
    }
    let slots: Vec<_> = (0..plan.slots.len()).map(|index| slot_at(&build, parameters[0], index)).collect();
    let queues = plan.slots.iter().enumerate().filter(|(_, slot)| slot.slice.is_some());
    let cursor = |(index, _)| (index, variable(build.load_pointer(slots[index], offset_of!(Slot, cursor))));
    let range = |empty: [u64; 2]| empty.map(|bound| variable(build.word(bound)));
    let plain_loads =
        values().filter(|&at| slice.nest.body.defines(at) && at.is(Opcode::Load) && !at.operand(0).is_wide());
    let is_read =
        |transfer: &&Transfer<'c>| transfer.members.iter().any(|one| slice.needed.contains(&one.instruction));
    let wide_loads = slice.nest.transfers.iter().filter(is_read).map(|transfer| transfer.first().instruction);
    let mut emitter = Emitter {
        cursors: queues.map(cursor).collect(),
        fuel: variable(build.load_word(slots[index], offset_of!(Slot, stride))),
        readable: plain_loads.chain(wide_loads).map(|load| (load, range([0, 0]))).collect(),
        written: slice.hazards.iter().map(|(_, store)| (store.instruction, range([u64::MAX, 0]))).collect(),
        cells: slice.cells.iter().map(|&(address, load)| (address, variable(load.ty().zero()))).collect(),
        transfers: slice
            .nest
            .transfers
            .iter()
            .map(|transfer| (transfer.first().instruction, transfer))
            .collect(),
        blocks: FxHashMap::default(),
        pending: Vec::new(),
        build: &build,
        frame: parameters[0],
        unit,
        plan,
        index,
        slice,
        homes,
        slots,
        stop,
    };
    emitter.run(site);
    Ahead { function, inputs }
}

struct Emitter<'a, 'm, 'c> {
    unit: &'a Unit<'m, 'c>,
    build: &'a Builder<'m, 'c>,
    plan: &'a Plan<'a, 'c>,
    /// The slot whose queue is filled.
    index: usize,
    slice: &'a Slice<'a, 'c>,
    frame: Value<'c>,
    slots: Vec<Value<'c>>,
    /// Each wide transfer of the nest, by its first member.
    transfers: FxHashMap<Value<'c>, &'a Transfer<'c>>,
    /// The variables: for each value, for each queue's cursor, and for each cell.
    homes: FxHashMap<Value<'c>, Value<'c>>,
    cursors: FxHashMap<usize, Value<'c>>,
    cells: FxHashMap<Value<'c>, Value<'c>>,
    fuel: Value<'c>,
    /// The bounds of what each load is known to be able to read, and of what each hazard has written.
    readable: FxHashMap<Value<'c>, [Value<'c>; 2]>,
    written: FxHashMap<Value<'c>, [Value<'c>; 2]>,
    blocks: FxHashMap<Block<'c>, Block<'c>>,
    pending: Vec<Block<'c>>,
    stop: Block<'c>,
}

impl<'c> Emitter<'_, '_, 'c> {
    fn run(&mut self, site: Value<'c>) {
        let (build, start) = (self.build, self.stop.new_before());
        for &(address, load) in &self.slice.cells {
            build.store(self.read_plain(load, self.get(address)), self.cells[&address]);
        }
        build.jump(start);
        self.copy_of(site.parent());
        while let Some(block) = self.pending.pop() {
            build.enter(self.blocks[&block]);
            for at in block.instructions().filter(|&at| !at.is(Opcode::Phi) && at != block.terminator()) {
                if at == site {
                    build.jump(start);
                    build.enter(start);
                    self.append();
                } else {
                    self.instruction(at);
                }
            }
            self.leave(block);
        }
        build.enter(self.stop);
        build.store_field(
            build.load_pointer(self.cursors[&self.index], 0),
            self.slots[self.index],
            offset_of!(Slot, cursor),
        );
        build.return_void();
    }

    fn get(&self, value: Value<'c>) -> Value<'c> {
        match self.homes.get(&value) {
            Some(&home) => self.build.load(value.ty(), home),
            None => value,
        }
    }

    fn set(&self, value: Value<'c>, to: Value<'c>) {
        self.build.store(self.build.freeze(to), self.homes[&value]);
    }

    fn copy_of(&mut self, block: Block<'c>) -> Block<'c> {
        *self.blocks.entry(block).or_insert_with(|| {
            self.pending.push(block);
            self.stop.new_before()
        })
    }

    fn leave(&mut self, from: Block<'c>) {
        let (build, end) = (self.build, self.build.block());
        let mut edges = FxHashMap::default();
        let onward = self.slice.nest.onward(from, &self.slice.needed);
        for &to in &onward {
            edges.entry(to).or_insert_with(|| self.edge(from, to));
        }
        build.enter(end);
        match from.terminator().condition().filter(|_| onward.len() > 1) {
            Some(condition) => {
                let condition = build.freeze(self.get(condition));
                let branch = build.copy(from.terminator());
                branch.drop_metadata();
                branch.set_operand(0, condition);
                branch.redirect(|to| edges[&to]);
            }
            None => _ = build.jump(edges[&onward[0]]),
        }
    }

    /// A block that sets the phis of `to`, and goes there.
    fn edge(&mut self, from: Block<'c>, to: Block<'c>) -> Block<'c> {
        if !self.slice.nest.body.contains(to) {
            return self.stop;
        }
        let (build, edge) = (self.build, self.stop.new_before());
        build.enter(edge);
        let phis = to.phis().into_iter().filter(|phi| self.slice.needed.contains(phi));
        let values: Vec<_> = phis.filter_map(|phi| Some((phi, self.get(phi.incoming_from(from)?)))).collect();
        values.into_iter().for_each(|(phi, value)| self.set(phi, value));
        if self.slice.nest.body.goes_back(from, to) {
            let left = build.sub(build.load_word(self.fuel, 0), build.word(1));
            build.store(left, self.fuel);
            build.require(build.is_not_zero(left), self.stop);
        }
        build.jump(self.copy_of(to));
        edge
    }

    /// Adds the access's address to the queue, unless the real loop will find it in the window.
    fn append(&self) {
        let (build, plan, slot) = (self.build, &self.plan.slots[self.index], self.slots[self.index]);
        let address = build.address(self.get(plan.transfer.start()));
        let (outside, done) = (self.stop.new_before(), self.stop.new_before());
        self.find_in_windows(&plan.transfer, Some(self.index), address, outside);
        build.jump(done);
        build.enter(outside);
        let entry = build.load_pointer(self.cursors[&self.index], 0);
        build.require(
            build.compare(
                Predicate::NE,
                entry,
                in_register(build.load_pointer(slot, offset_of!(Slot, limit))),
            ),
            self.stop,
        );
        build.store_field(address, entry, offset_of!(Queued, address));
        if let Some(operand) = plan.transfer.first().value() {
            build.store_field(build.to_bits(self.get(operand)), entry, offset_of!(Queued, source));
        }
        build.store(build.offset(entry, size_of::<Queued>() as i64), self.cursors[&self.index]);
        build.jump(done);
        build.enter(done);
    }

    fn instruction(&self, at: Value<'c>) {
        let build = self.build;
        if let Some(transfer) = self.transfers.get(&at) {
            return self.read_wide(transfer);
        }
        if let (Some(bounds), Some(store)) = (self.written.get(&at), Access::of(at)) {
            let begin = build.address(self.get(store.pointer()));
            for (bound, value, keep) in [
                (bounds[0], begin, "llvm.umin"),
                (bounds[1], build.add(begin, store.length(build)), "llvm.umax"),
            ] {
                build.store(build.intrinsic(keep, &[value.ty()], &[build.load_word(bound, 0), value]), bound);
            }
        }
        if !self.slice.needed.contains(&at) || Access::wide(at).is_some() {
            return;
        }
        let result = match at.opcode() {
            Some(Opcode::Store) => {
                build.store(self.get(at.operand(0)), self.cells[&at.operand(1)]);
                return;
            }
            Some(Opcode::Load) => match self.cells.get(&at.operand(0)) {
                Some(&cell) => build.load(at.ty(), cell),
                None => self.read_plain(at, self.get(at.operand(0))),
            },
            Some(Opcode::Call) => {
                let arguments: Vec<_> =
                    at.arguments().into_iter().map(|argument| self.get(argument)).collect();
                let call = build.call(at.callee().expect("a harmless call is direct"), &arguments);
                call.convene_like(at);
                call
            }
            opcode => {
                let operands: Vec<_> = at.operands().map(|operand| self.get(operand)).collect();
                if matches!(opcode, Some(Opcode::SDiv | Opcode::SRem)) {
                    build.require(build.compare(Predicate::NE, operands[1], at.ty().constant(-1)), self.stop);
                }
                if matches!(opcode, Some(Opcode::SDiv | Opcode::SRem | Opcode::UDiv | Opcode::URem)) {
                    build.require(build.is_not_zero(operands[1]), self.stop);
                }
                let copy = build.copy(at);
                operands
                    .into_iter()
                    .enumerate()
                    .for_each(|(index, operand)| copy.set_operand(index, operand));
                copy.drop_metadata();
                copy.drop_poison_flags();
                copy
            }
        };
        self.set(at, result);
    }

    /// Through an integer, since a stale index may have left the pointer's object.
    fn read(&self, ty: Type<'c>, address: Value<'c>) -> Value<'c> {
        let load = self.build.load(ty, self.build.pointer(address));
        load.set_alignment(1);
        load
    }

    fn read_plain(&self, load: Value<'c>, pointer: Value<'c>) -> Value<'c> {
        let (build, size) = (self.build, self.build.module.store_size(load.ty()));
        let (address, bytes) = (build.address(pointer), build.word(size));
        for (_, store) in self.slice.hazards.iter().filter(|(of, _)| *of == load) {
            let [begin, end] = self.written[&store.instruction].map(|bound| build.load_word(bound, 0));
            let is_below = build.compare(Predicate::ULE, build.add(address, bytes), begin);
            build.require(build.or(is_below, build.compare(Predicate::UGE, address, end)), self.stop);
        }
        self.require_readable(load, pointer, size);
        build.freeze(self.read(load.ty(), address))
    }

    /// Stops unless the load can read that many bytes of plain memory.
    fn require_readable(&self, load: Value<'c>, pointer: Value<'c>, bytes: u64) {
        let (build, known) = (self.build, self.readable[&load]);
        let (address, bytes) = (build.address(pointer), build.word(bytes));
        let (ask, go) = (self.stop.new_before(), self.stop.new_before());
        let [begin, end] = known.map(|bound| build.load_word(bound, 0));
        build
            .branch(Window { begin, end, delta: build.word(0) }.holds(build, address, bytes), go, ask)
            .expect_taken();
        build.enter(ask);
        let end = self.unit.call(build, Entry::Readable, &[pointer, bytes]);
        build.store(build.and(address, build.word(!(PAGE - 1))), known[0]);
        build.store(end, known[1]);
        build.branch(build.is_not_zero(end), go, self.stop);
        build.enter(go);
    }

    /// Looks in the slot with that index, or in the table if it has no window.
    fn find_in_windows(
        &self,
        transfer: &Transfer<'c>,
        index: Option<usize>,
        address: Value<'c>,
        otherwise: Block<'c>,
    ) -> Value<'c> {
        let slot = index.map(|index| (&self.plan.slots[index], self.slots[index]));
        lookup::in_windows(self.unit, self.build, transfer, slot, address, otherwise)
    }

    /// A locale's own segment has a window on all its addresses, so a guess there is as risky as a plain one.
    fn require_readable_if_own(&self, transfer: &Transfer<'c>, address: Value<'c>, plain: Value<'c>) {
        let (build, check, done) = (self.build, self.stop.new_before(), self.stop.new_before());
        let moved = build.sub(address, build.address(plain));
        let is_own = build.is_zero(build.binary(Opcode::Shl, moved, build.word((64 - OFFSET_BITS).into())));
        build.branch(is_own, check, done);
        build.enter(check);
        self.require_readable(transfer.first().instruction, plain, transfer.size(build.module));
        build.jump(done);
        build.enter(done);
    }

    fn read_wide(&self, transfer: &Transfer<'c>) {
        let members: Vec<_> = transfer
            .members
            .iter()
            .filter(|member| self.slice.needed.contains(&member.instruction))
            .collect();
        if members.is_empty() {
            return;
        }
        let (build, address) = (self.build, self.build.address(self.get(transfer.start())));
        let index = self.plan.slots.iter().position(|slot| slot.transfer.first() == transfer.first());
        let (elsewhere, found) = (self.stop.new_before(), self.stop.new_before());
        if let Some(index) = index {
            let (here, new_block) = (|value| self.get(value), || self.stop.new_before());
            hints::apply(
                self.unit,
                build,
                &self.plan.slots[index],
                (self.frame, index),
                None,
                here,
                new_block,
            );
        }
        let plain = self.find_in_windows(transfer, index, address, elsewhere);
        self.require_readable_if_own(transfer, address, plain);
        let mut sources = vec![(plain, build.block())];
        build.jump(found);
        build.enter(elsewhere);
        match index.and_then(|index| Some((self.slots[index], *self.cursors.get(&index)?))) {
            Some((slot, cursor)) => {
                let queued = lookup::in_queue(build, slot, cursor, address, self.stop);
                sources.push((queued, build.block()));
                build.jump(found);
            }
            None => _ = build.jump(self.stop),
        }
        build.enter(found);
        let start = build.address(build.phi(plain.ty(), &sources));
        for &member in members {
            let address = build.add(start, build.word(transfer.offset(member)));
            self.set(member.instruction, self.read(member.instruction.ty(), address));
        }
    }
}
