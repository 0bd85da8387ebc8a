//! Removes the attributes that lowering has made false.
//!
//! ```text
//! i64 @first(ptr addrspace(100) readonly %p) memory(argmem: read)    →    i64 @first(ptr addrspace(100) %p)
//! ```
//!
//! LLVM inferred them when a wide access was a plain load or store. Now it reads the segment table, turns
//! its pointer into an integer and may call the runtime, so a function that "only reads its argument" does
//! not, nor does any caller of it. These attributes only allow optimisations, so to drop one is always right.

use pgas_abi::Entry;

use super::Unit;
use crate::analysis::effects::with_callers;
use crate::ir::{Place, Value};

const OF_FUNCTIONS: &[&str] = &["memory", "nosync", "nofree", "willreturn", "speculatable"];
const OF_WIDE_POINTERS: &[&str] = &[
    "captures",
    "noalias",
    "readnone",
    "readonly",
    "writeonly",
    "writable",
    "initializes",
    "dead_on_return",
    "dead_on_unwind",
    "nofree",
];

pub fn run(unit: &mut Unit<'_, '_>) {
    let is_cast = |entry: &&Entry| matches!(entry, Entry::ToPlain | Entry::ToWide);
    let entries = Entry::ALL.iter().filter(|entry| !is_cast(entry));
    let used: Vec<_> = entries.filter_map(|entry| unit.module.function(entry.symbol())).collect();
    let mut lowered = unit.module.definitions();
    lowered.retain(|function| {
        function.instructions().filter_map(Value::callee).any(|callee| used.contains(&callee))
    });
    for function in with_callers(lowered, |_| true) {
        strip(function.as_value(), &function.parameters());
        for call in function.calls() {
            strip(call, &call.arguments());
        }
    }
}

fn strip<'c>(holder: Value<'c>, parameters: &[Value<'c>]) {
    for name in OF_FUNCTIONS {
        holder.remove_attribute(Place::Function, name);
    }
    for (index, _) in parameters.iter().enumerate().filter(|(_, parameter)| parameter.is_wide()) {
        for name in OF_WIDE_POINTERS {
            holder.remove_attribute(Place::Parameter(index), name);
        }
    }
}
