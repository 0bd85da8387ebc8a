//! Chooses the unlowered modules of a link that gain from being one, and joins them for the pipeline.

use std::path::Path;

use anyhow::Result;
use inkwell::context::Context;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::presence::has_wide_pointers;
use crate::ir::{Linkage, Module};

/// What a module offers to the others, and wants of them.
struct Summary {
    wide: bool,
    defines: Vec<Vec<u8>>,
    calls: Vec<Vec<u8>>,
}

/// The positions, in order, of the modules with wide pointers and of all that they call, however indirectly.
pub fn choose(bitcode: &[&Path]) -> Vec<usize> {
    let summaries: Vec<_> = bitcode.par_iter().map(|path| summarise(path)).collect();
    let known =
        || summaries.iter().enumerate().filter_map(|(index, summary)| Some((index, summary.as_ref()?)));
    let definers: FxHashMap<_, _> =
        known().flat_map(|(index, summary)| summary.defines.iter().map(move |name| (name, index))).collect();

    let mut chosen = vec![false; bitcode.len()];
    let mut pending: Vec<_> = known().filter(|(_, summary)| summary.wide).map(|(index, _)| index).collect();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut chosen[index], true) {
            let calls = summaries[index].iter().flat_map(|summary| &summary.calls);
            pending.extend(calls.filter_map(|name| definers.get(name)));
        }
    }
    (0..bitcode.len()).filter(|index| chosen[*index]).collect()
}

/// None for a module that must stay apart.
fn summarise(bitcode: &Path) -> Option<Summary> {
    let context = Context::create();
    let module = Module::read(&context, bitcode).ok()?;
    let lowered = module.variable(pgas_abi::table_symbol!()).is_some();
    if lowered || depends_on_link_order(&module) {
        return None;
    }
    let names = |defined: bool| {
        let functions = module.functions().into_iter().filter(|function| function.has_body() == defined);
        let external =
            functions.filter(|function| function.as_value().linkage() == Linkage::LLVMExternalLinkage);
        external.map(|function| function.name().to_vec()).collect()
    };
    Some(Summary { wide: has_wide_pointers(&module), defines: names(true), calls: names(false) })
}

/// Joining moves a module forward in the link. That could change which weak definition wins, or the order
/// of constructors and of tables that are built in a named section.
fn depends_on_link_order(module: &Module<'_>) -> bool {
    module.has_top_level_assembly()
        || module.globals().filter(|global| !global.is_declaration()).any(|global| {
            matches!(global.linkage(), Linkage::LLVMWeakAnyLinkage | Linkage::LLVMLinkOnceAnyLinkage)
                || matches!(global.name(), b"llvm.global_ctors" | b"llvm.global_dtors")
                || global.is_global_variable()
                    && global.section().is_some_and(|name| name != c"llvm.metadata")
        })
}

pub fn join(first: &Path, others: &[&Path], output: &Path) -> Result<()> {
    let context = Context::create();
    let whole = Module::read(&context, first)?;
    others.iter().try_for_each(|other| whole.absorb(Module::read(&context, other)?))?;
    whole.write(output)
}
