//! Integers and addresses as polynomials, which is what base plus offset and strides are read from.
//!
//! `&a[i + 1][j].y` becomes `a + 24·n·i + 24·n + 24·j + 8`. The arithmetic is modulo 2⁶⁴, like that of
//! addresses, so rewriting 64-bit operations is always exact. A narrower operation is looked through only
//! if its flags say that it does not wrap; else its result is an atom.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::{Block, Module, Opcode, Value};

/// The low `bits` of an integer or address, extended to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atom<'c> {
    pub value: Value<'c>,
    pub bits: u32,
    pub signed: bool,
}

/// Atoms are numbered as they are met, which gives terms an order that is the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AtomId(usize);

/// A polynomial: each sorted product of atoms, with a coefficient that is not 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum(BTreeMap<Vec<AtomId>, i64>);

impl Sum {
    pub fn constant(value: i64) -> Self {
        Self::term(Vec::new(), value)
    }

    pub fn term(product: Vec<AtomId>, coefficient: i64) -> Self {
        Self((coefficient != 0).then_some((product, coefficient)).into_iter().collect())
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[AtomId], i64)> {
        self.0.iter().map(|(product, &coefficient)| (product.as_slice(), coefficient))
    }

    pub fn as_constant(&self) -> Option<i64> {
        let (rest, constant) = self.clone().split_constant();
        rest.0.is_empty().then_some(constant)
    }

    /// Base and offset: two addresses with the same base are a constant distance apart.
    pub fn split_constant(mut self) -> (Self, i64) {
        let constant = self.0.remove(&[][..]).unwrap_or(0);
        (self, constant)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        for (product, &coefficient) in &other.0 {
            let total = self.0.remove(product).unwrap_or(0).wrapping_add(coefficient);
            self.0.extend((total != 0).then(|| (product.clone(), total)));
        }
        self
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus(&other.times(&Self::constant(-1)))
    }

    pub fn times(&self, other: &Self) -> Self {
        let pairs = self.terms().flat_map(|left| other.terms().map(move |right| (left, right)));
        pairs.fold(Self::default(), |sum, ((left, a), (right, b))| {
            let mut product = [left, right].concat();
            product.sort_unstable();
            sum.plus(&Self::term(product, a.wrapping_mul(b)))
        })
    }

    /// Room for a five-dimensional index with an offset in each dimension.
    fn is_small(&self) -> bool {
        self.0.len() <= 16 && self.0.keys().all(|product| product.len() <= 6)
    }
}

/// How a value narrower than 64 bits is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct View {
    signed: bool,
    /// Only the value's own bits need be right, so that wrapping does not matter.
    modular: bool,
}

/// Deeper expressions end in atoms, which bounds the recursion.
const MOST_DEPTH: u32 = 32;

/// Builds polynomials, and remembers them. It must not outlive the instructions that it has seen.
pub struct Sums<'m, 'c> {
    module: &'m Module<'c>,
    atoms: IndexSet<Atom<'c>, FxBuildHasher>,
    known: FxHashMap<(Value<'c>, View), Sum>,
}

/// The width of an integer, or of a pointer.
pub fn width(value: Value<'_>) -> Option<u32> {
    if value.ty().is_pointer() { Some(64) } else { value.ty().bits().filter(|&bits| bits <= 64) }
}

impl<'m, 'c> Sums<'m, 'c> {
    pub fn new(module: &'m Module<'c>) -> Self {
        Self { module, atoms: IndexSet::default(), known: FxHashMap::default() }
    }

    pub fn atom(&self, id: AtomId) -> Atom<'c> {
        self.atoms[id.0]
    }

    /// Frees what was remembered. Atoms keep their numbers, so older sums can still be compared with new ones.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// The address in a pointer.
    pub fn address(&mut self, pointer: Value<'c>) -> Sum {
        self.expand(pointer, View { signed: true, modular: false }, 0)
    }

    /// How many bytes further on `to` points, if that is a constant.
    pub fn distance(&mut self, from: Value<'c>, to: Value<'c>) -> Option<i64> {
        self.address(to).minus(&self.address(from)).as_constant()
    }

    /// A polynomial that equals the value in as many low bits as the value has.
    pub fn low_bits(&mut self, value: Value<'c>, signed: bool) -> Sum {
        self.expand(value, View { signed, modular: true }, 0)
    }

    fn intern(&mut self, value: Value<'c>, bits: u32, signed: bool) -> Sum {
        let (index, _) = self.atoms.insert_full(Atom { value, bits, signed: signed || bits == 64 });
        Sum::term(vec![AtomId(index)], 1)
    }

    fn expand(&mut self, value: Value<'c>, view: View, depth: u32) -> Sum {
        let bits = width(value).expect("an integer of at most 64 bits, or a pointer");
        if let (Some(signed), Some(unsigned)) = (value.as_signed(), value.as_unsigned()) {
            return Sum::constant(if view.signed || view.modular { signed } else { unsigned as i64 });
        }
        let view = if bits == 64 { View { signed: true, modular: true } } else { view };
        if let Some(sum) = self.known.get(&(value, view)) {
            return sum.clone();
        }
        let parts = if depth < MOST_DEPTH { self.look_through(value, bits, view, depth + 1) } else { None };
        let sum = parts.filter(Sum::is_small).unwrap_or_else(|| self.intern(value, bits, view.signed));
        self.known.insert((value, view), sum.clone());
        sum
    }

