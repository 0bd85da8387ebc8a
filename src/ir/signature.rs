//! Giving a function more parameters. LLVM cannot change a function's type, so its body moves to a new one.

use std::ptr::null_mut;

use super::llvm_sys::core::*;
use super::llvm_sys::debuginfo::*;
use super::{Builder, Function, Linkage, Module, Type, Value};

/// The leading operands of a `DISubprogram`: its file, scope, two names, type and compile unit.
const SUBPROGRAM_IDENTITY: usize = 6;

impl<'c> Function<'c> {
    /// Moves the body and its debug information to a new internal function, which has these parameters after
    /// the old ones, and no attributes. This one is left with no body.
    pub fn move_body(self, module: &Module<'c>, name: &[u8], more: &[Type<'c>]) -> Self {
        let types: Vec<_> =
            self.parameters().into_iter().map(Value::ty).chain(more.iter().copied()).collect();
        let new = module.add_function(name, self.result_type().function(&types));
        new.0.set_linkage(Linkage::LLVMInternalLinkage);
        let (from, to) = (self.0.0, new.0.0);
        unsafe {
            LLVMSetFunctionCallConv(to, LLVMGetFunctionCallConv(from));
            LLVMSetAlignment(to, LLVMGetAlignment(from));
            if !LLVMGetSection(from).is_null() {
                LLVMSetSection(to, LLVMGetSection(from));
            }
            if LLVMHasPersonalityFn(from) != 0 {
                LLVMSetPersonalityFn(to, LLVMGetPersonalityFn(from));
            }
            LLVMSetSubprogram(to, LLVMGetSubprogram(from));
            LLVMSetSubprogram(from, null_mut());
            for block in self.blocks().collect::<Vec<_>>() {
                LLVMRemoveBasicBlockFromParent(block.0);
                LLVMAppendExistingBasicBlock(to, block.0);
            }
        }
        for (old, new) in self.parameters().into_iter().zip(new.parameters()) {
            old.replace_uses_with(new);
        }
        new
    }

    /// Gives a function with no body one that calls `target` with these arguments, and returns that call.
    /// To a debugger it is an artificial function of the same name.
    pub fn forward_to(self, module: &Module<'c>, target: Self, arguments: &[Value<'c>]) -> Value<'c> {
        let build = Builder::at_end(module, self.append_block());
        let call = build.call_with_convention(target, arguments);
        build.return_value(call);
        let model = unsafe { LLVMGetSubprogram(target.0.0) };
        if model.is_null() {
            return call;
        }
        // The builder cannot be told of an existing compile unit, so the operands are filled in afterwards.
        unsafe {
            let (context, line) = (module.context(), LLVMDISubprogramGetLine(model));
            let (builder, none, empty) = (LLVMCreateDIBuilder(module.raw()), null_mut(), c"".as_ptr());
            let flags = LLVMDIFlagArtificial;
            let subprogram = LLVMDIBuilderCreateFunction(
                builder, none, empty, 0, empty, 0, none, line, none, 0, 1, line, flags, 1,
            );
            LLVMDisposeDIBuilder(builder);
            let operands = Value::new(LLVMMetadataAsValue(context, model)).node_operands();
            for (index, operand) in operands.into_iter().take(SUBPROGRAM_IDENTITY).enumerate() {
                let operand = operand.map_or(none, |operand| LLVMValueAsMetadata(operand.0));
                LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(context, subprogram), index as u32, operand);
            }
            LLVMSetSubprogram(self.0.0, subprogram);
            call.set_debug_location(LLVMDIBuilderCreateDebugLocation(context, line, 0, subprogram, none));
        }
        call
    }
}
