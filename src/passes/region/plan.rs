//! Decides how each access of a region finds its bytes. Nothing here changes the IR.

use std::rc::Rc;

use pgas_abi::AtomicOp;
use pgas_abi::region::{self, MOST_SLOT_BYTES, Role, SMALL_OPERAND, SlotPlan};
use rustc_hash::{FxHashMap, FxHashSet};

use super::explain;
use super::hints::{self, Hint};
use super::strips::{self, Strip};
use crate::analysis::access::{Access, Kind};
use crate::analysis::alias;
use crate::analysis::effects::{Effects, call_touches_memory};
use crate::analysis::induction::{Induction, is_regular};
use crate::analysis::loops::{Loop, LoopId, Loops};
use crate::analysis::regions::may_wait;
use crate::analysis::slice::{Nest, Slice, Unforeseeable};
use crate::analysis::sum::Sums;
use crate::analysis::transfer::Transfer;
use crate::ir::{Module, Value};
use crate::options::{Optimisation, Options};
use crate::passes::lower::{atomic_op, refusal};
use crate::passes::report::Route;

/// A region with more transfers is generated code: its accesses go through the runtime's cache alone.
const MOST_SLOTS: usize = 256;
/// Each has a copy of its address computation, and a queue.
const MOST_QUEUES: usize = 16;

pub struct Plan<'l, 'c> {
    pub body: &'l Loop<'c>,
    id: LoopId,
    /// The frame has a slot for each of these, and then one for each lane of each strip.
    pub slots: Vec<Slot<'l, 'c>>,
    pub strips: Vec<Strip<'l, 'c>>,
    /// How each transfer goes, whether it has a slot or not.
    pub routes: Vec<(Transfer<'c>, Route)>,
    /// The flags of a [`region::Plan`].
    pub flags: u32,
    pub pauses: Vec<Value<'c>>,
    /// Relaxed atomics on which the loop may wait while it has writes in its buffers, or a snapshot.
    pub waits: Vec<Value<'c>>,
    pub calls: Vec<Value<'c>>,
    /// Accesses that nearly always run in a strip.
    pub rare: Vec<Value<'c>>,
}

pub struct Slot<'l, 'c> {
    pub transfer: Transfer<'c>,
    pub role: Role,
    /// The flags of a [`SlotPlan`].
    pub flags: u32,
    pub base: Option<Value<'c>>,
    pub hint: Option<Hint<'l, 'c>>,
    /// For a gather or a fetch.
    pub slice: Option<Slice<'l, 'c>>,
}

impl Slot<'_, '_> {
    pub fn has_window(&self) -> bool {
        self.base.is_some() && self.role != Role::Other
    }
}

/// What an update adds to its element, if that is a constant that suits a tally.
pub fn small_addend<'c>(module: &Module<'c>, update: Access<'c>) -> Option<i64> {
    let operand = update.value()?.as_signed().filter(|operand| operand.unsigned_abs() <= SMALL_OPERAND)?;
    match atomic_op(module, update)? {
        AtomicOp::Add => Some(operand),
        AtomicOp::Sub => Some(-operand),
        _ => None,
    }
}

pub struct Planner<'l, 'm, 'c> {
    module: &'m Module<'c>,
    options: &'m Options,
    effects: &'l Effects<'c>,
    loops: &'l Loops<'c>,
    sums: Sums<'m, 'c>,
    nests: FxHashMap<LoopId, Rc<Nest<'l, 'c>>>,
}

impl<'l, 'm, 'c> Planner<'l, 'm, 'c> {
    pub fn new(
        module: &'m Module<'c>,
        options: &'m Options,
        effects: &'l Effects<'c>,
        loops: &'l Loops<'c>,
    ) -> Self {
        Self { module, options, effects, loops, sums: Sums::new(module), nests: FxHashMap::default() }
    }

