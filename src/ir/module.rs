//! A module: its globals, its data layout, and LLVM's own passes.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::iter::successors;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};
use rustc_hash::FxHashSet;

use super::llvm_sys::core::*;
use super::llvm_sys::prelude::*;
use super::llvm_sys::target::*;
use super::llvm_sys::{LLVMUnnamedAddr, bit_reader, bit_writer};
use super::{Function, Linkage, Type, Value};

pub struct Module<'c> {
    inner: inkwell::module::Module<'c>,
    pub(super) copied_records: RefCell<FxHashSet<LLVMDbgRecordRef>>,
}

fn c_name(name: &[u8]) -> CString {
    CString::new(name).expect("a name with no NUL")
}

impl<'c> Module<'c> {
    pub fn read(context: &'c Context, bitcode: &Path) -> Result<Self> {
        let bytes = std::fs::read(bitcode)?;
        let mut raw = std::ptr::null_mut();
        let mut message = std::ptr::null_mut();
        // The reader without a message would exit the process on bad input.
        #[expect(deprecated)]
        unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRange(bytes.as_ptr().cast(), bytes.len(), c"".as_ptr(), 0);
            let read = bit_reader::LLVMParseBitcodeInContext;
            let failed = read(context.raw(), buffer, &mut raw, &mut message) != 0;
            LLVMDisposeMemoryBuffer(buffer);
            ensure!(!failed, "{}", CStr::from_ptr(message).to_string_lossy());
            Ok(Self { inner: inkwell::module::Module::new(raw), copied_records: RefCell::default() })
        }
    }

    pub fn write(&self, bitcode: &Path) -> Result<()> {
        let path = c_name(bitcode.as_os_str().as_encoded_bytes());
        let failed = unsafe { bit_writer::LLVMWriteBitcodeToFile(self.raw(), path.as_ptr()) };
        ensure!(failed == 0, "cannot write {}", bitcode.display());
        Ok(())
    }

    pub fn to_text(&self) -> Vec<u8> {
        self.inner.print_to_string().to_bytes().to_vec()
    }

    pub fn verify(&self) -> Result<()> {
        self.inner.verify().map_err(|error| anyhow!("{}", error.to_string_lossy()))
    }

    /// Runs a pipeline in `opt`'s syntax, without unrolling or vectorising. Handles do not survive it.
    pub fn run_passes(&self, passes: &str) -> Result<()> {
        self.copied_records.take();
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(false);
        options.set_loop_slp_vectorization(false);
        options.set_loop_unrolling(false);
        self.inner.run_passes(passes, &self.machine()?, options).map_err(|error| anyhow!("{error}"))
    }

    /// Each function names its own processor and features.
    fn machine(&self) -> Result<TargetMachine> {
        static REGISTER: std::sync::Once = std::sync::Once::new();
        REGISTER.call_once(|| Target::initialize_x86(&InitializationConfig::default()));
        let triple = self.inner.get_triple();
        Target::from_triple(&triple)
            .map_err(|error| anyhow!("{error}"))?
            .create_target_machine(
                &triple,
                "",
                "",
                OptimizationLevel::Default,
                RelocMode::PIC,
                CodeModel::Default,
            )
            .ok_or_else(|| anyhow!("no code generator for {triple}"))
    }

    pub fn triple(&self) -> String {
        self.inner.get_triple().as_str().to_string_lossy().into_owned()
    }

    /// Whether a module flag, such as `SemanticInterposition`, is there and not 0.
    pub fn has_flag(&self, name: &str) -> bool {
        let flag = unsafe { LLVMGetModuleFlag(self.raw(), name.as_ptr().cast(), name.len()) };
        !flag.is_null()
            && Value::new(unsafe { LLVMMetadataAsValue(self.context(), flag) })
                .node_operands()
                .into_iter()
                .flatten()
                .any(|value| value.as_unsigned() != Some(0))
    }

    pub fn has_top_level_assembly(&self) -> bool {
        let mut length = 0;
        unsafe { LLVMGetModuleInlineAsm(self.raw(), &mut length) };
        length > 0
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.inner.as_mut_ptr()
    }

    pub(super) fn context(&self) -> LLVMContextRef {
        unsafe { LLVMGetModuleContext(self.raw()) }
    }

    pub fn functions(&self) -> Vec<Function<'c>> {
        let first = Value::nullable(unsafe { LLVMGetFirstFunction(self.raw()) });
        successors(first, |at| Value::nullable(unsafe { LLVMGetNextFunction(at.0) })).map(Function).collect()
    }

    /// The functions with a body.
    pub fn definitions(&self) -> Vec<Function<'c>> {
        self.functions().into_iter().filter(|function| function.has_body()).collect()
    }

    pub fn variables(&self) -> Vec<Value<'c>> {
        let first = Value::nullable(unsafe { LLVMGetFirstGlobal(self.raw()) });
        successors(first, |at| Value::nullable(unsafe { LLVMGetNextGlobal(at.0) })).collect()
    }

    /// Functions, variables and aliases.
    pub fn globals(&self) -> impl Iterator<Item = Value<'c>> {
        let first = Value::nullable(unsafe { LLVMGetFirstGlobalAlias(self.raw()) });
        let aliases = successors(first, |at| Value::nullable(unsafe { LLVMGetNextGlobalAlias(at.0) }));
        self.functions()
            .into_iter()
            .map(|function| function.as_value())
            .chain(self.variables())
            .chain(aliases)
    }

    pub fn function(&self, name: &str) -> Option<Function<'c>> {
        Value::nullable(unsafe { LLVMGetNamedFunction(self.raw(), c_name(name.as_bytes()).as_ptr()) })
            .map(Function)
    }

    pub fn variable(&self, name: &str) -> Option<Value<'c>> {
        Value::nullable(unsafe { LLVMGetNamedGlobal(self.raw(), c_name(name.as_bytes()).as_ptr()) })
    }

    /// LLVM changes the name if it is taken.
    pub fn add_function(&self, name: &[u8], ty: Type<'c>) -> Function<'c> {
        Function(Value::new(unsafe { LLVMAddFunction(self.raw(), c_name(name).as_ptr(), ty.0) }))
    }

    /// Declares a plain variable. LLVM changes the name if it is taken.
    pub fn add_variable(&self, name: &[u8], ty: Type<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMAddGlobal(self.raw(), ty.0, c_name(name).as_ptr()) })
    }

    /// The address of a private constant.
    pub fn add_constant(&self, name: &str, value: Value<'c>) -> Value<'c> {
        assert!(value.is_constant());
        let variable = self.add_variable(name.as_bytes(), value.ty());
        variable.set_linkage(Linkage::LLVMPrivateLinkage);
        unsafe {
            LLVMSetInitializer(variable.0, value.0);
            LLVMSetGlobalConstant(variable.0, 1);
            LLVMSetUnnamedAddress(variable.0, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr);
        }
        variable
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Type<'c>]) -> Function<'c> {
        let mut types: Vec<_> = overloads.iter().map(|ty| ty.0).collect();
        let id = unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) };
        assert_ne!(id, 0, "no intrinsic is called {name}");
        Function(Value::new(unsafe {
            LLVMGetIntrinsicDeclaration(self.raw(), id, types.as_mut_ptr(), types.len())
        }))
    }

    /// The calls of any overload of an intrinsic, found without reading the functions.
    pub fn intrinsic_calls(&self, name: &str) -> Vec<Value<'c>> {
        let overloads = self.functions().into_iter().filter(|it| it.name().starts_with(name.as_bytes()));
        overloads.flat_map(Function::calls).filter(|call| call.calls(name)).collect()
    }

    pub fn void(&self) -> Type<'c> {
        Type::new(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    pub fn int(&self, bits: u32) -> Type<'c> {
        Type::new(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    pub fn plain_pointer(&self) -> Type<'c> {
        Type::new(unsafe { LLVMPointerTypeInContext(self.context(), 0) })
    }

    pub fn wide_pointer(&self) -> Type<'c> {
        Type::new(unsafe { LLVMPointerTypeInContext(self.context(), pgas_abi::ADDRESS_SPACE) })
    }

    fn layout(&self) -> LLVMTargetDataRef {
        unsafe { LLVMGetModuleDataLayout(self.raw()) }
    }

    /// How many bytes a load or store of the type touches.
    pub fn store_size(&self, ty: Type<'c>) -> u64 {
        unsafe { LLVMStoreSizeOfType(self.layout(), ty.0) }
    }

    /// The distance between elements of the type in an array.
    pub fn stride(&self, ty: Type<'c>) -> u64 {
        unsafe { LLVMABISizeOfType(self.layout(), ty.0) }
    }

    /// The type and offset of each element of a struct, array or vector.
    pub fn parts(&self, ty: Type<'c>) -> Vec<(Type<'c>, u64)> {
        match ty.elements() {
            Some((element, count)) => {
                (0..count).map(|index| (element, index * self.stride(element))).collect()
            }
            None => {
                (0..).zip(ty.fields()).map(|(index, field)| (field, self.field_offset(ty, index))).collect()
            }
        }
    }

    pub fn field_offset(&self, ty: Type<'c>, field: usize) -> u64 {
        assert!(field < ty.fields().len());
        unsafe { LLVMOffsetOfElement(self.layout(), ty.0, field as u32) }
    }
}
