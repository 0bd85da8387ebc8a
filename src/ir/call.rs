//! The methods of [`Value`] that are for calls.

use super::llvm_sys::LLVMTailCallKind;
use super::llvm_sys::core::*;
use super::{Function, Opcode, Type, Value, bytes};

impl<'c> Value<'c> {
    /// Whether this is a `call`, `invoke` or `callbr`.
    pub fn is_call(self) -> bool {
        self.is_any(&[Opcode::Call, Opcode::Invoke, Opcode::CallBr])
    }

    /// Whether this is an ordinary `call` whose type and convention are those of its callee.
    pub fn is_plain_call(self) -> bool {
        let matches = |callee: Function<'c>| unsafe {
            LLVMGetCalledFunctionType(self.0) == callee.0.value_type().0
                && LLVMGetInstructionCallConv(self.0) == LLVMGetFunctionCallConv(callee.0.0)
                && LLVMGetNumOperandBundles(self.0) == 0
        };
        self.is(Opcode::Call) && !self.is_must_tail_call() && self.callee().is_some_and(matches)
    }

    pub fn called_value(self) -> Self {
        assert!(self.is_call());
        Self::new(unsafe { LLVMGetCalledValue(self.0) })
    }

    /// The type of function that a call takes its callee for.
    pub fn called_type(self) -> Type<'c> {
        assert!(self.is_call());
        Type::new(unsafe { LLVMGetCalledFunctionType(self.0) })
    }

    /// The function that a direct call calls. `None` for any other value.
    pub fn callee(self) -> Option<Function<'c>> {
        if self.is_call() { self.called_value().as_function() } else { None }
    }

    /// Whether this calls the function of that name or, for an intrinsic, any overload of it.
    pub fn calls(self, name: &str) -> bool {
        self.callee().is_some_and(|callee| match callee.name().strip_prefix(name.as_bytes()) {
            Some(rest) => rest.is_empty() || callee.is_intrinsic() && rest.starts_with(b"."),
            None => false,
        })
    }

    pub fn arguments(self) -> Vec<Self> {
        assert!(self.is_call());
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.0) } as usize).collect()
    }

    /// Gives a call the calling convention of another.
    pub fn convene_like(self, other: Self) {
        assert!(self.is_call() && other.is_call());
        unsafe { LLVMSetInstructionCallConv(self.0, LLVMGetInstructionCallConv(other.0)) }
    }

    pub fn is_must_tail_call(self) -> bool {
        self.is_any(&[Opcode::Call])
            && unsafe { LLVMGetTailCallKind(self.0) } == LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    /// Drops `tail`, which promises that the callee leaves the caller's stack alone.
    pub fn drop_tail_mark(self) {
        if self.is_any(&[Opcode::Call]) && !self.is_must_tail_call() {
            unsafe { LLVMSetTailCall(self.0, 0) }
        }
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> &'c [u8] {
        assert!(self.is_inline_asm());
        let mut length = 0;
        unsafe { bytes(LLVMGetInlineAsmAsmString(self.0, &mut length), length) }
    }
}