    /// `None` if the optimisations that are on have nothing to do in the loop.
    pub fn plan(&mut self, id: LoopId, pauses: Vec<Value<'c>>) -> Option<Plan<'l, 'c>> {
        let (body, caches) = (&self.loops[id], self.options.runs(Optimisation::Cache));
        let mut transfers = Transfer::all_in(body.blocks.iter().copied());
        transfers.retain(|transfer| {
            self.effects.is_wide(transfer.first().instruction)
                && !pauses.contains(&transfer.first().instruction)
        });
        let is_small = transfers.len() <= MOST_SLOTS;
        let mut plan = Plan {
            body,
            id,
            slots: Vec::new(),
            strips: Vec::new(),
            routes: Vec::new(),
            rare: Vec::new(),
            flags: if caches { region::Plan::CACHES } else { 0 },
            waits: body.instructions().filter(|&at| may_wait(self.effects, at)).collect(),
            calls: body.instructions().filter(|&at| at.is_call() && Access::of(at).is_none()).collect(),
            pauses,
        };
        if is_small && self.options.runs(Optimisation::Bulk) {
            let leaves = self
                .loops
                .nest(id)
                .into_iter()
                .map(|id| &self.loops[id])
                .filter(|inner| inner.children.is_empty());
            plan.strips = leaves
                .filter_map(|leaf| strips::plan(self.module, self.effects, self.loops, &mut self.sums, leaf))
                .collect();
        }
        for transfer in transfers {
            let route = if is_small { self.assign(&mut plan, &transfer) } else { Route::Cached(None) };
            plan.routes.push((
                transfer,
                if !caches && matches!(route, Route::Cached(_)) { Route::Single } else { route },
            ));
        }
        self.summarise(&mut plan);
        plan.mark_what_feeds_fetches();
        plan.drop_harmless_waits();
        (caches || plan.routes.iter().any(|(_, route)| *route >= Route::Batched)).then_some(plan)
    }

    /// Gives the transfer a slot, if one is of any use.
    fn assign(&mut self, plan: &mut Plan<'l, 'c>, transfer: &Transfer<'c>) -> Route {
        let (access, body) = (transfer.first(), plan.body);
        if access.is_bulk() {
            for (pointer, writes) in access.effects().filter(|(pointer, _)| pointer.is_wide()) {
                plan.add(transfer, Role::Other, alias::base(pointer, body), writes, None);
            }
            return Route::Cached(None);
        }
        let base = alias::base(transfer.start(), body);
        let around: Vec<_> =
            self.loops.chain(plan.id, access.instruction.parent()).map(|id| &self.loops[id]).collect();
        let is_regular = self.is_regular(&around, transfer);
        let strip = plan.strips.iter().position(|strip| strip.body.defines(access.instruction));
        if is_regular && strip.is_some_and(|strip| plan.strips[strip].is_steady) {
            plan.rare.push(access.instruction);
            plan.add(transfer, Role::Other, base, access.writes(), None);
            return Route::Bulk;
        }
        let (role, route, slice) = self.choose(plan, transfer, base.is_some(), is_regular);
        let innermost = around[around.len() - 1];
        let hint = (route == Route::Batched && base.is_some())
            .then(|| self.hint(plan, innermost, transfer))
            .flatten();
        // A loop that reads one place again and again is a wait, and must see each change promptly.
        let roams = base.is_some() && !is_regular && innermost.defines(transfer.start());
        let flags = match role {
            Role::Gather if access.is_atomic() && roams => SlotPlan::TAKES_SNAPSHOT,
            Role::Update if small_addend(self.module, access).is_some() => SlotPlan::TALLIES,
            _ => 0,
        };
        if let Some(slot) = plan.add(transfer, role, base, access.writes(), slice) {
            slot.flags |= flags | strip.map_or(0, |_| SlotPlan::HAS_LANE);
            slot.hint = hint;
        }
        let Some(strip) = strip else { return route };
        if role == Role::Gather {
            plan.strips[strip].can_gather(access);
        }
        Route::Bulk
    }

