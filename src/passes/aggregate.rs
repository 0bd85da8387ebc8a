//! Joins neighbouring wide loads, or stores, into one [transfer](crate::analysis::transfer).
//!
//! ```text
//! x = p->x;  s = q->n;  y = p->y;    →    {x, y} = one get of p->x .. p->y;  s = q->n;
//! ```
//!
//! Within a block, loads move up to the first of their group and stores down to the last, in their order.
//! Neither passes an access that may overlap it (unless both only read), anything that may synchronise, or a
//! call that may not return. So each reads or leaves the same bytes, and is made only if the program would
//! make it. A gap between two loads lies in their object and is read for nothing; a gap is never written.
//! Loads and stores are planned and moved in separate rounds, since each plan takes the others to stay put.

use std::ops::{Range, RangeBounds};

use pgas_abi::OFFSET_BITS;

use super::Unit;
use crate::analysis::access::{Access, Kind};
use crate::analysis::alias::Target;
use crate::analysis::effects::{Effects, call_touches_memory, falls_through};
use crate::analysis::sum::{Sum, Sums};
use crate::analysis::transfer::JOINED;
use crate::ir::{Block, Builder, Module, Opcode};

/// Reading this many spare bytes costs far less than a message.
pub const MOST_GAP: i64 = 64;
/// The size of a group's stack buffer.
const MOST_BYTES: i64 = 1024;
/// These two caps keep the scan of a block linear.
const MOST_OPEN_GROUPS: usize = 16;
const MOST_TRACKED: usize = 128;
/// Addresses are remembered for this many instructions, which keeps the table in the processor's cache.
const MEMORY_SPAN: usize = 4096;

/// The bytes that an access touches through one pointer.
#[derive(Clone)]
struct Footprint<'c> {
    target: Target<'c>,
    /// Its place in the block.
    position: usize,
    base: Sum,
    /// From the base, if the length is a constant.
    bytes: Option<Range<i64>>,
}

impl Footprint<'_> {
    fn may_overlap(&self, other: &Self) -> bool {
        if let (true, Some(a), Some(b)) = (self.base == other.base, &self.bytes, &other.bytes) {
            return a.start < b.end && b.start < a.end;
        }
        !self.target.is_apart_from(other.target)
    }

    fn range(&self) -> Range<i64> {
        self.bytes.clone().expect("a member has a constant size")
    }
}

/// Accesses with one base that may all move to one place.
struct Candidates<'c> {
    members: Vec<Footprint<'c>>,
    /// The writes that a later load would have to pass.
    passed: Vec<Footprint<'c>>,
}

pub fn run(unit: &mut Unit<'_, '_>) {
    let effects = Effects::of(unit.module);
    for function in unit.module.definitions() {
        for kind in [Kind::Load, Kind::Store] {
            let mut sums = Sums::new(unit.module);
            let groups: Vec<_> = function
                .blocks()
                .flat_map(|block| plan(unit.module, &effects, &mut sums, block, kind))
                .collect();
            for group in groups {
                apply(unit, &group);
            }
        }
    }
}

/// The groups of that kind in a block, each in program order.
fn plan<'c>(
    module: &Module<'c>,
    effects: &Effects<'c>,
    sums: &mut Sums<'_, 'c>,
    block: Block<'c>,
    kind: Kind,
) -> Vec<Vec<Footprint<'c>>> {
    let mut scan = Scan { kind, open: Vec::new(), groups: Vec::new() };
    for (position, instruction) in block.instructions().enumerate() {
        if position.is_multiple_of(MEMORY_SPAN) {
            sums.forget();
        }
        let access = Access::of(instruction);
        let is_opaque = access.is_none()
            && (instruction.is(Opcode::VAArg) || instruction.is_call() && call_touches_memory(instruction));
        if is_opaque || effects.synchronises(instruction) || !falls_through(instruction) {
            scan.close(.., |_| true);
        }
        let Some(access) = access else { continue };
        let is_wanted = access.kind == kind && access.is_simple() && access.pointer().is_wide();
        if scan.open.is_empty() && !is_wanted {
            continue;
        }
        for (pointer, writes) in access.effects() {
            let (base, offset) = sums.address(pointer).split_constant();
            let end = access.size(module).and_then(|size| offset.checked_add_unsigned(size));
            // No object is larger than a segment, and within one the arithmetic on ranges cannot overflow.
            let bytes = end.map(|end| offset..end).filter(|_| offset.unsigned_abs() < 1 << OFFSET_BITS);
            let joins =
                is_wanted && !pointer.is_constant() && bytes.as_ref().is_some_and(|bytes| !bytes.is_empty());
            scan.meet(
                Footprint { target: Target::through(access, pointer), position, base, bytes },
                writes,
                joins,
            );
        }
    }
    scan.close(.., |_| true);
    scan.groups
}

