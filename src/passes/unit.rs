//! The module that is being compiled, and the code with which passes reach the runtime.

use std::mem::offset_of;

use pgas_abi::{Entry, Flag, Kind, Mapping, OFFSET_BITS};

use super::report::Report;
use super::sites::Sites;
use crate::analysis::access::FLAG;
use crate::ir::{Builder, Function, Module, Opcode, Place, Predicate, Type, Value};
use crate::options::Options;

/// Lives for one pass, since LLVM's own passes may delete what it remembers.
pub struct Unit<'m, 'c> {
    pub module: &'m Module<'c>,
    pub options: &'m Options,
    pub report: &'m mut Report,
    pub(super) sites: Sites<'c>,
}

/// A range of wide addresses that plain loads and stores reach, as values in the IR.
#[derive(Clone, Copy)]
pub struct Window<'c> {
    pub begin: Value<'c>,
    pub end: Value<'c>,
    pub delta: Value<'c>,
}

impl<'c> Window<'c> {
    /// Reads a record that begins like a [`Mapping`].
    pub fn load(build: &Builder<'_, 'c>, record: Value<'c>) -> Self {
        let [begin, end, delta] =
            [offset_of!(Mapping, begin), offset_of!(Mapping, end), offset_of!(Mapping, delta)]
                .map(|field| build.load_word(record, field));
        Self { begin, end, delta }
    }

    /// Whether the window holds `length` bytes from `address`.
    pub fn holds(self, build: &Builder<'_, 'c>, address: Value<'c>, length: Value<'c>) -> Value<'c> {
        // If the first test passes, the subtraction in the second does not wrap.
        let starts =
            build.compare(Predicate::ULT, build.sub(address, self.begin), build.sub(self.end, self.begin));
        build.and(starts, build.compare(Predicate::ULE, length, build.sub(self.end, address)))
    }

    /// The same for a mapping and a small constant length, in fewer instructions. The sum could wrap only in
    /// the last segment, whose `end` is 0.
    pub fn holds_few(self, build: &Builder<'_, 'c>, address: Value<'c>, bytes: u64) -> Value<'c> {
        let ends =
            build.compare(Predicate::ULT, build.add(address, build.word(bytes.saturating_sub(1))), self.end);
        build.and(build.compare(Predicate::UGE, address, self.begin), ends)
    }

    /// As an offset from some pointer, the result would have that pointer's provenance. From an integer it
    /// may point anywhere.
    pub fn translate(self, build: &Builder<'_, 'c>, address: Value<'c>) -> Value<'c> {
        build.pointer(build.add(address, self.delta))
    }
}

impl<'m, 'c> Unit<'m, 'c> {
    pub fn new(module: &'m Module<'c>, options: &'m Options, report: &'m mut Report) -> Self {
        Self { module, options, report, sites: Sites::default() }
    }

    /// The declaration of a runtime function.
    pub fn entry(&self, entry: Entry) -> Function<'c> {
        self.module.function(entry.symbol()).unwrap_or_else(|| {
            let ty = |kind: &Kind| match kind {
                Kind::Void => self.module.void(),
                Kind::Int => self.module.int(32),
                Kind::Word => self.module.int(64),
                Kind::Plain | Kind::Site => self.module.plain_pointer(),
                Kind::Wide => self.module.wide_pointer(),
            };
            let parameters: Vec<_> = entry.parameters().iter().map(ty).collect();
            let signature = ty(&entry.result()).function(&parameters);
            let function = self.module.add_function(entry.symbol().as_bytes(), signature);
            function.as_value().hide();
            function.as_value().add_attribute(Place::Function, "nounwind", 0);
            function
        })
    }

    pub fn call(&self, build: &Builder<'_, 'c>, entry: Entry, arguments: &[Value<'c>]) -> Value<'c> {
        build.call(self.entry(entry), arguments)
    }

    /// A hidden variable of the runtime, which is set before the program's code runs.
    pub fn runtime_variable(&self, name: &str, ty: Type<'c>) -> Value<'c> {
        let variable =
            self.module.variable(name).unwrap_or_else(|| self.module.add_variable(name.as_bytes(), ty));
        variable.hide();
        variable
    }

    pub fn load_runtime_variable(&self, build: &Builder<'_, 'c>, name: &str, ty: Type<'c>) -> Value<'c> {
        let variable = self.runtime_variable(name, ty);
        let value = build.load(ty, variable);
        value.mark("invariant.load");
        value
    }

    fn table(&self, build: &Builder<'_, 'c>) -> Value<'c> {
        self.load_runtime_variable(build, pgas_abi::table_symbol!(), self.module.plain_pointer())
    }

    /// The address of the [`Mapping`] for the segment of a wide address.
    pub fn mapping(&self, build: &Builder<'_, 'c>, address: Value<'c>) -> Value<'c> {
        let table = self.table(build);
        let segment = build.binary(Opcode::LShr, address, build.word(OFFSET_BITS.into()));
        build.element(self.module.int(8).array(size_of::<Mapping>() as u64), table, segment)
    }

    pub fn is_set(&self, build: &Builder<'_, 'c>, flag: Flag) -> Value<'c> {
        let byte = build.load(self.module.int(8), build.offset(self.table(build), flag as i64));
        match flag {
            Flag::Networked => byte.mark("invariant.load"),
            // LLVM has been told that a cast writes nothing.
            Flag::HasCast => {
                byte.set_volatile(true);
                byte.mark(FLAG);
            }
        }
        build.is_not_zero(byte)
    }
}
