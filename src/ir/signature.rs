//! Giving a function more parameters. LLVM cannot change a function's type, so its body moves to a new one.

use std::ptr::null_mut;

use super::llvm_sys::core::*;
use super::llvm_sys::debuginfo::*;
use super::llvm_sys::prelude::*;
use super::llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex};
use super::{Builder, Function, Linkage, Module, Opcode, Place, Type, Value};

/// The leading operands of a `DISubprogram`: its file, scope, two names, type and compile unit.
const SUBPROGRAM_IDENTITY: usize = 6;

impl<'c> Value<'c> {
    /// Copies the attributes at one place of a function or call to the same place of this one.
    pub fn copy_attributes(self, place: Place, from: Self) {
        let index = match place {
            Place::Function => LLVMAttributeFunctionIndex,
            Place::Result => LLVMAttributeReturnIndex,
            Place::Parameter(index) => index as u32 + 1,
        };
        assert!([self, from].iter().all(|holder| holder.is_call() || holder.as_function().is_some()));
        let count = if from.is_call() { LLVMGetCallSiteAttributeCount } else { LLVMGetAttributeCountAtIndex };
        let get = if from.is_call() { LLVMGetCallSiteAttributes } else { LLVMGetAttributesAtIndex };
        let add = if self.is_call() { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        unsafe {
            let mut attributes = vec![null_mut(); count(from.0, index) as usize];
            get(from.0, index, attributes.as_mut_ptr());
            attributes.into_iter().for_each(|attribute| add(self.0, index, attribute));
        }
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

    /// The type of function that a call takes its callee for.
    pub fn called_type(self) -> Type<'c> {
        assert!(self.is_call());
        Type::new(unsafe { LLVMGetCalledFunctionType(self.0) })
    }

    /// Gives this instruction the source location that `model` would have if `call` were inlined.
    pub fn locate_inlined(self, model: Self, call: Self) {
        /// # Safety
        /// `location` is a `DILocation` or null, and `call` is a `DILocation`.
        unsafe fn within(
            context: LLVMContextRef,
            location: LLVMMetadataRef,
            call: LLVMMetadataRef,
        ) -> LLVMMetadataRef {
            if location.is_null() {
                return call;
            }
            unsafe {
                let (line, column) = (LLVMDILocationGetLine(location), LLVMDILocationGetColumn(location));
                let outer = within(context, LLVMDILocationGetInlinedAt(location), call);
                LLVMDIBuilderCreateDebugLocation(
                    context,
                    line,
                    column,
                    LLVMDILocationGetScope(location),
                    outer,
                )
            }
        }
        let at = call.debug_location();
        self.set_debug_location(if at.is_null() {
            at
        } else {
            unsafe { within(self.context(), model.debug_location(), at) }
        });
    }

    pub fn set_name(self, name: &[u8]) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    /// Whether a global is private to its module.
    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }
}

impl<'c> Function<'c> {
    pub fn is_variadic(self) -> bool {
        unsafe { LLVMIsFunctionVarArg(self.0.value_type().0) != 0 }
    }

    pub fn result_type(self) -> Type<'c> {
        Type::new(unsafe { LLVMGetReturnType(self.0.value_type().0) })
    }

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

    pub fn erase(self) {
        assert!(!self.0.is_used());
        unsafe { LLVMDeleteFunction(self.0.0) }
    }
}

impl<'c> Builder<'_, 'c> {
    /// A call of a function whose calling convention may not be C's.
    pub fn call_with_convention(&self, function: Function<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let call = self.call(function, arguments);
        unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(function.0.0)) };
        call
    }

    /// Erases a `call`, or an `invoke`, whose edges stay.
    pub fn erase_call(&self, call: Value<'c>) {
        if call.is(Opcode::Invoke) {
            self.go_before(call);
            let (nothing, to) = (self.module.intrinsic("llvm.donothing", &[]).0, call.successors());
            let (ty, name) = (nothing.value_type().0, c"".as_ptr());
            unsafe { LLVMBuildInvoke2(self.raw, ty, nothing.0, null_mut(), 0, to[0].0, to[1].0, name) };
        }
        call.erase();
    }

    /// Returns nothing if the value is void.
    pub fn return_value(&self, value: Value<'c>) {
        if value.ty().is_void() {
            return self.return_void();
        }
        unsafe { LLVMBuildRet(self.raw, value.0) };
    }
}

impl<'c> Module<'c> {
    /// The calls of any overload of an intrinsic, found without reading the functions.
    pub fn intrinsic_calls(&self, name: &str) -> Vec<Value<'c>> {
        let overloads = self.functions().into_iter().filter(|it| it.name().starts_with(name.as_bytes()));
        overloads.flat_map(Function::calls).filter(|call| call.calls(name)).collect()
    }

    /// Whether a module flag, such as `SemanticInterposition`, is there and not 0.
    pub fn has_flag(&self, name: &str) -> bool {
        let flag = unsafe { LLVMGetModuleFlag(self.raw(), name.as_ptr().cast(), name.len()) };
        !flag.is_null()
            && Value::new(unsafe { LLVMMetadataAsValue(self.context(), flag) })
                .node_operands()
                .into_iter()
                .flatten()
                .any(|value| value.as_unsigned() != Some(0))
    }
}
