//! Keeps slots' windows and cursors in registers through an innermost loop.
//!
//! ```text
//! for (...) { if (p in slot.window) ...    →    w = slot.window;
//!             else miss(slot); }                for (...) { if (p in w) ...
//!                                                           else { miss(slot); w = slot.window; } }
//! ```
//!
//! Only the runtime changes a slot behind the loop's back, so reading it again after each call is enough.
//! LLVM cannot tell, since the frame escapes. Three loads fewer let a gather have twice as many cache misses
//! under way.

use indexmap::IndexMap;

use super::Unit;
use crate::analysis::access::Access;
use crate::analysis::alias;
use crate::analysis::effects::call_touches_memory;
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::sum::Sums;
use crate::ir::{Builder, Opcode, Value};

/// On a load or store of a field of a slot, at a constant offset in a frame. Such a field has no other stores.
pub const WINDOW_FIELD: &str = "pgas.window";

/// Each call gets a load of each field. This is three slots' worth; more would not stay in registers.
const MOST_LOADS: usize = 100;

struct Plan<'c> {
    /// The accesses to each field, by its frame and offset.
    fields: IndexMap<(Value<'c>, i64), Vec<Access<'c>>>,
    /// The instructions before which the fields are read.
    reads: Vec<Value<'c>>,
}

pub fn run(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        if function.instructions().any(|at| at.is_marked(WINDOW_FIELD)) {
            let (loops, mut sums) = (Loops::of(function), Sums::new(unit.module));
            let all = loops.outermost.iter().flat_map(|&id| loops.nest(id)).map(|id| &loops[id]);
            let plans: Vec<_> = all.filter_map(|body| plan(&mut sums, body)).collect();
            plans.into_iter().for_each(|plan| apply(unit, plan));
            // The output may come back as an input, once LLVM has merged some of these.
            function.instructions().for_each(|at| at.unmark(WINDOW_FIELD));
        }
    }
}

fn plan<'c>(sums: &mut Sums<'_, 'c>, body: &Loop<'c>) -> Option<Plan<'c>> {
    let preheader = body.preheader().filter(|_| body.children.is_empty())?;
    let mut plan = Plan { fields: IndexMap::new(), reads: vec![preheader.terminator()] };
    for at in body.instructions() {
        if let Some(access) = Access::of(at).filter(|_| at.is_marked(WINDOW_FIELD)) {
            let frame = Some(alias::root(access.pointer()))
                .filter(|frame| frame.is(Opcode::Alloca) || frame.is_argument())?;
            let offset = sums.address(access.pointer()).minus(&sums.address(frame)).as_constant()?;
            plan.fields.entry((frame, offset)).or_default().push(access);
        } else if at.is_call()
            && call_touches_memory(at)
            && !at.callee().is_some_and(|callee| callee.is_intrinsic())
        {
            plan.reads.push(at.next()?);
        }
    }
    (1..=MOST_LOADS).contains(&(plan.fields.len() * plan.reads.len())).then_some(plan)
}

/// Each field gets a variable that does not escape, and that LLVM puts in a register.
fn apply<'c>(unit: &Unit<'_, 'c>, plan: Plan<'c>) {
    for ((frame, offset), accesses) in plan.fields {
        let ty = accesses[0].ty().expect("a load or a store");
        let variable = Builder::before(unit.module, accesses[0].instruction).stack_slot(ty, 8);
        for &before in &plan.reads {
            let build = Builder::before(unit.module, before);
            build.store(build.load(ty, build.offset(frame, offset)), variable);
        }
        for access in accesses {
            match access.value() {
                Some(stored) => _ = Builder::before(unit.module, access.instruction).store(stored, variable),
                None => access.instruction.set_operand(0, variable),
            }
        }
    }
}
