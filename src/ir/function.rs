//! Functions.

use std::iter::successors;

use rustc_hash::FxHashSet;

use super::llvm_sys::core::*;
use super::{Block, Linkage, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function<'c>(pub(super) Value<'c>);

impl<'c> Function<'c> {
    pub fn as_value(self) -> Value<'c> {
        self.0
    }

    pub fn name(self) -> &'c [u8] {
        self.0.name()
    }

    pub fn is_intrinsic(self) -> bool {
        unsafe { LLVMGetIntrinsicID(self.0.0) != 0 }
    }

    pub fn has_body(self) -> bool {
        !self.0.is_declaration()
    }

    /// Whether the body here is the one that runs: the linker will not pick another.
    pub fn has_final_body(self) -> bool {
        use Linkage::*;
        self.has_body() && !matches!(self.0.linkage(), LLVMWeakAnyLinkage | LLVMLinkOnceAnyLinkage)
    }

    pub fn parameters(self) -> Vec<Value<'c>> {
        let count = unsafe { LLVMCountParams(self.0.0) };
        (0..count).map(|index| Value::new(unsafe { LLVMGetParam(self.0.0, index) })).collect()
    }

    pub fn is_variadic(self) -> bool {
        unsafe { LLVMIsFunctionVarArg(self.0.value_type().0) != 0 }
    }

    pub fn result_type(self) -> Type<'c> {
        Type::new(unsafe { LLVMGetReturnType(self.0.value_type().0) })
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'c>> {
        let first = Block::nullable(unsafe { LLVMGetFirstBasicBlock(self.0.0) });
        successors(first, |block| Block::nullable(unsafe { LLVMGetNextBasicBlock(block.0) }))
    }

    pub fn entry(self) -> Block<'c> {
        self.blocks().next().expect("a function with a body")
    }

    pub fn instructions(self) -> impl Iterator<Item = Value<'c>> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn append_block(self) -> Block<'c> {
        Block::new(unsafe { LLVMAppendBasicBlockInContext(self.0.context(), self.0.0, c"".as_ptr()) })
    }

    pub fn erase(self) {
        assert!(!self.0.is_used());
        unsafe { LLVMDeleteFunction(self.0.0) }
    }

    /// The instructions that call this function directly, each once even if it also passes the function.
    pub fn calls(self) -> Vec<Value<'c>> {
        let mut seen = FxHashSet::default();
        self.0.users().into_iter().filter(|&user| user.callee() == Some(self) && seen.insert(user)).collect()
    }
}

impl<'c> Value<'c> {
    /// The function and position of a parameter.
    pub fn argument_of(self) -> Option<(Function<'c>, usize)> {
        let function =
            self.is_argument().then(|| Function(Value::new(unsafe { LLVMGetParamParent(self.0) })))?;
        Some((function, function.parameters().into_iter().position(|parameter| parameter == self)?))
    }
}
