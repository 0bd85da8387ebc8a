//! The methods of [`Value`] that are for instructions.

pub use inkwell::values::InstructionOpcode as Opcode;

use super::llvm_sys::LLVMOpcode;
use super::llvm_sys::core::*;
use super::{Block, Ordering, Predicate, RmwOp, Type, Value};

impl<'c> Value<'c> {
    /// The operation of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        let raw = if self.is_instruction() {
            unsafe { LLVMGetInstructionOpcode(self.0) }
        } else if self.is_constant_expression() {
            unsafe { LLVMGetConstOpcode(self.0) }
        } else {
            return None;
        };
        Some(Opcode::from(if raw == LLVMOpcode::LLVMPtrToAddr { LLVMOpcode::LLVMPtrToInt } else { raw }))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub(super) fn is_any(self, opcodes: &[Opcode]) -> bool {
        self.is_instruction() && self.opcode().is_some_and(|opcode| opcodes.contains(&opcode))
    }

    /// The block of an instruction.
    pub fn block(self) -> Option<Block<'c>> {
        if self.is_instruction() {
            Block::nullable(unsafe { LLVMGetInstructionParent(self.0) })
        } else {
            None
        }
    }

    pub fn parent(self) -> Block<'c> {
        self.block().expect("an instruction in a block")
    }

    pub fn next(self) -> Option<Self> {
        assert!(self.is_instruction());
        Self::nullable(unsafe { LLVMGetNextInstruction(self.0) })
    }

    pub fn previous(self) -> Option<Self> {
        assert!(self.is_instruction());
        Self::nullable(unsafe { LLVMGetPreviousInstruction(self.0) })
    }

    pub fn erase(self) {
        assert!(self.is_instruction() && !self.is_used(), "erasing {self:?}");
        unsafe { LLVMInstructionEraseFromParent(self.0) }
    }

    /// Replaces every use, then erases this instruction.
    pub fn replace_with(self, other: Self) {
        self.replace_uses_with(other);
        self.erase();
    }

    fn is_memory_access(self) -> bool {
        self.is_any(&[Opcode::Load, Opcode::Store, Opcode::AtomicRMW, Opcode::AtomicCmpXchg])
    }

    pub fn is_volatile(self) -> bool {
        self.is_memory_access() && unsafe { LLVMGetVolatile(self.0) != 0 }
    }

    pub fn set_volatile(self, volatile: bool) {
        assert!(self.is_memory_access());
        unsafe { LLVMSetVolatile(self.0, volatile.into()) }
    }

    /// The ordering of an atomic access or a fence; a compare-and-exchange is relaxed only if both are.
    pub fn ordering(self) -> Option<Ordering> {
        let ordering = if self.is(Opcode::AtomicCmpXchg) {
            match unsafe { LLVMGetCmpXchgSuccessOrdering(self.0) } {
                Ordering::LLVMAtomicOrderingMonotonic => unsafe { LLVMGetCmpXchgFailureOrdering(self.0) },
                stronger => stronger,
            }
        } else if self.is_memory_access() || self.is(Opcode::Fence) {
            unsafe { LLVMGetOrdering(self.0) }
        } else {
            return None;
        };
        (ordering != Ordering::LLVMAtomicOrderingNotAtomic).then_some(ordering)
    }

    pub fn rmw_op(self) -> RmwOp {
        assert!(self.is(Opcode::AtomicRMW));
        unsafe { LLVMGetAtomicRMWBinOp(self.0) }
    }

    fn has_alignment(self) -> bool {
        self.is_memory_access() || self.is(Opcode::Alloca) || self.is_global_variable()
    }

    pub fn alignment(self) -> u64 {
        assert!(self.has_alignment());
        unsafe { LLVMGetAlignment(self.0).into() }
    }

    /// Gives an access the alignment that is left at an offset from an aligned address.
    pub fn set_alignment_at(self, alignment: u64, offset: u64) {
        self.set_alignment(1 << (alignment | offset).trailing_zeros());
    }

    pub fn set_alignment(self, bytes: u64) {
        assert!(self.has_alignment() && bytes.is_power_of_two());
        unsafe { LLVMSetAlignment(self.0, bytes as u32) }
    }

    pub fn predicate(self) -> Predicate {
        assert!(self.is_any(&[Opcode::ICmp]));
        Predicate::from(unsafe { LLVMGetICmpPredicate(self.0) })
    }

    fn can_wrap(self) -> bool {
        self.is_any(&[Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Shl, Opcode::Trunc])
    }

    /// Whether the instruction has `nsw`, or `nuw` if not `signed`.
    pub fn never_wraps(self, signed: bool) -> bool {
        self.can_wrap() && unsafe { if signed { LLVMGetNSW(self.0) } else { LLVMGetNUW(self.0) } } != 0
    }

    /// Whether this is an `or` of operands with no bit in common, and so an addition.
    pub fn is_disjoint_or(self) -> bool {
        self.is_any(&[Opcode::Or]) && unsafe { LLVMGetIsDisjoint(self.0) != 0 }
    }

    /// Whether this is a `zext` of a value that is not negative, and so a `sext` too.
    pub fn is_non_negative_zext(self) -> bool {
        self.is_any(&[Opcode::ZExt]) && unsafe { LLVMGetNNeg(self.0) != 0 }
    }

    /// Drops the flags with which an overflow gives poison.
    pub fn drop_poison_flags(self) {
        unsafe {
            if self.can_wrap() {
                LLVMSetNSW(self.0, 0);
                LLVMSetNUW(self.0, 0);
            } else if self.is_any(&[Opcode::GetElementPtr]) {
                LLVMGEPSetNoWrapFlags(self.0, 0);
            } else if self.is_any(&[Opcode::Or]) {
                LLVMSetIsDisjoint(self.0, 0);
            } else if self.is_any(&[Opcode::ZExt, Opcode::UIToFP]) {
                LLVMSetNNeg(self.0, 0);
            } else if self.is_any(&[Opcode::ICmp]) {
                LLVMSetICmpSameSign(self.0, 0);
            } else if self.is_any(&[Opcode::UDiv, Opcode::SDiv, Opcode::LShr, Opcode::AShr]) {
                LLVMSetExact(self.0, 0);
            }
        }
    }

    /// The type that a `getelementptr` indexes.
    pub fn indexed_type(self) -> Type<'c> {
        assert!(self.is(Opcode::GetElementPtr));
        Type::new(unsafe { LLVMGetGEPSourceElementType(self.0) })
    }

    pub fn incoming(self) -> Vec<(Self, Block<'c>)> {
        assert!(self.is(Opcode::Phi));
        (0..self.operand_count())
            .map(|index| {
                (self.operand(index), Block::new(unsafe { LLVMGetIncomingBlock(self.0, index as u32) }))
            })
            .collect()
    }

    pub fn incoming_from(self, block: Block<'c>) -> Option<Self> {
        self.incoming().into_iter().find(|&(_, from)| from == block).map(|(value, _)| value)
    }

    pub fn add_incoming(self, mut value: Self, mut from: Block<'c>) {
        assert!(self.is(Opcode::Phi) && self.ty() == value.ty());
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1) }
    }

    fn is_terminator(self) -> bool {
        unsafe { !LLVMIsATerminatorInst(self.0).is_null() }
    }

    /// One entry for each edge, so a block may repeat.
    pub fn successors(self) -> Vec<Block<'c>> {
        assert!(self.is_terminator());
        let count = unsafe { LLVMGetNumSuccessors(self.0) };
        (0..count).map(|index| Block::new(unsafe { LLVMGetSuccessor(self.0, index) })).collect()
    }

    /// Sends each edge of a terminator where `to` says. Phis are the caller's to mend.
    pub fn redirect(self, mut to: impl FnMut(Block<'c>) -> Block<'c>) {
        for (index, successor) in self.successors().into_iter().enumerate() {
            unsafe { LLVMSetSuccessor(self.0, index as u32, to(successor).0) }
        }
    }

    /// What a conditional branch or a switch tests.
    pub fn condition(self) -> Option<Self> {
        let tests =
            self.is(Opcode::Switch) || self.is(Opcode::Br) && unsafe { LLVMIsConditional(self.0) != 0 };
        tests.then(|| self.operand(0))
    }
}
