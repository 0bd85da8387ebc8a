//! Computes by instructions the constant operands that hold wide addresses or casts.

use rustc_hash::FxHashMap;

use super::Statics;
use crate::analysis::access::Access;
use crate::analysis::alias;
use crate::ir::{Builder, Linkage, Memory, Opcode, Value};
use crate::passes::Unit;
use crate::passes::arms::repoint;
use crate::passes::casts::{convert, is_wide_cast, widen};

pub fn rewrite<'c>(unit: &mut Unit<'_, 'c>, statics: &mut Statics<'c>) {
    if statics.images.keys().any(|variable| variable.is_fixed()) {
        read_constants_here(unit, statics);
    }
    for function in unit.module.definitions() {
        let instructions: Vec<_> = function.instructions().collect();
        let mut rewriter = Rewriter { unit, statics, addresses: FxHashMap::default() };
        for instruction in instructions {
            rewriter.instruction(instruction);
        }
    }
}

/// A `const` variable is the same everywhere, so a read that names it goes to a private copy.
fn read_constants_here<'c>(unit: &Unit<'_, 'c>, statics: &mut Statics<'c>) {
    fn rebase<'c>(build: &Builder<'_, 'c>, pointer: Value<'c>, copy: Value<'c>) -> Value<'c> {
        if pointer.is_global() {
            copy
        } else {
            build.index_like(pointer, rebase(build, pointer.operand(0), copy))
        }
    }
    let mut copies = FxHashMap::default();
    for function in unit.module.definitions() {
        for access in function.instructions().filter_map(Access::wide).collect::<Vec<_>>() {
            let Some((source, false)) = access.effects().last() else { continue };
            let root = alias::root(source);
            let value = (root.is_wide() && root.is_fixed()).then(|| root.initialiser()).flatten();
            let Some(value) = value.filter(|&value| !access.is_volatile() && !statics.is_late(value)) else {
                continue;
            };
            let copy = *copies.entry(root).or_insert_with(|| {
                let copy = unit.module.add_constant("pgas.constant", value);
                copy.set_alignment(root.alignment().max(1));
                copy
            });
            let mut pointers: Vec<_> = access.pointers().collect();
            pointers.pop();
            pointers.push(rebase(&Builder::before(unit.module, access.instruction), source, copy));
            repoint(unit.module, access, &pointers);
        }
    }
}

struct Rewriter<'a, 'm, 'c> {
    unit: &'a mut Unit<'m, 'c>,
    statics: &'a mut Statics<'c>,
    /// The wide address of each variable, computed once at the function's entry.
    addresses: FxHashMap<Value<'c>, Value<'c>>,
}

impl<'c> Rewriter<'_, '_, 'c> {
    fn instruction(&mut self, instruction: Value<'c>) {
        let edges = instruction.is(Opcode::Phi).then(|| instruction.incoming());
        // A phi may name one edge twice, and must have one value for it.
        let mut made = FxHashMap::default();
        for (index, operand) in instruction.operands().enumerate() {
            if self.statics.is_late(operand) {
                let at = edges.as_ref().map_or(instruction, |edges| edges[index].1.terminator());
                let value = *made.entry((at, operand)).or_insert_with(|| self.compute(operand, at));
                instruction.set_operand(index, value);
            }
        }
    }

    /// The value of a constant, computed before the instruction `at`.
    fn compute(&mut self, constant: Value<'c>, at: Value<'c>) -> Value<'c> {
        if !self.statics.is_late(constant) {
            return constant;
        }
        if constant.is_global() {
            return self.address(constant, at);
        }
        let parts: Vec<_> = constant.operands().map(|operand| self.compute(operand, at)).collect();
        let (build, ty) = (Builder::before(self.unit.module, at), constant.ty());
        match constant.opcode() {
            _ if is_wide_cast(constant) => convert(self.unit, &build, parts[0], ty, at),
            Some(Opcode::GetElementPtr) => build.index(constant.indexed_type(), parts[0], &parts[1..], 0),
            Some(opcode @ (Opcode::Add | Opcode::Sub | Opcode::Xor)) => {
                build.binary(opcode, parts[0], parts[1])
            }
            Some(opcode) if parts.len() == 1 => build.cast(opcode, parts[0], ty),
            // The last check refuses it.
            Some(_) => constant,
            None => {
                let insert = if ty.is_vector() { Builder::insert_lane } else { Builder::insert_field };
                (0..).zip(parts).fold(ty.poison(), |whole, (index, part)| insert(&build, whole, part, index))
            }
        }
    }

    fn address(&mut self, variable: Value<'c>, user: Value<'c>) -> Value<'c> {
        let (unit, image) = (&*self.unit, self.statics.images[&variable]);
        *self.addresses.entry(variable).or_insert_with(|| {
            let entry = user.parent().function().entry();
            let build = Builder::at_end(unit.module, entry);
            build.go_before(entry.first_insertion_point());
            if !is_in_this_object(unit, image) {
                let address = widen(unit, &build, image);
                // An image's wide address never changes.
                address.set_memory(Memory::NONE);
                return address;
            }
            let delta =
                unit.load_runtime_variable(&build, pgas_abi::statics_delta_symbol!(), unit.module.int(64));
            build.cast(Opcode::IntToPtr, build.add(build.address(image), delta), variable.ty())
        })
    }
}

/// Whether the image that the linkers choose is in the executable or shared object that this code is in.
fn is_in_this_object<'c>(unit: &Unit<'_, 'c>, image: Value<'c>) -> bool {
    let is_executable = unit.module.has_flag("PIE Level") || !unit.module.has_flag("PIC Level");
    match image.linkage() {
        Linkage::LLVMExternalWeakLinkage | Linkage::LLVMAvailableExternallyLinkage => false,
        _ => image.is_local() || image.has_limited_visibility() || is_executable && !image.is_declaration(),
    }
}
