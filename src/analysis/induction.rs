//! How values change from one iteration of a loop to the next, and how many iterations are left.
//!
//! Everything is stated from the current iteration, in terms of the header's phis, so that it holds wherever
//! the loop is taken up. What the IR does not promise, that a narrow counter does not wrap, is left as a
//! [`Limit`] to be checked at run time.

use rustc_hash::FxHashSet;

use super::loops::{Loop, Loops};
use super::sum::{AtomId, Sum, Sums, width};
use crate::ir::{Opcode, Predicate, Value};

/// A polynomial whose factors can be computed at the top of an iteration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Formula<'c>(pub Vec<(i64, Vec<Factor<'c>>)>);

/// The low `bits` of the source, extended to 64.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor<'c> {
    pub source: Source<'c>,
    pub bits: u32,
    pub signed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source<'c> {
    /// A value from before the loop, or a phi of its header.
    Value(Value<'c>),
    Formula(Formula<'c>),
}

/// What must hold at run time for a factor to grow by `step` each iteration.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit<'c> {
    /// A narrow factor stays in the range of its type.
    InRange { factor: Factor<'c>, step: Formula<'c> },
    /// A phi that takes another counter's last value is one step behind it now.
    Behind { phi: Factor<'c>, leader: Formula<'c>, step: Formula<'c> },
}

/// A value that is `start + t × step` after `t` more iterations.
#[derive(Clone, Debug)]
pub struct Progression<'c> {
    pub start: Formula<'c>,
    pub step: Formula<'c>,
    pub limits: Vec<Limit<'c>>,
}

/// The loop goes on only while `value` stands in this relation to `bound` at the end of an iteration.
#[derive(Clone, Debug)]
pub struct Test<'c> {
    pub value: Progression<'c>,
    pub predicate: Predicate,
    pub bound: Value<'c>,
}

impl Formula<'_> {
    pub fn as_constant(&self) -> Option<i64> {
        self.0.iter().all(|(_, factors)| factors.is_empty()).then(|| self.0.first().map_or(0, |term| term.0))
    }
}

pub fn is_signed(predicate: Predicate) -> bool {
    !matches!(predicate, Predicate::ULT | Predicate::ULE | Predicate::UGT | Predicate::UGE)
}

/// The predicate with its operands swapped, and the one that holds when it does not.
fn swapped_and_negated(predicate: Predicate) -> (Predicate, Predicate) {
    use Predicate::*;
    match predicate {
        EQ => (EQ, NE),
        NE => (NE, EQ),
        ULT => (UGT, UGE),
        ULE => (UGE, UGT),
        UGT => (ULT, ULE),
        UGE => (ULE, ULT),
        SLT => (SGT, SGE),
        SLE => (SGE, SGT),
        SGT => (SLT, SLE),
        SGE => (SLE, SLT),
    }
}

pub struct Induction<'a, 'm, 'c> {
    pub sums: &'a mut Sums<'m, 'c>,
    pub body: &'a Loop<'c>,
}

/// How deep truncations and extensions may nest.
const MOST_DEPTH: u32 = 4;
/// How many comparisons a loop's condition may join. Each is evaluated before every strip.
const MOST_TESTS: usize = 4;
/// A loop with a constant bound up to this counts as short.
const SHORT_BOUND: i64 = 16;
/// Caps the walk through an address's inputs, of which there is one for each access.
const MOST_INPUTS: usize = 256;

