//! Splits a wide load or store of a whole struct or array into its fields.
//!
//! ```text
//! %s = load {i64, [2 x i32]}, %p       →    %y = load i32, %p + 12
//! %y = extractvalue %s, 1, 1
//! ```
//!
//! LLVM then drops the loads that are not used and the stores of undefined values, and aggregation joins the
//! rest into one transfer. For that the padding between fields is stored too, as zeros: the store of a whole
//! struct may leave anything there. LLVM's own splitting gives up on any struct with padding.

use super::Unit;
use crate::analysis::access::Access;
use crate::ir::{Builder, Module, Type, Value};

/// A larger value stays whole, which is one transfer too. Aggregation joins twice this many.
const MOST_FIELDS: u64 = 60;

pub fn run(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        for access in function.instructions().filter_map(Access::wide).filter(plan).collect::<Vec<_>>() {
            apply(unit.module, access);
        }
    }
}

fn is_aggregate(ty: Type<'_>) -> bool {
    ty.is_struct() || ty.is_array()
}

/// An empty part counts as one, so that this also caps the work.
fn count_fields(ty: Type<'_>) -> u64 {
    match ty.elements() {
        _ if ty.is_struct() => ty.fields().into_iter().map(count_fields).fold(0, u64::saturating_add).max(1),
        Some((element, length)) if ty.is_array() => count_fields(element).saturating_mul(length).max(1),
        _ => 1,
    }
}

fn plan(access: &Access<'_>) -> bool {
    access.is_simple() && access.ty().is_some_and(|ty| is_aggregate(ty) && count_fields(ty) <= MOST_FIELDS)
}

fn apply<'c>(module: &Module<'c>, access: Access<'c>) {
    let mut splitter =
        Splitter { build: Builder::before(module, access.instruction), access, stored_to: None };
    match access.value() {
        Some(value) => splitter.store(value, 0),
        None => access.instruction.replace_uses_with(splitter.load(access.instruction.ty(), 0)),
    }
    access.instruction.erase();
}

struct Splitter<'m, 'c> {
    build: Builder<'m, 'c>,
    access: Access<'c>,
    /// The end of the last field that was stored.
    stored_to: Option<u64>,
}

impl<'c> Splitter<'_, 'c> {
    fn load(&self, ty: Type<'c>, offset: u64) -> Value<'c> {
        if !is_aggregate(ty) {
            return self.aligned(self.build.load(ty, self.address(offset)), offset);
        }
        (0..).zip(self.build.module.parts(ty)).fold(ty.poison(), |whole, (index, (part, at))| {
            self.build.insert_field(whole, self.load(part, offset + at), index)
        })
    }

    fn store(&mut self, value: Value<'c>, offset: u64) {
        let module = self.build.module;
        if is_aggregate(value.ty()) {
            for (index, (_, at)) in (0..).zip(module.parts(value.ty())) {
                self.store(self.build.extract_field(value, index), offset + at);
            }
            return;
        }
        if let Some(end) = self.stored_to.filter(|&end| end < offset) {
            let padding = module.int(8).vector((offset - end) as u32).zero();
            self.aligned(self.build.store(padding, self.address(end)), end);
        }
        self.aligned(self.build.store(value, self.address(offset)), offset);
        self.stored_to = Some(offset + module.store_size(value.ty()));
    }

    fn address(&self, offset: u64) -> Value<'c> {
        self.build.offset(self.access.pointer(), offset as i64)
    }

    fn aligned(&self, part: Value<'c>, offset: u64) -> Value<'c> {
        part.set_alignment_at(self.access.instruction.alignment(), offset);
        part
    }
}
