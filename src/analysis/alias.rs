//! Which object a pointer points into, and when two accesses cannot overlap.
//!
//! Only what is certain from the IR: distinct objects, and the types that clang recorded. A plain pointer
//! may be a cast of a wide one, so the address space proves nothing.

use rustc_hash::FxHashSet;

use super::access::Access;
use super::loops::Loop;
use crate::ir::{Opcode, Place, Value};

/// These keep a long chain of increments, or a web of phis, from taking quadratic time.
const MOST_INDEXINGS: usize = 32;
const MOST_MERGES: usize = 64;

/// The pointer that `pointer` was computed from by indexing alone.
pub fn root(mut pointer: Value<'_>) -> Value<'_> {
    for _ in 0..MOST_INDEXINGS {
        if !pointer.is(Opcode::GetElementPtr) || !pointer.operand(0).ty().is_pointer() {
            break;
        }
        pointer = pointer.operand(0);
    }
    pointer
}

/// The pointers from before the loop that `pointer` is derived from, by indexing, phis and selects in the
/// loop. `None` if it may also come from anything else, such as a load.
pub fn bases<'c>(pointer: Value<'c>, body: &Loop<'c>) -> Option<Vec<Value<'c>>> {
    let (mut bases, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![pointer]);
    while let Some(at) = pending.pop() {
        let at = root(at);
        if !seen.insert(at) {
            continue;
        }
        match at.opcode() {
            _ if seen.len() > MOST_MERGES => return None,
            _ if !body.defines(at) => bases.push(at),
            Some(Opcode::Phi) => pending.extend(at.operands()),
            Some(Opcode::Select) => pending.extend(at.operands().skip(1)),
            _ => return None,
        }
    }
    Some(bases)
}

/// The one such pointer, if there is only one.
pub fn base<'c>(pointer: Value<'c>, body: &Loop<'c>) -> Option<Value<'c>> {
    bases(pointer, body).filter(|bases| bases.len() == 1).map(|bases| bases[0])
}

/// Whether the root is a plain object of its own: a variable, or fresh from `malloc`.
pub fn is_private_object(root: Value<'_>) -> bool {
    let is_fresh = || {
        let returns_fresh = |on: Value<'_>| on.has_attribute(Place::Result, "noalias");
        root.is_call()
            && (returns_fresh(root) || root.callee().is_some_and(|callee| returns_fresh(callee.as_value())))
    };
    !root.is_wide() && (root.is(Opcode::Alloca) || root.is_global_variable() || is_fresh())
}

/// Each call of an allocator gives an object that no other call's result overlaps while both are live.
fn is_object(root: Value<'_>) -> bool {
    is_private_object(root) || root.calls("pgas_all_alloc") || root.calls("pgas_alloc")
}

/// What an access touches through one of its pointers.
#[derive(Clone, Copy)]
pub struct Target<'c> {
    pub access: Access<'c>,
    root: Value<'c>,
}

impl<'c> Target<'c> {
    /// For a copy, its destination.
    pub fn of(access: Access<'c>) -> Self {
        Self::through(access, access.pointer())
    }

    pub fn through(access: Access<'c>, pointer: Value<'c>) -> Self {
        Self { access, root: root(pointer) }
    }

    /// Whether the two certainly share no byte.
    pub fn is_apart_from(self, other: Self) -> bool {
        let are_typed = !self.access.is_bulk() && !other.access.is_bulk();
        are_distinct(self.root, other.root)
            || are_typed && types_differ(self.access.instruction, other.access.instruction)
    }
}

/// Whether two roots are certainly different objects.
fn are_distinct<'c>(a: Value<'c>, b: Value<'c>) -> bool {
    let is_restrict = |root: Value<'c>| {
        root.argument_of().is_some_and(|(function, index)| {
            function.as_value().has_attribute(Place::Parameter(index), "noalias")
        })
    };
    // An argument was there before anything that the function allocates.
    let is_new = |root: Value<'c>| is_object(root) && root.is_instruction();
    let apart = |a: Value<'c>, b: Value<'c>| {
        is_object(a) && is_object(b)
            || b.is_argument() && is_new(a)
            || is_restrict(a) && (b.is_argument() || is_object(b))
    };
    a != b && (apart(a, b) || apart(b, a))
}

/// The scalar type that clang's type-based alias information gives an access, then its ancestors.
fn lineage(access: Value<'_>) -> Vec<Value<'_>> {
    let has_parent = |node: &Value<'_>| node.node_operands().get(1).is_some_and(Option::is_some);
    let mut lineage: Vec<_> = access.metadata("tbaa").into_iter().collect();
    while let Some(node) = lineage.last().copied().filter(has_parent) {
        let operands = node.node_operands();
        // A scalar type is a name, a parent and an offset. Anything longer is a struct or a newer format.
        if lineage.len() > 1 && operands.len() > 3 {
            return Vec::new();
        }
        lineage.extend(operands[1]);
    }
    lineage.into_iter().skip(1).collect()
}

/// Whether C's rules on types forbid two loads or stores to overlap.
fn types_differ<'c>(a: Value<'c>, b: Value<'c>) -> bool {
    let (a, b) = (lineage(a), lineage(b));
    !a.is_empty() && a.last() == b.last() && !a.contains(&b[0]) && !b.contains(&a[0])
}

/// The struct type of which an access is to a member, and that member's offset, as clang recorded them.
pub fn member_of(access: Value<'_>) -> Option<(Value<'_>, i64)> {
    let [Some(record), Some(scalar), Some(offset), ..] = access.metadata("tbaa")?.node_operands()[..] else {
        return None;
    };
    (record != scalar).then_some((record, offset.as_signed()?))
}
