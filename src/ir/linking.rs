//! Joining modules into one.

use std::ffi::c_void;
use std::iter::successors;

use anyhow::{Result, ensure};

use super::llvm_sys::core::*;
use super::llvm_sys::linker::LLVMLinkModules2;
use super::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use super::{Module, Value};

impl<'c> Module<'c> {
    /// Moves the other module's contents into this one. Handles do not survive it.
    pub fn absorb(&self, other: Module<'c>) -> Result<()> {
        // Without a handler, LLVM exits the process on an error.
        extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
        assert_eq!(self.context(), other.context());
        // The linker destroys its source.
        let other = std::mem::ManuallyDrop::new(other);
        let failed = unsafe {
            LLVMContextSetDiagnosticHandler(self.context(), Some(ignore), std::ptr::null_mut());
            LLVMLinkModules2(self.raw(), other.raw()) != 0
        };
        ensure!(!failed, "the modules have clashing symbols or code generation flags");
        Ok(())
    }

    /// Functions, variables and aliases.
    pub fn globals(&self) -> impl Iterator<Item = Value<'c>> {
        let first = Value::nullable(unsafe { LLVMGetFirstGlobalAlias(self.raw()) });
        let aliases = successors(first, |at| Value::nullable(unsafe { LLVMGetNextGlobalAlias(at.0) }));
        self.functions()
            .into_iter()
            .map(|function| function.as_value())
            .chain(self.variables())
            .chain(aliases)
    }

    pub fn has_top_level_assembly(&self) -> bool {
        let mut length = 0;
        unsafe { LLVMGetModuleInlineAsm(self.raw(), &mut length) };
        length > 0
    }
}

impl Value<'_> {
    /// Whether a variable has a section of the user's choice.
    pub fn is_in_named_section(self) -> bool {
        assert!(self.is_global_variable());
        let section = unsafe { LLVMGetSection(self.0) };
        !section.is_null() && ![c"", c"llvm.metadata"].contains(&unsafe { std::ffi::CStr::from_ptr(section) })
    }
}
