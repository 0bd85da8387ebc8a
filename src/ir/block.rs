//! Basic blocks.

use std::iter::successors;
use std::marker::PhantomData;

use super::llvm_sys::core::*;
use super::llvm_sys::prelude::*;
use super::{Function, Opcode, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block<'c>(pub(super) LLVMBasicBlockRef, PhantomData<&'c ()>);

impl<'c> Block<'c> {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        Self::nullable(raw).expect("a block")
    }

    pub(super) fn nullable(raw: LLVMBasicBlockRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub(super) fn as_value(self) -> Value<'c> {
        Value::new(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub fn function(self) -> Function<'c> {
        Function(Value::new(unsafe { LLVMGetBasicBlockParent(self.0) }))
    }

    /// Looks one ahead, so collect first to erase or move while walking.
    pub fn instructions(self) -> impl Iterator<Item = Value<'c>> {
        successors(Value::nullable(unsafe { LLVMGetFirstInstruction(self.0) }), |at| at.next())
    }

    pub fn phis(self) -> Vec<Value<'c>> {
        self.instructions().take_while(|at| at.is(Opcode::Phi)).collect()
    }

    /// The first instruction before which another may go.
    pub fn first_insertion_point(self) -> Value<'c> {
        self.instructions()
            .find(|at| !at.is(Opcode::Phi) && !at.is(Opcode::LandingPad))
            .expect("a terminator")
    }

    pub fn terminator(self) -> Value<'c> {
        Value::new(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }

    pub fn successors(self) -> Vec<Self> {
        self.terminator().successors()
    }

    /// One entry for each edge, so a block may repeat.
    pub fn predecessors(self) -> Vec<Self> {
        self.as_value().users().into_iter().filter_map(Value::block).collect()
    }

    /// Whether a computed `goto` may lead here.
    pub fn is_address_taken(self) -> bool {
        self.as_value().users().into_iter().any(|user| !user.is_instruction())
    }

    /// A new empty block, laid out before this one.
    pub fn new_before(self) -> Self {
        Self::new(unsafe { LLVMInsertBasicBlockInContext(self.as_value().context(), self.0, c"".as_ptr()) })
    }

    /// Hands this block's address, where it is taken, to `other`.
    pub(super) fn give_address_to(self, other: Self) {
        for address in self.as_value().users().into_iter().filter(|user| !user.is_instruction()) {
            address.replace_uses_with(Value::new(unsafe { LLVMBlockAddress(self.function().0.0, other.0) }));
        }
    }
}
