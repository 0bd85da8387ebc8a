//! Which loops are regions: stretches in which remote data may be fetched early, kept, and written late.
//!
//! In a program with no data race, nobody else writes what a thread reads, or reads what it writes, between
//! two of the thread's synchronisation points. Relaxed atomics order nothing, so they stay inside.

use super::access::Access;
use super::effects::Effects;
use super::loops::{LoopId, Loops};
use crate::ir::Value;

/// A loop with more is unlikely to run long between them, and the cap keeps the search linear.
const MOST_PAUSES: usize = 16;

/// Why a loop is no region.
#[derive(Clone, Copy)]
pub enum Obstacle<'c> {
    Synchronises(Value<'c>),
    /// A computed `goto`, `setjmp` or the like.
    Shape,
}

/// Whether this is a relaxed atomic that reads, and so may be what a loop waits on.
pub fn may_wait<'c>(effects: &Effects<'c>, instruction: Value<'c>) -> bool {
    Access::of(instruction).is_some_and(Access::is_relaxed) && effects.synchronises(instruction)
}

/// If the loop can be a region, the synchronisation points around which it is suspended.
///
/// Each must be in a branch of an innermost loop over wide data, like a progress report or the growth of a
/// list. Any other, such as a barrier between phases, leaves the loops within to be regions.
pub fn pauses<'c>(
    loops: &Loops<'c>,
    effects: &Effects<'c>,
    id: LoopId,
) -> Result<Vec<Value<'c>>, Obstacle<'c>> {
    let interrupts = |at: Value<'c>| effects.synchronises(at) && !may_wait(effects, at);
    let has_work = |id: LoopId| loops[id].instructions().any(|at| effects.is_wide(at) && !interrupts(at));
    let mut pauses = Vec::new();
    for at in loops[id].instructions().filter(|&at| interrupts(at)) {
        let busy = loops.chain(id, at.parent()).take_while(|&id| has_work(id)).last().map(|id| &loops[id]);
        let is_rare = busy.is_some_and(|busy| {
            !loops.runs_every_iteration(at.parent(), busy) && !busy.children.iter().copied().any(has_work)
        });
        if !is_rare || at == at.parent().terminator() || pauses.len() == MOST_PAUSES {
            return Err(Obstacle::Synchronises(at));
        }
        pauses.push(at);
    }
    if loops[id].is_simple() { Ok(pauses) } else { Err(Obstacle::Shape) }
}
