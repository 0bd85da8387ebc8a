//! The part of a loop nest that computes the addresses of one access, so that it can be run ahead.
//!
//! A value is *unknown* if running ahead cannot have it: what the access itself reads, the result of a call
//! or an atomic, and anything computed from those. A branch on an unknown value is skipped, to where its
//! arms meet again; an exit on one is not taken, from the nest or from an inner loop over a list of indices.
//! Stores are left out, but for *cells*: variables in memory that the nest reads and writes at a fixed address,
//! such as a generator's state.
//!
//! For a load the slice is only a guess, which the real loop checks address by address. An update cannot be
//! taken back, so its slice must be *exact*: it skips nothing that matters, and it tracks the stores that may
//! change what it reads (*hazards*), so that it can stop before reading too early.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Access, Kind};
use super::alias::Target;
use super::cfg::Cfg;
use super::effects::{call_touches_memory, falls_through};
use super::loops::{Loop, Loops};
use super::transfer::Transfer;
use crate::ir::{Block, Opcode, Value};

/// Each costs two comparisons an iteration.
const MOST_HAZARDS: usize = 16;

/// Why an access cannot be run ahead.
#[derive(Clone, Copy)]
pub enum Unforeseeable<'c> {
    /// Its address, or whether it is made, depends on this instruction's result.
    DependsOn(Value<'c>),
    /// This instruction may change what an exact slice reads, or leave the loop.
    Disturbed(Value<'c>),
}

/// What the slices of one nest share.
pub struct Nest<'a, 'c> {
    pub body: &'a Loop<'c>,
    /// Where the arms of each block's branch meet again.
    meeting: FxHashMap<Block<'c>, Block<'c>>,
    /// For each block that may break out of an inner loop: that loop, and the way on within it.
    breaks: FxHashMap<Block<'c>, (&'a Loop<'c>, Block<'c>)>,
    /// The branches that decide whether a block runs.
    deciders: FxHashMap<Block<'c>, Vec<Block<'c>>>,
    /// The loads and stores of each cell, by its address.
    cells: FxHashMap<Value<'c>, Vec<Access<'c>>>,
    pub transfers: Vec<Transfer<'c>>,
    /// Each member of a wide transfer, with the transfer's start.
    starts: FxHashMap<Value<'c>, Value<'c>>,
}

pub struct Slice<'a, 'c> {
    pub nest: Rc<Nest<'a, 'c>>,
    /// The instructions to run, branches and the stores to cells included, and values from before the nest.
    pub needed: IndexSet<Value<'c>>,
    /// The addresses of the cells that it uses, with a load of each.
    pub cells: Vec<(Value<'c>, Value<'c>)>,
    /// Each plain load of an exact slice, with each store that it must not overtake.
    pub hazards: Vec<(Value<'c>, Access<'c>)>,
}

/// Whether an instruction can run on any operands with no effect, once divisors and addresses are checked.
fn is_harmless(at: Value<'_>) -> bool {
    use Opcode::*;
    match at.opcode() {
        Some(Load) => {
            Access::of(at).is_some_and(|load| load.is_simple() || load.is_relaxed())
                && (at.operand(0).is_wide() || at.operand(0).ty().address_space() == Some(0))
        }
        Some(UDiv | SDiv | URem | SRem) => !at.ty().is_vector(),
        Some(Call) => at.callee().is_some_and(|callee| {
            let is_arithmetic = |inner: Value<'_>| match inner.opcode() {
                Some(Return) => true,
                Some(UDiv | SDiv | URem | SRem) => inner.operand(1).as_signed().is_some_and(|by| by > 0),
                Some(Call) => inner.call_is("speculatable"),
                Some(Br | Switch) => at.call_is("willreturn"),
                opcode => opcode != Some(Load) && is_harmless(inner),
            };
            at.call_is("speculatable") || callee.has_final_body() && callee.instructions().all(is_arithmetic)
        }),
        Some(Store | AtomicRMW | AtomicCmpXchg | Fence | Alloca | VAArg | LandingPad | Invoke | CallBr) => {
            false
        }
        Some(Unreachable | Resume | IndirectBr) => false,
        _ => true,
    }
}

