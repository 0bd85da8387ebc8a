//! Keeps track of which access in the source each one in the IR came from.
//!
//! LLVM drops the location of an instruction that it moves out of a loop, or merges with another. It does keep
//! an annotation on one that it moves, so each access carries its location in one. Where that is lost too,
//! [`Report`](super::Report) takes the source access that is nearest to a neighbour.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Unit;
use crate::analysis::access::Access;
use crate::analysis::loops::Loops;
use crate::diagnostic::Location;
use crate::ir::{Opcode, Value};

const PREFIX: &[u8] = b"pgas.origin:";
/// How many related instructions to ask for a location.
const MOST_NEIGHBOURS: usize = 16;

fn instructions<'c>(unit: &Unit<'_, 'c>) -> impl Iterator<Item = Value<'c>> + use<'c> {
    unit.module.definitions().into_iter().flat_map(|function| function.instructions())
}

/// Before LLVM optimises anything.
pub fn record(unit: &mut Unit<'_, '_>) {
    let mut loops = FxHashMap::default();
    for access in instructions(unit).filter_map(Access::wide) {
        let Some(at) = access.instruction.location() else { continue };
        let position = format!("{}:{}:", at.line, at.column);
        access.instruction.annotate(&[PREFIX, position.as_bytes(), at.file.as_os_str().as_bytes()].concat());
        let block = access.instruction.parent();
        let function = block.function();
        unit.report.add_source(access, at).was_in_loop = unit.options.remarks
            && loops.entry(function).or_insert_with(|| Loops::of(function)).around(block).is_some();
    }
}

/// After it has: notes the source accesses that can still be told.
pub fn survey(unit: &mut Unit<'_, '_>) {
    for access in instructions(unit).filter_map(Access::wide) {
        if let Some(at) = own_location(access.instruction) {
            unit.report.mark_surviving(access, at);
        }
    }
}

pub fn erase(unit: &mut Unit<'_, '_>) {
    let is_ours = |at: &Value<'_>| at.annotation().is_some_and(|text| text.starts_with(PREFIX));
    instructions(unit).filter(is_ours).for_each(|at| at.unmark("annotation"));
}

fn own_location(value: Value<'_>) -> Option<Location> {
    value.location().or_else(|| {
        let text = value.is_instruction().then(|| value.annotation())??.strip_prefix(PREFIX)?;
        let mut fields = text.splitn(3, |&byte| byte == b':');
        let mut number = || str::from_utf8(fields.next()?).ok()?.parse().ok();
        Some(Location { line: number()?, column: number()?, file: OsStr::from_bytes(fields.next()?).into() })
    })
}

/// Where a value stands in the source, or failing that a neighbour.
pub fn locate(value: Value<'_>) -> Option<Location> {
    own_location(value).or_else(|| {
        // Without `-g` a variable has no line, so that of a use stands in.
        if value.is_constant() {
            return value.users().into_iter().filter(|user| !user.is_global()).filter_map(locate).min();
        }
        let function = value.block()?.function().as_value();
        let following = std::iter::successors(value.next(), |at| at.next()).take(MOST_NEIGHBOURS);
        related(value).into_iter().chain(following).chain([function]).find_map(own_location)
    })
}

/// What uses the result, or for a store what it stores, the nearest first. A pointer says less, since it may
/// have been made anywhere.
fn related(instruction: Value<'_>) -> IndexSet<Value<'_>> {
    let mut found = IndexSet::from([instruction]);
    for index in 0..MOST_NEIGHBOURS {
        let Some(&at) = found.get_index(index) else { break };
        let next = if instruction.is_used() { at.users() } else { at.operands().collect() };
        let is_telling = |next: &Value<'_>| next.is_instruction() && !next.is(Opcode::Alloca);
        found.extend(next.into_iter().filter(is_telling).take(MOST_NEIGHBOURS));
    }
    found
}
