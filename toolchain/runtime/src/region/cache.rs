//! A thread's copies of remote memory: lines, which are contiguous, and tiles, which are strided.
//!
//! Lines never overlap one another. Tiles may overlap any block while both are clean, and a write that the
//! runtime makes goes to every copy. A block that a strip writes in place is *exclusive*: it overlaps
//! nothing, and is written back and dropped before anything that overlaps it is fetched.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use pgas_abi::Wide;
use rustc_hash::FxHashMap;

use crate::Site;

use super::arena::{Arena, Id};
use super::frame::Slot;
use super::history::History;
use super::outbox::Outbox;
use super::owners::{self, Home};
use super::predict::Onward;
use super::shape::Shape;
use super::wire;
use crate::net::Ticket;

/// Tiles are searched one by one.
const MOST_TILES: usize = 64;
/// The kept part starts afresh once this many times its size has been fetched with no hit in it.
const MOST_IDLE_TURNOVER: u64 = 16;

/// About 30 µs of copying.
const COPY_BETWEEN_POLLS: usize = 256 << 10;

pub struct Block {
    pub shape: Shape,
    pub data: *mut u8,
    /// Fetches that may still be writing to the data. Dropping one waits for it.
    arriving: Vec<Ticket>,
    /// Never fetched, since a strip only writes to it.
    pub is_hollow: bool,
    is_exclusive: bool,
    dirty: Vec<Shape>,
    site: Site,
    /// Where to read ahead when the block is first used.
    pub onward: Option<Onward>,
    /// Whether a tile was followed by the one above or below it.
    pub was_continued: bool,
    pub was_read_ahead: bool,
}

impl Block {
    pub fn wait(&mut self) {
        self.arriving.clear();
    }

    /// The plain address of a byte of the block.
    pub fn address(&self, at: Wide) -> *mut u8 {
        self.data.wrapping_add(self.shape.packed(at) as usize)
    }

    fn write_back(&mut self, outbox: &mut Outbox) {
        let mut dirty = std::mem::take(&mut self.dirty);
        Shape::compact(&mut dirty);
        for shape in dirty {
            // SAFETY: a dirty shape lies within the block, whose fetch has finished.
            let mut send = |part: Shape, pitch| unsafe {
                outbox.write(part, self.address(part.start), pitch, self.site)
            };
            if self.shape.find(shape.start, shape.end() - shape.start).is_some() {
                send(shape, shape.pitch);
            } else if shape.pitch == self.shape.pitch {
                send(shape, self.shape.width);
            } else {
                // It was joined from strips along several rows of a tile.
                (0..shape.rows).for_each(|row| send(Shape::line(shape.row(row)), 0));
            }
        }
    }
}

#[derive(Default)]
pub struct Cache {
    pub blocks: Arena<Block>,
    lines: BTreeMap<Wide, Id>,
    /// The newest first.
    tiles: VecDeque<Id>,
    /// The last block found, which is the likeliest next.
    recent: Option<Id>,
    /// The blocks that are dirty, and some that were.
    written: Vec<Id>,
    /// Slots whose windows may be on a block.
    lent: Vec<Slot>,
    passed_at_last_kept_hit: u64,
    /// How many misses there have been, by array and owner.
    pub misses: FxHashMap<(Wide, usize), u64>,
    pub history: History,
    pub outbox: Outbox,
}

impl Cache {
    pub fn new(bytes: u64, outbox: Outbox) -> Self {
        Self { blocks: Arena::new(bytes), outbox, ..Self::default() }
    }

    pub fn is_live(&mut self, id: Id) -> bool {
        self.blocks.entry(id).is_some_and(|entry| entry.is_some())
    }

    /// The last line that starts at or before `at`.
    pub fn line_before(&self, at: Wide) -> Option<Id> {
        self.lines.range(..=at).next_back().map(|(_, &id)| id)
    }

    pub fn line_after(&self, at: Wide) -> Option<Id> {
        self.lines.range(at + 1..).next().map(|(_, &id)| id)
    }

    pub fn tiles(&self) -> impl Iterator<Item = Id> {
        self.tiles.iter().copied()
    }

    /// A block with all these bytes in one row, a tile of that pitch if there is one. It may be hollow, or
    /// still on its way.
    pub fn find(&mut self, at: Wide, bytes: u64, pitch: Option<u64>) -> Option<Id> {
        let holds = |&id: &Id| self.blocks[id].shape.find(at, bytes).is_some();
        let suits = |&id: &Id| pitch.is_none_or(|pitch| self.blocks[id].shape.pitch == pitch);
        let found = (self.recent.filter(suits).filter(holds))
            .or_else(|| pitch.and_then(|_| self.tiles().filter(suits).find(holds)))
            .or_else(|| self.line_before(at).filter(holds))
            .or_else(|| self.tiles().filter(suits).find(holds))?;
        self.note_use(found);
        Some(found)
    }

