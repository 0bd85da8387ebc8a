//! Copies a loop.

use rustc_hash::FxHashMap;

use crate::analysis::loops::Loop;
use crate::ir::{Block, Builder, Module, Opcode, Value};

pub struct LoopCopy<'c> {
    pub body: Loop<'c>,
    values: FxHashMap<Value<'c>, Value<'c>>,
    blocks: FxHashMap<Block<'c>, Block<'c>>,
}

impl<'c> LoopCopy<'c> {
    /// The caller ends `preheader` with a jump to the copy's header. The copy leaves to the same blocks as
    /// the original, whose phis do not know of it until [`Self::join_exits`]. It has no debug records.
    pub fn new(module: &Module<'c>, original: &Loop<'c>, preheader: Block<'c>) -> Self {
        let copies: Vec<_> = original.blocks.iter().map(|_| original.header().new_before()).collect();
        let blocks: FxHashMap<_, _> = original.blocks.iter().copied().zip(copies.iter().copied()).collect();
        let mut values = FxHashMap::default();
        for (&block, &copy) in original.blocks.iter().zip(&copies) {
            let build = Builder::at_end(module, copy);
            for at in block.instructions() {
                values.insert(at, if at.is(Opcode::Phi) { build.phi(at.ty(), &[]) } else { build.copy(at) });
            }
        }
        let copy = Self { body: Loop::from_blocks(copies), values, blocks };
        for at in original.instructions() {
            if at.is(Opcode::Phi) {
                copy.fill_phi(at, original, preheader);
                continue;
            }
            for (index, operand) in at.operands().enumerate() {
                if original.defines(operand) {
                    copy.value(at).set_operand(index, copy.value(operand));
                }
            }
        }
        for block in &copy.body.blocks {
            block.terminator().redirect(|to| copy.block(to));
        }
        copy
    }

    fn fill_phi(&self, phi: Value<'c>, original: &Loop<'c>, preheader: Block<'c>) {
        for (value, from) in phi.incoming() {
            // An unreachable block may lead into the middle of the loop, and has no copy.
            let entry = (phi.parent() == original.header()).then_some(preheader);
            if let Some(from) = self.blocks.get(&from).copied().or(entry) {
                self.value(phi).add_incoming(self.value(value), from);
            }
        }
    }

    /// Makes a copy that runs in place of a simple loop unless `condition`, which is built before it, holds.
    pub fn unless(
        module: &Module<'c>,
        original: &Loop<'c>,
        condition: impl FnOnce(&Builder<'_, 'c>) -> Value<'c>,
    ) -> Self {
        let preheader = original.preheader().expect("the loop is simple");
        let build = Builder::cut_before(module, preheader.terminator());
        let (holds, otherwise) = (condition(&build), preheader.new_before());
        let copy = Self::new(module, original, otherwise);
        copy.join_exits(original, |from| copy.block(from));
        build.branch(holds, preheader, otherwise);
        build.enter(otherwise);
        build.jump(copy.body.header());
        copy
    }

    /// The copy of a value in the loop; any other value itself.
    pub fn value(&self, original: Value<'c>) -> Value<'c> {
        self.values.get(&original).copied().unwrap_or(original)
    }

    pub fn block(&self, original: Block<'c>) -> Block<'c> {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    /// Gives the phis after the loop the copy's values. In LCSSA form nothing else uses the loop's values.
    /// `leaving` maps a block of the original to the one by which the copy leaves in its place.
    pub fn join_exits(&self, original: &Loop<'c>, leaving: impl Fn(Block<'c>) -> Block<'c>) {
        for phi in original.exits().into_iter().flat_map(Block::phis) {
            for (value, from) in phi.incoming().into_iter().filter(|&(_, from)| original.contains(from)) {
                phi.add_incoming(self.value(value), leaving(from));
            }
        }
    }
}
