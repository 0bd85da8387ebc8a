//! The memory for a thread's copies of remote data, and the order in which they give way.
//!
//! The arena has a part that is *kept* and a *ring*. Copies go to the first until it is full, and then pass
//! through the second, oldest out first. So a loop that sweeps again and again over more than fits still
//! finds the kept part, and slows in proportion; with the oldest always giving way it would find nothing.

use std::collections::VecDeque;

use crate::memory::Scratch;

/// Room before each allocation, which stands for its bookkeeping in the cap and holds a reply's header.
pub const PREFIX: u64 = 256;

/// Counts every allocation that its part has had, so that none is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    Kept(usize),
    Ring(usize),
}

pub struct Arena<T> {
    pages: Option<Scratch>,
    pub kept_size: u64,
    ring_size: u64,
    kept: Vec<Option<T>>,
    kept_first: usize,
    kept_used: u64,
    /// With the position of each, counted in bytes that have passed through the ring.
    ring: VecDeque<(u64, Option<T>)>,
    ring_first: usize,
    ring_used: u64,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T> Arena<T> {
    pub fn new(bytes: u64) -> Self {
        let ring_size = (bytes / 4).next_multiple_of(64);
        let kept_size = (bytes - ring_size) / 64 * 64;
        Self {
            pages: None,
            kept_size,
            ring_size,
            kept: Vec::new(),
            kept_first: 0,
            kept_used: 0,
            ring: VecDeque::new(),
            ring_first: 0,
            ring_used: 0,
        }
    }

    /// The most that one allocation may have, so that the ring holds a few.
    pub fn largest(&self) -> u64 {
        (self.ring_size / 4 - PREFIX) / 64 * 64
    }

    /// The most for one of a sweep, so that the ring holds two each for a dozen sweeps.
    pub fn longest_line(&self) -> u64 {
        (self.ring_size / 24 / 64 * 64).max(self.largest().min(2048))
    }

    fn footprint(bytes: u64) -> u64 {
        PREFIX + bytes.next_multiple_of(64)
    }

    fn pages(&mut self) -> &Scratch {
        self.pages.get_or_insert_with(|| Scratch::new((self.kept_size + self.ring_size) as usize))
    }

    fn address(&mut self, offset: u64) -> *mut u8 {
        self.pages().start().wrapping_add((offset + PREFIX) as usize)
    }

    pub fn populate(&mut self, bytes: u64) {
        let bytes = bytes.min(self.kept_size + self.ring_size);
        self.pages().populate(bytes as usize);
    }

    pub fn holds(&self, address: *mut u8) -> bool {
        let offset = |pages: &Scratch| (address as u64).wrapping_sub(pages.start() as u64);
        self.pages.as_ref().is_some_and(|pages| offset(pages) < self.kept_size + self.ring_size)
    }

    pub fn could_ever_keep(&self, bytes: u64) -> bool {
        Self::footprint(bytes) <= self.kept_size
    }

    pub fn can_keep(&self, bytes: u64) -> bool {
        self.kept_used + Self::footprint(bytes) <= self.kept_size
    }

    /// Where in the ring an allocation would start. None wraps around its end.
    fn ring_position(&self, bytes: u64) -> u64 {
        let fits = self.ring_used % self.ring_size + Self::footprint(bytes) <= self.ring_size;
        if fits { self.ring_used } else { self.ring_used.next_multiple_of(self.ring_size) }
    }

    /// The oldest entry that must be removed before that many bytes can be had.
    pub fn in_the_way(&mut self, bytes: u64) -> Option<Id> {
        if self.can_keep(bytes) {
            return None;
        }
        let end = self.ring_position(bytes) + Self::footprint(bytes);
        while let Some((_, entry)) = self.ring.front().filter(|(position, _)| position + self.ring_size < end)
        {
            if entry.is_some() {
                return Some(Id::Ring(self.ring_first));
            }
            self.ring.pop_front();
            self.ring_first += 1;
        }
        None
    }

    /// Nothing is [in the way](Self::in_the_way). The memory is aligned to 64 bytes.
    pub fn insert(&mut self, bytes: u64, make: impl FnOnce(*mut u8) -> T) -> Id {
        if self.can_keep(bytes) {
            let entry = make(self.address(self.kept_used));
            self.kept_used += Self::footprint(bytes);
            self.kept.push(Some(entry));
            return Id::Kept(self.kept_first + self.kept.len() - 1);
        }
        let position = self.ring_position(bytes);
        let entry = make(self.address(self.kept_size + position % self.ring_size));
        self.ring_used = position + Self::footprint(bytes);
        self.ring.push_back((position, Some(entry)));
        Id::Ring(self.ring_first + self.ring.len() - 1)
    }

    pub fn entry(&mut self, id: Id) -> Option<&mut Option<T>> {
        match id {
            Id::Kept(number) => self.kept.get_mut(number.checked_sub(self.kept_first)?),
            Id::Ring(number) => {
                self.ring.get_mut(number.checked_sub(self.ring_first)?).map(|(_, entry)| entry)
            }
        }
    }

    /// How many bytes have passed through the ring.
    pub fn passed(&self) -> u64 {
        self.ring_used
    }

    pub fn clear(&mut self) {
        self.kept_first += self.kept.len();
        self.ring_first += self.ring.len();
        self.kept.clear();
        self.ring.clear();
        (self.kept_used, self.ring_used) = (0, 0);
    }
}

impl<T> std::ops::Index<Id> for Arena<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        let entry = match id {
            Id::Kept(number) => &self.kept[number - self.kept_first],
            Id::Ring(number) => &self.ring[number - self.ring_first].1,
        };
        entry.as_ref().expect("a live entry")
    }
}

impl<T> std::ops::IndexMut<Id> for Arena<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        self.entry(id).and_then(Option::as_mut).expect("a live entry")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_allocations_never_overlap_and_stay_in_the_arena() {
        let (mut random, mut arena, mut live) =
            (fastrand::Rng::with_seed(1), Arena::new(48 << 10), Vec::new());
        for _ in 0..2000 {
            let bytes = random.u64(1..=arena.largest());
            while let Some(id) = arena.in_the_way(bytes) {
                arena.entry(id).unwrap().take().unwrap();
                live.retain(|&other| other != id);
            }
            let new = arena.insert(bytes, |start| start as u64 - PREFIX..start as u64 + bytes);
            assert!(
                live.iter()
                    .all(|&old| arena[old].end <= arena[new].start || arena[new].end <= arena[old].start)
            );
            live.push(new);
            assert!(arena[new].end - arena[live[0]].start <= 48 << 10);
        }
        assert_eq!(live[0], Id::Kept(0));
    }
}
