//! Makes a function take the fields that it reads, in place of the wide pointer to them.
//!
//! ```text
//! double norm(Point pgas_global *p) { return p->x * p->y; }      double norm(double x, double y) { ... }
//! s += norm(&a[i]);                                          →   s += norm(a[i].x, a[i].y);
//! ```
//!
//! The loads then stand in the caller, where they join its own and its loops can deal with them. Each moves
//! from its place in the body to just before the call; [`plan`] says when that reads the same bytes.
//!
//! The body moves to a private function. If the old one is exported or its address is taken, it stays, and
//! makes the loads and calls the new one like any other caller. LLVM's `deadargelim` drops the pointer.

mod plan;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use self::plan::{Field, Plan, plan};
use super::Unit;
use crate::analysis::access::Access;
use crate::analysis::effects::Effects;
use crate::ir::{Builder, Function, Place, Value};

/// How often one body is promoted: for pointers that it now receives, or loads that its callees hand up.
/// A recursive function could go on for ever.
const MOST_ROUNDS: u32 = 4;
/// Loads rise one call in each sweep, which reads the whole module.
const MOST_SWEEPS: u32 = 12;

/// What is known of a function whose body has moved, to it or from it.
#[derive(Clone)]
struct Past {
    rounds: u32,
    /// As the source has it.
    name: String,
}

pub fn run(unit: &mut Unit<'_, '_>) {
    let mut history = FxHashMap::default();
    let mut pending = IndexSet::from_iter(unit.module.definitions());
    for _ in 0..MOST_SWEEPS {
        pending.retain(|function| function.parameters().into_iter().any(Value::is_wide));
        if pending.is_empty() {
            break;
        }
        pending = sweep(unit, pending, &mut history);
    }
}

/// Promotes what it can of these functions, and returns those whose bodies have changed.
fn sweep<'c>(
    unit: &mut Unit<'_, 'c>,
    functions: IndexSet<Function<'c>>,
    history: &mut FxHashMap<Function<'c>, Past>,
) -> IndexSet<Function<'c>> {
    let effects = Effects::of(unit.module);
    let mut changed = IndexSet::new();
    let mut moves = Vec::new();
    for old in functions {
        let fresh = || Past { rounds: 0, name: old.as_value().shown_name().into_owned() };
        let Past { rounds, name } = history.get(&old).cloned().unwrap_or_else(fresh);
        // `effects` does not know this sweep's new functions, so their callers wait for the next.
        if changed.contains(&old) || rounds == MOST_ROUNDS {
            continue;
        }
        let Some(plan) = plan(unit.module, &effects, old) else { continue };
        let new = apply(unit, old, &plan, &name);
        changed.extend(new.calls().into_iter().map(|call| call.parent().function()));
        changed.insert(new);
        history.insert(new, Past { rounds: rounds + 1, name: name.clone() });
        history.insert(old, Past { rounds: MOST_ROUNDS, name });
        moves.push((old, new));
    }
    for (old, new) in moves {
        changed.swap_remove(&old);
        if old.as_value().is_local() && !old.as_value().is_used() {
            let name = old.name().to_vec();
            history.remove(&old);
            old.erase();
            new.as_value().set_name(&name);
        }
    }
    changed
}

/// Returns the function that has the body now.
fn apply<'c>(unit: &mut Unit<'_, 'c>, old: Function<'c>, plan: &Plan<'c>, name: &str) -> Function<'c> {
    let types: Vec<_> = plan.fields.iter().map(|field| field.loads[0].ty()).collect();
    let new = old.move_body(unit.module, format!("{name}.promoted").as_bytes(), &types);
    let count = old.parameters().len();
    inherit_attributes(new.as_value(), old.as_value(), count, plan);

    let mut arguments = old.parameters();
    arguments.extend(types.iter().map(|ty| ty.poison()));
    let forward = old.forward_to(unit.module, new, &arguments);
    inherit_attributes(forward, old.as_value(), count, plan);
    for name in ["noinline", "alwaysinline"] {
        forward.remove_attribute(Place::Function, name);
    }
    pass_fields(unit, forward, plan, name);
    for &call in &plan.calls {
        let mut arguments = call.arguments();
        arguments.extend(types.iter().map(|ty| ty.poison()));
        let replacement = Builder::before(unit.module, call).call_with_convention(new, &arguments);
        inherit_attributes(replacement, call, count, plan);
        call.replace_with(replacement);
        pass_fields(unit, replacement, plan, name);
    }

    let parameters = new.parameters();
    for (field, &value) in plan.fields.iter().zip(&parameters[count..]) {
        field.loads.iter().for_each(|load| load.replace_with(value));
    }
    plan.addresses.iter().rev().for_each(|address| address.erase());
    for field in &plan.fields {
        // For the debugger, which would show whatever is in the register.
        let pointer = parameters[field.parameter];
        pointer.replace_uses_with(pointer.ty().poison());
    }
    new
}

fn inherit_attributes<'c>(to: Value<'c>, from: Value<'c>, parameters: usize, plan: &Plan<'c>) {
    let kept = (0..parameters).filter(|&index| plan.fields.iter().all(|field| field.parameter != index));
    for place in kept.map(Place::Parameter).chain([Place::Function, Place::Result]) {
        to.copy_attributes(place, from);
    }
    // What a loaded pointer leads to has become argument memory. LLVM infers the attribute again.
    to.remove_attribute(Place::Function, "memory");
}

/// Fills in the last arguments of a call of the new function, and drops the pointers.
fn pass_fields<'c>(unit: &mut Unit<'_, 'c>, call: Value<'c>, plan: &Plan<'c>, name: &str) {
    let build = Builder::before(unit.module, call);
    let arguments = call.arguments();
    let first = arguments.len() - plan.fields.len();
    for (index, Field { parameter, offset, loads, alignment }) in plan.fields.iter().enumerate() {
        let (model, pointer) = (loads[0], arguments[*parameter]);
        let load = build.load(model.ty(), build.offset(pointer, *offset));
        load.set_alignment(*alignment);
        if loads.iter().all(|other| other.metadata("tbaa") == model.metadata("tbaa")) {
            load.copy_metadata("tbaa", model);
        }
        load.locate_inlined(model, call);
        unit.report.fate(Access::of(load).expect("a load")).promoted_from.get_or_insert_with(|| name.into());
        call.set_operand(first + index, load);
        call.set_operand(*parameter, pointer.ty().poison());
    }
}
