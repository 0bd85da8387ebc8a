//! Prefetches what an indirect access will touch some iterations on, if that is in its window.
//!
//! ```text
//! x = table[index[i]];    →    prefetch(&table[index[i + 32]]);  x = table[index[i]];
//! ```
//!
//! A slot's checks leave the processor room for fewer misses at once than the plain loop has, and this more
//! than makes up for it. The later index is read only if it is on the same page as the current one, so that
//! cannot fault even past the array's end. Nothing but the prefetch depends on it.

use std::mem::offset_of;

use pgas_abi::region::Slot;

use super::frame::{in_window, slot_at, through_window, window_field};
use super::plan;
use crate::analysis::access::Access;
use crate::analysis::induction::Induction;
use crate::analysis::loops::Loop;
use crate::analysis::sum::Sums;
use crate::ir::{Builder, Module, Opcode, Predicate, Value};

/// A gather from a 16 MB table is fastest from 32 to 96, and a longer way loses more at each page's end.
const ITERATIONS: i64 = 32;
/// A window up to this size is in the processor's cache anyway.
const SMALL_WINDOW: u64 = 1 << 20;
const PAGE: u64 = 4096;
/// A longer computation of the address would cost more than the prefetch gains.
const MOST_STEPS: usize = 4;

pub struct Hint<'c> {
    index: Value<'c>,
    /// If the index is in wide memory, the slot through whose window it is read.
    index_slot: Option<usize>,
    /// How far on in memory the later index is.
    distance: i64,
    /// The instructions from the address back to the index, each of which uses the next.
    steps: Vec<Value<'c>>,
}

/// `body` is the innermost loop around the access.
pub fn plan<'c>(
    module: &Module<'c>,
    sums: &mut Sums<'_, 'c>,
    body: &Loop<'c>,
    pointer: Value<'c>,
    slots: &[plan::Slot<'_, 'c>],
) -> Option<Hint<'c>> {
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
    if index_slot.is_none() && index.pointer().ty().address_space() != Some(0) {
        return None;
    }
    let address = sums.address(index.pointer());
    let step = Induction { sums, body }.progression(&address)?.step.as_constant()?;
    let size = index
        .size(module)
        .filter(|&size| at.alignment() >= size && (1..=16).contains(&step.unsigned_abs()))?;
    (step.unsigned_abs() % size == 0).then_some(Hint {
        index: at,
        index_slot,
        distance: step * ITERATIONS,
        steps,
    })
}

/// For the frame's slot of that number. The builder is at the end of a block with no terminator, and `here`
/// gives what a value of the loop is there.
pub fn apply<'c>(
    build: &Builder<'_, 'c>,
    hint: &Hint<'c>,
    frame: Value<'c>,
    slot: usize,
    here: impl Fn(Value<'c>) -> Value<'c>,
) {
    let (slot, [work, done]) =
        (slot_at(build, frame, slot), [(); 2].map(|()| build.block().function().append_block()));
    let is_large = build.compare(
        Predicate::UGT,
        window_field(build, slot, offset_of!(Slot, span)),
        build.word(SMALL_WINDOW),
    );
    let mut now = build.address(here(hint.index.operand(0)));
    let index_slot = hint.index_slot.map(|number| slot_at(build, frame, number));
    build.branch(
        build.all([is_large].into_iter().chain(index_slot.map(|slot| in_window(build, slot, now)))),
        work,
        done,
    );
    build.enter(work);
    if let Some(slot) = index_slot {
        now = build.address(through_window(build, slot, now));
    }
    let later = build.add(now, build.word(hint.distance as u64));
    let is_on_page = build.compare(Predicate::ULT, build.binary(Opcode::Xor, now, later), build.word(PAGE));
    let index = build.load(hint.index.ty(), build.pointer(build.select(is_on_page, later, now)));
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
    let address = build.address(build.freeze(address));
    let target = build.select(in_window(build, slot, address), through_window(build, slot, address), slot);
    target.mark("unpredictable");
    build.prefetch(target);
    build.jump(done);
    build.enter(done);
}
