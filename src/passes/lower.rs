//! Replaces each wide access that is left by an inline check and two ways to make it.
//!
//! ```text
//! x = *p;    →    m = table[p >> 48];
//!                 if (m holds p .. p + 8) x = *(T *)(p + m.delta);
//!                 else { __pgas_get(&buffer, p, 8, &site); x = buffer; }
//! ```
//!
//! The local arm keeps the access as it was, with its alignment, ordering and volatility. Outside a region a
//! runtime call has finished when it returns, so the remote arm is at least as strong.

use pgas_abi::{AtomicOp, Entry};

use super::Unit;
use super::arms::{Arms, repeat};
use super::report::Route;
use super::unit::Window;
use crate::analysis::access::{Access, Kind, RARE};
use crate::analysis::transfer::Transfer;
use crate::ir::{Block, Builder, Module, Predicate, RmwOp, Value};

/// LLVM's time grows faster than the number of blocks, so a function with more transfers than this leaves
/// the check to the runtime call, which costs a few nanoseconds more.
const MOST_INLINE_CHECKS: usize = 2000;

pub fn run(unit: &mut Unit<'_, '_>) {
    for function in unit.module.definitions() {
        let transfers = Transfer::all_in(function.blocks());
        for transfer in &transfers {
            let first = transfer.first();
            let inline_check = transfers.len() <= MOST_INLINE_CHECKS && !first.instruction.is_marked(RARE);
            match refusal(unit.module, first) {
                Some(message) => unit.report.error(first.instruction, message),
                None => apply(unit, transfer, inline_check),
            }
        }
    }
}

/// The operation that an owner performs for an atomic access, if it has one.
pub fn atomic_op<'c>(module: &Module<'c>, access: Access<'c>) -> Option<AtomicOp> {
    use RmwOp::*;
    let ty = access.ty()?;
    if !matches!(module.store_size(ty), 1 | 2 | 4 | 8) {
        return None;
    }
    let is_ieee = !ty.is_vector() && !ty.is_bfloat();
    Some(match access.kind {
        Kind::Load => AtomicOp::Load,
        Kind::Store => AtomicOp::Exchange,
        Kind::CompareExchange => AtomicOp::CompareExchange,
        Kind::Copy | Kind::Move | Kind::Fill => return None,
        Kind::Update => match access.instruction.rmw_op() {
            LLVMAtomicRMWBinOpXchg => AtomicOp::Exchange,
            LLVMAtomicRMWBinOpAdd => AtomicOp::Add,
            LLVMAtomicRMWBinOpSub => AtomicOp::Sub,
            LLVMAtomicRMWBinOpAnd => AtomicOp::And,
            LLVMAtomicRMWBinOpNand => AtomicOp::Nand,
            LLVMAtomicRMWBinOpOr => AtomicOp::Or,
            LLVMAtomicRMWBinOpXor => AtomicOp::Xor,
            LLVMAtomicRMWBinOpMax => AtomicOp::Max,
            LLVMAtomicRMWBinOpMin => AtomicOp::Min,
            LLVMAtomicRMWBinOpUMax => AtomicOp::UnsignedMax,
            LLVMAtomicRMWBinOpUMin => AtomicOp::UnsignedMin,
            LLVMAtomicRMWBinOpFAdd if is_ieee => AtomicOp::FloatAdd,
            LLVMAtomicRMWBinOpFSub if is_ieee => AtomicOp::FloatSub,
            LLVMAtomicRMWBinOpFMax if is_ieee => AtomicOp::FloatMax,
            LLVMAtomicRMWBinOpFMin if is_ieee => AtomicOp::FloatMin,
            _ => return None,
        },
    })
}

/// Why the access cannot be made on another node.
pub fn refusal<'c>(module: &Module<'c>, access: Access<'c>) -> Option<String> {
    if access.pointers().any(|pointer| !pointer.is_wide() && pointer.ty().address_space() != Some(0)) {
        return Some(
            "cannot copy between a wide pointer and another address space; copy through a local variable"
                .into(),
        );
    }
    let size = access.size(module).filter(|_| access.is_atomic() && atomic_op(module, access).is_none())?;
    Some(match size {
        1 | 2 | 4 | 8 => {
            "this atomic operation cannot go through a wide pointer; use a compare-and-exchange loop".into()
        }
        _ => format!(
            "an atomic access through a wide pointer must have 1, 2, 4 or 8 bytes, not {size}; use a lock"
        ),
    })
}

