//! The control-flow graph of a function, and dominance in it.
//!
//! Blocks that the entry cannot reach are left out: they dominate nothing and nothing dominates them.

use std::ops::Range;

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

use crate::ir::{Block, Function};

/// A graph of blocks with a root, and its dominator tree.
pub struct Cfg<'c> {
    graph: DiGraph<Block<'c>, ()>,
    nodes: FxHashMap<Block<'c>, NodeIndex>,
    order: Vec<Block<'c>>,
    parents: FxHashMap<Block<'c>, Block<'c>>,
    /// A block's subtree of the dominator tree, as a range of its preorder.
    subtrees: FxHashMap<Block<'c>, Range<usize>>,
}

impl<'c> Cfg<'c> {
    pub fn of(function: Function<'c>) -> Self {
        let edges =
            function.blocks().flat_map(|from| from.successors().into_iter().map(move |to| (from, to)));
        Self::from_edges(function.entry(), edges)
    }

    /// With the edges reversed and an exit for the root, this gives post-dominance.
    pub fn from_edges(root: Block<'c>, edges: impl IntoIterator<Item = (Block<'c>, Block<'c>)>) -> Self {
        let mut graph = DiGraph::new();
        let start = graph.add_node(root);
        let mut nodes = FxHashMap::from_iter([(root, start)]);
        for (from, to) in edges {
            let [from, to] =
                [from, to].map(|block| *nodes.entry(block).or_insert_with(|| graph.add_node(block)));
            graph.add_edge(from, to, ());
        }
        let mut order: Vec<_> =
            DfsPostOrder::new(&graph, start).iter(&graph).map(|node| graph[node]).collect();
        order.reverse();
        let dominators = simple_fast(&graph, start);
        let parents: FxHashMap<_, _> = order
            .iter()
            .filter_map(|block| Some((*block, graph[dominators.immediate_dominator(nodes[block])?])))
            .collect();
        let subtrees = subtrees(&order, &parents);
        Self { graph, nodes, order, parents, subtrees }
    }

    /// The reachable blocks in reverse post-order: each comes after its dominators.
    pub fn order(&self) -> &[Block<'c>] {
        &self.order
    }

    pub fn is_reachable(&self, block: Block<'c>) -> bool {
        self.subtrees.contains_key(&block)
    }

    pub fn predecessors(&self, block: Block<'c>) -> impl Iterator<Item = Block<'c>> {
        let all = self.graph.neighbors_directed(self.nodes[&block], petgraph::Incoming);
        all.map(|node| self.graph[node]).filter(|&block| self.is_reachable(block))
    }

    pub fn immediate_dominator(&self, block: Block<'c>) -> Option<Block<'c>> {
        self.parents.get(&block).copied()
    }

    /// Whether every path from the root to `below` passes `above`. A block dominates itself.
    pub fn dominates(&self, above: Block<'c>, below: Block<'c>) -> bool {
        match (self.subtrees.get(&above), self.subtrees.get(&below)) {
            (Some(above), Some(below)) => above.contains(&below.start),
            _ => false,
        }
    }
}

/// A block comes after its dominator in `order`, so one sweep sizes the subtrees and another places them.
fn subtrees<'c>(
    order: &[Block<'c>],
    parents: &FxHashMap<Block<'c>, Block<'c>>,
) -> FxHashMap<Block<'c>, Range<usize>> {
    let mut sizes: FxHashMap<_, usize> = order.iter().map(|&block| (block, 1)).collect();
    for block in order[1..].iter().rev() {
        *sizes.entry(parents[block]).or_default() += sizes[block];
    }
    let root = order[0];
    let mut subtrees = FxHashMap::from_iter([(root, 0..sizes[&root])]);
    // Where each block's next child goes.
    let mut free = FxHashMap::from_iter([(root, 1)]);
    for block in &order[1..] {
        let first = free[&parents[block]];
        free.extend([(parents[block], first + sizes[block]), (*block, first + 1)]);
        subtrees.insert(*block, first..first + sizes[block]);
    }
    subtrees
}
