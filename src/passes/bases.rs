//! Takes loads of wide pointers and of bounds out of loops, where LLVM dares not.
//!
//! ```text
//! for (i = 0; i < m->rows; i++)              →    rows = m->rows;  data = m->data;
//!     for (k = ...) m->data[k]++;                 for (i = 0; i < rows; i++) for (k = ...) data[k]++;
//! ```
//!
//! Left in the loop, they hide from the loop passes that its base and its length are fixed.
//!
//! A load may be made early if it was certain to be made, or if the program has by then accessed another
//! member of the same struct, which C allows only if the whole struct is there. It gives the same value if
//! the loop does not synchronise and writes nothing that may be those bytes. A wide write cannot reach plain
//! memory until the locale has cast between wide and plain pointers, so where that is all that stands in the
//! way, [`guard`] first makes a copy of the loop for locales that have.

use pgas_abi::Flag;

use super::Unit;
use super::clone::LoopCopy;
use crate::analysis::access::{Access, has_wide_access};
use crate::analysis::alias::{self, Target};
use crate::analysis::effects::{Effects, call_touches_memory, falls_through};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::regions::may_wait;
use crate::analysis::sum::Sums;
use crate::ir::{Builder, Module, Opcode, Value};

/// On a wide write in a loop that runs only if no plain pointer leads to wide memory.
const APART: &str = "pgas.apart";

/// Metadata that holds only where the program uses the loaded value.
const PROMISES: &[&str] = &["noundef", "nonnull", "align", "dereferenceable", "range"];

/// These keep the search linear.
const MOST_WRITES: usize = 64;
const MOST_USERS: usize = 256;

/// A load, and the pointer and offset from which it is to be made before the loop.
struct Hoist<'c> {
    load: Value<'c>,
    root: Value<'c>,
    offset: i64,
    /// Whether it is sound only for a locale that has made no cast.
    needs_guard: bool,
}

/// The loops of each function that has wide accesses.
fn candidates<'c>(module: &Module<'c>) -> impl Iterator<Item = Loops<'c>> + use<'c> {
    module.definitions().into_iter().filter(|&function| has_wide_access(function)).map(Loops::of)
}

pub fn guard(unit: &mut Unit<'_, '_>) {
    let effects = Effects::of(unit.module);
    for loops in candidates(unit.module) {
        for body in nests_to_guard(unit.module, &effects, &loops) {
            LoopCopy::unless(unit.module, body, |build| build.not(unit.is_set(build, Flag::HasCast)));
            body.instructions().filter_map(Access::wide).for_each(|access| access.instruction.mark(APART));
        }
    }
}

/// A whole nest is copied, so that it stays one region with one path through it.
fn nests_to_guard<'l, 'c>(
    module: &Module<'c>,
    effects: &Effects<'c>,
    loops: &'l Loops<'c>,
) -> Vec<&'l Loop<'c>> {
    let mut sums = Sums::new(module);
    let mut needs_guard =
        |id| plan(&mut sums, effects, loops, &loops[id]).iter().any(|hoist| hoist.needs_guard);
    let mut chosen = Vec::new();
    let mut pending = loops.outermost.clone();
    while let Some(id) = pending.pop() {
        if !is_quiet(effects, &loops[id]) || !loops[id].is_simple() {
            pending.extend(&loops[id].children);
        } else if loops.nest(id).into_iter().any(&mut needs_guard) {
            chosen.push(&loops[id]);
        }
    }
    chosen
}

pub fn run(unit: &mut Unit<'_, '_>) {
    let effects = Effects::of(unit.module);
    for loops in candidates(unit.module) {
        let mut sums = Sums::new(unit.module);
        // Outer loops come first, so that a load goes as far as it can in one step.
        for body in loops.outermost.iter().flat_map(|&id| loops.nest(id)).map(|id| &loops[id]) {
            let Some(preheader) = body.preheader() else { continue };
            let build = Builder::before(unit.module, preheader.terminator());
            for hoist in plan(&mut sums, &effects, &loops, body).iter().filter(|hoist| !hoist.needs_guard) {
                apply(&build, hoist);
            }
        }
    }
}

fn apply<'c>(build: &Builder<'_, 'c>, &Hoist { load, root, offset, .. }: &Hoist<'c>) {
    load.set_operand(0, build.offset(root, offset));
    PROMISES.iter().for_each(|kind| load.unmark(kind));
    build.take(load);
}