    /// A jump that comes only once in two long loops, such as to another plane, is not worth batching.
    fn is_regular(&mut self, around: &[&Loop<'c>], transfer: &Transfer<'c>) -> bool {
        let mut long =
            around.iter().rev().filter(|body| Induction { sums: &mut self.sums, body }.may_be_long());
        let near = long.nth(1).unwrap_or(&around[0]);
        is_regular(self.loops, &mut self.sums, near, transfer.start())
    }

    /// The best way for a transfer outside any strip.
    fn choose(
        &mut self,
        plan: &Plan<'l, 'c>,
        transfer: &Transfer<'c>,
        has_base: bool,
        is_regular: bool,
    ) -> (Role, Route, Option<Slice<'l, 'c>>) {
        let access = transfer.first();
        let fits = (1..=MOST_SLOT_BYTES).contains(&transfer.size(self.module))
            && refusal(self.module, access).is_none();
        let may_batch = fits && self.options.runs(Optimisation::Batch);
        let may_queue =
            may_batch && plan.slots.iter().filter(|slot| slot.slice.is_some()).count() < MOST_QUEUES;
        let is_wait = plan.waits.contains(&access.instruction);
        let queued = match access.kind {
            Kind::Load if may_queue && (!is_regular || is_wait && plan.body.defines(transfer.start())) => {
                Some((Role::Gather, self.slice(plan, transfer)))
            }
            Kind::Update if may_queue && is_wait && has_base => {
                Some((Role::Fetch, self.exact_slice(plan, transfer)))
            }
            _ => None,
        };
        let why = match queued {
            Some((role, Ok(slice))) => return (role, Route::Batched, Some(slice)),
            Some((_, Err(why))) => Some(explain::unforeseeable(why, access)),
            None => None,
        };
        let (role, route) = match access.kind {
            _ if is_wait => (Role::Other, Route::Alone(why.unwrap_or_else(explain::atomic))),
            Kind::Load => (if fits && has_base { Role::Load } else { Role::Other }, Route::Cached(why)),
            _ if !may_batch || !has_base => (Role::Other, Route::Cached(None)),
            _ if access.is_atomic() && atomic_op(self.module, access).is_some() => {
                (Role::Update, Route::Batched)
            }
            _ => (Role::Store, if is_regular { Route::Cached(None) } else { Route::Batched }),
        };
        (role, route, None)
    }

    /// `None` too if an earlier slot prefetches the same address.
    fn hint(
        &mut self,
        plan: &Plan<'l, 'c>,
        body: &'l Loop<'c>,
        transfer: &Transfer<'c>,
    ) -> Option<Hint<'l, 'c>> {
        let pointer = transfer.start();
        if plan.slots.iter().any(|slot| slot.hint.is_some() && slot.transfer.start() == pointer) {
            return None;
        }
        hints::plan(self.module, self.effects, self.loops, &mut self.sums, body, pointer, &plan.slots)
    }

    /// The slice of the outermost loop in the region that has one.
    fn slice(
        &mut self,
        plan: &Plan<'l, 'c>,
        transfer: &Transfer<'c>,
    ) -> Result<Slice<'l, 'c>, Unforeseeable<'c>> {
        let (loops, at) = (self.loops, transfer.first().instruction);
        let mut try_in = |id: LoopId| {
            self.nests.entry(id).or_insert_with(|| Rc::new(Nest::new(loops, &loops[id]))).slice(transfer)
        };
        try_in(plan.id).or_else(|why| {
            let mut inner = loops.chain(plan.id, at.parent()).skip(1).filter(|&id| loops[id].is_simple());
            inner.find_map(|id| try_in(id).ok()).ok_or(why)
        })
    }

