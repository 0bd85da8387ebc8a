//! Types.

use std::marker::PhantomData;

use super::Value;
use super::llvm_sys::LLVMTypeKind::{self, *};
use super::llvm_sys::core::*;
use super::llvm_sys::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type<'c>(pub(super) LLVMTypeRef, PhantomData<&'c ()>);

impl<'c> Type<'c> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        assert!(!raw.is_null());
        Self(raw, PhantomData)
    }

    fn kind(self) -> LLVMTypeKind {
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub fn is_void(self) -> bool {
        self.kind() == LLVMVoidTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == LLVMStructTypeKind
    }

    pub fn is_array(self) -> bool {
        self.kind() == LLVMArrayTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == LLVMVectorTypeKind
    }

    pub fn is_token(self) -> bool {
        self.kind() == LLVMTokenTypeKind
    }

    pub fn is_bfloat(self) -> bool {
        self.kind() == LLVMBFloatTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMPointerTypeKind
    }

    pub fn address_space(self) -> Option<u32> {
        self.is_pointer().then(|| unsafe { LLVMGetPointerAddressSpace(self.0) })
    }

    /// Whether this is a wide pointer.
    pub fn is_wide(self) -> bool {
        self.address_space() == Some(pgas_abi::ADDRESS_SPACE)
    }

    /// Whether this is a wide pointer, or has one among its elements.
    pub fn holds_wide(self) -> bool {
        if self.is_struct() {
            return self.fields().into_iter().any(Self::holds_wide);
        }
        self.is_wide() || self.elements().is_some_and(|(element, _)| element.holds_wide())
    }

    /// The width of an integer type.
    pub fn bits(self) -> Option<u32> {
        (self.kind() == LLVMIntegerTypeKind).then(|| unsafe { LLVMGetIntTypeWidth(self.0) })
    }

    /// The element type and length of an array or vector.
    pub fn elements(self) -> Option<(Self, u64)> {
        let length = match self.kind() {
            LLVMArrayTypeKind => unsafe { LLVMGetArrayLength2(self.0) },
            LLVMVectorTypeKind => unsafe { LLVMGetVectorSize(self.0).into() },
            _ => return None,
        };
        Some((Self::new(unsafe { LLVMGetElementType(self.0) }), length))
    }

    pub fn fields(self) -> Vec<Self> {
        assert!(self.is_struct());
        let count = unsafe { LLVMCountStructElementTypes(self.0) };
        (0..count).map(|index| Self::new(unsafe { LLVMStructGetTypeAtIndex(self.0, index) })).collect()
    }

    pub fn array(self, length: u64) -> Self {
        Self::new(unsafe { LLVMArrayType2(self.0, length) })
    }

    pub fn vector(self, length: u32) -> Self {
        Self::new(unsafe { LLVMVectorType(self.0, length) })
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Self]) -> Self {
        let mut raw: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        Self::new(unsafe { LLVMFunctionType(self.0, raw.as_mut_ptr(), raw.len() as u32, 0) })
    }

    /// An integer of this type, sign-extended or truncated to fit.
    pub fn constant(self, value: i64) -> Value<'c> {
        let bits = self.bits().expect("an integer type");
        let spare = 64u32.saturating_sub(bits);
        Value::new(unsafe { LLVMConstInt(self.0, (value << spare >> spare) as u64, 1) })
    }

    pub fn zero(self) -> Value<'c> {
        Value::new(unsafe { LLVMConstNull(self.0) })
    }

    pub fn poison(self) -> Value<'c> {
        Value::new(unsafe { LLVMGetPoison(self.0) })
    }
}
