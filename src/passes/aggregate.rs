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

use std::ops::Range;

use super::Unit;
use crate::analysis::access::{Access, Kind};
use crate::analysis::alias;
use crate::analysis::effects::{Effects, call_touches_memory, falls_through};
use crate::analysis::sum::{Sum, Sums};
use crate::analysis::transfer::JOINED;
use crate::ir::{Block, Builder, Module, Opcode, Value};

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
    access: Access<'c>,
    /// Its place in the block.
    position: usize,
    root: Value<'c>,
    base: Sum,
    /// From the base, if the length is a constant.
    bytes: Option<Range<i64>>,
}

impl Footprint<'_> {
    fn may_overlap(&self, other: &Self) -> bool {
        if let (true, Some(a), Some(b)) = (self.base == other.base, &self.bytes, &other.bytes) {
            return a.start < b.end && b.start < a.end;
        }
        let typed = !self.access.is_bulk() && !other.access.is_bulk();
        !(alias::are_distinct(self.root, other.root)
            || typed && alias::types_differ(self.access.instruction, other.access.instruction))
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
    let (mut open, mut closed) = (Vec::<Candidates>::new(), Vec::new());
    let mut groups = Vec::new();
    for (position, instruction) in block.instructions().enumerate() {
        groups.extend(closed.drain(..).flat_map(|candidates: Candidates| split(candidates.members, kind)));
        if position.is_multiple_of(MEMORY_SPAN) {
            sums.forget();
        }
        let access = Access::of(instruction);
        let is_opaque = access.is_none()
            && (instruction.is(Opcode::VAArg) || instruction.is_call() && call_touches_memory(instruction));
        if is_opaque || effects.synchronises(instruction) || !falls_through(instruction) {
            closed.append(&mut open);
        }
        let Some(access) = access else { continue };
        let is_wanted = access.kind == kind && access.is_simple() && access.pointer().is_wide();
        if open.is_empty() && !is_wanted {
            continue;
        }
        for (pointer, writes) in access.effects() {
            let (base, offset) = sums.address(pointer).split_constant();
            let end = access.size(module).and_then(|size| offset.checked_add_unsigned(size));
            let bytes = end.map(|end| offset..end).filter(|_| offset.unsigned_abs() < 1 << 48);
            let this = Footprint { access, position, root: alias::root(pointer), base, bytes };
            let joins = is_wanted
                && !pointer.is_constant()
                && this.bytes.as_ref().is_some_and(|bytes| !bytes.is_empty());
            let is_home = |group: &Candidates<'c>| joins && group.members[0].base == this.base;
            let must_close = |group: &mut Candidates<'c>| {
                let in_the_way = match (kind, is_home(group)) {
                    (Kind::Load, true) => &group.passed[..],
                    (Kind::Store, false) => &group.members[..],
                    _ => &[],
                };
                group.members.len() + group.passed.len() >= MOST_TRACKED
                    || in_the_way.iter().any(|other| other.may_overlap(&this))
            };
            closed.extend(open.extract_if(.., must_close));
            if writes && kind == Kind::Load {
                open.iter_mut().for_each(|group| group.passed.push(this.clone()));
            }
            if let Some(home) = open.iter().position(is_home) {
                open[home].members.push(this);
            } else if joins {
                closed.extend((open.len() == MOST_OPEN_GROUPS).then(|| open.remove(0)));
                open.push(Candidates { members: vec![this], passed: Vec::new() });
            }
        }
    }
    groups.extend(closed.into_iter().chain(open).flat_map(|candidates| split(candidates.members, kind)));
    groups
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
    let is_load = group[0].access.kind == Kind::Load;
    let anchor = if is_load { &group[0] } else { &group[group.len() - 1] };
    let lowest = group.iter().map(|member| member.range().start).min().unwrap_or(0);
    let bytes = group.iter().map(|member| member.range().end - lowest).max().unwrap_or(0);

    // Every pointer is made from the anchor's, which is defined here even if theirs are not.
    let build = Builder::before(unit.module, anchor.access.instruction);
    let start = build.offset(anchor.access.pointer(), lowest - anchor.range().start);
    for member in group {
        let pointer =
            build.element(unit.module.int(8), start, build.word((member.range().start - lowest) as u64));
        unit.report.fate(member.access).group = Some((group.len(), bytes as u64));
        member.access.instruction.set_operand(member.access.pointer_operands()[0], pointer);
    }
    // A marker keeps the place while the members, the anchor too, are moved to it.
    let place = build.freeze(start);
    build.go_before(place);
    group.iter().for_each(|member| build.take(member.access.instruction));
    place.erase();
    group[1..].iter().for_each(|member| member.access.instruction.mark(JOINED));
}
