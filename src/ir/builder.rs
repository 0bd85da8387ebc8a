//! Making, copying and moving instructions.

use std::ffi::c_char;

use super::llvm_sys::LLVMGEPFlagInBounds;
use super::llvm_sys::core::*;
use super::llvm_sys::prelude::*;
use super::{Block, Function, Module, Opcode, Predicate, Type, Value};

const UNNAMED: *const c_char = c"".as_ptr();

/// A place to insert instructions, and the source location that new ones get.
pub struct Builder<'m, 'c> {
    pub(super) raw: LLVMBuilderRef,
    pub module: &'m Module<'c>,
}

impl Drop for Builder<'_, '_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

impl<'m, 'c> Builder<'m, 'c> {
    /// Inserts before `instruction`, with its source location.
    pub fn before(module: &'m Module<'c>, instruction: Value<'c>) -> Self {
        let builder = Self::at_end(module, instruction.parent());
        unsafe { LLVMPositionBuilderBefore(builder.raw, instruction.0) };
        builder.locate_like(instruction);
        builder
    }

    /// Inserts at the end of `block`, with no source location.
    pub fn at_end(module: &'m Module<'c>, block: Block<'c>) -> Self {
        let builder = Self { raw: unsafe { LLVMCreateBuilderInContext(module.context()) }, module };
        builder.enter(block);
        builder
    }

    pub fn locate_like(&self, instruction: Value<'c>) {
        unsafe { LLVMSetCurrentDebugLocation2(self.raw, instruction.debug_location()) }
    }

