//! Gives static `pgas_global` variables their one place in the job.
//!
//! ```text
//! @n = addrspace(100) global i32 3       @n = global i32 3, section "pgas_statics"
//! @p = global ptr addrspace(100) @n  →   @p = global ptr addrspace(100) null, and a relocation
//! load i32, ptr addrspace(100) @n        load i32, ptr addrspace(100) (@n + __pgas_statics_delta)
//! ```
//!
//! Each becomes its image: a plain variable that the linker resolves as usual, and that the runtime copies to
//! locale 0. No wide address is known before then, so every constant that holds one, or a cast, is computed
//! by instructions ([`operands`]) or filled in at load time ([`initialisers`]).
//!
//! This comes before LLVM optimises anything, because LLVM would take itself to see every access to an
//! internal variable, and shrink it, split it or make it a local.

mod initialisers;
mod operands;

use indexmap::IndexMap;
use pgas_abi::STATICS_SECTION;
use rustc_hash::FxHashMap;

use super::Unit;
use super::casts::is_wide_cast;
use crate::analysis::access::Access;
use crate::analysis::alias;
use crate::ir::{Linkage, Module, Value};

struct Statics<'c> {
    /// The image of each wide variable.
    images: IndexMap<Value<'c>, Value<'c>>,
    late: FxHashMap<Value<'c>, bool>,
}

impl<'c> Statics<'c> {
    /// Whether this is a constant whose value is not known until the program runs.
    fn is_late(&mut self, value: Value<'c>) -> bool {
        if value.is_global() {
            return self.images.contains_key(&value);
        }
        if !value.is_constant() || value.operand_count() == 0 {
            return false;
        }
        if let Some(&known) = self.late.get(&value) {
            return known;
        }
        let is_late = is_wide_cast(value) || value.operands().any(|operand| self.is_late(operand));
        self.late.insert(value, is_late);
        is_late
    }
}

pub fn run(unit: &mut Unit<'_, '_>) {
    let wide: Vec<_> = unit.module.variables().into_iter().filter(|variable| variable.is_wide()).collect();
    refuse_constructed(unit);
    for &variable in &wide {
        if let Some(reason) = refusal(unit.module, variable) {
            refuse(unit, variable, reason);
        }
    }
    let images = wide.into_iter().map(|variable| (variable, add_image(unit.module, variable))).collect();
    let mut statics = Statics { images, late: FxHashMap::default() };
    operands::rewrite(unit, &mut statics);
    initialisers::rewrite(unit, &mut statics);
    for (variable, image) in statics.images {
        variable.give_way_to(image);
    }
}

fn refuse<'c>(unit: &mut Unit<'_, 'c>, variable: Value<'c>, reason: &str) {
    unit.report.error(variable, format!("`{}` {reason}", variable.shown_name()));
}

const CONSTRUCTED: &str = "is `pgas_global`, and every locale would run its initialiser; \
                           give it a constant one, or set it on one locale";

fn refusal<'c>(module: &Module<'c>, variable: Value<'c>) -> Option<&'static str> {
    // The flag with which C++ initialises a variable once.
    let guard = str::from_utf8(variable.name()).ok().and_then(|name| name.strip_prefix("_Z"));
    if variable.is_thread_local() {
        Some(
            "cannot be both thread-local and `pgas_global`; keep a thread-local pointer to `pgas_alloc` memory",
        )
    } else if variable.section().is_some() {
        Some("is `pgas_global`, so it cannot have a section of its own; drop the attribute")
    } else {
        guard.and_then(|name| module.variable(&format!("_ZGV{name}"))).map(|_| CONSTRUCTED)
    }
}

/// A locale that starts late would undo what the others have written since.
fn refuse_constructed(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        if !function.name().starts_with(b"__cxx_global_var_init") {
            continue;
        }
        for access in function.instructions().filter_map(Access::wide).filter(|access| access.writes()) {
            let root = alias::root(access.pointer());
            if root.is_global_variable() && root.is_wide() {
                let name = root.shown_name();
                unit.report.error(access.instruction, format!("`{name}` {CONSTRUCTED}"));
            }
        }
    }
}

fn add_image<'c>(module: &Module<'c>, variable: Value<'c>) -> Value<'c> {
    let image = module.add_variable_like(variable);
    image.set_by_loader();
    if !image.is_declaration() {
        image.set_section(STATICS_SECTION);
    }
    // A common symbol has no section.
    if image.linkage() == Linkage::LLVMCommonLinkage {
        image.set_linkage(Linkage::LLVMWeakAnyLinkage);
    }
    image
}
