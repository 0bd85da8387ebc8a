//! Runs a counted innermost loop whose wide addresses are all affine in *strips*, on plain memory.
//!
//! ```text
//! for (; i < n; i++)        →    while (i < n) {
//!     a[i] = b[i] + b[i+1];          k = all in their windows ? n - i : __pgas_strip(lanes, n - i);
//!                                    if (k) for (t = 0; t < k; t++, i++) A[t] = B[t] + B[t+1];
//!                                    else   a few iterations of the loop as it was;
//!                                }
//! ```
//!
//! Accesses a constant distance apart form a *lane*. For each lane the runtime finds plain memory that holds
//! the next `k` elements: this node's own, or a buffer, which it fills first and marks as written. The plain
//! loop calls nothing in the runtime and cannot end early, so it writes just what was marked. Lanes that
//! overlap get the same buffer, or else `k` is 0, as it is for an element that straddles two owners or lies
//! outside its array behind a condition.

use std::mem::offset_of;

use indexmap::IndexMap;
use pgas_abi::Entry;
use pgas_abi::region::{self, Part, Slot, SlotPlan};
use rustc_hash::FxHashMap;

use super::formula::Evaluator;
use super::frame::{Frame, add_hits, in_window, slot_at, through_window};
use crate::analysis::access::Access;
use crate::analysis::effects::{Effects, falls_through};
use crate::analysis::induction::{Induction, Progression, Test};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::sum::{Sum, Sums};
use crate::ir::{Block, Builder, Module, Predicate, Value};
use crate::passes::Unit;
use crate::passes::arms::repoint;
use crate::passes::clone::LoopCopy;

/// Spare bytes in a lane, or between its elements, that are cheaper to move than to leave out.
const MOST_GAP: i64 = 64;
const MOST_LANE_BYTES: i64 = 4096;
/// Enough for a 27-point stencil over a few arrays.
const MOST_LANES: usize = 64;
/// How long the original loop runs before it tries for a strip again, which costs about as much as that.
const SLOW_ITERATIONS: u64 = 16;

pub struct Strip<'l, 'c> {
    pub body: &'l Loop<'c>,
    tests: Vec<Test<'c>>,
    pub lanes: Vec<Lane<'c>>,
    /// Whether each access is made in every iteration, so that only borders and wrapping need the slow loop.
    pub is_steady: bool,
}

pub struct Lane<'c> {
    /// Of its lowest byte.
    address: Progression<'c>,
    /// With their offsets from there.
    pub members: Vec<(Access<'c>, u32)>,
    pub bytes: u32,
    pub written: Vec<Part>,
    /// The flags of a [`SlotPlan`].
    pub flags: u32,
}

impl<'c> Strip<'_, 'c> {
    pub fn can_gather(&mut self, load: Access<'c>) {
        let lanes =
            self.lanes.iter_mut().filter(|lane| lane.members.iter().any(|(member, _)| *member == load));
        lanes.for_each(|lane| lane.flags |= SlotPlan::CAN_GATHER);
    }
}

pub fn plan<'l, 'c>(
    module: &Module<'c>,
    effects: &Effects<'c>,
    loops: &Loops<'c>,
    sums: &mut Sums<'_, 'c>,
    body: &'l Loop<'c>,
) -> Option<Strip<'l, 'c>> {
    let mut by_base = IndexMap::<Sum, Vec<(Access, i64, i64)>>::new();
    for at in body.instructions() {
        match Access::wide(at) {
            Some(access) if access.is_simple() && effects.is_wide(at) => {
                let (base, offset) = sums.address(access.pointer()).split_constant();
                let size = access.size(module).filter(|size| (1..=MOST_LANE_BYTES as u64).contains(size))?;
                let offset = Some(offset).filter(|offset| offset.unsigned_abs() < 1 << 48)?;
                by_base.entry(base).or_default().push((access, offset, offset + size as i64));
            }
            Some(_) => return None,
            _ if effects.is_wide(at) || effects.synchronises(at) || !falls_through(at) => return None,
            _ => {}
        }
    }
    let mut induction = Induction { sums, body };
    let tests = (!by_base.is_empty() && body.is_simple()).then(|| induction.tests())??;
    let mut lanes = Vec::new();
    for (base, mut accesses) in by_base {
        accesses.sort_by_key(|&(_, begin, _)| begin);
        let mut rest = &accesses[..];
        while let Some(&(_, lowest, mut end)) = rest.first() {
            let is_near = |&&(_, its_begin, its_end): &&(Access, i64, i64)| {
                let joins = its_begin <= end + MOST_GAP && its_end - lowest <= MOST_LANE_BYTES;
                end = if joins { end.max(its_end) } else { end };
                joins
            };
            let (members, others) = rest.split_at(rest.iter().take_while(is_near).count());
            let address = induction.progression(&base.clone().plus(&Sum::constant(lowest)))?;
            lanes.push(lane(loops, body, address, members, lowest..end));
            rest = others;
        }
    }
    let mut members = lanes.iter().flat_map(|lane| &lane.members);
    let is_steady = members.all(|(access, _)| loops.runs_every_iteration(access.instruction.parent(), body));
    (lanes.len() <= MOST_LANES).then_some(Strip { body, tests, lanes, is_steady })
}

