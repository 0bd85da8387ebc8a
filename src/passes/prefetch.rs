//! Makes `__builtin_prefetch` of a wide pointer prefetch the address that an access would use.
//!
//! ```text
//! prefetch(p);    →    prefetch(p + table[p >> 48].delta);
//! ```
//!
//! There is no check: for a byte on another node the address is wrong, and a prefetch never faults.

use super::Unit;
use super::unit::Window;
use crate::ir::Builder;

pub fn run(unit: &mut Unit<'_, '_>) {
    let calls = unit.module.intrinsic_calls("llvm.prefetch");
    for call in calls.into_iter().filter(|call| call.operand(0).is_wide()) {
        let build = Builder::before(unit.module, call);
        let mut arguments = call.arguments();
        let address = build.address(build.freeze(arguments[0]));
        arguments[0] = Window::load(&build, unit.mapping(&build, address)).translate(&build, address);
        build.intrinsic("llvm.prefetch", &[arguments[0].ty()], &arguments);
        call.erase();
    }
}