    pub fn note_use(&mut self, id: Id) {
        self.recent = Some(id);
        if let Id::Kept(_) = id {
            self.passed_at_last_kept_hit = self.blocks.passed();
        }
    }

    fn overlapping(&self, shape: &Shape) -> Vec<Id> {
        let lines = self.lines.range(..shape.end()).rev().map(|(_, &id)| id);
        let lines = lines.take_while(|&id| self.blocks[id].shape.end() > shape.start);
        lines.chain(self.tiles()).filter(|&id| self.blocks[id].shape.overlaps(shape)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.tiles.is_empty()
    }

    /// Opens the slot's window on the row of the block that holds `at`.
    pub fn lend(&mut self, slot: Slot, id: Id, at: Wide) {
        let block = &self.blocks[id];
        let (row, _) = block.shape.find(at, 1).expect("a byte of the block");
        slot.open_window(block.shape.row(row), (block.address(at) as u64).wrapping_sub(at));
        slot.count_hits();
        self.note_lent(slot);
    }

    pub fn note_lent(&mut self, slot: Slot) {
        if !self.lent.contains(&slot) {
            self.lent.push(slot);
        }
    }

    /// Takes back all windows on blocks.
    pub fn recall(&mut self) {
        self.lent.drain(..).for_each(Slot::open_local_window);
    }

    /// Forgets the slots for which `ends` holds, and leaves their windows as they are.
    pub fn forget_slots(&mut self, ends: impl Fn(Slot) -> bool) {
        self.lent.extract_if(.., |slot| ends(*slot)).for_each(Slot::collect_hits);
    }

    pub fn evict(&mut self, id: Id) {
        let Some(mut block) = self.blocks.entry(id).and_then(Option::take) else { return };
        block.wait();
        block.write_back(&mut self.outbox);
        if self.lines.get(&block.shape.start) == Some(&id) {
            self.lines.remove(&block.shape.start);
        } else {
            self.tiles.retain(|&tile| tile != id);
        }
        self.recent = None;
        self.recall();
    }

    pub fn evict_range(&mut self, range: Range<Wide>) {
        if !self.is_empty() {
            self.overlapping(&Shape::line(range)).into_iter().for_each(|id| self.evict(id));
        }
    }

    /// Hands the outbox what strips have written.
    pub fn write_back(&mut self) {
        for id in self.written.drain(..) {
            if let Some(Some(block)) = self.blocks.entry(id) {
                block.write_back(&mut self.outbox);
            }
        }
    }

    /// Writes everything back and drops it.
    pub fn clear(&mut self) {
        self.write_back();
        self.lines.clear();
        self.tiles.clear();
        self.misses.clear();
        self.blocks.clear();
        (self.recent, self.passed_at_last_kept_hit) = (None, 0);
        self.recall();
    }

    /// Makes room for a new phase of a long region, if what is kept belongs to an old one.
    pub fn age(&mut self) {
        if self.blocks.passed() - self.passed_at_last_kept_hit > MOST_IDLE_TURNOVER * self.blocks.kept_size {
            self.clear();
        }
    }

    /// Puts bytes that the thread writes into each copy of them.
    pub fn patch(&mut self, at: Wide, bytes: &[u8]) {
        if self.is_empty() {
            return;
        }
        let written = at..at + bytes.len() as u64;
        for id in self.overlapping(&Shape::line(written.clone())) {
            let block = &mut self.blocks[id];
            block.wait();
            for part in block.shape.clip(written.clone()) {
                let part_bytes = &bytes[(part.start - at) as usize..(part.end - at) as usize];
                // SAFETY: the part lies in one row of the block.
                unsafe {
                    block.address(part.start).copy_from_nonoverlapping(part_bytes.as_ptr(), part_bytes.len())
                };
            }
        }
    }

    /// Drops whatever else has a copy of the block's bytes, so that a strip may write it in place.
    pub fn make_exclusive(&mut self, id: Id) {
        if !std::mem::replace(&mut self.blocks[id].is_exclusive, true) {
            let others = self.overlapping(&self.blocks[id].shape);
            others.into_iter().filter(|&other| other != id).for_each(|other| self.evict(other));
        }
    }

    pub fn mark_dirty(&mut self, id: Id, shape: Shape) {
        if self.blocks[id].dirty.is_empty() {
            if self.written.len() == self.written.capacity() {
                self.written.retain(|&id| self.blocks.entry(id).is_some_and(|entry| entry.is_some()));
                self.written.reserve(self.written.len());
            }
            self.written.push(id);
        }
        shape.add_to(&mut self.blocks[id].dirty);
    }

    /// A block that is not yet filled or listed. Whatever the thread wrote to its bytes is in the outbox.
    fn allocate(&mut self, shape: Shape, site: Site) -> Id {
        for id in self.overlapping(&shape) {
            if self.blocks[id].is_exclusive
                || self.blocks[id].is_hollow
                || shape.is_line() && self.blocks[id].shape.is_line()
            {
                self.evict(id);
            }
        }
        if !shape.is_line() && self.tiles.len() == MOST_TILES {
            self.evict(self.tiles[MOST_TILES - 1]);
        }
        while let Some(oldest) = self.blocks.in_the_way(shape.bytes()) {
            self.evict(oldest);
        }
        self.blocks.insert(shape.bytes(), |data| Block {
            shape,
            data,
            arriving: Vec::new(),
            is_hollow: false,
            is_exclusive: false,
            dirty: Vec::new(),
            site,
            onward: None,
            was_continued: false,
            was_read_ahead: false,
        })
    }

    fn list(&mut self, id: Id, as_line: bool) -> Id {
        if as_line {
            self.lines.insert(self.blocks[id].shape.start, id);
        } else {
            self.tiles.push_front(id);
        }
        id
    }

    /// A block for a strip to write, within one owner's run. It may reach outside a heap object, since only
    /// what is written is sent.
    pub fn add_hollow(&mut self, shape: Shape, site: Site) -> Id {
        let id = self.allocate(shape, site);
        self.blocks[id].is_hollow = true;
        self.list(id, shape.is_line())
    }

    /// Starts to fetch a shape of one owner's. Only the owner knows the bounds of a heap object, so from a
    /// heap this waits, and gives the part of the shape around `needed` that is safe to read, if any.
    pub fn fetch(&mut self, shape: Shape, needed: Range<Wide>, home: &Home, site: Site) -> Option<Id> {
        let id = self.allocate(shape, site);
        self.outbox.send_before_reading(shape.start, home.owner);
        let block = &mut self.blocks[id];
        // SAFETY: the block has room for the shape after a prefix, and is not reused until the fetch is done.
        unsafe {
            if !home.is_heap {
                block.arriving.push(wire::read(home.owner, shape, needed, block.data, site));
            } else if let Some(part) = wire::read_within_object(home.owner, shape, needed, block.data, site) {
                block.shape = part;
            } else {
                self.blocks.entry(id).and_then(Option::take);
                return None;
            }
        }
        Some(self.list(id, shape.is_line()))
    }

    /// A block in the kept part with room for a whole array, which is not filled or listed.
    pub fn reserve(&mut self, array: Range<Wide>, site: Site) -> Id {
        let shape = Shape::line(array);
        if !self.blocks.can_keep(shape.bytes()) {
            self.clear();
        }
        self.allocate(shape, site)
    }

    /// A copy of a whole array that the region only reads, this node's part included.
    pub fn replicate(&mut self, array: Range<Wide>, site: Site) -> Id {
        let id = self.reserve(array.clone(), site);
        let (remote, local): (Vec<_>, Vec<_>) =
            owners::homes(array).partition(|(_, home)| home.delta.is_none());
        for (part, home) in remote.into_iter().chain(local) {
            let to = self.blocks[id].address(part.start);
            // SAFETY: the block has room for the array, of which `part` is all on one node.
            unsafe {
                if let Some(delta) = home.delta {
                    // Others are asking for this part meanwhile.
                    for piece in part.clone().step_by(COPY_BETWEEN_POLLS) {
                        let bytes = COPY_BETWEEN_POLLS.min((part.end - piece) as usize);
                        to.add((piece - part.start) as usize)
                            .copy_from_nonoverlapping(piece.wrapping_add(delta) as *const u8, bytes);
                        crate::net::poll();
                    }
                } else {
                    self.outbox.send_before_reading(part.start, home.owner);
                    self.blocks[id].arriving.push(wire::read(
                        home.owner,
                        Shape::line(part.clone()),
                        part,
                        to,
                        site,
                    ));
                }
            }
        }
        self.blocks[id].wait();
        self.list(id, true)
    }
}
