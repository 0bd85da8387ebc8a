//! The unit that goes to another node: one wide access, or a group that aggregation has joined.
//!
//! In the IR a group is a run of adjacent loads, or of stores. Each points a constant number of bytes from
//! one pointer to the group's lowest byte, and each but the first has the mark [`JOINED`].

use super::access::{Access, Kind};
use crate::ir::{Block, Module, Value};

pub const JOINED: &str = "pgas.joined";

#[derive(Clone, Debug)]
pub struct Transfer<'c> {
    /// In program order.
    pub members: Vec<Access<'c>>,
}

impl<'c> Transfer<'c> {
    /// The transfers in these blocks, in order.
    pub fn all_in(blocks: impl IntoIterator<Item = Block<'c>>) -> Vec<Self> {
        let mut transfers = Vec::<Self>::new();
        for access in blocks.into_iter().flat_map(Block::instructions).filter_map(Access::wide) {
            match transfers.last_mut() {
                Some(group) if access.instruction.is_marked(JOINED) => group.members.push(access),
                _ => transfers.push(Self { members: vec![access] }),
            }
        }
        transfers
    }

    pub fn first(&self) -> Access<'c> {
        self.members[0]
    }

    pub fn kind(&self) -> Kind {
        self.first().kind
    }

    pub fn is_group(&self) -> bool {
        self.members.len() > 1
    }

    /// The pointer to the lowest byte.
    pub fn start(&self) -> Value<'c> {
        if self.is_group() { self.first().pointer().operand(0) } else { self.first().pointer() }
    }

    /// How far from [`Self::start`] a member points.
    pub fn offset(&self, member: Access<'c>) -> u64 {
        if self.is_group() {
            member.pointer().operand(1).as_unsigned().expect("a constant offset")
        } else {
            0
        }
    }

    /// The number of bytes, gaps included. Not for bulk accesses.
    pub fn size(&self, module: &Module<'c>) -> u64 {
        let end = |&member: &Access<'c>| self.offset(member) + member.size(module).expect("a constant size");
        self.members.iter().map(end).max().unwrap_or(0)
    }
}
