//! The last check: nothing that would dereference a wide pointer reaches the code generator, which takes
//! address space 100 for ordinary memory and says nothing.

use rustc_hash::FxHashSet;

use super::Unit;
use super::library::refusals;
use crate::analysis::access::Access;
use crate::ir::{Opcode, Place, Value};

/// Intrinsics that are said to touch memory only so that they keep their place.
const MARKERS: &[&str] = &[
    "llvm.assume",
    "llvm.fake.use",
    "llvm.invariant",
    "llvm.launder.invariant.group",
    "llvm.ptr.annotation",
];

pub fn run(unit: &mut Unit<'_, '_>) {
    let mut seen = FxHashSet::default();
    for variable in unit.module.variables() {
        if variable.is_wide()
            || variable.initialiser().is_some_and(|value| has_wide_address(value, &mut seen))
        {
            let name = variable.shown_name();
            unit.report
                .error(variable, format!("`{name}` needs a wide address at link time; set it in `main`"));
        }
    }
    for function in unit.module.definitions() {
        for instruction in function.instructions() {
            // LLVM may have made a library call, or found the target of an indirect one.
            if let Some(message) = instruction.callee().and_then(|_| refusals::of_call(instruction)) {
                unit.report.error(instruction, message);
            } else if let Some(what) = offence(instruction, &mut seen) {
                let advice = "copy the data to a local variable first";
                unit.report.error(instruction, format!("{what} cannot go through a wide pointer; {advice}"));
            }
        }
    }
}

/// Whether this is a cast between wide pointers and any other address space.
fn casts_wide(value: Value<'_>) -> bool {
    value.is(Opcode::AddrSpaceCast) && (value.ty().holds_wide() || value.operand(0).ty().holds_wide())
}

/// Whether a constant that is not in `seen` holds a cast to or from a wide pointer, or a wide global.
fn has_wide_address<'c>(constant: Value<'c>, seen: &mut FxHashSet<Value<'c>>) -> bool {
    if constant.is_global() {
        return constant.is_wide();
    }
    constant.is_constant()
        && constant.operand_count() > 0
        && seen.insert(constant)
        && (casts_wide(constant) || constant.operands().any(|operand| has_wide_address(operand, seen)))
}

/// What to call the part of the instruction that would dereference a wide pointer.
fn offence<'c>(instruction: Value<'c>, seen: &mut FxHashSet<Value<'c>>) -> Option<String> {
    if Access::wide(instruction).is_some()
        || instruction.is(Opcode::VAArg) && instruction.operand(0).is_wide()
    {
        return Some("this access".into());
    }
    if casts_wide(instruction) || instruction.operands().any(|operand| has_wide_address(operand, seen)) {
        return Some("this conversion".into());
    }
    if !instruction.is_call() {
        return None;
    }
    if instruction.called_value().is_wide() {
        return Some("a call".into());
    }
    let arguments = instruction.arguments();
    let mut wide = arguments.iter().enumerate().filter(|(_, argument)| argument.ty().holds_wide());
    match instruction.callee() {
        Some(callee) if callee.is_intrinsic() => {
            let is_harmless =
                instruction.call_touches_no_memory() || MARKERS.iter().any(|name| instruction.calls(name));
            (!is_harmless && wide.next().is_some()).then(|| format!("`{}`", callee.as_value().shown_name()))
        }
        _ => {
            let by_address = |index| {
                ["byval", "sret", "elementtype"]
                    .iter()
                    .any(|name| instruction.has_attribute(Place::Parameter(index), name))
            };
            wide.any(|(index, _)| by_address(index)).then(|| "an operand that is passed in memory".into())
        }
    }
}
