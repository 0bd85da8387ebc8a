//! The reasons for leaving an access alone, in the user's terms. Each ends with what would help.

use crate::analysis::access::{Access, Kind};
use crate::analysis::effects::{Effects, is_doomed};
use crate::analysis::regions::Obstacle;
use crate::analysis::slice::Unforeseeable;
use crate::ir::{Function, Opcode, Place, Value};
use crate::options::{Level, Optimisation, Options};
use crate::passes::origins::locate;

/// How far into callees to follow a call that synchronises. Recursion has no end.
const MOST_DEPTH: usize = 8;

const DROP_VOLATILE: &str = "drop `volatile` if nothing else changes the data meanwhile";

/// As the program spells it.
fn function_name(function: Function<'_>) -> String {
    let name = String::from_utf8_lossy(function.name());
    match name.split('.').next().unwrap_or_default() {
        "pgas_operands_" => "a reduction".into(),
        name if name.starts_with("__pgas_") => "a library function".into(),
        name if name.starts_with("pgas_") => {
            format!("`{}`", name.trim_end_matches("_at_").trim_end_matches('_'))
        }
        name => format!("`{name}`"),
    }
}

/// What an instruction is, and where, for somebody who is looking at `access`.
fn name(instruction: Value<'_>, access: Access<'_>) -> String {
    let what = match (Access::of(instruction), instruction.callee()) {
        (Some(access), _) if access.is_volatile() => "the volatile access".into(),
        (Some(access), _) if access.is_atomic() => "the atomic access".into(),
        (Some(access), _) => if access.writes() { "the store" } else { "the load" }.into(),
        (None, Some(callee)) => format!("the call to {}", function_name(callee)),
        _ if instruction.is(Opcode::Fence) => "the fence".into(),
        _ if instruction == instruction.parent().terminator() && !instruction.is_call() => {
            "the branch".into()
        }
        _ if !instruction.is_call() => "the operation".into(),
        _ if instruction.called_value().is_inline_asm() => "the inline assembly".into(),
        _ => "the call through a pointer".into(),
    };
    match locate(instruction) {
        Some(at) if locate(access.instruction).is_some_and(|here| here.file == at.file) => {
            format!("{what} on line {}", at.line)
        }
        Some(at) => format!("{what} at {}:{}", at.file.display(), at.line),
        None => what,
    }
}

/// What makes a call synchronise, deep in its callees; or the instruction itself.
fn root_cause<'c>(effects: &Effects<'c>, instruction: Value<'c>) -> Value<'c> {
    let within = |call: &Value<'c>| {
        let callee = call.callee().filter(|callee| callee.has_final_body())?;
        let is_cause =
            |&at: &Value<'c>| effects.synchronises(at) && !is_doomed(at) && at.callee() != Some(callee);
        callee.instructions().find(is_cause)
    };
    std::iter::successors(Some(instruction), within).take(MOST_DEPTH).last().unwrap_or(instruction)
}

/// Whether the function may be the user's, in another file. LLVM gives attributes to those that it knows.
fn may_be_users(callee: Function<'_>) -> bool {
    let is_known = ["nofree", "allockind", "nounwind"]
        .iter()
        .any(|name| callee.as_value().attribute_value(Place::Function, name).is_some());
    !callee.has_body() && !is_known
}

pub fn obstacle<'c>(effects: &Effects<'c>, obstacle: Obstacle<'c>, access: Access<'c>) -> String {
    let Obstacle::Synchronises(at) = obstacle else {
        return "the loop has a computed `goto` or `setjmp`; move the access to a loop without it".into();
    };
    let cause = root_cause(effects, at);
    let subject = if at == access.instruction { "it".into() } else { name(at, access) };
    let through = match cause {
        _ if cause == at => String::new(),
        _ if cause == access.instruction => ", through this access".into(),
        _ => format!(", through {}", name(cause, access)),
    };
    let help = match Access::of(cause) {
        Some(other) if other.is_volatile() => DROP_VOLATILE,
        Some(other) if other.is_relaxed() => "inline the function, with `__attribute__((always_inline))`",
        Some(_) => "use `memory_order_relaxed` if no ordering is needed",
        None if cause.callee().is_some_and(may_be_users) => {
            "move it out of the loop, or let the compiler see its body (in this file, or with `-flto`)"
        }
        None => "move it out of the loop, or do the wide accesses in a loop of their own",
    };
    format!("{subject} may synchronise{through}; {help}")
}

pub fn in_blocked_callee<'c>(effects: &Effects<'c>, why: Obstacle<'c>, access: Access<'c>) -> String {
    let function = function_name(access.instruction.parent().function());
    format!("in a loop that calls {function}, {}", obstacle(effects, why, access))
}

pub fn in_callee(function: Function<'_>, is_recursive: bool) -> String {
    let function = function_name(function);
    if is_recursive {
        format!("{function} is recursive; visit the data with a loop, a level at a time")
    } else {
        format!("a loop calls {function}, which is not inlined; mark it `__attribute__((always_inline))`")
    }
}

/// For an access about which no loop has more to say.
pub fn straight(options: &Options, access: Access<'_>, was_in_loop: bool) -> String {
    let function = access.instruction.parent().function();
    if options.level == Level::O0 {
        "optimisation is off; compile with `-O2`".into()
    } else if !options.runs(Optimisation::Cache) {
        "`-fno-pgas-opt` or `-fno-pgas-cache` is given; drop it".into()
    } else if access.is_volatile() {
        format!("it is volatile; {DROP_VOLATILE}")
    } else if access.is_atomic() && !access.is_relaxed() {
        "it is an atomic that orders other accesses; in a loop, `memory_order_relaxed` lets updates go in batches"
            .into()
    } else if was_in_loop {
        "it has been taken out of its loop; if the whole loop runs often, keep the value in a local variable"
            .into()
    } else if function.as_value().is_local() || function.name() == b"main" {
        "it is in no loop; if it runs often, make many such accesses in one loop".into()
    } else {
        format!(
            "it is in no loop here; if another file calls {} in a loop, use `-flto`",
            function_name(function)
        )
    }
}

pub fn unforeseeable(why: Unforeseeable<'_>, access: Access<'_>) -> String {
    const CHAINS: &str = "follow many chains side by side, with the inner loop over the chains";
    match why {
        Unforeseeable::DependsOn(at) if at == access.instruction => {
            format!("each access depends on the value read before; {CHAINS}")
        }
        Unforeseeable::DependsOn(at) if Access::wide(at).is_some_and(|other| other.kind == Kind::Load) => {
            format!("it depends on {}, which cannot be made early; {CHAINS}", name(at, access))
        }
        Unforeseeable::DependsOn(at) => {
            format!("it depends on {}; compute the indices into an array in a loop before", name(at, access))
        }
        Unforeseeable::Disturbed(at) => {
            format!("{} may change the accesses to come; move it to a loop of its own", name(at, access))
        }
    }
}

pub fn atomic() -> String {
    "this atomic needs its owner's answer each time; use a plain load if nobody writes meanwhile, \
     or an update such as `atomic_fetch_add_explicit`"
        .into()
}
