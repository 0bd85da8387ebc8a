//! What a thread remembers of earlier regions: which accesses went on long enough to pay for a large step,
//! such as copying a whole array.

use rustc_hash::FxHashSet;

use crate::Site;

/// An access that paid before need only show that it is at it again.
const TRUST: u64 = 32;

#[derive(Default)]
pub struct History(FxHashSet<Site>);

impl History {
    /// Whether to take a step that costs as much as `price` accesses, after `count` of them. Waiting until
    /// they have cost that much is never more than twice as slow as knowing the future.
    pub fn has_earned(&mut self, site: Site, count: u64, price: u64) -> bool {
        if count >= price.max(1) {
            self.0.insert(site);
        }
        count >= (price / TRUST).max(1) && self.0.contains(&site)
    }

    pub fn forget(&mut self, site: Site) {
        self.0.remove(&site);
    }
}
