//! Constants that have parts, and the global variables that hold them.

use super::llvm_sys::core::*;
use super::llvm_sys::{LLVMUnnamedAddr, LLVMVisibility};
use super::{Linkage, Module, Type, Value, bytes};

impl<'c> Value<'c> {
    /// Whether this is a constant that is all zero bits.
    pub fn is_null(self) -> bool {
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    /// Whether this is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        unsafe { LLVMIsUndef(self.0) != 0 }
    }

    /// An element of a constant array, struct or vector.
    pub fn constant_element(self, index: u32) -> Option<Self> {
        assert!(self.is_constant());
        Self::nullable(unsafe { LLVMGetAggregateElement(self.0, index) })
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

    /// Whether a global is hidden or protected, so that no other shared object can stand in for it.
    pub fn has_limited_visibility(self) -> bool {
        assert!(self.is_global());
        unsafe { LLVMGetVisibility(self.0) != LLVMVisibility::LLVMDefaultVisibility }
    }

    pub fn has_section(self) -> bool {
        assert!(self.is_global_variable());
        let name = unsafe { LLVMGetSection(self.0) };
        !name.is_null() && unsafe { *name } != 0
    }

    pub fn set_section(self, name: &str) {
        assert!(self.is_global_variable());
        let name = std::ffi::CString::new(name).expect("a name with no NUL");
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

    /// The text of inline assembly.
    pub fn assembly(self) -> &'c [u8] {
        assert!(self.is_inline_asm());
        let mut length = 0;
        unsafe { bytes(LLVMGetInlineAsmAsmString(self.0, &mut length), length) }
    }

    /// The constant address that many bytes further on.
    pub fn plus_bytes(self, offset: u64) -> Self {
        assert!(self.is_constant() && self.ty().is_pointer());
        unsafe {
            let mut index = LLVMConstInt(LLVMInt64TypeInContext(self.context()), offset, 0);
            Self::new(LLVMConstGEP2(LLVMInt8TypeInContext(self.context()), self.0, &mut index, 1))
        }
    }
}

impl<'c> Type<'c> {
    /// A constant of this array, struct or vector type.
    pub fn constant_of(self, elements: &[Value<'c>]) -> Value<'c> {
        assert!(elements.iter().all(|element| element.is_constant()));
        let mut raw = Value::raw(elements);
        let (first, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(match self.elements() {
            Some(_) if self.is_vector() => unsafe { LLVMConstVector(first, count) },
            Some((element, _)) => unsafe { LLVMConstArray2(element.0, first, count.into()) },
            None => unsafe { LLVMConstNamedStruct(self.0, first, count) },
        })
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
            super::llvm_sys::comdat::LLVMSetComdat(to, super::llvm_sys::comdat::LLVMGetComdat(from));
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

    /// The type and offset of each element of a struct, array or vector.
    pub fn parts(&self, ty: Type<'c>) -> Vec<(Type<'c>, u64)> {
        match ty.elements() {
            Some((element, count)) => {
                (0..count).map(|index| (element, index * self.stride(element))).collect()
            }
            None => {
                (0..).zip(ty.fields()).map(|(index, field)| (field, self.field_offset(ty, index))).collect()
            }
        }
    }
}
