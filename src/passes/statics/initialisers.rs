//! Leaves the wide addresses in initialisers to the runtime, as [`pgas_abi::Relocation`]s.

use pgas_abi::RELOCATIONS_SECTION;
use rustc_hash::FxHashSet;

use super::{Statics, refuse};
use crate::analysis::sum::{Sums, width};
use crate::ir::{Linkage, Module, Opcode, Value};
use crate::passes::Unit;

/// Why an initialiser is refused.
type Reason = &'static str;

const PLAIN_TO_WIDE: Reason = "starts as a plain pointer to a `pgas_global` variable, which only locale 0 could \
                               use; make it a wide pointer";

struct Relocation<'c> {
    /// In bytes from the start of the variable.
    offset: u64,
    target: Value<'c>,
    addend: i64,
}

pub fn rewrite<'c>(unit: &mut Unit<'_, 'c>, statics: &mut Statics<'c>) {
    let module = unit.module;
    let images: FxHashSet<_> = statics.images.values().copied().collect();
    let mut records = Vec::new();
    // LLVM's own lists, such as `llvm.used`, mean the image.
    let is_source =
        |variable: &Value<'c>| !images.contains(variable) && !variable.name().starts_with(b"llvm.");
    for variable in module.variables().into_iter().filter(is_source) {
        let Some(value) = variable.initialiser().filter(|&value| statics.is_late(value)) else { continue };
        let mut relocations = Vec::new();
        match plan(module, statics, value, 0, &mut relocations) {
            Err(reason) => refuse(unit, variable, reason),
            Ok(_)
                if !relocations.is_empty()
                    && let Some(reason) = cannot_be_relocated(variable) =>
            {
                refuse(unit, variable, reason)
            }
            Ok(rest) => {
                let holder = statics.images.get(&variable).copied().unwrap_or(variable);
                holder.set_initialiser(rest);
                for Relocation { offset, target, addend } in relocations {
                    holder.set_by_loader();
                    let addend = module.int(64).constant(addend);
                    records.push(module.constant_struct(&[holder.plus_bytes(offset), target, addend]));
                }
            }
        }
    }
    add_table(module, &records);
}

fn cannot_be_relocated(variable: Value<'_>) -> Option<Reason> {
    if variable.is_thread_local() {
        return Some("is thread-local, so it cannot start as a wide address; set it in each thread");
    }
    // The relocation would be applied to the definition that overrides this one.
    (variable.linkage() == Linkage::LLVMWeakAnyLinkage)
        .then_some("is weak, so it cannot start as a wide address; set it in `main`")
}

/// Puts the relocations where the runtime finds them.
fn add_table<'c>(module: &Module<'c>, records: &[Value<'c>]) {
    if records.is_empty() {
        return;
    }
    let table = module.add_constant_array("pgas.relocations", records);
    table.set_by_loader();
    table.set_alignment(align_of::<pgas_abi::Relocation>() as u64);
    table.set_section(RELOCATIONS_SECTION);
    module.retain(table);
}

/// The constant with zero in place of each wide address, for which it adds a relocation.
fn plan<'c>(
    module: &Module<'c>,
    statics: &mut Statics<'c>,
    value: Value<'c>,
    offset: u64,
    relocations: &mut Vec<Relocation<'c>>,
) -> Result<Value<'c>, Reason> {
    if !statics.is_late(value) {
        return Ok(value);
    }
    if value.opcode().is_none() && !value.is_global() {
        let parts = value.operands().zip(module.parts(value.ty()));
        let parts = parts.map(|(part, (_, at))| plan(module, statics, part, offset + at, relocations));
        return Ok(value.ty().constant_of(&parts.collect::<Result<Vec<_>, _>>()?));
    }
    let (base, addend) = base_and_addend(module, value)
        .ok_or("has an initialiser that computes with a wide address; set it in `main`")?;
    let target = match statics.images.get(&base).copied() {
        Some(image) => image,
        None if base.is(Opcode::AddrSpaceCast) && base.operand(0).is_null() && addend == 0 => {
            return Ok(value.ty().zero());
        }
        None if base.is(Opcode::AddrSpaceCast) && !statics.is_late(base.operand(0)) && base.is_wide() => {
            base.operand(0)
        }
        None => return Err(PLAIN_TO_WIDE),
    };
    relocations.push(Relocation { offset, target, addend });
    Ok(value.ty().zero())
}

/// Splits a 64-bit constant into one pointer and a number of bytes.
fn base_and_addend<'c>(module: &Module<'c>, value: Value<'c>) -> Option<(Value<'c>, i64)> {
    let mut sums = Sums::new(module);
    let (rest, addend) = (width(value)? == 64).then(|| sums.address(value))?.split_constant();
    match rest.terms().collect::<Vec<_>>()[..] {
        [(&[atom], 1)] => Some((sums.atom(atom).value, addend)).filter(|(base, _)| base.ty().is_pointer()),
        _ => None,
    }
}
