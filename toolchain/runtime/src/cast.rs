//! Casts between wide and plain pointers. Every byte has exactly one wide address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use pgas_abi::{Flag, Wide, offset_of};

use crate::fault::Fault;
use crate::{Site, heap, job, segment};

/// What some plain addresses stand for.
struct Area {
    end: usize,
    /// The start of the array or of the static variables.
    start: Wide,
    is_image: bool,
}

/// By first address.
static AREAS: RwLock<BTreeMap<usize, Area>> = RwLock::new(BTreeMap::new());

fn add(addresses: Range<usize>, start: Wide, is_image: bool) {
    let area = Area { end: addresses.end, start, is_image };
    AREAS.write().unwrap_or_else(PoisonError::into_inner).insert(addresses.start, area);
}

pub fn add_array(addresses: Range<usize>, start: Wide) {
    add(addresses, start, false);
}

/// The images of static variables stand for the variables, which begin at `start`.
pub fn add_images(addresses: Range<usize>, start: Wide) {
    add(addresses, start, true);
}

pub fn remove(addresses: Range<usize>) {
    AREAS.write().unwrap_or_else(PoisonError::into_inner).remove(&addresses.start);
}

pub fn to_wide(address: usize) -> Wide {
    if address == 0 {
        return 0;
    }
    let in_area = || {
        let areas = AREAS.read().unwrap_or_else(PoisonError::into_inner);
        let (first, area) = areas.range(..=address).next_back().filter(|(_, area)| address < area.end)?;
        if area.is_image {
            return Some(area.start + (address - first) as u64);
        }
        Some(segment::find(area.start)?.array()?.pointer_to(address))
    };
    let private = || {
        segment::set(Flag::HasCast);
        segment::on_locale(job::here(), offset_of(address as u64) as usize)
    };
    heap::pointer_to(address).or_else(in_area).unwrap_or_else(private)
}

pub fn to_plain(pointer: Wide, site: Site) -> usize {
    segment::set(Flag::HasCast);
    if pointer == 0 || segment::locale_of(pointer) == job::here() {
        return offset_of(pointer) as usize;
    }
    let found = segment::find_or_stop(pointer, site);
    found.array().and_then(|array| array.own_address(pointer)).unwrap_or_else(|| {
        let bounds = found.bounds();
        let is_foreign = found.is_heap() || (bounds.start..=bounds.end).contains(&pointer);
        if is_foreign { Fault::ForeignCast } else { Fault::OutOfRange }.at(pointer, 0).stop(site)
    })
}