    fn look_through(&mut self, value: Value<'c>, bits: u32, view: View, depth: u32) -> Option<Sum> {
        let opcode = value.opcode()?;
        let exact = view.modular || value.never_wraps(view.signed);
        let mut operand = |index: usize, view: View| {
            let operand = value.operand(index);
            width(operand).map(|_| self.expand(operand, view, depth))
        };
        let shift = || value.operand(1).as_unsigned().filter(|&by| by < bits.into());
        match opcode {
            Opcode::Add if exact => Some(operand(0, view)?.plus(&operand(1, view)?)),
            Opcode::Or if value.is_disjoint_or() => Some(operand(0, view)?.plus(&operand(1, view)?)),
            Opcode::Sub if exact => Some(operand(0, view)?.minus(&operand(1, view)?)),
            Opcode::Mul if exact => Some(operand(0, view)?.times(&operand(1, view)?)),
            Opcode::Shl if exact => Some(operand(0, view)?.times(&Sum::constant(1 << shift()?))),
            Opcode::Xor if value.operand(1).as_signed() == Some(-1) && (view.modular || view.signed) => {
                Some(Sum::constant(-1).minus(&operand(0, view)?))
            }
            Opcode::Trunc if exact => operand(0, view),
            Opcode::SExt if view.signed || view.modular => operand(0, View { signed: true, modular: false }),
            Opcode::ZExt => operand(0, View { signed: value.is_non_negative_zext(), modular: false }),
            Opcode::PtrToInt | Opcode::IntToPtr if bits == 64 && width(value.operand(0)) == Some(64) => {
                operand(0, view)
            }
            // The forms that LLVM gives to a truncation that is extended again.
            Opcode::And if bits == 64 => {
                let kept =
                    value.operand(1).as_unsigned()?.checked_add(1).filter(|size| size.is_power_of_two())?;
                (kept.ilog2() >= u8::BITS).then(|| self.intern(value.operand(0), kept.ilog2(), false))
            }
            Opcode::AShr if bits == 64 && value.operand(0).is(Opcode::Shl) => {
                let (inner, by) = (value.operand(0), shift()?);
                (inner.operand(1).as_unsigned() == Some(by))
                    .then(|| self.intern(inner.operand(0), 64 - by as u32, true))
            }
            Opcode::Phi => self.merged(value, view, depth),
            Opcode::GetElementPtr => self.indexed(value, view, depth),
            _ => None,
        }
    }

    /// A phi of copies of one addition, which LLVM has put on each way to it.
    fn merged(&mut self, phi: Value<'c>, view: View, depth: u32) -> Option<Sum> {
        let first = phi.operands().next().filter(|first| first.is(Opcode::Add))?;
        let is_copy = |other: Value<'c>| other.is(Opcode::Add) && other.operands().eq(first.operands());
        let is_exact = |copy: Value<'c>| view.modular || copy.never_wraps(view.signed);
        // A phi at a loop's exit must stay, since only it may use the loop's values.
        let is_alike = |(copy, from): (Value<'c>, Block<'c>)| {
            is_copy(copy) && is_exact(copy) && from.successors().len() == 1
        };
        if !phi.incoming().into_iter().all(is_alike) {
            return None;
        }
        // Not through `first` itself, which may become an atom that does not reach this block.
        let [left, right] = [0, 1].map(|index| self.expand(first.operand(index), view, depth));
        Some(left.plus(&right))
    }

    fn indexed(&mut self, gep: Value<'c>, view: View, depth: u32) -> Option<Sum> {
        let mut sum = self.expand(gep.operand(0), view, depth);
        let mut ty = gep.indexed_type().array(0);
        for index in gep.operands().skip(1) {
            width(index)?;
            if ty.is_struct() {
                let field = index.as_unsigned()? as usize;
                sum = sum.plus(&Sum::constant(self.module.field_offset(ty, field) as i64));
                ty = ty.fields()[field];
            } else {
                ty = ty.elements()?.0;
                let index = self.expand(index, View { signed: true, modular: false }, depth);
                sum = sum.plus(&index.times(&Sum::constant(self.module.stride(ty) as i64)));
            }
        }
        Some(sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_sum(random: &mut fastrand::Rng) -> Sum {
        (0..random.usize(..4)).fold(Sum::default(), |sum, _| {
            let mut product: Vec<_> = (0..random.usize(..3)).map(|_| AtomId(random.usize(..3))).collect();
            product.sort_unstable();
            sum.plus(&Sum::term(product, if random.bool() { random.i64(-2..3) } else { random.i64(..) }))
        })
    }

    fn evaluate(sum: &Sum, atoms: [i64; 3]) -> i64 {
        let term = |(product, factor): (&[AtomId], i64)| {
            product.iter().fold(factor, |x, id| x.wrapping_mul(atoms[id.0]))
        };
        sum.terms().map(term).fold(0, i64::wrapping_add)
    }

    #[test]
    fn arithmetic_agrees_with_wrapping_integers() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (a, b) = (random_sum(&mut random), random_sum(&mut random));
            let atoms = [(); 3].map(|()| random.i64(..));
            let (x, y) = (evaluate(&a, atoms), evaluate(&b, atoms));
            assert_eq!(evaluate(&a.clone().plus(&b), atoms), x.wrapping_add(y));
            assert_eq!(evaluate(&a.times(&b), atoms), x.wrapping_mul(y));
            assert_eq!(a.clone().plus(&b).minus(&b), a);
        }
    }
}