/// Whether the loop neither synchronises, nor casts, nor touches memory but by its own accesses.
fn is_quiet<'c>(effects: &Effects<'c>, body: &Loop<'c>) -> bool {
    body.instructions().all(|at| {
        let is_other_call = at.is_call() && Access::of(at).is_none() && !at.calls("llvm.lifetime");
        let is_opaque =
            at.is(Opcode::VAArg) || is_other_call && (call_touches_memory(at) || at.ty().is_pointer());
        !is_opaque && (!effects.synchronises(at) || may_wait(effects, at))
    })
}

fn plan<'c>(
    sums: &mut Sums<'_, 'c>,
    effects: &Effects<'c>,
    loops: &Loops<'c>,
    body: &Loop<'c>,
) -> Vec<Hoist<'c>> {
    let accesses = || body.instructions().filter_map(Access::of);
    let writes: Vec<_> = accesses().filter(|access| access.writes()).take(MOST_WRITES + 1).collect();
    if writes.len() > MOST_WRITES
        || !is_quiet(effects, body)
        || !accesses().any(|access| access.pointers().any(Value::is_wide))
    {
        return Vec::new();
    }
    let is_wanted = |load: Value<'c>| load.is_wide() || decides_exit(load, body);
    let loads = accesses().filter(|load| load.is_simple() && !load.writes() && is_wanted(load.instruction));
    let all_fall_through = body.instructions().all(falls_through);
    let hoist = |access: Access<'c>| {
        let (load, pointer) = (access.instruction, access.pointer());
        let is_certain = all_fall_through && load.parent() == body.header();
        let root = if is_certain && !body.defines(pointer) { pointer } else { alias::root(pointer) };
        let offset = sums.distance(root, pointer).filter(|_| !body.defines(root))?;
        let threats: Vec<_> = writes.iter().filter(|&&write| !spares(write, access)).collect();
        let needs_guard = !threats.is_empty();
        let can_guard = !pointer.is_wide() && threats.iter().all(|write| write.pointer().is_wide());
        let is_safe = is_certain || !pointer.is_wide() && struct_is_there(sums, loops, body, load, root);
        (is_safe && (!needs_guard || can_guard)).then_some(Hoist { load, root, offset, needs_guard })
    };
    loads.filter_map(hoist).collect()
}

/// Whether the write certainly leaves alone what the load reads.
fn spares<'c>(write: Access<'c>, load: Access<'c>) -> bool {
    // Atomics carry no type, but one of 2 or 4 bytes is neither a pointer nor a character.
    let is_narrow_atomic =
        write.is_atomic() && write.ty().is_some_and(|ty| matches!(ty.bits(), Some(16 | 32)));
    is_narrow_atomic && load.instruction.is_wide() && load.instruction.is_marked("tbaa")
        || !load.pointer().is_wide() && write.pointer().is_wide() && write.instruction.is_marked(APART)
        || Target::of(load).is_apart_from(Target::of(write))
}

/// Whether the value is compared for a branch that leaves the loop.
fn decides_exit<'c>(value: Value<'c>, body: &Loop<'c>) -> bool {
    let passes_it_on =
        |user: Value<'c>| user.is(Opcode::SExt) || user.is(Opcode::ZExt) || user.is(Opcode::Phi);
    let users =
        value.users().into_iter().flat_map(|user| if passes_it_on(user) { user.users() } else { vec![user] });
    let mut branches =
        users.filter(|user| user.is(Opcode::ICmp)).flat_map(Value::users).filter(|user| user.is(Opcode::Br));
    branches
        .any(|branch| body.defines(branch) && branch.successors().into_iter().any(|to| !body.contains(to)))
}

/// Whether the load is of a member of a struct at `root` of which some member is accessed before the loop.
fn struct_is_there<'c>(
    sums: &mut Sums<'_, 'c>,
    loops: &Loops<'c>,
    body: &Loop<'c>,
    load: Value<'c>,
    root: Value<'c>,
) -> bool {
    let mut struct_of = |at: Value<'c>| {
        let (ty, member) = alias::member_of(at)?;
        Some((ty, sums.distance(root, Access::of(at)?.pointer())? - member))
    };
    let Some(wanted) = struct_of(load) else { return false };
    let is_earlier = |at: Value<'c>| {
        !body.defines(at) && at.block().is_some_and(|block| loops.cfg.dominates(block, body.header()))
    };
    let users = root.users().into_iter().take(MOST_USERS);
    let mut accesses =
        users.flat_map(|user| if user.is(Opcode::GetElementPtr) { user.users() } else { vec![user] });
    accesses.any(|at| is_earlier(at) && struct_of(at) == Some(wanted))
}
