//! Turns small copies and fills into loads and stores, which the later passes know how to join and batch.
//!
//! ```text
//! memcpy(%to, %from, 24)    →    %bytes = load <24 x i8>, %from
//!                                store <24 x i8> %bytes, %to
//! ```
//!
//! The whole source is read before anything is written, so overlap does no harm. The code generator splits
//! the vector into the widest moves that the processor has, then the remainder.

use super::Unit;
use crate::analysis::access::{Access, Kind, ONE_NODE};
use crate::ir::{Builder, Module, Value};

/// x86 has 16 vector registers of 16 bytes. A longer copy would pass through the stack.
const MOST_BYTES: u64 = 256;

pub fn run(unit: &mut Unit<'_, '_>) {
    for name in ["llvm.memcpy", "llvm.memmove", "llvm.memset"] {
        for access in unit.module.intrinsic_calls(name).into_iter().filter_map(Access::wide) {
            if let Some(bytes @ 1..=MOST_BYTES) = access.size(unit.module) {
                apply(unit.module, access, bytes as u32);
            }
        }
    }
}

fn apply<'c>(module: &Module<'c>, access: Access<'c>, bytes: u32) {
    let call = access.instruction;
    let build = Builder::before(module, call);
    let like_operand = |made: Value<'c>, operand: usize| {
        made.set_alignment(access.alignment(operand));
        made.set_volatile(access.is_volatile());
        made.copy_metadata(ONE_NODE, call);
        made
    };
    let value = match access.kind {
        Kind::Fill => build.splat(call.operand(1), bytes),
        _ => like_operand(build.load(module.int(8).vector(bytes), call.operand(1)), 1),
    };
    like_operand(build.store(value, call.operand(0)), 0);
    call.erase();
}
