//! Makes a lowered module refer to the segment table even if its code does not. The table's name holds the
//! version of the ABI, so an object fails to link with a runtime that it does not fit.

use super::Unit;

pub fn run(unit: &mut Unit<'_, '_>) {
    let table = unit.runtime_variable(pgas_abi::table_symbol!(), unit.module.plain_pointer());
    unit.module.retain(unit.module.add_constant("pgas.abi", table));
}