/// The loads and stores of each cell, by its address.
fn cells_of<'c>(body: &Loop<'c>) -> FxHashMap<Value<'c>, Vec<Access<'c>>> {
    let mut cells = FxHashMap::<_, Vec<Access>>::default();
    for access in body.instructions().filter_map(Access::of).filter(|access| access.is_simple()) {
        if access.pointer().ty().address_space() == Some(0) && !body.defines(access.pointer()) {
            cells.entry(access.pointer()).or_default().push(access);
        }
    }
    cells.retain(|_, uses| {
        uses.iter().any(|one| one.writes()) && uses.iter().all(|one| one.ty() == uses[0].ty())
    });
    cells
}

impl<'a, 'c> Nest<'a, 'c> {
    pub fn new(loops: &'a Loops<'c>, body: &'a Loop<'c>) -> Self {
        // The preheader stands for the end of an iteration. Exits are left out, as they are not taken.
        let end = body.preheader().expect("the loop is simple");
        let onward = |from: Block<'c>| {
            let inside = from.successors().into_iter().filter(|&to| body.contains(to));
            inside.map(move |to| if to == body.header() { end } else { to })
        };
        let reversed = body.blocks.iter().flat_map(|&from| onward(from).map(move |to| (to, from)));
        let after = Cfg::from_edges(end, reversed);
        let mut meeting = FxHashMap::default();
        let mut deciders = FxHashMap::<_, Vec<_>>::default();
        for &branch in &body.blocks {
            let meet = after.immediate_dominator(branch).unwrap_or(end);
            meeting.insert(branch, if meet == end { body.header() } else { meet });
            for arm in onward(branch).collect::<IndexSet<_>>() {
                let chain = std::iter::successors(Some(arm), |&block| after.immediate_dominator(block));
                for block in chain.take_while(|&block| block != meet) {
                    deciders.entry(block).or_default().push(branch);
                }
            }
        }
        let transfers = Transfer::all_in(body.blocks.iter().copied());
        let starts = transfers
            .iter()
            .flat_map(|one| one.members.iter().map(|member| (member.instruction, one.start())))
            .collect();
        let way_on = |&block: &Block<'c>| {
            let inner = &loops[loops.around(block)?];
            let [stays, leaves] = [true, false]
                .map(|is_inside| block.successors().into_iter().find(|&to| inner.contains(to) == is_inside));
            Some((block, (inner, stays.filter(|_| leaves.is_some() && inner.header() != body.header())?)))
        };
        let breaks = body.blocks.iter().filter_map(way_on).collect();
        Self { body, meeting, breaks, deciders, cells: cells_of(body), starts, transfers }
    }

    /// Where a slice goes from a block whose branch it does not need.
    pub fn skip(&self, block: Block<'c>) -> Block<'c> {
        self.meeting[&block]
    }

    /// Whether the block has two ways on within the nest.
    fn is_choice(&self, block: Block<'c>) -> bool {
        let mut inside = block.successors().into_iter().filter(|&to| self.body.contains(to));
        inside.next().is_some_and(|first| inside.any(|other| other != first))
    }

    fn cell_of(&self, at: Value<'c>) -> Option<&[Access<'c>]> {
        Access::of(at)
            .filter(|access| access.is_simple())
            .and_then(|access| self.cells.get(&access.pointer()))
            .map(Vec::as_slice)
    }

    /// Each unknown value, with the instruction that makes it so.
    fn unknowns(&self, transfer: &Transfer<'c>) -> FxHashMap<Value<'c>, Value<'c>> {
        let sources = self.body.instructions().filter(|&at| !at.is(Opcode::Store) && !is_harmless(at));
        let own = transfer.members.iter().map(|member| member.instruction);
        let mut pending: Vec<_> = sources.chain(own).map(|at| (at, at)).collect();
        let mut unknown = FxHashMap::default();
        while let Some((at, cause)) = pending.pop() {
            if !self.body.defines(at) || unknown.contains_key(&at) {
                continue;
            }
            unknown.insert(at, cause);
            let mut affected = at.users();
            if at == at.parent().terminator() && self.is_choice(at.parent()) {
                // For an `if` with no `else`, a guess goes on with the values from before it.
                let meeting = self.skip(at.parent());
                if transfer.kind() != Kind::Load || !at.successors().contains(&meeting) {
                    affected.extend(meeting.phis());
                }
            }
            if at.is(Opcode::Store) {
                affected.extend(self.cell_of(at).into_iter().flatten().map(|access| access.instruction));
            }
            pending.extend(affected.into_iter().map(|user| (user, cause)));
        }
        unknown
    }

    pub fn slice(self: &Rc<Self>, transfer: &Transfer<'c>) -> Result<Slice<'a, 'c>, Unforeseeable<'c>> {
        let access = transfer.first();
        let unknown = self.unknowns(transfer);
        let exact = access.kind != Kind::Load;
        let mut slicer = Slicer {
            nest: self,
            unknown: &unknown,
            exact,
            needed: IndexSet::new(),
            reached: FxHashSet::default(),
        };
        slicer.need([transfer.start()].into_iter().chain(access.value()).map(Need::Value))?;
        slicer.need([Need::Block(access.instruction.parent())])?;
        for (from, _) in self.body.exit_edges() {
            let is_on_the_way = !self.deciders.contains_key(&from) || slicer.reached.contains(&from);
            if exact || is_on_the_way && !unknown.contains_key(&from.terminator()) {
                slicer.need([Need::Value(from.terminator())])?;
            }
        }
        let hazards = if exact { slicer.hazards()? } else { Vec::new() };
        let needed = slicer.needed;
        if !self.comes_round(access.instruction.parent(), &needed) {
            let mut skipped = self.body.blocks.iter().filter_map(|block| unknown.get(&block.terminator()));
            return Err(Unforeseeable::DependsOn(skipped.next().copied().unwrap_or(access.instruction)));
        }
        let loads = needed.iter().filter(|&&at| {
            !exact && self.body.defines(at) && at.is(Opcode::Load) && self.cell_of(at).is_some()
        });
        let cells: IndexMap<_, _> = loads.map(|&load| (load.operand(0), load)).collect();
        Ok(Slice { nest: self.clone(), needed, cells: cells.into_iter().collect(), hazards })
    }

    /// The blocks that a slice goes to from this one. Any outside the nest ends it.
    pub fn onward(&self, block: Block<'c>, needed: &IndexSet<Value<'c>>) -> Vec<Block<'c>> {
        if needed.contains(&block.terminator()) {
            return block.successors();
        }
        // A search of a list often goes on. A probe of a hash table seldom does, and would fill the queue.
        let walks_a_list = |inner: &Loop<'c>| {
            inner.latch().is_some_and(|latch| needed.contains(&latch.terminator()))
                && inner.instructions().any(|at| at.is(Opcode::Load) && needed.contains(&at))
        };
        match self.breaks.get(&block) {
            Some(&(inner, next)) if walks_a_list(inner) => vec![next],
            _ => vec![self.skip(block)],
        }
    }

    /// Whether the slice gets from the block back to it, and so to a next address.
    fn comes_round(&self, start: Block<'c>, needed: &IndexSet<Value<'c>>) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), self.onward(start, needed));
        while let Some(block) = pending.pop() {
            if self.body.contains(block) && seen.insert(block) {
                pending.extend(self.onward(block, needed));
            }
        }
        seen.contains(&start)
    }
}

