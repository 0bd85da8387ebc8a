//! Calls of the C library, of libatomic and of inline assembly that are given a wide pointer.
//!
//! ```text
//! n = strlen(s);    →    n = __pgas_find(s, 0, SIZE_MAX, &site);
//! free(p);          →    error
//! ```
//!
//! clang refuses a wide pointer for a plain parameter, except in the functions that it has built in and in
//! variable arguments. Those calls get a [stand-in](stand_ins) or a [refusal](refusals). This comes before
//! LLVM optimises anything, since it rewrites library calls into one another.

mod format;
pub mod refusals;
mod stand_ins;

use super::Unit;
use super::casts::is_wide_cast;
use crate::ir::{Builder, Function, Linkage, Module, Place, Value};

pub fn run(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        let mut calls = Vec::new();
        for instruction in function.instructions() {
            calls.extend(instruction.is_call().then_some(instruction));
            if let Some(message) = refusals::of_copy_result(instruction) {
                unit.report.error(instruction, message);
            }
        }
        for call in calls {
            if call.calls("__atomic_is_lock_free") {
                pass_address_only(unit.module, call);
            } else if let Some(message) = refusals::of_call(call) {
                match stand_ins::plan(call) {
                    Some(Ok(stand_in)) => stand_ins::apply(unit, call, stand_in),
                    Some(Err(message)) => unit.report.error(call, message),
                    None => unit.report.error(call, message),
                }
            }
        }
    }
    for function in unit.module.functions() {
        restore_prototype(unit.module, function);
    }
}

/// The name of the callee, unless the program defines it. A fortified header's definitions do not count.
fn library_name(call: Value<'_>) -> Option<&str> {
    let callee = call.callee()?;
    let name = str::from_utf8(callee.name()).ok()?;
    let is_elsewhere =
        !callee.has_body() || callee.as_value().linkage() == Linkage::LLVMAvailableExternallyLinkage;
    name.strip_suffix(".inline").or(is_elsewhere.then_some(name))
}

/// The function that a fortified form, `__name_chk`, checks.
fn fortified(symbol: &str) -> Option<&str> {
    symbol.strip_prefix("__")?.strip_suffix("_chk")
}

/// The callee looks only at the pointer's alignment, so the cast that clang adds must not fail.
fn pass_address_only<'c>(module: &Module<'c>, call: Value<'c>) {
    let Some(&cast) = call.arguments().get(1).filter(|&&argument| is_wide_cast(argument)) else { return };
    let build = Builder::before(module, call);
    call.set_operand(1, build.pointer(build.address(cast.operand(0))));
    if cast.is_instruction() && !cast.is_used() {
        cast.erase();
    }
}

/// clang declares a function as its first call has it. If that was with a wide pointer, LLVM would not know
/// the function in the plain calls that are left.
fn restore_prototype<'c>(module: &Module<'c>, function: Function<'c>) {
    if function.has_body() || !function.parameters().into_iter().any(Value::is_wide) {
        return;
    }
    let Some(&call) = function.calls().first() else { return };
    if stand_ins::has_one(call) && !call.arguments().into_iter().any(Value::is_wide) {
        let name = function.name().to_vec();
        let plain = module.add_function(b"", call.called_type()).as_value();
        plain.copy_attributes(Place::Function, function.as_value());
        function.as_value().replace_uses_with(plain);
        function.erase();
        plain.set_name(&name);
    }
}
