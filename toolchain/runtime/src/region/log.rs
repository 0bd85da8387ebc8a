//! Logs, to which inline code appends stores and updates, and which are sorted by owner when they are full.
//!
//! A slot has a log only while nothing else touches the remote part of its segment, but for other logs whose
//! updates commute with its own. If nothing else touches the local part either, an atomic's slot may
//! *defer* its local updates to the log too, which spares the loop a branch that goes either way at random.

use pgas_abi::region::{Role, SlotPlan};
use pgas_abi::{AtomicOp, Wide, segment_of};

use super::frame::{Frame, Slot};
use super::owners::{self, Anywhere, Blocks, Router};
use super::state::State;
use super::tally::Tally;
use super::wire::{Form, Head, number, sized};
use crate::fault::Fault;
use crate::{job, net};

/// Half of a second-level cache of the smallest kind, so that sorting finds the entries there.
const MOST_LOG_BYTES: u64 = 128 << 10;
/// With fewer remote writes than one in this many, the branch is predicted and deferring only costs.
const FEW_REMOTE: usize = 8;
/// Full logs to let pass before deferring is tried again.
const CALM: u32 = 16;
/// Finding owners apart from storing by owner halves the time where loads wait for earlier stores' addresses,
/// as they do in many virtual machines.
const MOST_AT_ONCE: usize = 32;

pub struct Log {
    slot: Slot,
    base: Wide,
    /// Its room is lent to the slot.
    words: Vec<u64>,
    may_defer: bool,
    calm: u32,
    /// How many entries it has had.
    total: u64,
}

/// Whether two slots' writes may be applied in any order.
fn commute(a: Slot, b: Slot) -> bool {
    use AtomicOp::*;
    let family = |slot: Slot| match slot.op().filter(|_| slot.plan.role == Role::Update)? {
        Add | Sub => Some(Add),
        op @ (And | Or | Xor | Max | Min | UnsignedMax | UnsignedMin) => Some(op),
        _ => None,
    };
    a == b || a.bytes() == b.bytes() && family(a).is_some() && family(a) == family(b)
}

impl Log {
    pub fn belongs_to(&self, frame: Frame) -> bool {
        frame.owns(self.slot)
    }

    pub fn is_in(&self, at: Wide) -> bool {
        segment_of(self.base) == segment_of(at)
    }

    fn entry_words(&self) -> usize {
        1 + self.slot.bytes().div_ceil(8) as usize
    }

    fn lend(&mut self) {
        let (room, start) =
            (self.words.capacity() / self.entry_words() * self.entry_words(), self.words.as_mut_ptr());
        self.slot.lend(start..start.wrapping_add(room));
    }
}

impl State {
    /// A store or update that found neither its window nor room in a log.
    pub fn store(&mut self, frame: Frame, slot: Slot, at: Wide, value: &[u8]) {
        if let Some(index) = self.logs.iter().position(|log| log.slot == slot) {
            let mut log = self.logs.swap_remove(index);
            let (entries, remote) = self.drain(&mut log);
            let tally = self.tallies.iter_mut().find(|tally| tally.holds(log.base));
            log.calm = if remote * FEW_REMOTE < entries && tally.is_none() {
                CALM
            } else {
                log.calm.saturating_sub(1)
            };
            if log.may_defer && log.calm == 0 {
                slot.close_window();
                tally.into_iter().for_each(|tally| tally.lend(slot));
            } else {
                slot.open_local_window();
            }
            self.logs.push(log);
            net::poll();
        } else if let Some(home) = owners::remote(at, slot.bytes()) {
            self.offer_log(frame, slot, at);
            return self.write_to(home.owner, at, slot.op(), value, slot.site());
        } else if let Some((range, delta)) = owners::local(at, slot.bytes()) {
            slot.open_window(range, delta);
        } else {
            self.offer_log(frame, slot, at);
        }
        // Any other log on the segment commutes with this write.
        self.write_for(slot, at, value);
    }

    fn offer_log(&mut self, frame: Frame, slot: Slot, at: Wide) {
        if self.logs.iter().any(|log| log.is_in(at) && !commute(log.slot, slot)) {
            self.claim(at);
        }
        let Some(base) = slot.base().filter(|_| !self.is_contested(at)) else { return };
        let may_defer = frame.touches_only_through(base, |other| commute(slot, other));
        // The log takes whatever is outside the window, so that must be remote, or free to defer.
        let is_scattered = owners::home(at).is_some_and(|home| home.period.is_some());
        if may_defer || !is_scattered {
            let bytes = (self.cap / 16 / frame.slots().count() as u64).clamp(1024, MOST_LOG_BYTES);
            let may_defer = may_defer && slot.has(SlotPlan::ATOMIC);
            let mut log = Log {
                slot,
                base,
                words: Vec::with_capacity(bytes as usize / 8),
                may_defer,
                calm: 0,
                total: 0,
            };
            log.lend();
            slot.open_local_window();
            self.logs.push(log);
        }
    }

    /// Empties the logs for which `chosen` holds, and takes them from their slots unless they are to `stay`.
    pub fn drain_logs(&mut self, stay: bool, chosen: impl Fn(&Log) -> bool) {
        let taken: Vec<_> = self.logs.extract_if(.., |log| chosen(log)).collect();
        let bases: Vec<_> = taken.iter().map(|log| log.base).collect();
        for mut log in taken {
            log.slot.close_tally();
            self.drain(&mut log);
            if stay {
                self.logs.push(log);
            } else {
                log.slot.take_back();
                log.slot.open_local_window();
            }
        }
        for tally in self.tallies.extract_if(.., |tally| bases.iter().any(|&base| tally.holds(base))) {
            self.logs.iter().filter(|log| tally.holds(log.base)).for_each(|log| log.slot.close_tally());
            self.spare_cells = tally.send(&mut self.cache.outbox);
        }
    }

