//! What a thread remembers of earlier regions: which accesses went on long enough to pay for a large step,
//! such as copying a whole array, and which tiles they swept with.

use rustc_hash::FxHashMap;

use super::shape::Shape;
use crate::Site;

/// An access that paid before need only show that it is at it again, by this fraction of the price.
const TRUST: u64 = 32;
/// After this many steps on trust it must pay in full again, since its loop may have become short.
const TRUSTED_STEPS: u32 = 16;

#[derive(Default)]
pub struct History {
    trusted_steps: FxHashMap<Site, u32>,
    /// The largest tile that was read ahead and then used, until a later region starts its sweeps with it.
    proven_tiles: FxHashMap<Site, Shape>,
    /// Those that this region starts with. It must prove them again.
    starting_tiles: FxHashMap<Site, Shape>,
}

impl History {
    /// Whether to take a step that costs as much as `price` accesses, after `count` of them. Waiting until
    /// they have cost that much is never more than twice as slow as knowing the future.
    pub fn has_earned(&mut self, site: Site, count: u64, price: u64) -> bool {
        if count >= price.max(1) {
            self.trusted_steps.insert(site, TRUSTED_STEPS);
            return true;
        }
        let left = self.trusted_steps.get_mut(&site).filter(|left| **left > 0 && count >= price / TRUST);
        left.map(|left| *left -= 1).is_some()
    }

    pub fn prove_tile(&mut self, site: Site, tile: Shape) {
        let known = self.proven_tiles.entry(site).or_insert(tile);
        *known = std::cmp::max_by_key(*known, tile, Shape::bytes);
    }

    /// The size of tile with which to start a sweep through one owner's rows.
    pub fn starting_tile(&mut self, site: Site, pitch: u64) -> Option<Shape> {
        if let Some(tile) = self.proven_tiles.remove(&site) {
            self.starting_tiles.insert(site, tile);
        }
        self.starting_tiles.get(&site).copied().filter(|tile| tile.pitch == pitch)
    }

    pub fn end_region(&mut self) {
        self.starting_tiles.clear();
    }

    pub fn forget(&mut self, site: Site) {
        self.trusted_steps.remove(&site);
    }
}
