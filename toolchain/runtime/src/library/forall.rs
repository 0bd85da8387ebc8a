//! Finds the runs of iterations that `pgas_forall` gives to this locale.

use pgas_abi::{UNKNOWN_STEP, Wide};

use super::Range;
use crate::layout::Distribution;
use crate::{Site, fault, job, segment};

/// The compiler replaces calls to this and to [`step`] when it optimises.
pub extern "C" fn index(index: i64) -> i64 {
    index
}

pub extern "C" fn step(_index: i64, _address: Wide) -> i64 {
    UNKNOWN_STEP
}

/// Of `count` iterations whose addresses go from `address` by `step`, the first run that is this locale's.
/// It may be empty, but it ends at 0 only if the address has no owner. Any arguments are harmless, since code
/// that runs ahead of a loop calls this too.
pub extern "C" fn run(address: Wide, step: i64, count: u64) -> Range {
    const NO_OWNER: Range = Range { begin: 0, end: 0 };
    let (step, count) = if step == UNKNOWN_STEP { (0, 1) } else { (step, count) };
    let all = |owner: usize, end: u64| Range { begin: if owner == job::here() { 0 } else { end }, end };
    let Some(found) = segment::find(address) else { return NO_OWNER };
    let Some(array) = found.array() else { return all(segment::locale_of(address), count) };
    let array = &array.distribution;
    let offset = address.wrapping_sub(found.bounds().start);
    if offset < array.bytes { own_run(array, job::here(), offset, step, count) } else { NO_OWNER }
}

pub extern "C" fn unowned(address: Wide, site: Site) {
    fault::reject(address, 1, site)
}

/// The same for a first offset that is in the array. It stops before an iteration that is not.
fn own_run(array: &Distribution, here: usize, first: u64, step: i64, count: u64) -> Range {
    let (backwards, stride) = (step < 0, step.unsigned_abs());
    // How many iterations come before the offsets cross a border.
    let before = |border: u64| {
        let distance =
            if backwards { (first + 1).saturating_sub(border) } else { border.saturating_sub(first) };
        match stride {
            _ if distance == 0 => 0,
            0 => count,
            _ if stride.is_power_of_two() => count.min(((distance - 1) >> stride.ilog2()) + 1),
            _ => count.min(distance.div_ceil(stride)),
        }
    };
    let last = before(if backwards { 0 } else { array.bytes });
    let mut next = 0;
    while next < last
        && let Some(block) = array.next_block(here, first.wrapping_add_signed(next as i64 * step), backwards)
    {
        let (near, far) = if backwards { (block.end, block.start) } else { (block.start, block.end) };
        let (begin, end) = (before(near), before(far));
        if begin < end {
            return Range { begin, end };
        }
        next = end;
    }
    Range { begin: last, end: last }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_hold_exactly_the_iterations_that_a_locale_owns() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let array = crate::layout::tests::random(&mut rng);
            let (here, first, step) = (rng.usize(..array.locales), rng.i64(0..80), rng.i64(-9..10));
            let offset = |iteration: u64| (first + iteration as i64 * step) as u64;
            let count = rng.u64(1..40);
            let inside = (0..count).take_while(|&i| offset(i) < array.bytes).count() as u64;
            let (mut found, mut next) = (Vec::new(), 0);
            while next < inside {
                let run = own_run(&array, here, offset(next), step, count - next);
                assert!(run.end > 0);
                found.extend(next + run.begin..next + run.end);
                next += run.end;
            }
            let owned: Vec<_> = (0..inside).filter(|&i| array.owner(offset(i)).0 == here).collect();
            assert_eq!((found, next), (owned, inside), "{array:?} {here} {first} {step}");
        }
    }
}
