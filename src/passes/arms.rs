//! Replaces a transfer by a choice among ways to make it, each in blocks of its own.

use crate::analysis::access::{Access, Kind, ONE_NODE};
use crate::analysis::transfer::{JOINED, Transfer};
use crate::ir::{Block, Builder, Module, Place, Value};

/// Enough for every scalar, and small enough that the stack is not realigned.
const BUFFER_ALIGNMENT: u64 = 16;

pub struct Arms<'t, 'c> {
    transfer: &'t Transfer<'c>,
    /// `None` if there is one arm, and the block was not cut.
    join: Option<Block<'c>>,
    /// The block in which each arm ends, and what each member gave there.
    ends: Vec<(Block<'c>, Vec<Value<'c>>)>,
}

/// Repeats an access at the builder, through other pointers, which may be in another address space.
pub fn repeat<'c>(build: &Builder<'_, 'c>, access: Access<'c>, pointers: &[Value<'c>]) -> Value<'c> {
    let model = access.instruction;
    let mut operands = if access.is_bulk() { model.arguments() } else { model.operands().collect() };
    for (&operand, &pointer) in access.pointer_operands().iter().zip(pointers) {
        operands[operand] = pointer;
    }
    let (name, overloads) = match access.kind {
        Kind::Copy => ("llvm.memcpy", &[0, 1, 2][..]),
        Kind::Move => ("llvm.memmove", &[0, 1, 2][..]),
        Kind::Fill => ("llvm.memset", &[0, 2][..]),
        Kind::Load | Kind::Store | Kind::Update | Kind::CompareExchange => {
            let copy = build.copy(model);
            copy.set_operand(access.pointer_operands()[0], pointers[0]);
            copy.unmark(JOINED);
            return copy;
        }
    };
    let overloads: Vec<_> = overloads.iter().map(|&operand| operands[operand].ty()).collect();
    let call = build.intrinsic(name, &overloads, &operands);
    for &operand in access.pointer_operands() {
        call.add_attribute(Place::Parameter(operand), "align", access.alignment(operand));
    }
    for kind in ["tbaa", "tbaa.struct", "alias.scope", "noalias", ONE_NODE] {
        call.copy_metadata(kind, model);
    }
    call.locate_like(model);
    call
}

/// Makes an access go through other pointers.
pub fn repoint<'c>(module: &Module<'c>, access: Access<'c>, pointers: &[Value<'c>]) {
    if access.is_bulk() {
        repeat(&Builder::before(module, access.instruction), access, pointers);
        access.instruction.erase();
    } else {
        access.instruction.set_operand(access.pointer_operands()[0], pointers[0]);
        access.instruction.unmark(JOINED);
    }
}

impl<'t, 'c> Arms<'t, 'c> {
    /// The builder stands where the transfer did, at the end of a block that has no terminator yet.
    pub fn open<'m>(module: &'m Module<'c>, transfer: &'t Transfer<'c>) -> (Self, Builder<'m, 'c>) {
        let first = transfer.first().instruction;
        (Self { transfer, join: Some(first.parent()), ends: Vec::new() }, Builder::cut_before(module, first))
    }

    /// For one arm with no branch. Each cut of a block moves its earlier debug records, so this keeps a very
    /// long block from taking quadratic time.
    pub fn in_place<'m>(module: &'m Module<'c>, transfer: &'t Transfer<'c>) -> (Self, Builder<'m, 'c>) {
        (
            Self { transfer, join: None, ends: Vec::new() },
            Builder::before(module, transfer.first().instruction),
        )
    }

    pub fn new_block(&self) -> Block<'c> {
        self.join.expect("the block was cut").new_before()
    }

    fn at(&self, build: &Builder<'_, 'c>, start: Value<'c>) -> Vec<Value<'c>> {
        let one =
            |&member| repeat(build, member, &[build.offset(start, self.transfer.offset(member) as i64)]);
        self.transfer.members.iter().map(one).collect()
    }

    /// Makes the transfer's loads or stores in a buffer, which starts with that alignment.
    pub fn in_buffer(&self, build: &Builder<'_, 'c>, buffer: Value<'c>, alignment: u64) -> Vec<Value<'c>> {
        let copies = self.at(build, buffer);
        for (copy, &member) in copies.iter().zip(&self.transfer.members) {
            copy.set_alignment_at(alignment, self.transfer.offset(member));
            copy.set_volatile(false);
            for kind in ["alias.scope", "noalias", "invariant.load", "nontemporal", "llvm.access.group"] {
                copy.unmark(kind);
            }
        }
        copies
    }

    /// Ends an arm that makes the transfer in place, at a plain address.
    pub fn direct(&mut self, build: &Builder<'_, 'c>, start: Value<'c>) {
        let results = self.at(build, start);
        self.end(build, results);
    }

    /// Ends an arm that makes the transfer through a stack buffer, which `exchange` fills or sends.
    pub fn staged(&mut self, build: &Builder<'_, 'c>, exchange: impl FnOnce(Value<'c>)) {
        let buffer = build.start_buffer(self.transfer.size(build.module), BUFFER_ALIGNMENT);
        let results = if self.transfer.kind() == Kind::Load {
            exchange(buffer);
            self.in_buffer(build, buffer, BUFFER_ALIGNMENT)
        } else {
            let stores = self.in_buffer(build, buffer, BUFFER_ALIGNMENT);
            exchange(buffer);
            stores
        };
        build.end_buffer(buffer);
        self.end(build, results);
    }

    /// Ends an arm. `results` has a value for each member whose result is used.
    pub fn end(&mut self, build: &Builder<'_, 'c>, results: Vec<Value<'c>>) {
        if let Some(join) = self.join {
            build.jump(join);
        }
        self.ends.push((build.block(), results));
    }

    /// Erases the transfer.
    pub fn close(self, build: &Builder<'_, 'c>) {
        build.go_before(self.transfer.first().instruction);
        for (index, member) in self.transfer.members.iter().enumerate() {
            if member.instruction.is_used() {
                let incoming: Vec<_> =
                    self.ends.iter().map(|(block, results)| (results[index], *block)).collect();
                let merged = self.join.map(|_| build.phi(member.instruction.ty(), &incoming));
                member.instruction.replace_uses_with(merged.unwrap_or_else(|| incoming[0].0));
            }
        }
        for member in &self.transfer.members {
            member.instruction.erase();
        }
    }
}
