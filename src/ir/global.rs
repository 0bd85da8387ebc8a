//! Global variables, and what functions and aliases have in common with them.

use std::ffi::{CStr, CString};

use super::llvm_sys::comdat::{LLVMGetComdat, LLVMSetComdat};
use super::llvm_sys::core::*;
use super::llvm_sys::{LLVMUnnamedAddr, LLVMVisibility};
use super::{Linkage, Module, Type, Value};

impl<'c> Value<'c> {
    pub fn linkage(self) -> Linkage {
        assert!(self.is_global());
        unsafe { LLVMGetLinkage(self.0) }
    }

    pub fn set_linkage(self, linkage: Linkage) {
        assert!(self.is_global());
        unsafe { LLVMSetLinkage(self.0, linkage) }
    }

    /// Whether a global is private to its module.
    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn is_declaration(self) -> bool {
        assert!(self.is_global());
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    /// Makes a global hidden: it resolves within its own executable or shared object.
    pub fn hide(self) {
        assert!(self.is_global());
        unsafe { LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility) }
    }

    /// Whether a global is hidden or protected, so that no other shared object can stand in for it.
    pub fn has_limited_visibility(self) -> bool {
        assert!(self.is_global());
        unsafe { LLVMGetVisibility(self.0) != LLVMVisibility::LLVMDefaultVisibility }
    }

    /// The type of what a global holds, or of a function.
    pub fn value_type(self) -> Type<'c> {
        assert!(self.is_global());
        Type::new(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn initialiser(self) -> Option<Self> {
        assert!(self.is_global_variable());
        Self::nullable(unsafe { LLVMGetInitializer(self.0) })
    }

    pub fn set_initialiser(self, value: Self) {
        assert!(self.is_global_variable() && value.is_constant() && value.ty() == self.value_type());
        unsafe { LLVMSetInitializer(self.0, value.0) }
    }

    /// Whether this is a variable that never changes from the initialiser that it has here.
    pub fn is_fixed(self) -> bool {
        use Linkage::*;
        self.is_global_variable()
            && !self.is_declaration()
            && !matches!(self.linkage(), LLVMWeakAnyLinkage | LLVMLinkOnceAnyLinkage | LLVMCommonLinkage)
            && unsafe { LLVMIsGlobalConstant(self.0) != 0 && LLVMIsExternallyInitialized(self.0) == 0 }
    }

    /// Says that the variable is written before the program starts, so its initialiser proves nothing.
    pub fn set_by_loader(self) {
        assert!(self.is_global_variable());
        unsafe {
            LLVMSetGlobalConstant(self.0, 0);
            LLVMSetExternallyInitialized(self.0, 1);
            LLVMSetUnnamedAddress(self.0, LLVMUnnamedAddr::LLVMNoUnnamedAddr);
        }
    }

    pub fn is_thread_local(self) -> bool {
        self.is_global_variable() && unsafe { LLVMIsThreadLocal(self.0) != 0 }
    }

    /// The section that a variable asks for.
    pub fn section(self) -> Option<&'c CStr> {
        assert!(self.is_global_variable());
        let name = unsafe { LLVMGetSection(self.0) };
        (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }).filter(|name| !name.is_empty())
    }

    pub fn set_section(self, name: &str) {
        assert!(self.is_global_variable());
        let name = CString::new(name).expect("a name with no NUL");
        unsafe { LLVMSetSection(self.0, name.as_ptr()) }
    }

    /// Erases a variable. What still refers to it gets `heir`, cast to its address space, and so does its name.
    pub fn give_way_to(self, heir: Self) {
        assert!(self.is_global_variable() && heir.is_global_variable());
        let name = self.name().to_vec();
        self.replace_uses_with(Self::new(unsafe { LLVMConstPointerCast(heir.0, self.ty().0) }));
        unsafe { LLVMDeleteGlobal(self.0) };
        heir.set_name(&name);
    }
}

impl<'c> Module<'c> {
    /// An unnamed plain variable with the value, linkage, alignment and debug information of `model`.
    pub fn add_variable_like(&self, model: Value<'c>) -> Value<'c> {
        assert!(model.is_global_variable());
        let variable = self.add_variable(b"", model.value_type());
        variable.set_linkage(model.linkage());
        model.initialiser().into_iter().for_each(|value| variable.set_initialiser(value));
        let (from, to) = (model.0, variable.0);
        unsafe {
            LLVMSetVisibility(to, LLVMGetVisibility(from));
            LLVMSetAlignment(to, LLVMGetAlignment(from));
            LLVMSetComdat(to, LLVMGetComdat(from));
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(from, &mut count);
            for index in 0..count as u32 {
                let kind = LLVMValueMetadataEntriesGetKind(entries, index);
                LLVMGlobalSetMetadata(to, kind, LLVMValueMetadataEntriesGetMetadata(entries, index));
            }
            LLVMDisposeValueMetadataEntries(entries);
        }
        variable
    }

    /// Keeps a variable that nothing refers to, through LLVM's passes and the linker's `--gc-sections`.
    pub fn retain(&self, variable: Value<'c>) {
        let old = self.variable("llvm.used");
        let kept: Vec<_> = old
            .and_then(Value::initialiser)
            .into_iter()
            .flat_map(Value::operands)
            .chain([variable])
            .collect();
        let ty = self.plain_pointer().array(kept.len() as u64);
        let list = self.add_variable(b"llvm.used", ty);
        list.set_initialiser(ty.constant_of(&kept));
        list.set_linkage(Linkage::LLVMAppendingLinkage);
        list.set_section("llvm.metadata");
        old.into_iter().for_each(|old| old.give_way_to(list));
    }
}
