//! Whether a module has wide pointers at all. One without goes to clang untouched.

use rustc_hash::FxHashSet;

use crate::ir::{Function, Module, Value};

pub fn has_wide_pointers(module: &Module<'_>) -> bool {
    let mut seen = FxHashSet::default();
    let mut mentions = |value| mentions_wide(value, &mut seen);
    let mut instructions = module.definitions().into_iter().flat_map(Function::instructions);
    module
        .variables()
        .into_iter()
        .any(|variable| variable.is_wide() || variable.initialiser().is_some_and(&mut mentions))
        || instructions.any(|at| at.operands().any(&mut mentions))
}

fn mentions_wide<'c>(value: Value<'c>, seen: &mut FxHashSet<Value<'c>>) -> bool {
    let ty = value.ty();
    if ty.is_wide() || ty.is_vector() && ty.holds_wide() {
        return true;
    }
    let has_parts = value.is_constant() && !value.is_global() && value.operand_count() > 0;
    has_parts && seen.insert(value) && value.operands().any(|operand| mentions_wide(operand, seen))
}