impl<'c> Induction<'_, '_, 'c> {
    pub fn progression(&mut self, sum: &Sum) -> Option<Progression<'c>> {
        let mut limits = Vec::new();
        let (start, step) = self.advance(sum, &mut limits, 0)?;
        Some(Progression { start, step: self.invariant(&step)?, limits })
    }

    fn varies(&self, id: AtomId) -> bool {
        self.body.defines(self.sums.atom(id).value)
    }

    fn leaf(&self, id: AtomId) -> Factor<'c> {
        let atom = self.sums.atom(id);
        Factor { source: Source::Value(atom.value), bits: atom.bits, signed: atom.signed }
    }

    fn invariant(&self, sum: &Sum) -> Option<Formula<'c>> {
        let factor = |&id: &AtomId| (!self.varies(id)).then(|| self.leaf(id));
        let term =
            |(product, by): (&[AtomId], i64)| Some((by, product.iter().map(factor).collect::<Option<_>>()?));
        sum.terms().map(term).collect::<Option<_>>().map(Formula)
    }

    /// The start and step of a sum in which no term has two factors that vary.
    fn advance(&mut self, sum: &Sum, limits: &mut Vec<Limit<'c>>, depth: u32) -> Option<(Formula<'c>, Sum)> {
        let (mut start, mut step) = (Formula::default(), Sum::default());
        for (product, coefficient) in sum.terms() {
            let (varying, fixed): (Vec<_>, Vec<_>) = product.iter().partition(|&&id| self.varies(id));
            let mut factors: Vec<_> = fixed.iter().map(|&id| self.leaf(id)).collect();
            match varying[..] {
                [] => {}
                [id] => {
                    let (factor, its_step) = self.advance_atom(id, limits, depth)?;
                    factors.push(factor);
                    step = step.plus(&its_step.times(&Sum::term(fixed, coefficient)));
                }
                _ => return None,
            }
            start.0.push((coefficient, factors));
        }
        Some((start, step))
    }

    fn advance_atom(
        &mut self,
        id: AtomId,
        limits: &mut Vec<Limit<'c>>,
        depth: u32,
    ) -> Option<(Factor<'c>, Sum)> {
        let atom = self.sums.atom(id);
        let mut factor = self.leaf(id);
        let is_whole = width(atom.value) == Some(atom.bits);
        let step = if is_whole && atom.value.is(Opcode::Phi) && atom.value.parent() == self.body.header() {
            self.increment(atom.value, atom.signed).or_else(|| self.follower(id, limits, depth))?
        } else {
            let parts = self.sums.low_bits(atom.value, atom.signed);
            if depth == MOST_DEPTH || parts == Sum::term(vec![id], 1) {
                return None;
            }
            let (start, step) = self.advance(&parts, limits, depth + 1)?;
            factor.source = Source::Formula(start);
            step
        };
        if atom.bits == 64 {
            return Some((factor, step));
        }
        let spare = 64 - atom.bits;
        let step = step.as_constant().map_or(step, |by| Sum::constant(by << spare >> spare));
        let limit = Limit::InRange { factor: factor.clone(), step: self.invariant(&step)? };
        if !limits.contains(&limit) {
            limits.push(limit);
        }
        Some((factor, step))
    }

    /// What each iteration adds to a phi of the header, if that is always the same.
    fn increment(&mut self, phi: Value<'c>, signed: bool) -> Option<Sum> {
        let next = phi.incoming_from(self.body.latch()?)?;
        let step = self.sums.low_bits(next, signed).minus(&self.sums.low_bits(phi, signed));
        self.invariant(&step).map(|_| step)
    }

    /// The step of a phi that trails another counter, as `i` does once LLVM has reused `i + 1`.
    fn follower(&mut self, id: AtomId, limits: &mut Vec<Limit<'c>>, depth: u32) -> Option<Sum> {
        let atom = self.sums.atom(id);
        let next = atom.value.incoming_from(self.body.latch()?).filter(|_| depth < MOST_DEPTH)?;
        let next = self.sums.low_bits(next, atom.signed);
        let (leader, step) = self.advance(&next, limits, depth + 1)?;
        limits.push(Limit::Behind { phi: self.leaf(id), leader, step: self.invariant(&step)? });
        Some(step)
    }

    /// The tests that must all pass for the loop to go on, if it is left only at its latch.
    pub fn tests(&mut self) -> Option<Vec<Test<'c>>> {
        let latch = self.body.latch()?;
        let branch = latch.terminator();
        let [(from, _)] = self.body.exit_edges()[..] else { return None };
        let condition = branch.condition().filter(|_| from == latch && branch.is(Opcode::Br))?;
        let mut tests = Vec::new();
        let mut pending = vec![(condition, branch.successors()[0] == self.body.header())];
        // Each entry is a condition, and the value that it must have.
        while let Some((at, wanted)) = pending.pop() {
            let is = |operand: usize, truth: bool| at.operand(operand).as_unsigned() == Some(truth.into());
            match at.opcode()? {
                _ if tests.len() + pending.len() > MOST_TESTS => return None,
                Opcode::ICmp => tests.push(self.test(at, wanted)?),
                Opcode::And if wanted => pending.extend(at.operands().map(|part| (part, true))),
                Opcode::Or if !wanted => pending.extend(at.operands().map(|part| (part, false))),
                Opcode::Xor if is(1, true) => pending.push((at.operand(0), !wanted)),
                Opcode::Select if is(2, !wanted) => {
                    pending.extend([(at.operand(0), true), (at.operand(1), wanted)])
                }
                Opcode::Select if is(1, !wanted) => {
                    pending.extend([(at.operand(0), false), (at.operand(2), wanted)])
                }
                _ => return None,
            }
        }
        Some(tests)
    }

    /// Whether the loop is counted, and not to a small constant.
    pub fn may_be_long(&mut self) -> bool {
        let is_small =
            |test: &Test<'c>| test.bound.as_signed().is_some_and(|bound| (1..=SHORT_BOUND).contains(&bound));
        self.tests().is_some_and(|tests| !tests.iter().any(is_small))
    }

    fn test(&mut self, comparison: Value<'c>, wanted: bool) -> Option<Test<'c>> {
        let (mut value, mut bound) = (comparison.operand(0), comparison.operand(1));
        let mut predicate = comparison.is_instruction().then(|| comparison.predicate())?;
        if self.body.defines(bound) {
            (value, bound, predicate) = (bound, value, swapped_and_negated(predicate).0);
        }
        let predicate = if wanted { predicate } else { swapped_and_negated(predicate).1 };
        if predicate == Predicate::EQ || self.body.defines(bound) || width(value).is_none_or(|bits| bits < 8)
        {
            return None;
        }
        let sum = self.sums.low_bits(value, is_signed(predicate));
        Some(Test { value: self.progression(&sum)?, predicate, bound })
    }
}

