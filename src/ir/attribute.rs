//! Attributes of functions and calls.

use super::llvm_sys::core::*;
use super::llvm_sys::prelude::LLVMAttributeRef;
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

/// What a function or call may do to memory. There is a bit for reading and, above it, one for writing each
/// of: what the arguments point to, what the program cannot reach, `errno`, and the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory(u64);

impl Memory {
    pub const NONE: Self = Self(0);
    pub const READS_INACCESSIBLE: Self = Self(0b01_00);
    pub const ARGUMENTS_AND_ERRNO: Self = Self(0b11_00_11);
    pub const READS_ANY: Self = Self(0x5555_5555);
    const ANY: Self = Self(0xffff_ffff);

    pub fn is_within(self, limit: Self) -> bool {
        self.0 & !limit.0 == 0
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

    fn attribute(self, place: Place, name: &str) -> Option<LLVMAttributeRef> {
        let get = if self.is_function_not_call() {
            LLVMGetEnumAttributeAtIndex
        } else {
            LLVMGetCallSiteEnumAttribute
        };
        Some(unsafe { get(self.0, place.index(), kind(name)) }).filter(|attribute| !attribute.is_null())
    }

    pub fn has_attribute(self, place: Place, name: &str) -> bool {
        self.attribute(place, name).is_some()
    }

    /// The number that an attribute such as `align` carries.
    pub fn attribute_value(self, place: Place, name: &str) -> Option<u64> {
        self.attribute(place, name).map(|attribute| unsafe { LLVMGetEnumAttributeValue(attribute) })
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

    /// Copies the attributes at one place of a function or call to the same place of this one.
    pub fn copy_attributes(self, place: Place, from: Self) {
        let index = place.index();
        assert!([self, from].iter().all(|holder| holder.is_call() || holder.as_function().is_some()));
        let count = if from.is_call() { LLVMGetCallSiteAttributeCount } else { LLVMGetAttributeCountAtIndex };
        let get = if from.is_call() { LLVMGetCallSiteAttributes } else { LLVMGetAttributesAtIndex };
        let add = if self.is_call() { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        unsafe {
            let mut attributes = vec![std::ptr::null_mut(); count(from.0, index) as usize];
            get(from.0, index, attributes.as_mut_ptr());
            attributes.into_iter().for_each(|attribute| add(self.0, index, attribute));
        }
    }

    pub fn memory(self) -> Memory {
        self.attribute_value(Place::Function, "memory").map_or(Memory::ANY, Memory)
    }

    pub fn set_memory(self, memory: Memory) {
        self.add_attribute(Place::Function, "memory", memory.0);
    }

    /// Whether a call or its callee has this function attribute.
    pub fn call_is(self, name: &str) -> bool {
        self.has_attribute(Place::Function, name)
            || self.callee().is_some_and(|callee| callee.0.has_attribute(Place::Function, name))
    }

    /// Whether a call is known to touch no memory.
    pub fn call_touches_no_memory(self) -> bool {
        self.memory() == Memory::NONE || self.callee().is_some_and(|callee| callee.0.memory() == Memory::NONE)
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
