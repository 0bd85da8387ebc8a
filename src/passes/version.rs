//! Checks once before a loop that its arrays are wholly on this node, and then runs it with plain pointers.
//!
//! ```text
//! for (...) a[i] += b[j];    →    if (whole(a) && whole(b)) { A = plain(a); B = plain(b);
//!                                                             for (...) A[i] += B[j]; }
//!                                 else for (...) a[i] += b[j];
//! ```
//!
//! A pointer that is derived from a base stays in the base's object, or the access is undefined. The mapping
//! of an object does not change while it lives. So it does not matter what the loop does, or which elements
//! it touches. If some wide accesses have no such base, the check is also that the job has one node, so that
//! only one of the two loops needs code for the network. The original becomes the plain loop, since only it
//! has the debugger's records of variables.

use std::mem::offset_of;

use indexmap::IndexSet;
use pgas_abi::{Mapping, Reach};
use rustc_hash::FxHashMap;

use super::Unit;
use super::arms::repoint;
use super::clone::LoopCopy;
use super::unit::Window;
use crate::analysis::access::{Access, ONE_NODE, RARE, has_wide_access};
use crate::analysis::effects::Effects;
use crate::analysis::loops::{Loop, LoopId, Loops};
use crate::analysis::{alias, regions};
use crate::ir::{Builder, Opcode, Predicate, Value};

/// On the accesses of a loop that runs when the check has failed, so that a later round leaves it alone.
const CHECKED: &str = "pgas.checked";

struct Plan<'l, 'c> {
    body: &'l Loop<'c>,
    bases: IndexSet<Value<'c>>,
    /// The accesses with a pointer that is derived from those bases.
    accesses: Vec<Access<'c>>,
    /// The instructions that could still reach another node.
    others: Vec<Value<'c>>,
}

pub fn run(unit: &mut Unit<'_, '_>) {
    let effects = Effects::of(unit.module);
    for function in unit.module.definitions() {
        if !has_wide_access(function) {
            continue;
        }
        let loops = Loops::of(function);
        let mut plans = Vec::new();
        let mut pending: Vec<LoopId> = loops.outermost.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            match is_one_phase(&loops, &effects, id).then(|| plan(&effects, &loops[id])).flatten() {
                Some(plan) => plans.push(plan),
                None => pending.extend(loops[id].children.iter().rev()),
            }
        }
        for plan in plans {
            apply(unit, &plan);
        }
    }
}

/// A loop of phases, with barriers between them, would only be a larger copy. A fence or a plain flag costs less
/// than the check, so it ends no phase.
fn is_one_phase<'c>(loops: &Loops<'c>, effects: &Effects<'c>, id: LoopId) -> bool {
    let is_slow = |at: Value<'c>| effects.synchronises(at) && (at.is_call() || effects.is_wide(at));
    loops[id].children.is_empty()
        || !loops[id].instructions().any(is_slow)
        || regions::pauses(loops, effects, id).is_ok()
}

fn bases_of<'c>(pointer: Value<'c>, body: &Loop<'c>) -> Option<Vec<Value<'c>>> {
    let bases = pointer.is_wide().then(|| alias::bases(pointer, body))??;
    bases.iter().all(|base| !base.is_constant()).then_some(bases)
}

fn plan<'l, 'c>(effects: &Effects<'c>, body: &'l Loop<'c>) -> Option<Plan<'l, 'c>> {
    let is_covered = |access: Access<'c>| {
        access.pointers().all(|pointer| !pointer.is_wide() || bases_of(pointer, body).is_some())
    };
    let others =
        body.instructions().filter(|&at| effects.is_wide(at) && !Access::of(at).is_some_and(is_covered));
    let mut plan = Plan { body, bases: IndexSet::new(), accesses: Vec::new(), others: others.collect() };
    for access in
        body.instructions().filter_map(Access::wide).filter(|access| !access.instruction.is_marked(CHECKED))
    {
        let bases: Vec<_> =
            access.pointers().filter_map(|pointer| bases_of(pointer, body)).flatten().collect();
        plan.accesses.extend((!bases.is_empty()).then_some(access));
        plan.bases.extend(bases);
    }
    (!plan.accesses.is_empty() && body.is_simple()).then_some(plan)
}

