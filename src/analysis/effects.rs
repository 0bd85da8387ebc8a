//! What an instruction or a function may do that other locales could notice.
//!
//! A call is taken to synchronise unless its body, or what LLVM knows of libc, shows that it cannot.

use pgas_abi::Entry;
use rustc_hash::FxHashSet;

use super::access::{Access, FLAG, ONE_NODE};
use crate::ir::{Function, Memory, Module, Opcode, Value};

/// Library functions that touch no memory of the program's but through their arguments, and that C
/// and POSIX do not list as synchronising.
const QUIET: &[&str] = &[
    "pgas_here",
    "pgas_locales",
    "pgas_locale_of",
    "pgas_locale_of_at_",
    "pgas_alloc",
    "pgas_local",
    "pgas_time",
    Entry::ToPlain.symbol(),
    Entry::ToWide.symbol(),
    Entry::Check.symbol(),
    Entry::Find.symbol(),
    Entry::Compare.symbol(),
    "sprintf",
    "snprintf",
    "rand",
    "rand_r",
    "random",
    "drand48",
    "erand48",
    "lrand48",
    "nrand48",
    "mrand48",
    "jrand48",
];

pub struct Effects<'c> {
    synchronising: FxHashSet<Function<'c>>,
    wide: FxHashSet<Function<'c>>,
}

/// The functions in `seeds`, and those that reach one of them through calls that `counts`.
pub fn with_callers<'c>(
    seeds: Vec<Function<'c>>,
    counts: impl Fn(Value<'c>) -> bool,
) -> FxHashSet<Function<'c>> {
    let (mut found, mut pending) = (FxHashSet::default(), seeds);
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            let calls = function.calls().into_iter().filter(|&call| counts(call));
            pending.extend(calls.map(|call| call.parent().function()));
        }
    }
    found
}

/// Whether the function cannot return once it is here, as on the way to `abort`.
pub fn is_doomed(instruction: Value<'_>) -> bool {
    instruction.parent().terminator().is(Opcode::Unreachable)
}

impl<'c> Effects<'c> {
    pub fn of(module: &Module<'c>) -> Self {
        let having = |test: &dyn Fn(Value<'c>) -> bool| -> Vec<_> {
            module.definitions().into_iter().filter(|function| function.instructions().any(test)).collect()
        };
        // First what each body does itself, as if no function of the module did anything.
        let nothing = Self { synchronising: FxHashSet::default(), wide: FxHashSet::default() };
        let synchronising = having(&|at| nothing.synchronises(at) && !is_doomed(at));
        Self {
            synchronising: with_callers(synchronising, |call| !is_doomed(call)),
            wide: with_callers(having(&touches_wide), |_| true),
        }
    }

    /// Whether the instruction may order this thread's accesses with another's, or be part of a wait.
    ///
    /// What a callee does once it is [doomed](is_doomed) does not count, so that an `assert` does not end
    /// its callers' regions. The region pass suspends regions there.
    pub fn synchronises(&self, instruction: Value<'c>) -> bool {
        if let Some(access) = Access::of(instruction) {
            return access.is_volatile() && !instruction.is_marked(FLAG)
                || access.is_atomic() && !access.is_blind_write();
        }
        if !instruction.is_call() {
            return instruction.is(Opcode::Fence) || instruction.is(Opcode::Resume);
        }
        match instruction.callee() {
            _ if !instruction.is(Opcode::Call) => true,
            Some(callee) if callee.has_final_body() => self.synchronising.contains(&callee),
            Some(callee) if callee.is_intrinsic() => !instruction.call_is("nosync"),
            _ if instruction.call_touches_no_memory() => false,
            Some(callee) => !is_quiet_library_call(instruction, callee),
            None => true,
        }
    }

    /// Whether the instruction may reach another node: by a wide access, or through a function of this module.
    pub fn is_wide(&self, instruction: Value<'c>) -> bool {
        let calls_wide = || instruction.callee().is_some_and(|callee| self.wide.contains(&callee));
        (touches_wide(instruction) || calls_wide()) && !instruction.is_marked(ONE_NODE)
    }
}

/// Whether this is a wide access, or the runtime's stand-in for a function such as `strlen`.
fn touches_wide(at: Value<'_>) -> bool {
    Access::wide(at).is_some() || [Entry::Find, Entry::Compare].iter().any(|entry| at.calls(entry.symbol()))
}

fn is_quiet_library_call<'c>(call: Value<'c>, callee: Function<'c>) -> bool {
    let is_known_to_llvm = callee.as_value().memory().is_within(Memory::ARGUMENTS_AND_ERRNO)
        && call.call_is("willreturn")
        && call.call_is("nounwind")
        && !call.arguments().into_iter().any(|argument| argument.ty().holds_wide());
    is_known_to_llvm || QUIET.iter().any(|name| name.as_bytes() == callee.name())
}

/// Whether the next instruction is certain to run after this one.
pub fn falls_through(instruction: Value<'_>) -> bool {
    !instruction.is_call() || instruction.call_is("willreturn") && instruction.call_is("nounwind")
}

/// Whether a call that is not an [`Access`] may read or write the program's memory.
pub fn call_touches_memory(call: Value<'_>) -> bool {
    let is_marker = ["llvm.assume", "llvm.experimental.noalias.scope.decl", "llvm.prefetch", "pgas_time"]
        .iter()
        .any(|name| call.calls(name));
    let has_pointer = || call.arguments().into_iter().any(|argument| argument.ty().is_pointer());
    let is_arithmetic =
        call.callee().is_some_and(|callee| !callee.has_body() && is_quiet_library_call(call, callee))
            && !has_pointer();
    !(is_marker || is_arithmetic || call.call_touches_no_memory())
}
