//! Prefetches what an indirect access will touch some iterations on, if that is in its window.
//!
//! ```text
//! x = table[index[i]];    →    prefetch(&table[index[i + 64]]);  x = table[index[i]];
//! ```
//!
//! A slot's checks leave the processor room for fewer misses at once than the plain loop has, and this more
//! than makes up for it. Reading the later index cannot fault: it is on a page that the loop is reading, or
//! before one that it is certain to read. Nothing but the prefetch depends on it.

use std::mem::offset_of;

use pgas_abi::region::{Slot, SlotPlan};

use super::formula::Evaluator;
use super::frame::{in_window, slot_at, through_window, window_field};
use super::{lookup, plan};
use crate::analysis::access::Access;
use crate::analysis::effects::{Effects, falls_through};
use crate::analysis::induction::{Induction, Progression, Test};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::regions::may_wait;
use crate::analysis::sum::Sums;
use crate::ir::{Block, Builder, Module, Opcode, Predicate, Value};
use crate::passes::Unit;

/// A gather from a 16 MB table gains 15% at 32, 20% at 64 and little more beyond.
const ITERATIONS: i64 = 64;
/// The index itself is prefetched this many times as far on, since the processor stops at each page's end.
const INDEX_LEAD: i64 = 4;
/// A window up to this size stays in a core's own cache. At 2 to 4 MB the prefetch costs a sparse product 8% if
/// the shared cache holds the window, and saves a graph search a quarter if it does not.
const SMALL_WINDOW: u64 = 1 << 20;
const PAGE: u64 = 4096;
/// A longer computation of the address would cost more than the prefetch gains.
const MOST_STEPS: usize = 4;
/// Indices further apart than this are fields of records, which leave few on a page.
const MOST_STRIDE: u64 = 16;

pub struct Hint<'l, 'c> {
    index: Value<'c>,
    /// If the index is in wide memory, the slot through whose window it is read, if any.
    index_slot: Option<usize>,
    sweep: Option<Sweep<'l, 'c>>,
    /// How far the index moves in each iteration.
    step: i64,
    /// The instructions from the address back to the index, each of which uses the next.
    steps: Vec<Value<'c>>,
}

/// A loop that reads an index in each iteration, and cannot end early.
struct Sweep<'l, 'c> {
    body: &'l Loop<'c>,
    address: Progression<'c>,
    tests: Vec<Test<'c>>,
}

/// `body` is the innermost loop around the access.
pub fn plan<'l, 'c>(
    module: &Module<'c>,
    effects: &Effects<'c>,
    loops: &Loops<'c>,
    sums: &mut Sums<'_, 'c>,
    body: &'l Loop<'c>,
    pointer: Value<'c>,
    slots: &[plan::Slot<'_, 'c>],
) -> Option<Hint<'l, 'c>> {
    use Opcode::*;
    let (mut at, mut steps) = (pointer, Vec::new());
    while !at.is(Load) {
        let is_cheap = matches!(
            at.opcode()?,
            GetElementPtr | Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | SExt | ZExt | Trunc
        );
        let varying: Vec<_> = at.operands().filter(|&operand| body.defines(operand)).collect();
        let ([next], true) = (&varying[..], is_cheap && steps.len() < MOST_STEPS) else { return None };
        steps.push(at);
        at = *next;
    }
    let index = Access::of(at).filter(|load| load.is_simple() && body.defines(at))?;
    let index_slot = slots.iter().position(|slot| slot.has_window() && slot.transfer.members == [index]);
    if !index.pointer().is_wide() && index.pointer().ty().address_space() != Some(0) {
        return None;
    }
    let address = sums.address(index.pointer());
    let mut induction = Induction { sums, body };
    let address = induction.progression(&address)?;
    let step = address.step.as_constant().filter(|step| (1..=MOST_STRIDE).contains(&step.unsigned_abs()))?;
    index.size(module).filter(|&size| at.alignment() >= size && step.unsigned_abs() % size == 0)?;

    let reads_all = body.is_simple()
        && body.children.is_empty()
        && loops.runs_every_iteration(at.parent(), body)
        && body
            .instructions()
            .all(|at| falls_through(at) && (!effects.synchronises(at) || may_wait(effects, at)));
    let sweep = induction.tests().filter(|_| reads_all).map(|tests| Sweep { body, address, tests });
    Some(Hint { index: at, index_slot, sweep, step, steps })
}