/// `members` are sorted, each with where it begins and ends.
fn lane<'c>(
    loops: &Loops<'c>,
    body: &Loop<'c>,
    address: Progression<'c>,
    members: &[(Access<'c>, i64, i64)],
    span: std::ops::Range<i64>,
) -> Lane<'c> {
    let bytes = span.end - span.start;
    let is_dense =
        address.step.as_constant().is_some_and(|step| step.unsigned_abs() <= (bytes + MOST_GAP) as u64);
    let (mut flags, mut written) = (if is_dense { SlotPlan::KEEPS_STRIDE } else { 0 }, Vec::<Part>::new());
    let mut sometimes = Vec::new();
    for &(access, begin, end) in members {
        flags |= if access.writes() { SlotPlan::WRITES } else { SlotPlan::READS };
        let (offset, end) = ((begin - span.start) as u32, (end - span.start) as u32);
        match written.last_mut() {
            _ if !access.writes() => {}
            _ if !loops.runs_every_iteration(access.instruction.parent(), body) => {
                sometimes.push(offset..end)
            }
            Some(last) if offset <= last.offset + last.bytes => {
                last.bytes = last.bytes.max(end - last.offset)
            }
            _ => written.push(Part { offset, bytes: end - offset }),
        }
    }
    if !sometimes.iter().all(|some| {
        written.iter().any(|part| part.offset <= some.start && some.end <= part.offset + part.bytes)
    }) {
        flags |= SlotPlan::WRITES_SOMETIMES;
    }
    let members = members.iter().map(|&(access, begin, _)| (access, (begin - span.start) as u32)).collect();
    Lane { address, members, bytes: bytes as u32, written, flags }
}

/// What the plain loop needs: how many iterations to run, then each lane's first element and stride.
type Run<'c> = (Value<'c>, Vec<(Value<'c>, Value<'c>)>);

pub fn apply<'c>(unit: &Unit<'_, 'c>, frame: &Frame<'c>, strip: &Strip<'_, 'c>) {
    let (module, body) = (unit.module, strip.body);
    let (slow, latch) =
        (body.preheader().expect("the loop is simple"), body.latch().expect("the loop is simple"));
    let build = Builder::cut_before(module, slow.terminator());
    let (entry, top) = (build.block(), slow.new_before());
    build.jump(top);
    build.enter(top);
    // The loop's state between strips.
    let phis = body.header().phis();
    let incoming = |phi: Value<'c>, from: Block<'c>| phi.incoming_from(from).expect("an edge to the header");
    let state: FxHashMap<_, _> =
        phis.iter().map(|&phi| (phi, build.phi(phi.ty(), &[(incoming(phi, slow), entry)]))).collect();
    for &phi in &phis {
        let index = phi.incoming().iter().position(|&(_, from)| from == slow).expect("an edge to the header");
        phi.set_operand(index, state[&phi]);
    }
    let (remaining, (count, places)) =
        find_run(unit, &Evaluator { build: &build, state: &state }, frame, strip, slow);

    let before = build.block();
    let plain = LoopCopy::new(module, body, before);
    build.jump(plain.body.header());
    let done = counter(&build, plain.body.header(), before);
    for (lane, &(first, stride)) in strip.lanes.iter().zip(&places) {
        build.go_before(plain.body.header().first_insertion_point());
        let element = build.element(module.int(8), first, build.mul(done, stride));
        for &(access, offset) in &lane.members {
            let copy = Access { instruction: plain.value(access.instruction), ..access };
            repoint(module, copy, &[build.element(module.int(8), element, build.word(offset.into()))]);
            copy.instruction.set_alignment(1);
        }
    }
    let (old_branch, after, exit) = (plain.block(latch).terminator(), slow.new_before(), body.exits()[0]);
    build.go_before(old_branch);
    let next = build.add_exact(done, build.word(1));
    done.add_incoming(next, plain.block(latch));
    build
        .branch(build.compare(Predicate::EQ, next, count), after, plain.body.header())
        .copy_metadata("llvm.loop", old_branch);
    old_branch.erase();
    build.enter(after);
    build.branch(build.compare(Predicate::EQ, count, remaining), exit, top).keep_loop_as_it_is();
    plain.join_exits(body, |_| after);
    phis.iter().for_each(|&phi| state[&phi].add_incoming(plain.value(incoming(phi, latch)), after));

    // `restrict` in an inlined callee holds within one call, which the two loops would seem to share.
    body.instructions()
        .for_each(|at| ["noalias", "alias.scope"].into_iter().for_each(|kind| at.unmark(kind)));
    let (branch, done) = (latch.terminator(), counter(&build, body.header(), slow));
    let condition = branch.condition().expect("the latch tests");
    let is_first_way_back = branch.successors()[0] == body.header();
    let build = Builder::cut_before(module, branch);
    let next = build.add(done, build.word(1));
    done.add_incoming(next, latch);
    let goes_on = if is_first_way_back { condition } else { build.not(condition) };
    build.branch(
        build.and(goes_on, build.compare(Predicate::EQ, next, build.word(SLOW_ITERATIONS))),
        top,
        latch,
    );
    phis.iter().for_each(|&phi| state[&phi].add_incoming(incoming(phi, latch), build.block()));
    branch.keep_loop_as_it_is();
}

