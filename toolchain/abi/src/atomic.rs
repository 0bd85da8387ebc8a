//! The atomic operations that an owner performs for another locale.

/// Operands and results are the object's bits, zero-extended. Floating-point operations take the format
/// from the size: 2, 4 or 8 bytes.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Load,
    Exchange,
    CompareExchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UnsignedMax,
    UnsignedMin,
    FloatAdd,
    FloatSub,
    FloatMax,
    FloatMin,
}

impl AtomicOp {
    /// Every operation, at the index of its number.
    pub const ALL: [Self; 17] = [
        Self::Load,
        Self::Exchange,
        Self::CompareExchange,
        Self::Add,
        Self::Sub,
        Self::And,
        Self::Nand,
        Self::Or,
        Self::Xor,
        Self::Max,
        Self::Min,
        Self::UnsignedMax,
        Self::UnsignedMin,
        Self::FloatAdd,
        Self::FloatSub,
        Self::FloatMax,
        Self::FloatMin,
    ];
}
