//! Attributes of functions and calls.

use super::llvm_sys::core::*;
use super::llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex};
use super::{Function, Value};

/// What an attribute is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Function,
    Result,
    Parameter(usize),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Self::Function => LLVMAttributeFunctionIndex,
            Self::Result => LLVMAttributeReturnIndex,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

fn kind(name: &str) -> u32 {
    let kind = unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    assert_ne!(kind, 0, "no attribute is called {name}");
    kind
}

/// These take a function or a call. A call's own attributes do not include its callee's.
impl Value<'_> {
    fn is_function_not_call(self) -> bool {
        assert!(self.is_call() || self.as_function().is_some());
        !self.is_call()
    }

    pub fn has_attribute(self, place: Place, name: &str) -> bool {
        let get = if self.is_function_not_call() {
            LLVMGetEnumAttributeAtIndex
        } else {
            LLVMGetCallSiteEnumAttribute
        };
        unsafe { !get(self.0, place.index(), kind(name)).is_null() }
    }

    /// The number that an attribute such as `align` or `memory` carries.
    pub fn attribute_value(self, place: Place, name: &str) -> Option<u64> {
        let get = if self.is_function_not_call() {
            LLVMGetEnumAttributeAtIndex
        } else {
            LLVMGetCallSiteEnumAttribute
        };
        let attribute = unsafe { get(self.0, place.index(), kind(name)) };
        (!attribute.is_null()).then(|| unsafe { LLVMGetEnumAttributeValue(attribute) })
    }

    /// `value` is 0 for an attribute that carries no number.
    pub fn add_attribute(self, place: Place, name: &str, value: u64) {
        let add =
            if self.is_function_not_call() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        unsafe { add(self.0, place.index(), LLVMCreateEnumAttribute(self.context(), kind(name), value)) }
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        let remove = if self.is_function_not_call() {
            LLVMRemoveEnumAttributeAtIndex
        } else {
            LLVMRemoveCallSiteEnumAttribute
        };
        unsafe { remove(self.0, place.index(), kind(name)) }
    }

    /// Whether a call or its callee has this function attribute.
    pub fn call_is(self, name: &str) -> bool {
        self.has_attribute(Place::Function, name)
            || self.callee().is_some_and(|callee| callee.0.has_attribute(Place::Function, name))
    }

    /// Whether a call is known to touch no memory.
    pub fn call_touches_no_memory(self) -> bool {
        let none = |on: Self| on.attribute_value(Place::Function, "memory") == Some(0);
        none(self) || self.callee().is_some_and(|callee| none(callee.0))
    }
}

impl Function<'_> {
    /// Gives this function the processor, features and unwind tables of `other`.
    pub fn target_like(self, other: Self) {
        let index = Place::Function.index();
        for key in ["target-cpu", "target-features", "tune-cpu", "frame-pointer"] {
            let attribute = unsafe {
                LLVMGetStringAttributeAtIndex(other.0.0, index, key.as_ptr().cast(), key.len() as u32)
            };
            if !attribute.is_null() {
                unsafe { LLVMAddAttributeAtIndex(self.0.0, index, attribute) }
            }
        }
        if let Some(tables) = other.0.attribute_value(Place::Function, "uwtable") {
            self.0.add_attribute(Place::Function, "uwtable", tables);
        }
    }
}
