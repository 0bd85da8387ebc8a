//! Which parameters can be promoted.
//!
//! All uses of the pointer are plain loads at constant offsets. On no path from the entry to one of them may
//! anything write its bytes or synchronise, so it reads the same at the entry. And it is certain to run, or
//! lies between bytes that are certain to be read and so in their object, where a spare read does no harm.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::access::Access;
use crate::analysis::alias::Target;
use crate::analysis::cfg::Cfg;
use crate::analysis::effects::{Effects, call_touches_memory, falls_through};
use crate::analysis::sum::Sums;
use crate::ir::{Block, Function, Linkage, Memory, Module, Opcode, Place, Value};
use crate::passes::aggregate::MOST_GAP;

/// This many fields of a parameter are worth passing wherever they lie.
const MOST_SCATTERED: usize = 3;
/// And this many if they come in one get. x86-64 passes 14 values in registers.
const MOST_FIELDS: usize = 14;
/// Caps the walks through the function, of which there is one for each load.
const MOST_USES: usize = 64;
/// A wider value is passed differently by functions that are compiled for different processors.
const MOST_FIELD_BYTES: u64 = 16;

pub struct Field<'c> {
    pub parameter: usize,
    pub offset: i64,
    pub alignment: u64,
    /// They all have one type.
    pub loads: Vec<Value<'c>>,
}

pub struct Plan<'c> {
    pub fields: Vec<Field<'c>>,
    /// The `getelementptr`s that lead to the loads, each after its operand.
    pub addresses: Vec<Value<'c>>,
    pub calls: Vec<Value<'c>>,
}

pub fn plan<'c>(module: &Module<'c>, effects: &Effects<'c>, function: Function<'c>) -> Option<Plan<'c>> {
    let calls: Vec<_> = function.calls().into_iter().filter(|call| call.is_plain_call()).collect();
    if calls.is_empty() || !can_move(module, function) {
        return None;
    }
    let mut plan = Plan { fields: Vec::new(), addresses: Vec::new(), calls };
    let mut paths = None;
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        let Some((mut fields, addresses)) = fields_of(module, parameter, index) else { continue };
        let paths = paths.get_or_insert_with(|| Paths::of(function));
        if is_worthwhile(module, &fields) && can_load_at_entry(module, effects, paths, &mut fields) {
            plan.fields.extend(fields);
            plan.addresses.extend(addresses);
        }
    }
    (!plan.fields.is_empty()).then_some(plan)
}

/// Whether the body is the one that its callers run, and would do the same in another function.
fn can_move<'c>(module: &Module<'c>, function: Function<'c>) -> bool {
    let value = function.as_value();
    let is_final = match value.linkage() {
        Linkage::LLVMExternalLinkage => !module.has_flag("SemanticInterposition"),
        Linkage::LLVMLinkOnceODRLinkage | Linkage::LLVMWeakODRLinkage => true,
        _ => value.is_local(),
    };
    let sees_its_frame = |at: Value<'c>| {
        at.is_must_tail_call()
            || ["llvm.returnaddress", "llvm.frameaddress", "llvm.addressofreturnaddress"]
                .iter()
                .any(|name| at.calls(name))
    };
    is_final
        && !function.is_variadic()
        && !["naked", "optnone", "returns_twice", "presplitcoroutine"]
            .iter()
            .any(|name| value.has_attribute(Place::Function, name))
        && !function.blocks().any(Block::is_address_taken)
        && !function.instructions().any(sees_its_frame)
}

/// The fields by offset, and the addresses, if the parameter is used for nothing else.
fn fields_of<'c>(
    module: &Module<'c>,
    pointer: Value<'c>,
    parameter: usize,
) -> Option<(Vec<Field<'c>>, Vec<Value<'c>>)> {
    let mut pending = pointer.is_wide().then(|| pointer.users())?;
    let mut sums = Sums::new(module);
    let mut fields = Vec::<Field>::new();
    let mut addresses = Vec::new();
    for _ in 0..MOST_USES {
        let Some(user) = pending.pop() else { break };
        if user.is(Opcode::GetElementPtr) && user.is_wide() {
            addresses.push(user);
            pending.extend(user.users());
            continue;
        }
        let access = Access::of(user).filter(|access| access.is_simple() && !access.writes())?;
        let ty = user.ty();
        if ty.is_struct() || ty.is_array() || module.store_size(ty) > MOST_FIELD_BYTES {
            return None;
        }
        // The limit keeps the arithmetic on ranges from overflowing.
        let offset =
            sums.distance(pointer, access.pointer()).filter(|&offset| i32::try_from(offset).is_ok())?;
        match fields.iter_mut().find(|field| field.offset == offset && field.loads[0].ty() == ty) {
            Some(field) => field.loads.push(user),
            None => fields.push(Field { parameter, offset, alignment: 1, loads: vec![user] }),
        }
    }
    fields.sort_by_key(|field| field.offset);
    (pending.is_empty() && !fields.is_empty()).then_some((fields, addresses))
}