fn apply<'c>(unit: &mut Unit<'_, 'c>, transfer: &Transfer<'c>, inline_check: bool) {
    for &member in &transfer.members {
        unit.report.fate(member).goes(Route::Single);
    }
    let access = transfer.first();
    let site = unit.site_of(transfer, &[]);
    let open = if inline_check { Arms::open } else { Arms::in_place };
    let (mut arms, build) = open(unit.module, transfer);
    let (pointers, length) = if access.is_bulk() {
        (access.pointers().collect(), access.length(&build))
    } else {
        (vec![transfer.start()], build.word(transfer.size(unit.module)))
    };
    if inline_check {
        let remote = arms.new_block();
        let locate = |&pointer: &Value<'c>| match pointer.is_wide() {
            // A copy of no bytes may have any pointer.
            true if access.is_bulk() => require_here(unit, &build, build.freeze(pointer), length, remote),
            true => require_here(unit, &build, pointer, length, remote),
            false => pointer,
        };
        let plain: Vec<_> = pointers.iter().map(locate).collect();
        if access.is_bulk() {
            repeat(&build, access, &plain);
            arms.end(&build, Vec::new());
        } else {
            arms.direct(&build, plain[0]);
        }
        build.enter(remote);
    }
    if access.is_bulk() {
        bulk_call(unit, &build, access, length, site);
        arms.end(&build, Vec::new());
    } else if access.is_atomic() {
        let result = atomic_call(unit, &build, access, site);
        arms.end(&build, vec![result]);
    } else {
        arms.staged(&build, |buffer| {
            match access.kind {
                Kind::Load => unit.call(&build, Entry::Get, &[buffer, pointers[0], length, site]),
                _ => unit.call(&build, Entry::Put, &[pointers[0], buffer, length, site]),
            };
        });
    }
    arms.close(&build);
}

/// Goes to `remote` unless the bytes are on this node, and gives their plain address.
fn require_here<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    pointer: Value<'c>,
    length: Value<'c>,
    remote: Block<'c>,
) -> Value<'c> {
    let address = build.address(pointer);
    let window = Window::load(build, unit.mapping(build, address));
    let holds = match length.as_unsigned().filter(|&bytes| bytes <= u32::MAX.into()) {
        Some(bytes) => window.holds_few(build, address, bytes),
        None => window.holds(build, address, length),
    };
    build.require(holds, remote);
    window.translate(build, address)
}

fn bulk_call<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    access: Access<'c>,
    length: Value<'c>,
    site: Value<'c>,
) {
    let (to, from) = (access.instruction.operand(0), access.instruction.operand(1));
    let widen = |pointer: Value<'c>| {
        if pointer.is_wide() { pointer } else { unit.call(build, Entry::ToWide, &[pointer]) }
    };
    let (entry, to, from) = match access.kind {
        Kind::Fill => (Entry::Fill, to, build.resize(from, 32, false)),
        Kind::Copy if !to.is_wide() => (Entry::Get, to, from),
        Kind::Copy if !from.is_wide() => (Entry::Put, to, from),
        // The plain side of a move may be a cast that overlaps the wide side.
        _ => (Entry::Copy, widen(to), widen(from)),
    };
    unit.call(build, entry, &[to, from, length, site]);
}

/// Gives what the instruction would.
fn atomic_call<'c>(
    unit: &Unit<'_, 'c>,
    build: &Builder<'_, 'c>,
    access: Access<'c>,
    site: Value<'c>,
) -> Value<'c> {
    let op = atomic_op(unit.module, access).expect("any other was refused");
    let ty = access.ty().expect("an atomic access has a type");
    let is_exchange = access.kind == Kind::CompareExchange;
    let [operand, expected] = [access.value(), is_exchange.then(|| access.instruction.operand(1))]
        .map(|value| value.map_or(build.word(0), |value| build.to_bits(value)));
    let [op, bytes] = [op as u32, unit.module.store_size(ty) as u32].map(|number| build.int(number));
    if access.is_blind_write() {
        return unit.call(build, Entry::Update, &[access.pointer(), op, bytes, operand, site]);
    }
    let bits = unit.call(build, Entry::Atomic, &[access.pointer(), op, bytes, operand, expected, site]);
    let old = build.bits_as(bits, ty);
    if !is_exchange {
        return old;
    }
    let pair = build.insert_field(access.instruction.ty().poison(), old, 0);
    build.insert_field(pair, build.compare(Predicate::EQ, bits, expected), 1)
}
