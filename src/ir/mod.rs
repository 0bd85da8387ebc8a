//! The one layer over LLVM's handles. Analyses and passes need no `unsafe` of their own.
//!
//! inkwell owns the context and the module. Its value types sort handles by type and panic on the ones
//! that they do not expect, which suits a front end but not a pass, so passes get the plain handles below.
//!
//! # Why the `unsafe` blocks are sound
//!
//! Each calls LLVM's C API with handles that LLVM returned, whose lifetime ties them to a live context.
//! A method that needs one class of value (a call, a phi) asserts it. What the types cannot check is left
//! to the passes: a handle is not used after it was erased, or after [`Module::run_passes`].

#![expect(unsafe_code, reason = "LLVM's C API")]

mod attribute;
mod block;
mod builder;
mod call;
mod constant;
mod function;
mod global;
mod instruction;
mod linking;
mod metadata;
mod module;
mod records;
mod signature;
mod types;
mod value;

pub use attribute::{Memory, Place};
pub use block::Block;
pub use builder::Builder;
pub use function::Function;
pub use inkwell::IntPredicate as Predicate;
pub use inkwell::llvm_sys::LLVMAtomicOrdering as Ordering;
pub use inkwell::llvm_sys::LLVMAtomicRMWBinOp as RmwOp;
pub use inkwell::llvm_sys::LLVMLinkage as Linkage;
pub use instruction::Opcode;
pub use module::Module;
pub use types::Type;
pub use value::Value;

use inkwell::llvm_sys;

/// Copies nothing: the bytes belong to the context.
///
/// # Safety
/// `text` is null, or points to `length` bytes that live for `'c`.
unsafe fn bytes<'c>(text: *const std::ffi::c_char, length: usize) -> &'c [u8] {
    if text.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(text.cast(), length) } }
}