/// A new phi that starts at 0.
fn counter<'c>(build: &Builder<'_, 'c>, header: Block<'c>, preheader: Block<'c>) -> Value<'c> {
    build.go_before(header.first_insertion_point());
    build.phi(build.module.int(64), &[(build.word(0), preheader)])
}

/// Goes on with the number of iterations left and the next strip; or to `slow` if there is none.
fn find_run<'c>(
    unit: &Unit<'_, 'c>,
    evaluate: &Evaluator<'_, '_, 'c>,
    frame: &Frame<'c>,
    strip: &Strip<'_, 'c>,
    slow: Block<'c>,
) -> (Value<'c>, Run<'c>) {
    let build = evaluate.build;
    let (more, is_certain) =
        evaluate.iterations_left(&strip.tests, strip.lanes.iter().map(|lane| &lane.address));
    build.require(is_certain, slow);
    let remaining = build.add(more, build.word(1));
    let first_slot = frame.first_lane(strip.body.header());
    let place = |(index, lane): (usize, &Lane<'c>)| {
        (
            slot_at(build, frame.address, first_slot + index),
            evaluate.formula(&lane.address.start),
            evaluate.formula(&lane.address.step),
        )
    };
    let lanes: Vec<_> = strip.lanes.iter().enumerate().map(place).collect();

    // The credit is small, so that the product cannot wrap for any stride within an array.
    let (ask, found) = (slow.new_before(), slow.new_before());
    let credit = build.load_word(frame.address, offset_of!(region::Frame, credit));
    build.require(build.compare(Predicate::ULT, more, credit), ask);
    let mut in_windows = Vec::new();
    for (&(slot, start, step), lane) in lanes.iter().zip(&strip.lanes) {
        let (mut fits, mut stride) = (in_window(build, slot, build.add(start, build.mul(step, more))), step);
        if lane.flags & (SlotPlan::KEEPS_STRIDE | SlotPlan::WRITES) == 0 {
            let [pitch, rows, packed] =
                [offset_of!(Slot, pitch), offset_of!(Slot, rows), offset_of!(Slot, packed)]
                    .map(|field| build.load_word(slot, field));
            stride = build.select(fits, step, packed);
            fits = build.or(
                fits,
                build.and(
                    build.compare(Predicate::EQ, step, pitch),
                    build.compare(Predicate::ULT, more, rows),
                ),
            );
        }
        build.require(build.and(in_window(build, slot, start), fits), ask);
        in_windows.push((through_window(build, slot, start), stride));
    }
    build.store_field(build.sub(credit, remaining), frame.address, offset_of!(region::Frame, credit));
    lanes.iter().for_each(|&(slot, ..)| add_hits(build, slot, remaining));
    let checked = build.block();
    build.jump(found);

    build.enter(ask);
    for &(slot, start, step) in &lanes {
        build.store_field(start, slot, offset_of!(Slot, base));
        build.store_field(step, slot, offset_of!(Slot, stride));
    }
    let granted = unit.call(build, Entry::Strip, &[lanes[0].0, build.int(lanes.len() as u32), remaining]);
    let answer = |&(slot, ..): &(Value<'c>, _, _)| {
        (build.load_pointer(slot, offset_of!(Slot, cursor)), build.load_word(slot, offset_of!(Slot, stride)))
    };
    let answers: Vec<_> = lanes.iter().map(answer).collect();
    build.branch(build.is_not_zero(granted), found, slow);

    build.enter(found);
    let either =
        |inline: Value<'c>, asked: Value<'c>| build.phi(inline.ty(), &[(inline, checked), (asked, ask)]);
    let places = strip.lanes.iter().zip(in_windows).zip(answers).map(|((lane, inline), asked)| {
        let is_kept = lane.flags & SlotPlan::KEEPS_STRIDE != 0;
        (either(inline.0, asked.0), if is_kept { inline.1 } else { either(inline.1, asked.1) })
    });
    (remaining, (either(remaining, granted), places.collect()))
}
