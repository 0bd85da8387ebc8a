//! Natural loops. A cycle with two entries is no loop here, and is left as it is.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cfg::Cfg;
use crate::ir::{Block, Function, Opcode, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopId(usize);

#[derive(Clone)]
pub struct Loop<'c> {
    /// The header first, and every block after its dominators. Inner loops' blocks are included.
    pub blocks: Vec<Block<'c>>,
    positions: FxHashMap<Block<'c>, usize>,
    pub children: Vec<LoopId>,
}

/// The loops of a function.
pub struct Loops<'c> {
    pub cfg: Cfg<'c>,
    loops: Vec<Loop<'c>>,
    pub outermost: Vec<LoopId>,
    innermost: FxHashMap<Block<'c>, LoopId>,
}

impl<'c> Loops<'c> {
    pub fn of(function: Function<'c>) -> Self {
        let cfg = Cfg::of(function);
        let position: FxHashMap<_, _> =
            cfg.order().iter().enumerate().map(|(at, &block)| (block, at)).collect();
        let (mut loops, mut outermost) = (Vec::<Loop>::new(), Vec::new());
        let mut innermost = FxHashMap::<Block, LoopId>::default();
        // Outer headers come first, so a block ends up with its innermost loop.
        for &header in cfg.order() {
            let mut pending: Vec<_> =
                cfg.predecessors(header).filter(|&from| cfg.dominates(header, from)).collect();
            if pending.is_empty() {
                continue;
            }
            let mut members = FxHashSet::from_iter([header]);
            while let Some(block) = pending.pop() {
                if members.insert(block) {
                    pending.extend(cfg.predecessors(block));
                }
            }
            let id = LoopId(loops.len());
            match innermost.get(&header) {
                Some(parent) => loops[parent.0].children.push(id),
                None => outermost.push(id),
            }
            let mut blocks: Vec<_> = members.iter().copied().collect();
            blocks.sort_by_key(|block| position[block]);
            innermost.extend(blocks.iter().map(|&block| (block, id)));
            loops.push(Loop::from_blocks(blocks));
        }
        Self { cfg, loops, outermost, innermost }
    }

    /// The innermost loop that holds the block.
    pub fn around(&self, block: Block<'c>) -> Option<LoopId> {
        self.innermost.get(&block).copied()
    }

    /// The loop and all loops in it, outer ones first.
    pub fn nest(&self, id: LoopId) -> Vec<LoopId> {
        std::iter::once(id).chain(self[id].children.iter().flat_map(|&child| self.nest(child))).collect()
    }

    /// The loop and those in it that hold the block, outer ones first.
    pub fn chain(&self, id: LoopId, block: Block<'c>) -> impl Iterator<Item = LoopId> {
        let inner = move |&outer: &LoopId| {
            self[outer].children.iter().copied().find(|&child| self[child].contains(block))
        };
        std::iter::successors(Some(id), inner)
    }

    /// Whether the block runs in each iteration of the loop that reaches the next.
    pub fn runs_every_iteration(&self, block: Block<'c>, body: &Loop<'c>) -> bool {
        body.latch().is_some_and(|latch| self.cfg.dominates(block, latch))
    }
}

impl<'c> std::ops::Index<LoopId> for Loops<'c> {
    type Output = Loop<'c>;

    fn index(&self, id: LoopId) -> &Loop<'c> {
        &self.loops[id.0]
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Edges are read from the IR each time, so these stay right while code around the loop is rewritten.
impl<'c> Loop<'c> {
    pub fn from_blocks(blocks: Vec<Block<'c>>) -> Self {
        Self { positions: blocks.iter().copied().zip(0..).collect(), blocks, children: Vec::new() }
    }

    pub fn header(&self) -> Block<'c> {
        self.blocks[0]
    }

    pub fn contains(&self, block: Block<'c>) -> bool {
        self.positions.contains_key(&block)
    }

    /// Whether an edge within the loop goes against the order of its blocks. Every cycle has one that does.
    pub fn goes_back(&self, from: Block<'c>, to: Block<'c>) -> bool {
        self.positions[&to] <= self.positions[&from]
    }

    /// Whether the value is an instruction in the loop. Any other is the same in every iteration.
    pub fn defines(&self, value: Value<'c>) -> bool {
        value.block().is_some_and(|block| self.contains(block))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value<'c>> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    /// The one block that leads into the loop, if it leads nowhere else.
    pub fn preheader(&self) -> Option<Block<'c>> {
        only(self.header().predecessors().into_iter().filter(|&from| !self.contains(from)))
            .filter(|from| from.terminator().is(Opcode::Br) && from.successors().len() == 1)
    }

    /// The one block that leads back to the header.
    pub fn latch(&self) -> Option<Block<'c>> {
        only(self.header().predecessors().into_iter().filter(|&from| self.contains(from)))
    }

    /// The edges that leave the loop, with repeats.
    pub fn exit_edges(&self) -> Vec<(Block<'c>, Block<'c>)> {
        let edges =
            self.blocks.iter().flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(to)).collect()
    }

    /// The blocks that those edges lead to, each once.
    pub fn exits(&self) -> Vec<Block<'c>> {
        let mut seen = FxHashSet::default();
        self.exit_edges().into_iter().map(|(_, to)| to).filter(|&to| seen.insert(to)).collect()
    }

    /// Whether the loop has the form that `loop-simplify` and `lcssa` aim for, and may be copied.
    pub fn is_simple(&self) -> bool {
        let plain_branch = |block: &Block<'c>| {
            let opcode = block.terminator().opcode();
            matches!(opcode, Some(Opcode::Br | Opcode::Switch | Opcode::Invoke)) && !block.is_address_taken()
        };
        let dedicated = |exit: Block<'c>| exit.predecessors().into_iter().all(|from| self.contains(from));
        let unique = |at: Value<'c>| {
            at.ty().is_token() || at.is_call() && (at.call_is("noduplicate") || at.call_is("returns_twice"))
        };
        self.preheader().is_some()
            && self.latch().is_some()
            && self.blocks.iter().all(plain_branch)
            && self.exits().into_iter().all(dedicated)
            && !self.instructions().any(unique)
    }
}