/// The state of a walk down a block.
struct Scan<'c> {
    kind: Kind,
    /// Those that may still grow, the oldest first.
    open: Vec<Candidates<'c>>,
    groups: Vec<Vec<Footprint<'c>>>,
}

impl<'c> Scan<'c> {
    fn close(&mut self, among: impl RangeBounds<usize>, chosen: impl FnMut(&mut Candidates<'c>) -> bool) {
        let closed = self.open.extract_if(among, chosen);
        self.groups.extend(closed.flat_map(|candidates| split(candidates.members, self.kind)));
    }

    /// Closes the candidates that cannot move past the footprint. If it `joins`, it then becomes one itself.
    fn meet(&mut self, this: Footprint<'c>, writes: bool, joins: bool) {
        let kind = self.kind;
        let is_home = |group: &Candidates<'c>| joins && group.members[0].base == this.base;
        self.close(.., |group| {
            let in_the_way = match (kind, is_home(group)) {
                // This load would move up past those writes.
                (Kind::Load, true) => &group.passed[..],
                // Those stores would move down past this access.
                (Kind::Store, false) => &group.members[..],
                _ => &[],
            };
            group.members.len() + group.passed.len() >= MOST_TRACKED
                || in_the_way.iter().any(|other| other.may_overlap(&this))
        });
        if writes && kind == Kind::Load {
            self.open.iter_mut().for_each(|group| group.passed.push(this.clone()));
        }
        if let Some(home) = self.open.iter().position(is_home) {
            self.open[home].members.push(this);
        } else if joins {
            if self.open.len() == MOST_OPEN_GROUPS {
                self.close(..1, |_| true);
            }
            self.open.push(Candidates { members: vec![this], passed: Vec::new() });
        }
    }
}

/// Cuts candidates where they are too far apart.
fn split(mut members: Vec<Footprint<'_>>, kind: Kind) -> Vec<Vec<Footprint<'_>>> {
    members.sort_by_key(|member| member.range().start);
    let gap = if kind == Kind::Load { MOST_GAP } else { 0 };
    let (mut groups, mut span) = (Vec::<Vec<Footprint>>::new(), 0..0);
    for member in members {
        let Range { start, end } = member.range();
        // Stores that overlap stay together however long the group gets, or they could change places.
        let fits = end - span.start <= MOST_BYTES || kind == Kind::Store && start < span.end;
        match groups.last_mut() {
            Some(group) if start <= span.end + gap && fits => {
                span.end = span.end.max(end);
                group.push(member);
            }
            _ => {
                span = start..end;
                groups.push(vec![member]);
            }
        }
    }
    groups.retain(|group| group.len() > 1);
    groups.iter_mut().for_each(|group| group.sort_by_key(|member| member.position));
    groups
}

fn apply<'c>(unit: &mut Unit<'_, 'c>, group: &[Footprint<'c>]) {
    let is_load = group[0].target.access.kind == Kind::Load;
    let anchor = if is_load { &group[0] } else { &group[group.len() - 1] };
    let lowest = group.iter().map(|member| member.range().start).min().unwrap_or(0);
    let bytes = group.iter().map(|member| member.range().end - lowest).max().unwrap_or(0);

    // Every pointer is made from the anchor's, which is defined here even if theirs are not.
    let build = Builder::before(unit.module, anchor.target.access.instruction);
    let start = build.offset(anchor.target.access.pointer(), lowest - anchor.range().start);
    for member in group {
        let pointer =
            build.element(unit.module.int(8), start, build.word((member.range().start - lowest) as u64));
        unit.report.fate(member.target.access).group = Some((group.len(), bytes as u64));
        member.target.access.instruction.set_operand(member.target.access.pointer_operands()[0], pointer);
    }
    // A marker keeps the place while the members, the anchor too, are moved to it.
    let place = build.freeze(start);
    build.go_before(place);
    group.iter().for_each(|member| build.take(member.target.access.instruction));
    place.erase();
    group[1..].iter().for_each(|member| member.target.access.instruction.mark(JOINED));
}