fn bytes<'c>(module: &Module<'c>, field: &Field<'c>) -> Range<i64> {
    field.offset..field.offset + module.store_size(field.loads[0].ty()) as i64
}

fn is_worthwhile<'c>(module: &Module<'c>, fields: &[Field<'c>]) -> bool {
    let is_near = |pair: &[Field<'c>]| pair[1].offset <= bytes(module, &pair[0]).end + MOST_GAP;
    fields.len() <= MOST_SCATTERED || fields.len() <= MOST_FIELDS && fields.windows(2).all(is_near)
}

/// Also gives each field the alignment that is known at the entry.
fn can_load_at_entry<'c>(
    module: &Module<'c>,
    effects: &Effects<'c>,
    paths: &Paths<'c>,
    fields: &mut [Field<'c>],
) -> bool {
    let mut known: Option<Range<i64>> = None;
    for field in &mut *fields {
        let here = bytes(module, field);
        for &load in &field.loads {
            let read = Target::of(Access::of(load).expect("a load"));
            if paths.before(load, true).any(|at| effects.synchronises(at) || may_write(at, read)) {
                return false;
            }
            if paths.is_certain(load) {
                field.alignment = field.alignment.max(load.alignment());
                known = Some(known.map_or(here.clone(), |known| known.start..known.end.max(here.end)));
            }
        }
    }
    let is_known =
        |bytes: Range<i64>| known.as_ref().is_some_and(|k| k.start <= bytes.start && bytes.end <= k.end);
    fields.iter().all(|field| is_known(bytes(module, field)))
}

/// Whether an instruction may write what a load reads.
fn may_write<'c>(instruction: Value<'c>, read: Target<'c>) -> bool {
    if let Some(access) = Access::of(instruction) {
        return access.writes() && !Target::of(access).is_apart_from(read);
    }
    if !instruction.is_call() {
        return instruction.is(Opcode::VAArg);
    }
    let only_reads =
        instruction.callee().is_some_and(|callee| callee.as_value().memory().is_within(Memory::READS_ANY));
    call_touches_memory(instruction) && !instruction.calls("llvm.lifetime") && !only_reads
}

/// The ways from a function's entry to its instructions.
struct Paths<'c> {
    cfg: Cfg<'c>,
    /// Each reachable block's place in reverse post-order. Every cycle has an edge that goes back in it.
    places: FxHashMap<Block<'c>, usize>,
}

impl<'c> Paths<'c> {
    fn of(function: Function<'c>) -> Self {
        let cfg = Cfg::of(function);
        Self { places: cfg.order().iter().enumerate().map(|(at, &block)| (block, at)).collect(), cfg }
    }

    /// The blocks that may run before `target` first does or, with `repeats`, before any time that it does.
    fn blocks_before(&self, target: Block<'c>, repeats: bool) -> FxHashSet<Block<'c>> {
        let mut found = FxHashSet::default();
        let mut pending: Vec<_> = self.cfg.is_reachable(target).then_some(target).into_iter().collect();
        while let Some(block) = pending.pop() {
            let is_first_time = |from: Block<'c>| !self.cfg.dominates(target, from);
            pending.extend(
                self.cfg
                    .predecessors(block)
                    .filter(|&from| (repeats || is_first_time(from)) && found.insert(from)),
            );
        }
        found
    }

    /// The same for instructions, in no order.
    fn before(&self, target: Value<'c>, repeats: bool) -> impl Iterator<Item = Value<'c>> {
        let blocks = self.blocks_before(target.parent(), repeats);
        let above = target.parent().instructions().take_while(move |&at| at != target);
        blocks.into_iter().flat_map(Block::instructions).chain(above)
    }

    /// Whether every call of the function gets to `target`: no branch, loop or call can keep it away.
    fn is_certain(&self, target: Value<'c>) -> bool {
        let blocks = self.blocks_before(target.parent(), false);
        let leads_on = |from: &Block<'c>| {
            let is_closer = |to: Block<'c>| blocks.contains(&to) && self.places[&to] > self.places[from];
            from.successors().into_iter().all(|to| to == target.parent() || is_closer(to))
        };
        self.cfg.is_reachable(target.parent())
            && blocks.iter().all(leads_on)
            && self.before(target, false).all(falls_through)
    }
}
