//! For `-Rpgas`: explains the accesses that no loop of their own function deals with. It changes nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::explain;
use crate::analysis::access::Access;
use crate::analysis::effects::Effects;
use crate::analysis::loops::Loops;
use crate::analysis::regions::{self, Obstacle};
use crate::ir::{Function, Value};
use crate::options::Optimisation;
use crate::passes::Unit;
use crate::passes::report::Route;

/// The loop from which a function is called.
#[derive(Clone, Copy)]
enum Caller<'c> {
    Region,
    Blocked(Obstacle<'c>),
}

pub fn run<'c>(unit: &mut Unit<'_, 'c>) {
    if !unit.options.remarks {
        return;
    }
    let effects = Effects::of(unit.module);
    let mut straight = FxHashMap::<Function<'c>, Vec<Value<'c>>>::default();
    let mut pending = Vec::new();
    for function in unit.module.definitions() {
        let wide: Vec<_> = function.instructions().filter(|&at| effects.is_wide(at)).collect();
        for access in wide.iter().copied().filter_map(Access::wide) {
            let fate = unit.report.fate(access);
            fate.goes(Route::Straight(explain::straight(unit.options, access, fate.was_in_loop)));
        }
        if wide.is_empty() || !unit.options.runs(Optimisation::Cache) {
            continue;
        }
        let (loops, mut verdicts) = (Loops::of(function), FxHashMap::default());
        for at in wide {
            match (loops.around(at.parent()), at.callee()) {
                (Some(id), Some(callee)) => {
                    let verdict =
                        verdicts.entry(id).or_insert_with(|| regions::pauses(&loops, &effects, id).err());
                    let obstacle = verdict.or(effects.synchronises(at).then_some(Obstacle::Synchronises(at)));
                    pending.push((callee, obstacle.map_or(Caller::Region, Caller::Blocked)));
                }
                (Some(_), None) => {}
                (None, _) => straight.entry(function).or_default().push(at),
            }
        }
    }
    let cycles = super::recursion(unit.module);
    let walks =
        cycles.keys().filter(|function| function.calls().iter().any(|&call| !effects.synchronises(call)));
    pending
        .extend(walks.filter(|_| unit.options.runs(Optimisation::Cache)).map(|&walk| (walk, Caller::Region)));

    let mut seen = FxHashSet::default();
    while let Some((function, caller)) = pending.pop() {
        if !seen.insert((function, matches!(caller, Caller::Region))) {
            continue;
        }
        for &at in straight.get(&function).into_iter().flatten() {
            let Some(access) = Access::wide(at) else {
                pending.extend(at.callee().map(|callee| (callee, caller)));
                continue;
            };
            unit.report.fate(access).goes(match caller {
                Caller::Region => {
                    Route::InCallee(explain::in_callee(function, cycles.contains_key(&function)))
                }
                Caller::Blocked(obstacle) => {
                    Route::Alone(explain::in_blocked_callee(&effects, obstacle, access))
                }
            });
        }
    }
}