/// Computes, before the loop, the address of an index that it is certain to read: the last, if that is known.
pub fn last_index<'c>(module: &Module<'c>, hint: &Hint<'_, 'c>) -> Option<Value<'c>> {
    let Sweep { body, address, tests } = hint.sweep.as_ref()?;
    let preheader = body.preheader().expect("the loop is simple");
    let build = &Builder::before(module, preheader.terminator());
    let first = |phi: Value<'c>| (phi, phi.incoming_from(preheader).expect("an edge to the header"));
    let evaluate = Evaluator { build, state: &body.header().phis().into_iter().map(first).collect() };
    let (more, is_certain) = evaluate.iterations_left(tests, [address]);
    let more = build.select(is_certain, more, build.word(0));
    Some(build.add(evaluate.formula(&address.start), build.mul(more, build.word(hint.step as u64))))
}

/// The plain address of a later index than the one at `now`, if it is safe to read; else goes to `otherwise`.
fn later_index<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    hint: &Hint<'_, 'c>,
    frame: Value<'c>,
    [now, last]: [Value<'c>; 2],
    otherwise: Block<'c>,
) -> Value<'c> {
    let later = build.add(now, build.word((hint.step * ITERATIONS) as u64));
    let page = build.and(last, build.word(!(PAGE - 1)));
    let is_safe = if hint.step > 0 {
        build.compare(Predicate::ULT, later, build.add(page, build.word(PAGE)))
    } else {
        build.compare(Predicate::UGE, later, page)
    };
    build.require(is_safe, otherwise);
    let (is_here, plain) = match hint.index_slot.map(|number| slot_at(build, frame, number)) {
        Some(slot) => (in_window(build, slot, later), through_window(build, slot, later)),
        None if hint.index.operand(0).is_wide() => {
            lookup::place_by_table(unit, build, later, unit.module.store_size(hint.index.ty()))
        }
        None => return build.pointer(later),
    };
    build.require(is_here, otherwise);
    plain
}

/// Prefetches for the frame's slot of that number if it has a hint, with its [`last_index`] if that is at hand.
/// `here` gives what a value of the loop is at the builder, which is at the end of a block with no terminator.
pub fn apply<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    plan: &plan::Slot<'_, 'c>,
    (frame, slot): (Value<'c>, usize),
    last: Option<Value<'c>>,
    here: impl Fn(Value<'c>) -> Value<'c>,
    new_block: impl FnOnce() -> Block<'c>,
) {
    let Some(hint) = &plan.hint else { return };
    let (slot, done) = (slot_at(build, frame, slot), new_block());
    // The outer window is the inner one, or a snapshot around it.
    let has_outer = plan.flags & SlotPlan::TAKES_SNAPSHOT != 0;
    let widest = if has_outer { offset_of!(Slot, outer_span) } else { offset_of!(Slot, span) };
    let span = window_field(build, slot, widest);
    // A loop with a small window is short of cycles, not waiting for memory, so it is the one to go straight on.
    let work = done.new_before();
    build.branch(build.compare(Predicate::ULE, span, build.word(SMALL_WINDOW)), done, work).expect_taken();
    build.enter(work);
    let now = build.address(here(hint.index.operand(0)));
    let later = later_index(unit, build, hint, frame, [now, last.unwrap_or(now)], done);
    build.prefetch_once(build.offset(later, hint.step * ITERATIONS * (INDEX_LEAD - 1)));
    let index = build.load(hint.index.ty(), later);
    // It may lie outside any object.
    index.set_volatile(true);
    index.set_alignment(1);
    index.mark("nosanitize");
    let (_, address) =
        hint.steps.iter().rev().fold((hint.index, build.freeze(index)), |(original, value), &step| {
            let operands: Vec<_> = step
                .operands()
                .map(|operand| if operand == original { value } else { here(operand) })
                .collect();
            let copy = build.copy(step);
            copy.drop_poison_flags();
            copy.drop_metadata();
            operands.into_iter().enumerate().for_each(|(place, operand)| copy.set_operand(place, operand));
            (step, copy)
        });
    // Each prefetch of an unmapped address would walk the page tables.
    let (is_here, plain) = lookup::place(build, plan, slot, build.address(build.freeze(address)));
    let target = build.select(is_here, plain, slot);
    target.mark("unpredictable");
    build.prefetch(target);
    build.jump(done);
    build.enter(done);
}