    /// Goes on at the end of `block`, with the same source location.
    pub fn enter(&self, block: Block<'c>) {
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) }
    }

    /// Goes on before `instruction`, with the same source location.
    pub fn go_before(&self, instruction: Value<'c>) {
        assert!(instruction.is_instruction());
        unsafe {
            let location = LLVMGetCurrentDebugLocation2(self.raw);
            LLVMPositionBuilderBefore(self.raw, instruction.0);
            LLVMSetCurrentDebugLocation2(self.raw, location);
        }
    }

    pub fn block(&self) -> Block<'c> {
        Block::new(unsafe { LLVMGetInsertBlock(self.raw) })
    }

    /// Splits the block of `instruction` just before it, and inserts at the end of the first part, which
    /// has no terminator yet. The first part is the new block and takes the incoming edges, so no phi
    /// changes, and cutting a block at many places from top to bottom takes linear time.
    pub fn cut_before(module: &'m Module<'c>, instruction: Value<'c>) -> Self {
        let tail = instruction.parent();
        let head = tail.new_before();
        for predecessor in tail.predecessors() {
            predecessor.terminator().redirect(|to| if to == tail { head } else { to });
        }
        tail.give_address_to(head);
        let builder = Self::at_end(module, head);
        let moving: Vec<_> = tail.instructions().take_while(|&at| at != instruction).collect();
        let records: Vec<_> =
            moving.iter().chain([&instruction]).map(|&at| module.records_to_copy(at)).collect();
        // Debug records stay behind, on the next instruction. Last first, each of them moves once.
        for at in moving.iter().rev() {
            unsafe { LLVMInstructionRemoveFromParent(at.0) }
        }
        for (index, records) in records.into_iter().enumerate() {
            module.copy_records(records, head);
            if let Some(&at) = moving.get(index) {
                builder.insert(at);
            }
        }
        builder.locate_like(instruction);
        builder
    }

    /// LLVM overwrites the name and the source location, so they are put back.
    fn insert(&self, instruction: Value<'c>) -> Value<'c> {
        let (location, name) = (instruction.debug_location(), instruction.name().to_vec());
        unsafe { LLVMInsertIntoBuilder(self.raw, instruction.0) };
        instruction.set_name(&name);
        instruction.set_debug_location(location);
        instruction
    }

    /// Moves an instruction here. It keeps its source location.
    pub fn take(&self, instruction: Value<'c>) {
        assert!(instruction.is_instruction());
        unsafe { LLVMInstructionRemoveFromParent(instruction.0) };
        self.insert(instruction);
    }

    /// A copy with the same operands, metadata and source location.
    pub fn copy(&self, instruction: Value<'c>) -> Value<'c> {
        assert!(instruction.is_instruction());
        self.insert(Value::new(unsafe { LLVMInstructionClone(instruction.0) }))
    }

    /// A stack slot in the function's entry block, so that loops do not grow the stack.
    pub fn stack_slot(&self, ty: Type<'c>, alignment: u64) -> Value<'c> {
        let top = Self::at_end(self.module, self.block().function().entry());
        if let Some(first) = top.block().instructions().next() {
            top.go_before(first);
        }
        let slot = Value::new(unsafe { LLVMBuildAlloca(top.raw, ty.0, UNNAMED) });
        slot.set_alignment(alignment);
        slot
    }

    /// A stack slot of that many bytes, whose lifetime starts here.
    pub fn start_buffer(&self, bytes: u64, alignment: u64) -> Value<'c> {
        let buffer = self.stack_slot(self.module.int(8).array(bytes), alignment);
        self.intrinsic("llvm.lifetime.start", &[buffer.ty()], &[buffer]);
        buffer
    }

    pub fn end_buffer(&self, buffer: Value<'c>) {
        self.intrinsic("llvm.lifetime.end", &[buffer.ty()], &[buffer]);
    }

    /// A 64-bit constant.
    pub fn word(&self, value: u64) -> Value<'c> {
        self.module.int(64).constant(value as i64)
    }

    /// A 32-bit constant.
    pub fn int(&self, value: u32) -> Value<'c> {
        self.module.int(32).constant(value.into())
    }

    pub fn binary(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        assert_eq!(left.ty(), right.ty());
        Value::new(unsafe { LLVMBuildBinOp(self.raw, opcode.into(), left.0, right.0, UNNAMED) })
    }

    pub fn add(&self, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        self.binary(Opcode::Add, left, right)
    }

    /// An addition that the caller knows not to wrap, signed or unsigned.
    pub fn add_exact(&self, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        let sum = self.add(left, right);
        if sum.is_instruction() {
            unsafe {
                LLVMSetNSW(sum.0, 1);
                LLVMSetNUW(sum.0, 1);
            }
        }
        sum
    }

    pub fn sub(&self, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        self.binary(Opcode::Sub, left, right)
    }

    pub fn mul(&self, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        self.binary(Opcode::Mul, left, right)
    }

    pub fn and(&self, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        self.binary(Opcode::And, left, right)
    }

    pub fn or(&self, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        self.binary(Opcode::Or, left, right)
    }

    pub fn not(&self, value: Value<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildNot(self.raw, value.0, UNNAMED) })
    }

    /// Whether every condition holds.
    pub fn all(&self, conditions: impl IntoIterator<Item = Value<'c>>) -> Value<'c> {
        // The iterator may itself build instructions, which are to come first.
        let conditions: Vec<_> = conditions.into_iter().collect();
        let all = conditions.into_iter().reduce(|all, next| self.and(all, next));
        all.unwrap_or(self.module.int(1).constant(1))
    }

    pub fn compare(&self, predicate: Predicate, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        assert_eq!(left.ty(), right.ty());
        Value::new(unsafe { LLVMBuildICmp(self.raw, predicate.into(), left.0, right.0, UNNAMED) })
    }

    pub fn is_zero(&self, value: Value<'c>) -> Value<'c> {
        self.compare(Predicate::EQ, value, value.ty().zero())
    }

    pub fn is_not_zero(&self, value: Value<'c>) -> Value<'c> {
        self.compare(Predicate::NE, value, value.ty().zero())
    }

    pub fn select(&self, condition: Value<'c>, then: Value<'c>, otherwise: Value<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, UNNAMED) })
    }

    pub fn freeze(&self, value: Value<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildFreeze(self.raw, value.0, UNNAMED) })
    }

    /// Gives `value` itself if it has the type already.
    pub fn cast(&self, opcode: Opcode, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildCast(self.raw, opcode.into(), value.0, to.0, UNNAMED) })
    }

    /// Truncates or extends an integer, or a pointer's address.
    pub fn resize(&self, value: Value<'c>, bits: u32, signed: bool) -> Value<'c> {
        let value = if value.ty().is_pointer() { self.address(value) } else { value };
        Value::new(unsafe {
            LLVMBuildIntCast2(self.raw, value.0, self.module.int(bits).0, signed.into(), UNNAMED)
        })
    }

    /// A pointer as a 64-bit integer.
    pub fn address(&self, pointer: Value<'c>) -> Value<'c> {
        self.cast(Opcode::PtrToInt, pointer, self.module.int(64))
    }

    /// A 64-bit integer as a plain pointer.
    pub fn pointer(&self, address: Value<'c>) -> Value<'c> {
        self.cast(Opcode::IntToPtr, address, self.module.plain_pointer())
    }

    /// The bits of a value of at most 8 bytes, zero-extended to 64.
    pub fn to_bits(&self, value: Value<'c>) -> Value<'c> {
        let bits = 8 * self.module.store_size(value.ty()) as u32;
        let is_integer = value.ty().is_pointer() || value.ty().bits().is_some();
        let integer =
            if is_integer { value } else { self.cast(Opcode::BitCast, value, self.module.int(bits)) };
        self.resize(integer, 64, false)
    }

    /// The reverse of [`Self::to_bits`].
    pub fn bits_as(&self, word: Value<'c>, ty: Type<'c>) -> Value<'c> {
        let bits = ty.bits().unwrap_or(8 * self.module.store_size(ty) as u32);
        let opcode = if ty.is_pointer() { Opcode::IntToPtr } else { Opcode::BitCast };
        self.cast(opcode, self.resize(word, bits, false), ty)
    }

    /// A `getelementptr`. `flags` says how it does not wrap, and may be 0.
    pub fn index(&self, ty: Type<'c>, pointer: Value<'c>, indices: &[Value<'c>], flags: u32) -> Value<'c> {
        let mut raw = Value::raw(indices);
        let count = raw.len() as u32;
        Value::new(unsafe {
            LLVMBuildGEPWithNoWrapFlags(self.raw, ty.0, pointer.0, raw.as_mut_ptr(), count, UNNAMED, flags)
        })
    }

    /// `pointer` plus a constant number of bytes.
    pub fn offset(&self, pointer: Value<'c>, bytes: i64) -> Value<'c> {
        if bytes == 0 {
            pointer
        } else {
            self.index(self.module.int(8), pointer, &[self.word(bytes as u64)], 0)
        }
    }

    /// The address of an element that the caller knows to be in the same object as `pointer`.
    pub fn element(&self, ty: Type<'c>, pointer: Value<'c>, index: Value<'c>) -> Value<'c> {
        self.index(ty, pointer, &[index], LLVMGEPFlagInBounds)
    }

    /// A `getelementptr` like `model`, from another pointer, which may be in another address space.
    pub fn index_like(&self, model: Value<'c>, pointer: Value<'c>) -> Value<'c> {
        let indices: Vec<_> = model.operands().skip(1).collect();
        self.index(model.indexed_type(), pointer, &indices, unsafe { LLVMGEPGetNoWrapFlags(model.0) })
    }

    /// With the type's natural alignment.
    pub fn load(&self, ty: Type<'c>, pointer: Value<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED) })
    }

    /// With the type's natural alignment.
    pub fn store(&self, value: Value<'c>, pointer: Value<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildStore(self.raw, value.0, pointer.0) })
    }

    /// The 64-bit field at `offset` bytes from `record`.
    pub fn load_word(&self, record: Value<'c>, offset: usize) -> Value<'c> {
        self.load(self.module.int(64), self.offset(record, offset as i64))
    }

    pub fn load_pointer(&self, record: Value<'c>, offset: usize) -> Value<'c> {
        self.load(self.module.plain_pointer(), self.offset(record, offset as i64))
    }

    pub fn store_field(&self, value: Value<'c>, record: Value<'c>, offset: usize) -> Value<'c> {
        self.store(value, self.offset(record, offset as i64))
    }

    pub fn insert_field(&self, aggregate: Value<'c>, field: Value<'c>, index: u32) -> Value<'c> {
        Value::new(unsafe { LLVMBuildInsertValue(self.raw, aggregate.0, field.0, index, UNNAMED) })
    }

    pub fn extract_field(&self, aggregate: Value<'c>, index: u32) -> Value<'c> {
        Value::new(unsafe { LLVMBuildExtractValue(self.raw, aggregate.0, index, UNNAMED) })
    }

    pub fn insert_lane(&self, vector: Value<'c>, element: Value<'c>, lane: u32) -> Value<'c> {
        Value::new(unsafe {
            LLVMBuildInsertElement(self.raw, vector.0, element.0, self.int(lane).0, UNNAMED)
        })
    }

    pub fn extract_lane(&self, vector: Value<'c>, lane: u32) -> Value<'c> {
        Value::new(unsafe { LLVMBuildExtractElement(self.raw, vector.0, self.int(lane).0, UNNAMED) })
    }

    /// A vector with `element` in every lane.
    pub fn splat(&self, element: Value<'c>, length: u32) -> Value<'c> {
        let (empty, mask) = (element.ty().vector(length).poison(), self.module.int(32).vector(length).zero());
        Value::new(unsafe {
            let first = LLVMBuildInsertElement(self.raw, empty.0, element.0, self.int(0).0, UNNAMED);
            LLVMBuildShuffleVector(self.raw, first, empty.0, mask.0, UNNAMED)
        })
    }

    pub fn call(&self, function: Function<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let (ty, mut raw) = (function.0.value_type(), Value::raw(arguments));
        Value::new(unsafe {
            LLVMBuildCall2(self.raw, ty.0, function.0.0, raw.as_mut_ptr(), raw.len() as u32, UNNAMED)
        })
    }

    /// A call of a function whose calling convention may not be C's.
    pub fn call_with_convention(&self, function: Function<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let call = self.call(function, arguments);
        unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(function.0.0)) };
        call
    }

    /// Erases a `call`, or an `invoke`, whose edges stay.
    pub fn erase_call(&self, call: Value<'c>) {
        if call.is(Opcode::Invoke) {
            self.go_before(call);
            let (nothing, to) = (self.module.intrinsic("llvm.donothing", &[]).0, call.successors());
            let ty = nothing.value_type().0;
            unsafe {
                LLVMBuildInvoke2(self.raw, ty, nothing.0, std::ptr::null_mut(), 0, to[0].0, to[1].0, UNNAMED)
            };
        }
        call.erase();
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Type<'c>], arguments: &[Value<'c>]) -> Value<'c> {
        self.call(self.module.intrinsic(name, overloads), arguments)
    }

    /// Goes first in the builder's block, above any debug records, which a phi must not have.
    pub fn phi(&self, ty: Type<'c>, incoming: &[(Value<'c>, Block<'c>)]) -> Value<'c> {
        let top = Self::at_end(self.module, self.block());
        if let Some(first) = top.block().instructions().next() {
            unsafe { LLVMPositionBuilderBeforeInstrAndDbgRecords(top.raw, first.0) }
        }
        let phi = Value::new(unsafe { LLVMBuildPhi(top.raw, ty.0, UNNAMED) });
        phi.set_debug_location(unsafe { LLVMGetCurrentDebugLocation2(self.raw) });
        for &(value, from) in incoming {
            phi.add_incoming(value, from);
        }
        phi
    }

    /// Asks for a line to be read into every level of cache.
    pub fn prefetch(&self, pointer: Value<'c>) {
        self.prefetch_with_locality(pointer, 3);
    }

    /// For data that is read once, and should push nothing out of the larger caches.
    pub fn prefetch_once(&self, pointer: Value<'c>) {
        self.prefetch_with_locality(pointer, 0);
    }

    fn prefetch_with_locality(&self, pointer: Value<'c>, locality: u32) {
        let [read, locality, data] = [0, locality, 1].map(|argument| self.int(argument));
        self.intrinsic("llvm.prefetch", &[pointer.ty()], &[pointer, read, locality, data]);
    }

    pub fn jump(&self, to: Block<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildBr(self.raw, to.0) })
    }

    pub fn branch(&self, condition: Value<'c>, then: Block<'c>, otherwise: Block<'c>) -> Value<'c> {
        Value::new(unsafe { LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0) })
    }

    /// Goes on in a new block if `condition` holds, as it nearly always does, and else to `otherwise`.
    pub fn require(&self, condition: Value<'c>, otherwise: Block<'c>) {
        let next = otherwise.new_before();
        self.branch(condition, next, otherwise).expect_taken();
        self.enter(next);
    }

    /// Returns nothing if the value is void.
    pub fn return_value(&self, value: Value<'c>) {
        if value.ty().is_void() {
            return self.return_void();
        }
        unsafe { LLVMBuildRet(self.raw, value.0) };
    }

    pub fn return_void(&self) {
        unsafe { LLVMBuildRetVoid(self.raw) };
    }
}
