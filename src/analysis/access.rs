//! The instructions that touch memory, seen in one way.

use crate::ir::{Builder, Function, Module, Opcode, Ordering, Place, Type, Value};

/// On a wide access, or a call that leads to one, in code that runs only if the job has one node.
pub const ONE_NODE: &str = "pgas.one_node";
/// On a load of one of the runtime's flags, which is volatile only to keep LLVM from moving it.
pub const FLAG: &str = "pgas.flag";
/// On a wide access that runs too seldom to be worth an inline check.
pub const RARE: &str = "pgas.rare";

pub fn has_wide_access(function: Function<'_>) -> bool {
    function.instructions().any(|at| Access::wide(at).is_some())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    /// `atomicrmw`
    Update,
    CompareExchange,
    /// `llvm.memcpy`
    Copy,
    /// `llvm.memmove`
    Move,
    /// `llvm.memset`
    Fill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access<'c> {
    pub instruction: Value<'c>,
    pub kind: Kind,
}

impl<'c> Access<'c> {
    pub fn of(instruction: Value<'c>) -> Option<Self> {
        let kind = match instruction.opcode()? {
            Opcode::Load => Kind::Load,
            Opcode::Store => Kind::Store,
            Opcode::AtomicRMW => Kind::Update,
            Opcode::AtomicCmpXchg => Kind::CompareExchange,
            Opcode::Call if instruction.calls("llvm.memcpy") => Kind::Copy,
            Opcode::Call if instruction.calls("llvm.memmove") => Kind::Move,
            Opcode::Call if instruction.calls("llvm.memset") => Kind::Fill,
            _ => return None,
        };
        // The element-wise atomic intrinsics share the names' beginnings but not their meaning.
        let is_ordinary = !instruction.is_call() || instruction.operand(3).ty().bits() == Some(1);
        is_ordinary.then_some(Self { instruction, kind })
    }

    /// The access, if it goes through a wide pointer.
    pub fn wide(instruction: Value<'c>) -> Option<Self> {
        Self::of(instruction).filter(|access| access.pointers().any(Value::is_wide))
    }

    /// The operands that are dereferenced. For a copy, the destination is first.
    pub fn pointer_operands(self) -> &'static [usize] {
        match self.kind {
            Kind::Store => &[1],
            Kind::Copy | Kind::Move => &[0, 1],
            Kind::Load | Kind::Update | Kind::CompareExchange | Kind::Fill => &[0],
        }
    }

    pub fn pointers(self) -> impl Iterator<Item = Value<'c>> {
        self.pointer_operands().iter().map(move |&operand| self.instruction.operand(operand))
    }

    /// The only pointer, or a copy's destination.
    pub fn pointer(self) -> Value<'c> {
        self.instruction.operand(self.pointer_operands()[0])
    }

    /// Whether the access writes through [`Self::pointer`].
    pub fn writes(self) -> bool {
        self.kind != Kind::Load
    }

    /// Each pointer, with whether the access writes through it.
    pub fn effects(self) -> impl Iterator<Item = (Value<'c>, bool)> {
        self.pointers().enumerate().map(move |(index, pointer)| (pointer, index == 0 && self.writes()))
    }

    pub fn is_bulk(self) -> bool {
        matches!(self.kind, Kind::Copy | Kind::Move | Kind::Fill)
    }

    /// What a store stores, an update combines or an exchange puts in.
    pub fn value(self) -> Option<Value<'c>> {
        match self.kind {
            Kind::Store => Some(self.instruction.operand(0)),
            Kind::Update => Some(self.instruction.operand(1)),
            Kind::CompareExchange => Some(self.instruction.operand(2)),
            Kind::Load | Kind::Copy | Kind::Move | Kind::Fill => None,
        }
    }

    /// The type in memory. Bulk accesses have none.
    pub fn ty(self) -> Option<Type<'c>> {
        (!self.is_bulk()).then(|| self.value().unwrap_or(self.instruction).ty())
    }

    /// The number of bytes, if it is a constant.
    pub fn size(self, module: &Module<'c>) -> Option<u64> {
        match self.ty() {
            Some(ty) => Some(module.store_size(ty)),
            None => self.instruction.operand(2).as_unsigned(),
        }
    }

    /// The number of bytes, as a 64-bit value.
    pub fn length(self, build: &Builder<'_, 'c>) -> Value<'c> {
        match self.size(build.module) {
            Some(bytes) => build.word(bytes),
            None => build.resize(self.instruction.operand(2), 64, false),
        }
    }

    /// The alignment that the access claims for one of its pointer operands.
    pub fn alignment(self, operand: usize) -> u64 {
        if self.is_bulk() {
            self.instruction.attribute_value(Place::Parameter(operand), "align").unwrap_or(1)
        } else {
            self.instruction.alignment()
        }
    }

    pub fn is_volatile(self) -> bool {
        self.instruction.is_volatile()
            || self.is_bulk() && self.instruction.operand(3).as_unsigned() != Some(0)
    }

    pub fn is_atomic(self) -> bool {
        self.instruction.ordering().is_some()
    }

    pub fn is_relaxed(self) -> bool {
        self.instruction.ordering() == Some(Ordering::LLVMAtomicOrderingMonotonic) && !self.is_volatile()
    }

    /// Whether this is a relaxed atomic write that tells the program nothing, and so may be made late.
    pub fn is_blind_write(self) -> bool {
        self.is_relaxed() && matches!(self.kind, Kind::Store | Kind::Update) && !self.instruction.is_used()
    }

    /// Whether this is a load or store that is neither atomic nor volatile.
    pub fn is_simple(self) -> bool {
        matches!(self.kind, Kind::Load | Kind::Store) && !self.is_atomic() && !self.is_volatile()
    }
}
