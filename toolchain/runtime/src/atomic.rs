//! Atomic operations on this node's memory. They are atomic against the program's own instructions.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use pgas_abi::AtomicOp;

/// Performs an operation and gives the old value.
///
/// # Safety
/// The 1, 2, 4 or 8 bytes at `at` must be valid to read and, unless this is a load, to write.
#[inline]
pub unsafe fn apply(op: AtomicOp, at: *mut u8, bytes: u32, operand: u64, expected: u64) -> u64 {
    macro_rules! on {
        ($atomic:ty, $integer:ty) => {{
            // SAFETY: the caller's promise. x86 makes a locked instruction atomic at any alignment.
            let object = unsafe { &*at.cast::<$atomic>() };
            let value = operand as $integer;
            let update = |old: $integer| Some(combine(op, bytes, old.into(), value.into()) as $integer);
            let (Ok(old) | Err(old)) = match op {
                AtomicOp::Load => Ok(object.load(SeqCst)),
                AtomicOp::Exchange => Ok(object.swap(value, SeqCst)),
                AtomicOp::Add => Ok(object.fetch_add(value, SeqCst)),
                AtomicOp::CompareExchange => {
                    object.compare_exchange(expected as $integer, value, SeqCst, SeqCst)
                }
                _ => object.fetch_update(SeqCst, SeqCst, update),
            };
            u64::from(old)
        }};
    }
    match bytes {
        1 => on!(AtomicU8, u8),
        2 => on!(AtomicU16, u16),
        4 => on!(AtomicU32, u32),
        _ => on!(AtomicU64, u64),
    }
}

/// The value that an operation leaves, in the low `bytes`. A comparison is taken to succeed.
#[inline]
pub fn combine(op: AtomicOp, bytes: u32, old: u64, operand: u64) -> u64 {
    let signed = |bits: &u64| (bits << (64 - 8 * bytes)) as i64;
    // A double has over twice the digits of the narrower formats, so rounding a sum twice changes nothing.
    let float = |op: fn(f64, f64) -> f64| narrow(op(widen(old, bytes), widen(operand, bytes)), bytes);
    match op {
        AtomicOp::Load => old,
        AtomicOp::Exchange | AtomicOp::CompareExchange => operand,
        AtomicOp::Add => old.wrapping_add(operand),
        AtomicOp::Sub => old.wrapping_sub(operand),
        AtomicOp::And => old & operand,
        AtomicOp::Nand => !(old & operand),
        AtomicOp::Or => old | operand,
        AtomicOp::Xor => old ^ operand,
        AtomicOp::Max => std::cmp::max_by_key(old, operand, signed),
        AtomicOp::Min => std::cmp::min_by_key(old, operand, signed),
        AtomicOp::UnsignedMax => old.max(operand),
        AtomicOp::UnsignedMin => old.min(operand),
        AtomicOp::FloatAdd => float(|a, b| a + b),
        AtomicOp::FloatSub => float(|a, b| a - b),
        AtomicOp::FloatMax => float(f64::max),
        AtomicOp::FloatMin => float(f64::min),
    }
}

fn widen(bits: u64, bytes: u32) -> f64 {
    match bytes {
        2 => half::f16::from_bits(bits as u16).to_f64_const(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn narrow(value: f64, bytes: u32) -> u64 {
    match bytes {
        2 => half::f16::from_f32_const(value as f32).to_bits().into(),
        4 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The object's new value. Its neighbours must stay as they were.
    fn after(op: AtomicOp, bytes: u32, old: u64, operand: u64, expected: u64) -> u64 {
        let neighbours = u64::MAX.checked_shl(8 * bytes).unwrap_or(0) & 0xaaaa_aaaa_aaaa_aaaa;
        let mut word = neighbours | old;
        // SAFETY: the word holds any size.
        assert_eq!(unsafe { apply(op, (&raw mut word).cast(), bytes, operand, expected) }, old);
        word ^ neighbours
    }

    #[test]
    fn integers_keep_to_their_width_and_sign() {
        assert_eq!(after(AtomicOp::Add, 1, 0xff, 2, 0), 1);
        assert_eq!(after(AtomicOp::Sub, 2, 1, 2, 0), 0xffff);
        assert_eq!(after(AtomicOp::Nand, 4, 0xf0, 0x3c, 0), 0xffff_ffcf);
        assert_eq!(after(AtomicOp::Max, 2, 0x8000, 5, 0), 5);
        assert_eq!(after(AtomicOp::Min, 8, 5, u64::MAX, 0), u64::MAX);
        assert_eq!(after(AtomicOp::UnsignedMax, 2, 0x8000, 5, 0), 0x8000);
        assert_eq!(after(AtomicOp::CompareExchange, 4, 7, 9, 7), 9);
        assert_eq!(after(AtomicOp::CompareExchange, 4, 7, 9, 8), 7);
    }

    #[test]
    fn floats_take_their_format_from_the_size() {
        assert_eq!(after(AtomicOp::FloatAdd, 2, 0x3c00, 0x4000, 0), 0x4200);
        let single = |value: f32| u64::from(value.to_bits());
        assert_eq!(after(AtomicOp::FloatSub, 4, single(0.3), single(0.1), 0), single(0.3 - 0.1));
        assert_eq!(after(AtomicOp::FloatMax, 8, f64::NAN.to_bits(), 2f64.to_bits(), 0), 2f64.to_bits());
    }
}