/// Whether everything that is derived from the base is on this node, and the base's plain address if so.
fn check<'c>(unit: &Unit<'_, 'c>, build: &Builder<'_, 'c>, base: Value<'c>) -> (Value<'c>, Value<'c>) {
    // The loop may never use the base, which may then be anything.
    let address = build.address(build.freeze(base));
    let mapping = unit.mapping(build, address);
    let window = Window::load(build, mapping);
    let offset = build.sub(address, window.begin);
    let is_mapped = build.compare(Predicate::ULE, offset, build.sub(window.end, window.begin));
    let needed =
        build.select(is_mapped, build.word(Reach::IfBaseIsMapped as u64), build.word(Reach::Whole as u64));
    let reach = build.load_word(mapping, offset_of!(Mapping, reach));
    (build.compare(Predicate::UGE, reach, needed), window.translate(build, address))
}

fn apply<'c>(unit: &mut Unit<'_, 'c>, plan: &Plan<'_, 'c>) {
    let body = plan.body;
    let mut made = FxHashMap::default();
    let wide = LoopCopy::unless(unit.module, body, |build| {
        let (whole, plain): (Vec<_>, Vec<_>) =
            plan.bases.iter().map(|&base| check(unit, build, base)).unzip();
        made.extend(plan.bases.iter().copied().zip(plain));
        let one_node =
            (!plan.others.is_empty()).then(|| build.not(unit.is_set(build, pgas_abi::Flag::Networked)));
        build.all(whole.into_iter().chain(one_node))
    });
    for access in wide.body.instructions().filter(|&at| Access::wide(at).is_some()) {
        access.mark(CHECKED);
        // On one node the check fails only for a base that is null or invalid, and so is not used.
        if access.is_marked(ONE_NODE) {
            access.mark(RARE);
        }
    }
    plan.others.iter().for_each(|other| other.mark(ONE_NODE));

    let build = Builder::before(unit.module, body.preheader().expect("the loop is simple").terminator());
    let mut plain = PlainPointers { body, before: &build, made };
    for &access in &plan.accesses {
        unit.report.fate(access).versioned = true;
        let choose = |pointer| if bases_of(pointer, body).is_some() { plain.of(pointer) } else { pointer };
        let pointers: Vec<_> = access.pointers().map(choose).collect();
        repoint(unit.module, access, &pointers);
    }
}

/// Repeats the computation of wide pointers from their bases' plain addresses.
struct PlainPointers<'a, 'm, 'c> {
    body: &'a Loop<'c>,
    /// Stands in the preheader.
    before: &'a Builder<'m, 'c>,
    made: FxHashMap<Value<'c>, Value<'c>>,
}

impl<'c> PlainPointers<'_, '_, 'c> {
    fn of(&mut self, wide: Value<'c>) -> Value<'c> {
        if let Some(&plain) = self.made.get(&wide) {
            return plain;
        }
        let module = self.before.module;
        let beside = self.body.defines(wide).then(|| Builder::before(module, wide));
        let build = beside.as_ref().unwrap_or(self.before);
        let plain = match wide.opcode() {
            Some(Opcode::Phi) => {
                let phi = build.phi(module.plain_pointer(), &[]);
                self.made.insert(wide, phi);
                wide.incoming().into_iter().for_each(|(value, from)| phi.add_incoming(self.of(value), from));
                phi
            }
            Some(Opcode::Select) => {
                build.select(wide.operand(0), self.of(wide.operand(1)), self.of(wide.operand(2)))
            }
            _ => build.index_like(wide, self.of(wide.operand(0))),
        };
        // A cycle through a phi may have made it meanwhile.
        *self.made.entry(wide).or_insert(plain)
    }
}
