//! Source locations and other metadata on instructions.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::llvm_sys::core::*;
use super::llvm_sys::debuginfo::*;
use super::llvm_sys::prelude::*;
use super::{Value, bytes};
use crate::diagnostic::Location;

impl<'c> Value<'c> {
    /// Where an instruction, function or global variable stands in the source.
    pub fn location(self) -> Option<Location> {
        if !self.is_instruction() && !self.is_global_variable() && self.as_function().is_none() {
            return None;
        }
        let line = unsafe { LLVMGetDebugLocLine(self.0) };
        if line == 0 {
            return None;
        }
        let mut length = 0;
        let file = unsafe { bytes(LLVMGetDebugLocFilename(self.0, &mut length), length as usize) };
        let column = if self.is_instruction() { unsafe { LLVMGetDebugLocColumn(self.0) } } else { 0 };
        Some(Location { file: OsStr::from_bytes(file).into(), line, column })
    }

    pub(super) fn debug_location(self) -> LLVMMetadataRef {
        assert!(self.is_instruction());
        unsafe { LLVMInstructionGetDebugLoc(self.0) }
    }

    pub(super) fn set_debug_location(self, location: LLVMMetadataRef) {
        assert!(self.is_instruction());
        unsafe { LLVMInstructionSetDebugLoc(self.0, location) }
    }

    pub fn locate_like(self, other: Self) {
        self.set_debug_location(other.debug_location());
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

    fn metadata_kind(self, name: &str) -> u32 {
        assert!(self.is_instruction());
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    fn node(self, operands: &mut [LLVMMetadataRef]) -> LLVMMetadataRef {
        unsafe { LLVMMDNodeInContext2(self.context(), operands.as_mut_ptr(), operands.len()) }
    }

    fn text(self, text: &[u8]) -> LLVMMetadataRef {
        unsafe { LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len()) }
    }

    fn attach(self, name: &str, node: LLVMMetadataRef) {
        unsafe {
            LLVMSetMetadata(self.0, self.metadata_kind(name), LLVMMetadataAsValue(self.context(), node))
        }
    }

    /// The node of that kind, whose operands are values too.
    pub fn metadata(self, name: &str) -> Option<Self> {
        Self::nullable(unsafe { LLVMGetMetadata(self.0, self.metadata_kind(name)) })
    }

    /// The operands of a metadata node; none for any other value.
    pub fn node_operands(self) -> Vec<Option<Self>> {
        if unsafe { LLVMIsAMDNode(self.0).is_null() } {
            return Vec::new();
        }
        let mut raw = vec![std::ptr::null_mut(); unsafe { LLVMGetMDNodeNumOperands(self.0) } as usize];
        unsafe { LLVMGetMDNodeOperands(self.0, raw.as_mut_ptr()) };
        raw.into_iter().map(Self::nullable).collect()
    }

    /// Attaches an empty node. Copies of the instruction have it too.
    pub fn mark(self, name: &str) {
        self.attach(name, self.node(&mut []));
    }

    /// Sets `!annotation`, which LLVM keeps on an instruction that it moves.
    pub fn annotate(self, text: &[u8]) {
        self.attach("annotation", self.node(&mut [self.text(text)]));
    }

    pub fn annotation(self) -> Option<&'c [u8]> {
        let first = self.metadata("annotation")?.node_operands().into_iter().next()??;
        let mut length = 0;
        let text = unsafe { LLVMGetMDString(first.0, &mut length) };
        (!text.is_null()).then(|| unsafe { bytes(text, length as usize) })
    }

    pub fn is_marked(self, name: &str) -> bool {
        self.metadata(name).is_some()
    }

    pub fn unmark(self, name: &str) {
        unsafe { LLVMSetMetadata(self.0, self.metadata_kind(name), std::ptr::null_mut()) }
    }

    pub fn copy_metadata(self, name: &str, from: Self) {
        if let Some(node) = from.metadata(name) {
            unsafe { LLVMSetMetadata(self.0, self.metadata_kind(name), node.0) }
        }
    }

    /// Drops the source location and all other metadata.
    pub fn drop_metadata(self) {
        self.set_debug_location(std::ptr::null_mut());
        let mut count = 0;
        unsafe {
            let entries = LLVMInstructionGetAllMetadataOtherThanDebugLoc(self.0, &mut count);
            for index in 0..count as u32 {
                LLVMSetMetadata(
                    self.0,
                    LLVMValueMetadataEntriesGetKind(entries, index),
                    std::ptr::null_mut(),
                );
            }
            LLVMDisposeValueMetadataEntries(entries);
        }
    }

    /// Says that a conditional branch nearly always goes to its first successor, with the weights that
    /// `__builtin_expect` gives.
    pub fn expect_taken(self) {
        let int = unsafe { LLVMInt32TypeInContext(self.context()) };
        let weight = |weight| unsafe { LLVMValueAsMetadata(LLVMConstInt(int, weight, 0)) };
        self.attach("prof", self.node(&mut [self.text(b"branch_weights"), weight(2000), weight(1)]));
    }

    /// On the branch back to a loop's header: the loop is not worth unrolling or vectorising.
    pub fn keep_loop_as_it_is(self) {
        unsafe {
            let itself = LLVMTemporaryMDNode(self.context(), std::ptr::null_mut(), 0);
            let hint = self.node(&mut [self.text(b"llvm.loop.disable_nonforced")]);
            let id = self.node(&mut [itself, hint]);
            self.attach("llvm.loop", id);
            // A loop's identity is a node whose first operand is the node itself.
            LLVMMetadataReplaceAllUsesWith(itself, id);
        }
    }
}
