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

use super::Unit;
use super::clone::LoopCopy;
use crate::analysis::access::Access;
use crate::analysis::alias;
use crate::analysis::effects::{Effects, call_touches_memory, falls_through};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::regions::may_wait;
use crate::analysis::sum::Sums;
use crate::ir::{Builder, Function, Opcode, Value};

/// On a wide write in a loop that runs only if no plain pointer leads to wide memory.
const APART: &str = "pgas.apart";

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

/// Each function that has wide accesses, with its loops.
fn candidates<'c>(unit: &Unit<'_, 'c>) -> impl Iterator<Item = Loops<'c>> + use<'c> {
    let has_wide = |function: &Function<'c>| function.instructions().any(|at| Access::wide(at).is_some());
    unit.module.definitions().into_iter().filter(has_wide).map(Loops::of)
}

pub fn guard(unit: &mut Unit<'_, '_>) {
    let effects = Effects::of(unit.module);
    for loops in candidates(unit) {
        let (mut sums, mut pending, mut chosen) =
            (Sums::new(unit.module), loops.outermost.clone(), Vec::new());
        while let Some(id) = pending.pop() {
            // The whole nest is copied, so that it stays one region with one path through it.
            let mut needs_guard = |inner| {
                plan(&mut sums, &effects, &loops, &loops[inner]).iter().any(|hoist| hoist.needs_guard)
            };
            if !is_quiet(&effects, &loops[id]) || !loops[id].is_simple() {
                pending.extend(&loops[id].children);
            } else if loops.nest(id).into_iter().any(&mut needs_guard) {
                chosen.push(&loops[id]);
            }
        }
        for body in chosen {
            LoopCopy::unless(unit.module, body, |build| {
                build.not(unit.is_set(build, pgas_abi::Flag::HasCast))
            });
            body.instructions()
                .filter(|&at| Access::wide(at).is_some())
                .for_each(|access| access.mark(APART));
        }
    }
}

pub fn run(unit: &mut Unit<'_, '_>) {
    let effects = Effects::of(unit.module);
    for loops in candidates(unit) {
        let mut sums = Sums::new(unit.module);
        // Outer loops come first, so that a load goes as far as it can in one step.
        for body in loops.outermost.iter().flat_map(|&id| loops.nest(id)).map(|id| &loops[id]) {
            let Some(preheader) = body.preheader() else { continue };
            let build = Builder::before(unit.module, preheader.terminator());
            for Hoist { load, root, offset, .. } in
                plan(&mut sums, &effects, &loops, body).into_iter().filter(|hoist| !hoist.needs_guard)
            {
                load.set_operand(0, build.offset(root, offset));
                // These say that the value is used.
                ["noundef", "nonnull", "align", "dereferenceable", "range"]
                    .into_iter()
                    .for_each(|kind| load.unmark(kind));
                build.take(load);
            }
        }
    }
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
    let hoist = |load: Access<'c>| {
        let (pointer, load) = (load.pointer(), load.instruction);
        let is_certain = all_fall_through && load.parent() == body.header();
        let root = if is_certain && !body.defines(pointer) { pointer } else { alias::root(pointer) };
        let offset =
            sums.address(pointer).minus(&sums.address(root)).as_constant().filter(|_| !body.defines(root))?;
        let spares = |write: &&Access<'c>| {
            // Atomics carry no type, but one of 2 or 4 bytes is neither a pointer nor a character.
            let is_narrow_atomic =
                write.is_atomic() && write.ty().is_some_and(|ty| matches!(ty.bits(), Some(16 | 32)));
            is_narrow_atomic && load.is_wide() && load.is_marked("tbaa")
                || !pointer.is_wide() && write.pointer().is_wide() && write.instruction.is_marked(APART)
                || alias::are_distinct(alias::root(pointer), alias::root(write.pointer()))
                || !write.is_bulk() && alias::types_differ(load, write.instruction)
        };
        let threats: Vec<_> = writes.iter().filter(|write| !spares(write)).collect();
        let can_guard = !pointer.is_wide() && threats.iter().all(|write| write.pointer().is_wide());
        let is_safe = is_certain || !pointer.is_wide() && struct_is_there(sums, loops, body, load, root);
        (is_safe && (threats.is_empty() || can_guard)).then_some(Hoist {
            load,
            root,
            offset,
            needs_guard: !threats.is_empty(),
        })
    };
    loads.filter_map(hoist).collect()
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
        let ((ty, member), access) = (alias::member_of(at)?, Access::of(at)?);
        Some((ty, sums.address(access.pointer()).minus(&sums.address(root)).as_constant()? - member))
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
