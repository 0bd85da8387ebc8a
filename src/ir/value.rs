//! What all values have: a type, operands and users.

use std::borrow::Cow;
use std::fmt;
use std::iter::successors;
use std::marker::PhantomData;

use super::llvm_sys::LLVMValueKind::{self, *};
use super::llvm_sys::core::*;
use super::llvm_sys::prelude::*;
use super::{Function, Type, bytes};

/// An instruction, argument, constant or global. The hash is of its address, so a map that is iterated
/// must keep the order of insertion, or builds would differ from run to run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'c>(pub(super) LLVMValueRef, PhantomData<&'c ()>);

impl<'c> Value<'c> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self::nullable(raw).expect("a value")
    }

    pub(super) fn nullable(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub(super) fn raw(values: &[Self]) -> Vec<LLVMValueRef> {
        values.iter().map(|value| value.0).collect()
    }

    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetValueContext(self.0) }
    }

    fn kind(self) -> LLVMValueKind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub fn ty(self) -> Type<'c> {
        Type::new(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn is_wide(self) -> bool {
        self.ty().is_wide()
    }

    pub fn name(self) -> &'c [u8] {
        let mut length = 0;
        unsafe { bytes(LLVMGetValueName2(self.0, &mut length), length) }
    }

    pub fn set_name(self, name: &[u8]) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    /// The name, for a message.
    pub fn shown_name(self) -> Cow<'c, str> {
        String::from_utf8_lossy(self.name())
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == LLVMInstructionValueKind
    }

    pub fn is_argument(self) -> bool {
        self.kind() == LLVMArgumentValueKind
    }

    pub fn is_constant(self) -> bool {
        unsafe { LLVMIsConstant(self.0) != 0 }
    }

    pub fn is_global_variable(self) -> bool {
        self.kind() == LLVMGlobalVariableValueKind
    }

    /// Whether this is a function, a global variable or an alias.
    pub fn is_global(self) -> bool {
        unsafe { !LLVMIsAGlobalValue(self.0).is_null() }
    }

    pub fn is_inline_asm(self) -> bool {
        self.kind() == LLVMInlineAsmValueKind
    }

    pub(super) fn is_constant_expression(self) -> bool {
        self.kind() == LLVMConstantExprValueKind
    }

    pub fn as_function(self) -> Option<Function<'c>> {
        (self.kind() == LLVMFunctionValueKind).then_some(Function(self))
    }

    /// The value of an integer constant of at most 64 bits, sign-extended.
    pub fn as_signed(self) -> Option<i64> {
        let fits = self.kind() == LLVMConstantIntValueKind && self.ty().bits().is_some_and(|bits| bits <= 64);
        fits.then(|| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    /// The same, zero-extended.
    pub fn as_unsigned(self) -> Option<u64> {
        self.as_signed().map(|_| unsafe { LLVMConstIntGetZExtValue(self.0) })
    }

    pub fn operand_count(self) -> usize {
        if unsafe { LLVMIsAUser(self.0).is_null() } {
            0
        } else {
            unsafe { LLVMGetNumOperands(self.0) as usize }
        }
    }

    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operand_count());
        Self::new(unsafe { LLVMGetOperand(self.0, index as u32) })
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: usize, value: Self) {
        assert!(self.is_instruction() && index < self.operand_count());
        unsafe { LLVMSetOperand(self.0, index as u32, value.0) }
    }

    /// One entry for each use, so a user may repeat.
    pub fn users(self) -> Vec<Self> {
        let some = |link: LLVMUseRef| (!link.is_null()).then_some(link);
        successors(some(unsafe { LLVMGetFirstUse(self.0) }), |&link| some(unsafe { LLVMGetNextUse(link) }))
            .map(|link| Self::new(unsafe { LLVMGetUser(link) }))
            .collect()
    }

    pub fn is_used(self) -> bool {
        unsafe { !LLVMGetFirstUse(self.0).is_null() }
    }

    pub fn replace_uses_with(self, other: Self) {
        assert_eq!(self.ty(), other.ty());
        unsafe { LLVMReplaceAllUsesWith(self.0, other.0) }
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = unsafe { LLVMPrintValueToString(self.0) };
        let result = out.write_str(unsafe { std::ffi::CStr::from_ptr(text) }.to_string_lossy().trim());
        unsafe { LLVMDisposeMessage(text) };
        result
    }
}