/// Whether an address is made of counters and bounds alone throughout a nest, so that it sweeps through
/// memory. This only chooses between ways to fetch, so it may be wrong.
pub fn is_regular<'c>(
    loops: &Loops<'c>,
    sums: &mut Sums<'_, 'c>,
    nest: &Loop<'c>,
    pointer: Value<'c>,
) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![pointer]);
    while let Some(at) = pending.pop() {
        if !nest.defines(at) || !seen.insert(at) || is_of_forall(at) {
            continue;
        }
        if !keeps_regular(loops, sums, nest, at) || seen.len() > MOST_INPUTS {
            return false;
        }
        pending.extend(at.operands());
    }
    true
}

/// Whether an instruction of the nest is regular if its operands are.
fn keeps_regular<'c>(loops: &Loops<'c>, sums: &mut Sums<'_, 'c>, nest: &Loop<'c>, at: Value<'c>) -> bool {
    use Opcode::*;
    let headed = loops.around(at.parent()).map(|id| &loops[id]).filter(|body| body.header() == at.parent());
    if let Some(body) = headed.filter(|_| at.is(Phi)) {
        let counter = width(at).map(|_| sums.low_bits(at, true));
        return counter.is_some_and(|counter| Induction { sums, body }.progression(&counter).is_some());
    }
    let is_stored_to =
        |cell: Value<'c>| cell.users().into_iter().any(|user| user.is(Store) && nest.defines(user));
    match at.opcode() {
        Some(Phi | Select | ICmp | Freeze | Add | Sub | Mul | Shl | GetElementPtr | SExt | ZExt | Trunc) => {
            true
        }
        Some(Or) => at.is_disjoint_or(),
        // The forms that LLVM gives to a truncation that is extended again.
        Some(And) => at.operand(1).as_unsigned() == Some(u32::MAX.into()),
        Some(AShr) => at.operand(0).is(Shl),
        // A base or a length that is read again each time.
        Some(Load) => !nest.defines(at.operand(0)) && !is_stored_to(at.operand(0)),
        _ => ["llvm.umin", "llvm.umax", "llvm.smin", "llvm.smax"].iter().any(|name| at.calls(name)),
    }
}

/// Whether the value is a bound of one of a `pgas_forall`'s runs, or the counter that those advance.
fn is_of_forall(value: Value<'_>) -> bool {
    let is_bound = |at: Value<'_>| at.is(Opcode::ExtractValue) && at.operand(0).calls("pgas_run_");
    let advances = |next: Value<'_>| next.is(Opcode::Add) && next.operands().any(is_bound);
    is_bound(value) || value.is(Opcode::Phi) && value.operands().any(advances)
}
