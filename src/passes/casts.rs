//! Turns casts between wide and plain pointers into runtime calls.
//!
//! ```text
//! %p = addrspacecast ptr addrspace(100) %w to ptr    →    %p = call ptr @__pgas_to_plain(%w, @site)
//! ```
//!
//! This comes before LLVM optimises anything, because LLVM takes a cast to be free and harmless: it would
//! make one that the program does not, and that one may stop the job.

use pgas_abi::Entry;

use super::Unit;
use crate::ir::{Builder, Memory, Opcode, Place, Type, Value};

/// What these give, no other locale can reach.
const PRIVATE_ALLOCATORS: &[&str] =
    &["malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "memalign", "strdup", "strndup"];

pub fn run(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        let casts: Vec<_> = function.instructions().filter(|&at| is_wide_cast(at)).collect();
        for cast in casts {
            let pointer = cast.operand(0);
            if let Some(name) = PRIVATE_ALLOCATORS.iter().find(|name| pointer.calls(name)) {
                let advice = "allocate with `pgas_alloc` or `pgas_all_alloc`";
                unit.report
                    .warning(cast, format!("other locales cannot reach memory from `{name}`; {advice}"));
            }
            let converted = convert(unit, &Builder::before(unit.module, cast), pointer, cast.ty(), cast);
            cast.replace_with(converted);
        }
    }
}

/// Whether this instruction or constant casts between wide and plain pointers, or vectors of them.
pub fn is_wide_cast(value: Value<'_>) -> bool {
    let is_plain = |ty: Type<'_>| ty.elements().map_or(ty, |(lane, _)| lane).address_space() == Some(0);
    value.is(Opcode::AddrSpaceCast) && {
        let (from, to) = (value.operand(0).ty(), value.ty());
        from.holds_wide() && is_plain(to) || is_plain(from) && to.holds_wide()
    }
}

/// Makes such a cast at the builder. If it fails, the error names the line of the instruction `at`.
pub fn convert<'c>(
    unit: &mut Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    pointer: Value<'c>,
    to: Type<'c>,
    at: Value<'c>,
) -> Value<'c> {
    if pointer.is_null() {
        return to.zero();
    }
    if let Some((element, lanes)) = to.elements() {
        return (0..lanes as u32).fold(to.poison(), |vector, lane| {
            let converted = convert(unit, build, build.extract_lane(pointer, lane), element, at);
            build.insert_lane(vector, converted, lane)
        });
    }
    if to.is_wide() {
        return widen(unit, build, pointer);
    }
    let site = unit.site(at, 0);
    only_looks_up(unit.call(build, Entry::ToPlain, &[pointer, site]))
}

/// The wide form of a pointer, which may be wide already.
pub fn widen<'c>(unit: &Unit<'_, 'c>, build: &Builder<'_, 'c>, pointer: Value<'c>) -> Value<'c> {
    if pointer.is_wide() {
        return pointer;
    }
    let call = only_looks_up(unit.call(build, Entry::ToWide, &[pointer]));
    call.add_attribute(Place::Function, "willreturn", 0);
    call
}

/// A cast only reads the runtime's own state.
fn only_looks_up(call: Value<'_>) -> Value<'_> {
    call.set_memory(Memory::READS_INACCESSIBLE);
    call.add_attribute(Place::Function, "nosync", 0);
    call
}
