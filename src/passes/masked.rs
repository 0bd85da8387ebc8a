//! Turns masked vector accesses through wide pointers into one guarded access for each lane.
//!
//! ```text
//! v = masked.gather(p, mask, old)    →    v = old;  if (mask[0]) v[0] = *p[0];  if (mask[1]) v[1] = *p[1]; ...
//! ```
//!
//! A lane that is off is never touched, and a scatter writes its lanes in order, as the intrinsics promise.
//! LLVM's own scalariser leaves alone what the processor could do, whatever the address space.

use super::Unit;
use crate::ir::{Builder, Module, Value};

/// A load's operands are pointer, mask and the lanes to keep. A store's are value, pointer and mask.
const INTRINSICS: &[&str] =
    &["llvm.masked.load", "llvm.masked.store", "llvm.masked.gather", "llvm.masked.scatter"];

struct Masked<'c> {
    call: Value<'c>,
    /// To the first lane, or a vector with one for each.
    pointer: Value<'c>,
    mask: Value<'c>,
    /// What a store writes, or a load keeps.
    vector: Value<'c>,
}

pub fn run(unit: &mut Unit<'_, '_>) {
    for masked in INTRINSICS.iter().flat_map(|name| unit.module.intrinsic_calls(name)).filter_map(plan) {
        apply(unit.module, &masked);
    }
}

fn plan(call: Value<'_>) -> Option<Masked<'_>> {
    let [pointer, mask, vector] =
        if call.ty().is_void() { [1, 2, 0] } else { [0, 1, 2] }.map(|at| call.operand(at));
    // Narrower lanes share bytes, and the last check refuses them.
    let has_own_bytes = vector.ty().elements()?.0.bits().is_none_or(|bits| bits % 8 == 0);
    (pointer.ty().holds_wide() && has_own_bytes).then_some(Masked { call, pointer, mask, vector })
}

fn apply<'c>(module: &Module<'c>, &Masked { call, pointer, mask, mut vector }: &Masked<'c>) {
    let (element, lanes) = vector.ty().elements().expect("a vector");
    let is_load = !call.ty().is_void();
    let rest = call.parent();
    let build = Builder::cut_before(module, call);
    for lane in 0..lanes as u32 {
        let is_on = build.extract_lane(mask, lane);
        let address = if pointer.is_wide() {
            build.offset(pointer, (module.store_size(element) * u64::from(lane)) as i64)
        } else {
            build.extract_lane(pointer, lane)
        };
        let before = build.block();
        let (on, after) = (rest.new_before(), rest.new_before());
        build.branch(is_on, on, after);
        build.enter(on);
        let access = if is_load {
            build.load(element, address)
        } else {
            build.store(build.extract_lane(vector, lane), address)
        };
        access.set_alignment(1);
        let filled = is_load.then(|| build.insert_lane(vector, access, lane));
        build.jump(after);
        build.enter(after);
        if let Some(filled) = filled {
            vector = build.phi(vector.ty(), &[(vector, before), (filled, on)]);
        }
    }
    build.jump(rest);
    if is_load { call.replace_with(vector) } else { call.erase() }
}
