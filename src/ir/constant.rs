//! Constants that have parts.

use super::llvm_sys::core::*;
use super::{Module, Type, Value};

impl<'c> Value<'c> {
    /// Whether this is a constant that is all zero bits.
    pub fn is_null(self) -> bool {
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    /// An element of a constant array, struct or vector.
    pub fn constant_element(self, index: u32) -> Option<Self> {
        assert!(self.is_constant());
        Self::nullable(unsafe { LLVMGetAggregateElement(self.0, index) })
    }

    /// The constant address that many bytes further on.
    pub fn plus_bytes(self, offset: u64) -> Self {
        assert!(self.is_constant() && self.ty().is_pointer());
        unsafe {
            let mut index = LLVMConstInt(LLVMInt64TypeInContext(self.context()), offset, 0);
            Self::new(LLVMConstGEP2(LLVMInt8TypeInContext(self.context()), self.0, &mut index, 1))
        }
    }
}

impl<'c> Type<'c> {
    /// A constant of this array, struct or vector type.
    pub fn constant_of(self, elements: &[Value<'c>]) -> Value<'c> {
        assert!(elements.iter().all(|element| element.is_constant()));
        let mut raw = Value::raw(elements);
        let (first, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(match self.elements() {
            Some(_) if self.is_vector() => unsafe { LLVMConstVector(first, count) },
            Some((element, _)) => unsafe { LLVMConstArray2(element.0, first, count.into()) },
            None => unsafe { LLVMConstNamedStruct(self.0, first, count) },
        })
    }
}

impl<'c> Module<'c> {
    /// A string with a NUL after it.
    pub fn constant_string(&self, text: &[u8]) -> Value<'c> {
        Value::new(unsafe { LLVMConstStringInContext2(self.context(), text.as_ptr().cast(), text.len(), 0) })
    }

    /// A struct with C's layout.
    pub fn constant_struct(&self, fields: &[Value<'c>]) -> Value<'c> {
        assert!(fields.iter().all(|field| field.is_constant()));
        let mut raw = Value::raw(fields);
        Value::new(unsafe { LLVMConstStructInContext(self.context(), raw.as_mut_ptr(), raw.len() as u32, 0) })
    }

    /// The address of a private constant array, or null if there are no elements.
    pub fn add_constant_array(&self, name: &str, elements: &[Value<'c>]) -> Value<'c> {
        let Some(first) = elements.first() else { return self.plain_pointer().zero() };
        assert!(elements.iter().all(|element| element.is_constant() && element.ty() == first.ty()));
        let mut raw = Value::raw(elements);
        self.add_constant(
            name,
            Value::new(unsafe { LLVMConstArray2(first.ty().0, raw.as_mut_ptr(), raw.len() as u64) }),
        )
    }
}
