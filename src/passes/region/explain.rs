//! The reasons for leaving an access alone, in the user's terms.

use crate::analysis::access::Access;
use crate::analysis::regions::Obstacle;
use crate::analysis::slice::Unforeseeable;
use crate::ir::{Opcode, Value};
use crate::passes::report::locate;

fn name(instruction: Value<'_>) -> String {
    let what = match (Access::of(instruction), instruction.callee()) {
        (Some(access), _) if access.is_volatile() => "the volatile access".into(),
        (Some(access), _) if access.is_atomic() => "the atomic access".into(),
        (Some(access), _) => if access.writes() { "the store" } else { "the load" }.into(),
        (None, Some(callee)) => format!("the call to `{}`", String::from_utf8_lossy(callee.name())),
        _ if instruction.is(Opcode::Fence) => "the fence".into(),
        _ if !instruction.is_call() => "the operation".into(),
        _ if instruction.called_value().is_inline_asm() => "the inline assembly".into(),
        _ => "the call through a pointer".into(),
    };
    locate(instruction).map_or(what.clone(), |at| format!("{what} on line {}", at.line))
}

pub fn obstacle(obstacle: Obstacle<'_>, access: Access<'_>) -> String {
    let Obstacle::Synchronises(at) = obstacle else {
        return "the loop has a computed `goto` or `setjmp`".into();
    };
    let subject = if at == access.instruction { "it".into() } else { name(at) };
    let is_defined_elsewhere =
        at.callee().is_some_and(|callee| !callee.has_body() && !callee.name().starts_with(b"pgas_"));
    let help = match Access::of(at) {
        Some(other) if other.is_atomic() => "use `memory_order_relaxed` if no ordering is needed",
        Some(_) => "drop `volatile` if nothing else changes the data meanwhile",
        None if is_defined_elsewhere => {
            "move it out of the loop, or show its body to the compiler (same file, or `-flto`)"
        }
        None => "move it out of the loop",
    };
    format!("{subject} may synchronise; {help}")
}

pub fn unforeseeable(why: Unforeseeable<'_>, access: Access<'_>) -> String {
    match why {
        Unforeseeable::DependsOn(at) if Access::wide(at).is_some_and(|other| other.kind == access.kind) => {
            "each address depends on the value read before; walk several chains in one loop".into()
        }
        Unforeseeable::DependsOn(at) => {
            format!("it depends on {}; compute the indices into an array in a loop before", name(at))
        }
        Unforeseeable::Disturbed(at) => {
            format!("{} may change the addresses to come; move it to a loop of its own", name(at))
        }
    }
}

pub fn atomic() -> String {
    "an atomic load or compare-and-exchange must ask the owner each time; use a plain load if nobody writes meanwhile".into()
}