    /// An update may be made early only if nothing else in the region could wait for it or hide behind it.
    fn exact_slice(
        &mut self,
        plan: &Plan<'l, 'c>,
        transfer: &Transfer<'c>,
    ) -> Result<Slice<'l, 'c>, Unforeseeable<'c>> {
        let slice = self.slice(plan, transfer)?;
        let others = plan.pauses.iter().chain(&plan.waits).filter(|&&at| at != transfer.first().instruction);
        let wide =
            slice.needed.iter().filter(|&&at| plan.body.defines(at)).filter_map(|&at| Access::wide(at));
        let mut unplaced =
            wide.filter(|load| alias::base(load.pointer(), plan.body).is_none()).map(|load| load.instruction);
        match (others.copied().next(), unplaced.next()) {
            (Some(at), _) => Err(Unforeseeable::Disturbed(at)),
            (_, Some(load)) => Err(Unforeseeable::DependsOn(load)),
            (None, None) => Ok(slice),
        }
    }

    /// Sets the flags with which the runtime tells what else may touch a segment.
    fn summarise(&self, plan: &mut Plan<'l, 'c>) {
        use region::Plan as Flags;
        let slotted: FxHashSet<_> = plan
            .slots
            .iter()
            .flat_map(|slot| &slot.transfer.members)
            .map(|member| member.instruction)
            .collect();
        for at in plan.body.instructions().filter(|at| !plan.pauses.contains(at)) {
            let Some(access) = Access::of(at) else {
                if self.effects.is_wide(at) {
                    plan.flags |= Flags::READS_ANY_SEGMENT | Flags::WRITES_ANY_SEGMENT;
                }
                if at.is_call() && call_touches_memory(at) && !at.calls("llvm.lifetime") {
                    plan.flags |= Flags::READS_PLAIN | Flags::WRITES_PLAIN;
                }
                // A cast in the region would show an array to plain pointers after the runtime has looked.
                if at.callee().is_some_and(|callee| callee.has_body()) && call_touches_memory(at)
                    || at.is_call() && at.ty().is_pointer() && at.arguments().into_iter().any(Value::is_wide)
                {
                    plan.flags |= Flags::READS_ANY_SEGMENT | Flags::WRITES_ANY_SEGMENT;
                }
                continue;
            };
            for (pointer, writes) in access.effects() {
                let bases = alias::bases(pointer, plan.body);
                let [wide, plain] = if writes {
                    [Flags::WRITES_ANY_SEGMENT, Flags::WRITES_PLAIN]
                } else {
                    [Flags::READS_ANY_SEGMENT, Flags::READS_PLAIN]
                };
                plan.flags |= match bases {
                    Some(bases) if pointer.is_wide() && bases.len() == 1 && slotted.contains(&at) => 0,
                    _ if pointer.is_wide() => wide,
                    Some(bases) if bases.iter().copied().all(alias::is_private_object) => 0,
                    _ => plain,
                };
            }
        }
    }
}

impl<'l, 'c> Plan<'l, 'c> {
    fn mark_what_feeds_fetches(&mut self) {
        let fetches = self.slots.iter().filter(|slot| slot.role == Role::Fetch);
        let feeds: FxHashSet<_> =
            fetches.flat_map(|slot| &slot.slice).flat_map(|slice| slice.needed.iter().copied()).collect();
        for slot in &mut self.slots {
            if slot.transfer.members.iter().any(|member| feeds.contains(&member.instruction)) {
                slot.flags |= SlotPlan::FEEDS_FETCH;
            }
        }
    }

    /// Leaves those that could hold something up: a buffered write, or the renewal of a snapshot.
    fn drop_harmless_waits(&mut self) {
        let buffers = self.flags & region::Plan::WRITES_ANY_SEGMENT != 0
            || self.slots.iter().any(|slot| slot.flags & SlotPlan::WRITES != 0);
        self.waits.retain(|&wait| {
            match self.slots.iter().find(|slot| slot.transfer.first().instruction == wait) {
                // A fetch does not decide when the loop ends, so the loop does not wait on it.
                Some(slot) if slot.role == Role::Fetch => false,
                slot => buffers || slot.is_some_and(|slot| slot.flags & SlotPlan::TAKES_SNAPSHOT != 0),
            }
        });
    }

    /// Adds a slot, unless it would tell the runtime nothing.
    fn add(
        &mut self,
        transfer: &Transfer<'c>,
        role: Role,
        base: Option<Value<'c>>,
        writes: bool,
        slice: Option<Slice<'l, 'c>>,
    ) -> Option<&mut Slot<'l, 'c>> {
        if role == Role::Other && base.is_none() {
            return None;
        }
        let flags = if writes { SlotPlan::WRITES } else { SlotPlan::READS }
            | base.map_or(0, |_| SlotPlan::HAS_BASE)
            | if transfer.first().is_atomic() { SlotPlan::ATOMIC } else { 0 };
        self.slots.push(Slot { transfer: transfer.clone(), role, flags, base, hint: None, slice });
        self.slots.last_mut()
    }
}
