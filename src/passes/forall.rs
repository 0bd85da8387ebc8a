//! Tells each `pgas_forall` how its address moves, so that it can find a whole run of iterations at once.
//!
//! ```text
//! i = pgas_index_(next);                →    i = next;
//! step = pgas_step_(i, &a[i * n + 1]);       step = n * sizeof *a;
//! ```
//!
//! The index is the result of a call that LLVM cannot see through, so whatever depends on it does so by way of
//! the instructions between the two calls. The header forbids the loop to change the rest. An address that is
//! not affine gets an unknown step, and then the runtime is asked about each iteration.

use pgas_abi::UNKNOWN_STEP;
use rustc_hash::FxHashSet;

use super::Unit;
use crate::analysis::access::Access;
use crate::analysis::sum::{Atom, Sums};
use crate::ir::{Builder, Module, Opcode, Place, Value};

/// A coefficient, and the factors that it multiplies.
type Term<'c> = (i64, Vec<Atom<'c>>);

pub fn run(unit: &mut Unit<'_, '_>) {
    let calls = |name| unit.module.function(name).map(|function| function.calls()).unwrap_or_default();
    for call in calls("pgas_step_") {
        let step = match plan(unit.module, call) {
            Some(terms) => evaluate(&Builder::before(unit.module, call), &terms),
            None => unit.module.int(64).constant(UNKNOWN_STEP),
        };
        call.replace_with(step);
    }
    for call in calls("pgas_index_") {
        call.replace_with(call.operand(0));
    }
    // It is harmless on any arguments, so a gather can run ahead from one run of iterations into the next.
    if let Some(run) = unit.module.function("pgas_run_") {
        run.as_value().add_attribute(Place::Function, "speculatable", 0);
    }
}

/// The terms of the step.
fn plan<'c>(module: &Module<'c>, call: Value<'c>) -> Option<Vec<Term<'c>>> {
    let index = call.operand(0);
    let varying = dependents(index, call)?;
    // The header ends a run at each multiple of 2³¹, so an `int` that holds the index does not wrap in one.
    let is_index = |atom: &Atom<'c>| {
        atom.bits >= 32
            && (atom.value == index || atom.value.is(Opcode::Trunc) && atom.value.operand(0) == index)
    };
    let mut sums = Sums::new(module);
    let mut terms = Vec::new();
    for (product, coefficient) in sums.address(call.operand(1)).terms() {
        let atoms = product.iter().map(|&id| sums.atom(id));
        match atoms.partition::<Vec<_>, _>(|atom| varying.contains(&atom.value)) {
            (moving, _) if moving.is_empty() => {}
            (moving, fixed) if moving.len() == 1 && is_index(&moving[0]) => terms.push((coefficient, fixed)),
            _ => return None,
        }
    }
    Some(terms)
}

/// The index and what is computed from it before `end`, unless it could have passed through a branch or memory.
fn dependents<'c>(index: Value<'c>, end: Value<'c>) -> Option<FxHashSet<Value<'c>>> {
    let mut found = FxHashSet::from_iter([index]);
    let mut at = Some(index).filter(|index| index.calls("pgas_index_"))?.next()?;
    while at != end {
        if at.operands().any(|operand| found.contains(&operand)) {
            let may_write = Access::of(at).is_some_and(Access::writes);
            let is_marker = at.calls("llvm.assume");
            if may_write || at.is_call() && !at.call_touches_no_memory() && !is_marker {
                return None;
            }
            found.insert(at);
        }
        at = at.next()?;
    }
    Some(found)
}

fn evaluate<'c>(build: &Builder<'_, 'c>, terms: &[Term<'c>]) -> Value<'c> {
    let factor = |&Atom { value, bits, signed }: &Atom<'c>| {
        let integer = if value.ty().is_pointer() { build.address(value) } else { value };
        build.resize(build.resize(integer, bits, signed), 64, signed)
    };
    let term = |(coefficient, factors): &Term<'c>| {
        factors.iter().map(factor).fold(build.word(*coefficient as u64), |left, right| build.mul(left, right))
    };
    terms.iter().map(term).fold(build.word(0), |left, right| build.add(left, right))
}