enum Need<'c> {
    Value(Value<'c>),
    /// The slice must pass through the block whenever the program does.
    Block(Block<'c>),
    /// The slice must take the block's branch as the program does, if it can.
    Branch(Block<'c>),
}

struct Slicer<'a, 'c> {
    nest: &'a Nest<'a, 'c>,
    unknown: &'a FxHashMap<Value<'c>, Value<'c>>,
    exact: bool,
    needed: IndexSet<Value<'c>>,
    reached: FxHashSet<Block<'c>>,
}

impl<'c> Slicer<'_, 'c> {
    fn need(&mut self, needs: impl IntoIterator<Item = Need<'c>>) -> Result<(), Unforeseeable<'c>> {
        let nest = self.nest;
        let mut pending = Vec::from_iter(needs);
        while let Some(need) = pending.pop() {
            match need {
                Need::Block(block) if self.reached.insert(block) => {
                    pending.extend(
                        nest.deciders.get(&block).into_iter().flatten().map(|&branch| Need::Branch(branch)),
                    );
                }
                Need::Block(_) => {}
                Need::Branch(block) => {
                    let is_skipped = !self.exact && self.unknown.contains_key(&block.terminator());
                    pending.push(if is_skipped || !nest.is_choice(block) {
                        Need::Block(block)
                    } else {
                        Need::Value(block.terminator())
                    });
                }
                Need::Value(value) => {
                    if let Some(&cause) = self.unknown.get(&value) {
                        return Err(Unforeseeable::DependsOn(cause));
                    }
                    if (value.is_instruction() || value.is_argument())
                        && self.needed.insert(value)
                        && nest.body.defines(value)
                    {
                        self.push_inputs(value, &mut pending);
                    }
                }
            }
        }
        Ok(())
    }

    fn push_inputs(&self, at: Value<'c>, pending: &mut Vec<Need<'c>>) {
        pending.push(Need::Block(at.parent()));
        if at.is(Opcode::Phi) {
            let inside = at.incoming().into_iter().filter(|&(_, from)| self.nest.body.contains(from));
            pending.extend(inside.flat_map(|(value, from)| [Need::Value(value), Need::Branch(from)]));
        } else if let Some(&start) = self.nest.starts.get(&at) {
            pending.push(Need::Value(start));
        } else {
            pending.extend(at.operands().map(Need::Value));
            let cell = self.nest.cell_of(at).filter(|_| !self.exact).into_iter().flatten();
            pending.extend(cell.filter(|access| access.writes()).map(|store| Need::Value(store.instruction)));
        }
    }

    /// Wide writes are the runtime's to rule out, by their segments.
    fn hazards(&mut self) -> Result<Vec<(Value<'c>, Access<'c>)>, Unforeseeable<'c>> {
        let mut writes = Vec::new();
        for at in self.nest.body.instructions() {
            match Access::of(at) {
                Some(access) => {
                    writes.extend((access.writes() && !access.pointer().is_wide()).then_some(access))
                }
                None if at.calls("llvm.lifetime") => {}
                None if !falls_through(at) || at.is_call() && call_touches_memory(at) => {
                    return Err(Unforeseeable::Disturbed(at));
                }
                None => {}
            }
        }
        // Tracking a store may need more loads, which join the end of the list.
        let (mut hazards, mut next) = (Vec::new(), 0);
        while let Some(&load) = self.needed.get_index(next) {
            next += 1;
            let is_plain_load =
                |access: &Access<'c>| access.kind == Kind::Load && !access.pointer().is_wide();
            let Some(read) = Access::of(load).filter(is_plain_load).filter(|_| self.nest.body.defines(load))
            else {
                continue;
            };
            for &write in writes.iter().filter(|&&write| !Target::of(read).is_apart_from(Target::of(write))) {
                let tracked = [Need::Value(write.pointer()), Need::Block(write.instruction.parent())];
                if write.is_bulk() || hazards.len() == MOST_HAZARDS || self.need(tracked).is_err() {
                    return Err(Unforeseeable::Disturbed(write.instruction));
                }
                hazards.push((load, write));
            }
        }
        Ok(hazards)
    }
}
