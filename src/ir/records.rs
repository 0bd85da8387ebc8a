//! The debug records that give variables their values, when a block is cut in two.
//!
//! The C API can neither move nor delete a record, and one whose instruction is moved away slides down to the
//! next. So the new block gets copies. The originals then repeat the same assignments, in order, after the cut.

use std::ffi::CStr;

use super::llvm_sys::LLVMDbgRecordKind;
use super::llvm_sys::core::*;
use super::llvm_sys::debuginfo::*;
use super::llvm_sys::prelude::*;
use super::{Block, Module, Value};

/// Records in their order.
pub(super) struct Records(Vec<LLVMDbgRecordRef>);

impl<'c> Module<'c> {
    /// The records just before an instruction, but for those that have slid there and so have copies already.
    pub(super) fn records_to_copy(&self, instruction: Value<'c>) -> Records {
        let found = |record: LLVMDbgRecordRef| (!record.is_null()).then_some(record);
        let last = found(unsafe { LLVMGetLastDbgRecord(instruction.0) });
        let all = std::iter::successors(last, |&record| found(unsafe { LLVMGetPreviousDbgRecord(record) }));
        let mut copied = self.copied_records.borrow_mut();
        let mut records: Vec<_> = all.take_while(|&record| copied.insert(record)).collect();
        records.reverse();
        Records(records)
    }

    /// To the end of a block that has no terminator yet.
    pub(super) fn copy_records(&self, Records(records): Records, to: Block<'c>) {
        for record in records {
            unsafe {
                if !matches!(LLVMDbgRecordGetKind(record), LLVMDbgRecordKind::LLVMDbgRecordValue) {
                    continue;
                }
                let builder = LLVMCreateDIBuilder(self.raw());
                let (mut value, mut expression) =
                    (LLVMDbgVariableRecordGetValue(record, 0), LLVMDbgVariableRecordGetExpression(record));
                // No copy can have a list of values. The variable is then unknown, and not out of date.
                if value.is_null() || self.takes_list(expression) {
                    value = self.int(1).poison().0;
                    expression = LLVMDIBuilderCreateExpression(builder, std::ptr::null_mut(), 0);
                }
                let (variable, location) =
                    (LLVMDbgVariableRecordGetVariable(record), LLVMDbgRecordGetDebugLoc(record));
                LLVMDIBuilderInsertDbgValueRecordAtEnd(builder, value, variable, expression, location, to.0);
                LLVMDisposeDIBuilder(builder);
            }
        }
    }

    /// Its text is the only view of an expression.
    fn takes_list(&self, expression: LLVMMetadataRef) -> bool {
        unsafe {
            let text = LLVMPrintValueToString(LLVMMetadataAsValue(self.context(), expression));
            let takes_list = CStr::from_ptr(text).to_string_lossy().contains("DW_OP_LLVM_arg");
            LLVMDisposeMessage(text);
            takes_list
        }
    }
}