    /// Moves the entries to a tally or the outbox. Gives how many there were, and how many were remote.
    fn drain(&mut self, log: &mut Log) -> (usize, usize) {
        let (slot, stride) = (log.slot, log.entry_words());
        // SAFETY: inline code has written the entries up to the cursor, all but the padding of their values.
        let mut entries =
            unsafe { std::slice::from_raw_parts_mut(log.words.as_mut_ptr(), slot.used(log.words.as_ptr())) };
        let count = entries.len() / stride;
        log.total += count as u64;
        let tally = self.tally_for(log, entries);
        let is_tallied = tally.is_some();
        if let Some(tally) = tally {
            super::count::tallied(slot, log.base, entries.as_chunks().0);
            let left = tally.add(entries.as_chunks_mut().0, slot.op() == Some(AtomicOp::Sub));
            entries = &mut entries[..2 * left];
        }
        let remote = match Blocks::new(Some(log.base), slot.bytes()) {
            Some(router) => {
                sized!(slot.bytes(), _size, SIZE => self.sort::<_, { Blocks::KEY }, SIZE>(log, router, entries))
            }
            None => self.sort::<_, { Anywhere::KEY }, 0>(log, Anywhere(slot.bytes()), entries),
        };
        crate::profile::accesses(slot.site(), if is_tallied { 0 } else { remote as i64 });
        self.cache.outbox.apply_local();
        log.lend();
        (count, remote)
    }

    /// The tally for the log's array, if it has one or has earned one.
    fn tally_for(&mut self, log: &Log, entries: &[u64]) -> Option<&mut Tally> {
        let slot = log.slot;
        if !matches!(slot.op(), Some(AtomicOp::Add | AtomicOp::Sub)) || entries.is_empty() {
            return None;
        }
        if !self.tallies.iter().any(|tally| tally.holds(log.base)) {
            // An empty counter costs a tenth as much to send as an update does, and a full one a fifth.
            let elements = owners::array(log.base)?.distribution.bytes / slot.bytes();
            if !self.tallies.is_empty()
                || !self.cache.history.has_earned(slot.site(), log.total, elements / 8)
            {
                return None;
            }
            let operands = entries
                .iter()
                .skip(1)
                .step_by(2)
                .map(|&operand| number(&operand.to_le_bytes()[..slot.bytes() as usize]));
            self.tallies.extend(Tally::new(log.base, slot, operands, self.cap / 8, &mut self.spare_cells));
        }
        self.tallies.iter_mut().find(|tally| tally.holds(log.base))
    }

    /// Gives how many of the entries were remote.
    fn sort<R: Router, const KEY: usize, const SIZE: usize>(
        &mut self,
        log: &Log,
        router: R,
        mut entries: &[u64],
    ) -> usize {
        let size = if SIZE == 0 { log.slot.bytes() as usize } else { SIZE };
        let (op, site, mates) = (log.slot.op(), log.slot.site(), job::get().mates.clone());
        // A borrow of the size would hide from LLVM that it is constant.
        let head = move |owner| Head {
            form: Form::Keyed,
            op,
            bytes: size as u64,
            step: KEY as u64,
            base: router.base(owner),
            site,
        };
        // SAFETY: the words after the address hold the value.
        let value =
            |entry: &[u64]| unsafe { std::slice::from_raw_parts(entry.as_ptr().add(1).cast::<u8>(), size) };
        let is_remote = |owner: usize| usize::from(owner.wrapping_sub(mates.start) >= mates.len());
        let (stride, mut remote) = (1 + size.div_ceil(8), 0);
        while !entries.is_empty() {
            let mut batch = self.cache.outbox.batch(log.base, head);
            // With few nodes, long runs have one owner, and need no routing.
            while let Some((owner, _)) = entries.first().and_then(|&first| router.route(first)) {
                let (starts, base) = (router.starts_beside(entries[0], owner), router.base(owner));
                let run = entries.chunks_exact(stride).take_while(|entry| starts.contains(&entry[0]));
                let mut taken =
                    batch.push::<KEY>(owner, size, run.map(|entry| (entry[0] - base, value(entry))));
                remote += taken * is_remote(owner);
                if taken < MOST_AT_ONCE {
                    let (rest, mut routes) =
                        (entries[taken * stride..].chunks_exact(stride), [(0, 0); MOST_AT_ONCE]);
                    let routed = rest.clone().map_while(|entry| router.route(entry[0])).zip(&mut routes);
                    let routed = routed.map(|(route, place)| *place = route).count();
                    for (&(owner, key), entry) in routes[..routed].iter().zip(rest) {
                        batch.push::<KEY>(owner, size, std::iter::once((key, value(entry))));
                        remote += is_remote(owner);
                    }
                    taken += routed;
                }
                entries = &entries[taken * stride..];
            }
            drop(batch);
            // It has two owners, or none.
            if let Some((odd, rest)) = entries.split_at_checked(stride) {
                self.cache.outbox.apply_local();
                self.write_for(log.slot, odd[0], value(odd));
                remote += usize::from(super::is_remote(odd[0], size as u64));
                entries = rest;
            }
        }
        remote
    }

    fn write_for(&mut self, slot: Slot, at: Wide, value: &[u8]) {
        if slot.has(SlotPlan::ATOMIC) && owners::home(at).is_some_and(|home| home.run.end - at < slot.bytes())
        {
            Fault::Straddles.at(at, slot.bytes()).stop(slot.site());
        }
        self.write(at, slot.op(), value, slot.site());
    }
}
