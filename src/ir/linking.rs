//! Joining modules into one.

use std::ffi::c_void;

use anyhow::{Result, ensure};

use super::Module;
use super::llvm_sys::core::*;
use super::llvm_sys::linker::LLVMLinkModules2;
use super::llvm_sys::prelude::LLVMDiagnosticInfoRef;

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
}
