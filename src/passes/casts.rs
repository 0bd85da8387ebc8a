//! Turns casts between wide and plain pointers into runtime calls.
//!
//! ```text
//! %p = addrspacecast ptr addrspace(100) %w to ptr    →    %p = call ptr @__pgas_to_plain(%w, @site)
//! ```
//!
//! This comes before LLVM optimises anything, because LLVM takes a cast to be free and harmless: it would
//! make one that the program does not, and that one may stop the job.

use pgas_abi::Entry;

use super::Unit;
use crate::ir::{Builder, Opcode, Place};

/// The `memory` attribute of a function that only reads the runtime's own state.
const READS_INACCESSIBLE_MEMORY: u64 = 0b01_00;

pub fn run(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        let casts: Vec<_> = function.instructions().filter(|at| at.is(Opcode::AddrSpaceCast)).collect();
        for cast in casts {
            let (build, pointer) = (Builder::before(unit.module, cast), cast.operand(0));
            let call = if pointer.is_wide() && cast.ty().address_space() == Some(0) {
                let site = unit.site(cast, 0);
                unit.call(&build, Entry::ToPlain, &[pointer, site])
            } else if cast.is_wide() && pointer.ty().address_space() == Some(0) {
                let call = unit.call(&build, Entry::ToWide, &[pointer]);
                call.add_attribute(Place::Function, "willreturn", 0);
                call
            } else {
                continue;
            };
            call.add_attribute(Place::Function, "memory", READS_INACCESSIBLE_MEMORY);
            call.add_attribute(Place::Function, "nosync", 0);
            cast.replace_with(call);
        }
    }
}
