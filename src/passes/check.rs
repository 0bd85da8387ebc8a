//! `-fpgas-check`: asks the runtime about each wide access before it is made, local ones too.
//!
//! ```text
//! x = *p;    →    __pgas_check(p, 8, &site);  x = *p;
//! ```
//!
//! The call returns if the bytes are within one allocation, and else stops the job. It comes before versioning,
//! so the plain copy of a loop has it too.

use pgas_abi::Entry;

use super::Unit;
use crate::analysis::access::Access;
use crate::ir::Builder;

pub fn run(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        for access in function.instructions().filter_map(Access::wide) {
            let build = Builder::before(unit.module, access.instruction);
            let site = unit.site(access.instruction, 0);
            for pointer in access.pointers().filter(|pointer| pointer.is_wide()) {
                unit.call(&build, Entry::Check, &[pointer, access.length(&build), site]);
            }
        }
    }
}
