//! Makes each loop that does not synchronise a [region](crate::analysis::regions), and gives each of its
//! accesses the fastest way to another node that its shape allows.
//!
//! ```text
//! for (...) y[i] = x[j[i]];    →    begin(frame);
//!                                   for (...) { find x[j[i]] through slot 0;  put y[i] through slot 1; }
//!                                   end(frame);
//! ```
//!
//! - `plan` decides, and `frame` describes the decision to the runtime.
//! - `strips` runs an innermost loop whose addresses are all affine on plain memory, many iterations at once.
//! - `slots` rewrites any other access to `lookup` a window, a queue or a log before it calls the runtime.
//! - `ahead` makes the functions that fill the queues, and `hints` prefetches what is in a window.
//!
//! Accesses with no slot, and those in callees, are lowered as ever; the runtime sees that the thread is in a
//! region, and sends them through the same cache and buffers.

mod ahead;
mod explain;
mod formula;
mod frame;
mod hints;
pub mod leftovers;
mod lookup;
mod plan;
mod slots;
mod strips;

use petgraph::graphmap::DiGraphMap;
use pgas_abi::Entry;
use rustc_hash::{FxHashMap, FxHashSet};

use self::frame::Frame;
use self::plan::{Plan, Planner};
use super::Unit;
use super::report::Route;
use crate::analysis::access::{Access, RARE};
use crate::analysis::effects::{Effects, is_doomed};
use crate::analysis::loops::Loops;
use crate::analysis::regions;
use crate::ir::{Builder, Function, Module, Value};
use crate::options::Optimisation;

pub fn run(unit: &mut Unit<'_, '_>) {
    if ![Optimisation::Cache, Optimisation::Bulk, Optimisation::Batch]
        .iter()
        .any(|&one| unit.options.runs(one))
    {
        return;
    }
    let (effects, functions) = (Effects::of(unit.module), unit.module.definitions());
    let cycles = recursion(unit.module);
    let mut callees = Vec::new();
    let mut doomed = FxHashMap::default();
    for function in functions {
        let exits = function.instructions().filter(|&at| is_doomed(at) && effects.synchronises(at));
        let calls = function.instructions().filter(|&at| !effects.synchronises(at)).filter_map(Value::callee);
        doomed.insert(function, (Vec::from_iter(exits), Vec::from_iter(calls)));
        if function.instructions().any(|at| effects.is_wide(at)) {
            callees.extend(rewrite(unit, &effects, &cycles, function));
        }
    }
    // A callee that gives up, as `assert` does, leaves its callers' regions for good.
    while let Some(callee) = callees.pop() {
        if let Some((exits, calls)) = doomed.remove(&callee) {
            exits
                .into_iter()
                .for_each(|at| _ = unit.call(&Builder::before(unit.module, at), Entry::RegionPause, &[]));
            callees.extend(calls);
        }
    }
}

/// Each recursive function, with a number for its cycle of calls.
fn recursion<'c>(module: &Module<'c>) -> FxHashMap<Function<'c>, usize> {
    let functions = module.definitions();
    let numbers: FxHashMap<_, _> =
        functions.iter().enumerate().map(|(number, &function)| (function, number)).collect();
    let calls = functions
        .iter()
        .flat_map(|callee| callee.calls().into_iter().map(move |call| (call.parent().function(), callee)));
    let graph = DiGraphMap::<_, (), rustc_hash::FxBuildHasher>::from_edges(
        calls.map(|(caller, callee)| (numbers[&caller], numbers[callee])),
    );
    let cycles = petgraph::algo::kosaraju_scc(&graph)
        .into_iter()
        .filter(|cycle| cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]));
    cycles
        .enumerate()
        .flat_map(|(id, cycle)| cycle.into_iter().map(move |number| (number, id)))
        .map(|(number, id)| (functions[number], id))
        .collect()
}

/// Gives the functions that the new regions call.
fn rewrite<'c>(
    unit: &mut Unit<'_, 'c>,
    effects: &Effects<'c>,
    cycles: &FxHashMap<Function<'c>, usize>,
    function: Function<'c>,
) -> Vec<Function<'c>> {
    let loops = Loops::of(function);
    let mut planner = Planner::new(unit.module, unit.options, effects, &loops);
    let (mut plans, mut inside) = (Vec::<Plan>::new(), FxHashSet::default());
    let mut pending: Vec<_> = loops.outermost.iter().rev().copied().collect();
    while let Some(id) = pending.pop() {
        if !loops[id].instructions().any(|at| effects.is_wide(at)) {
            continue;
        }
        match regions::pauses(&loops, effects, id) {
            Ok(pauses) => {
                inside.extend(loops[id].blocks.iter().copied());
                plans.extend(planner.plan(id, pauses));
            }
            Err(obstacle) => {
                let own = loops[id].instructions().filter(|at| loops.around(at.parent()) == Some(id));
                for access in own.filter(|&at| effects.is_wide(at)).filter_map(Access::wide) {
                    unit.report.fate(access).goes(Route::Alone(explain::obstacle(effects, obstacle, access)));
                }
                pending.extend(loops[id].children.iter().rev());
            }
        }
    }
    // A walk by recursion is a loop too.
    let starts_walk = |&call: &Value<'c>| {
        let cycle = call.callee().and_then(|callee| cycles.get(&callee));
        cycle.is_some()
            && cycle != cycles.get(&function)
            && effects.is_wide(call)
            && !effects.synchronises(call)
            && !call.is_must_tail_call()
    };
    let outside = function
        .instructions()
        .filter(|at| unit.options.runs(Optimisation::Cache) && !inside.contains(&at.parent()));
    let walks: Vec<_> = outside.filter(starts_walk).collect();

    let calls: Vec<_> = plans.iter().flat_map(|plan| &plan.calls).chain(&walks).copied().collect();
    // The runtime may write to the frame during these calls.
    calls.iter().for_each(|call| call.drop_tail_mark());
    // Regions follow one another, so each is planned, then each reads the IR, before any changes its blocks.
    let frames: Vec<_> = plans.iter().map(|plan| Frame::new(unit, plan)).collect();
    let lookouts: Vec<_> = plans.iter().map(|plan| slots::prepare(unit, &loops, plan)).collect();
    for ((plan, frame), lookouts) in plans.iter().zip(&frames).zip(lookouts) {
        plan.rare.iter().for_each(|access| access.mark(RARE));
        frame.enclose(unit, plan);
        plan.strips.iter().for_each(|strip| strips::apply(unit, frame, strip));
        frame.interrupt(unit, plan);
        slots::apply(unit, frame, plan, &lookouts);
    }
    walks.into_iter().for_each(|call| Frame::enclose_call(unit, call));
    calls.into_iter().filter_map(Value::callee).collect()
}
