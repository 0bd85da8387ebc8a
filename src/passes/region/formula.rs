//! Computes what [induction](crate::analysis::induction) has found, at the top of an iteration.

use rustc_hash::FxHashMap;

use crate::analysis::induction::{Factor, Formula, Limit, Progression, Source, Test, is_signed};
use crate::analysis::sum::width;
use crate::ir::{Builder, Opcode, Predicate, Value};

/// More iterations than any array has elements.
const MOST_ITERATIONS: u64 = 1 << 48;

pub struct Evaluator<'a, 'm, 'c> {
    pub build: &'a Builder<'m, 'c>,
    /// What each phi of the loop's header holds in this iteration.
    pub state: &'a FxHashMap<Value<'c>, Value<'c>>,
}

/// The least and greatest values of an integer type.
fn range(bits: u32, signed: bool) -> (i64, i64) {
    if signed { (-1 << (bits - 1), !(-1 << (bits - 1))) } else { (0, (u64::MAX >> (64 - bits)) as i64) }
}

impl<'c> Evaluator<'_, '_, 'c> {
    /// Frozen, since the loop may use the value only under a condition, or not at all.
    fn leaf(&self, value: Value<'c>) -> Value<'c> {
        self.build.freeze(self.state.get(&value).copied().unwrap_or(value))
    }

    fn factor(&self, factor: &Factor<'c>) -> Value<'c> {
        let whole = match &factor.source {
            Source::Value(value) => self.leaf(*value),
            Source::Formula(formula) => self.formula(formula),
        };
        self.build.resize(self.build.resize(whole, factor.bits, false), 64, factor.signed)
    }

    pub fn formula(&self, formula: &Formula<'c>) -> Value<'c> {
        let build = self.build;
        formula.0.iter().fold(build.word(0), |sum, (coefficient, factors)| {
            let product = factors
                .iter()
                .fold(build.word(*coefficient as u64), |product, next| build.mul(self.factor(next), product));
            build.add(product, sum)
        })
    }

    /// Whether the limit holds for `more` iterations after this one.
    fn keeps_to(&self, limit: &Limit<'c>, more: Value<'c>) -> Value<'c> {
        match limit {
            Limit::InRange { factor, step } => self.stays_in_range(factor, step, more),
            Limit::Behind { phi, leader, step } => {
                let gap = self
                    .build
                    .sub(self.build.sub(self.formula(leader), self.factor(phi)), self.formula(step));
                self.build.is_zero(self.build.resize(gap, phi.bits, false))
            }
        }
    }

    fn stays_in_range(&self, factor: &Factor<'c>, step: &Formula<'c>, more: Value<'c>) -> Value<'c> {
        let build = self.build;
        let [start, step, more] =
            [self.factor(factor), self.formula(step), more].map(|value| build.resize(value, 128, true));
        let last = build.add(start, build.mul(step, more));
        let (least, greatest) = range(factor.bits, factor.signed);
        let above = build.compare(Predicate::SGE, last, last.ty().constant(least));
        build.and(above, build.compare(Predicate::SLE, last, last.ty().constant(greatest)))
    }

    /// How many iterations follow this one, and whether it is certain that they do, and that the `others` keep
    /// their steps meanwhile. It is not if a counter would wrap or step over its bound.
    pub fn iterations_left<'p>(
        &self,
        tests: &'p [Test<'c>],
        others: impl IntoIterator<Item = &'p Progression<'c>>,
    ) -> (Value<'c>, Value<'c>) {
        let build = self.build;
        let (counts, mut certain): (Vec<_>, Vec<_>) = tests.iter().map(|test| self.passes(test)).unzip();
        let least = |a: Value<'c>, b: Value<'c>| build.intrinsic("llvm.umin", &[a.ty()], &[a, b]);
        let more = counts.into_iter().reduce(least).expect("a loop has a test");
        certain.push(build.compare(Predicate::ULT, more, build.word(MOST_ITERATIONS)));
        let mut limits = Vec::new();
        for limit in
            others.into_iter().chain(tests.iter().map(|test| &test.value)).flat_map(|one| &one.limits)
        {
            limits.extend((!limits.contains(&limit)).then_some(limit));
        }
        certain.extend(limits.into_iter().map(|limit| self.keeps_to(limit, more)));
        (more, build.all(certain))
    }

    /// How many times in a row a test passes, and whether that is certain.
    fn passes(&self, test: &Test<'c>) -> (Value<'c>, Value<'c>) {
        use Predicate::*;
        let (build, bits) = (self.build, width(test.bound).expect("an integer or a pointer"));
        let [first, step, bound] =
            [self.formula(&test.value.start), self.formula(&test.value.step), self.leaf(test.bound)]
                .map(|value| build.resize(value, bits, false));
        let (ty, zero, one) = (first.ty(), first.ty().zero(), first.ty().constant(1));
        let rises = match test.predicate {
            NE => build.compare(SGT, step, zero),
            predicate => build.module.int(1).constant(matches!(predicate, ULT | ULE | SLT | SLE).into()),
        };
        // From here on everything is an unsigned distance in the direction of travel.
        let distance = |to: Value<'c>| build.select(rises, build.sub(to, first), build.sub(first, to));
        let pace = build.select(rises, step, build.sub(zero, step));
        let advances = build.compare(SGT, pace, zero);
        let pace = build.select(advances, pace, one);
        let steps = |length: Value<'c>| build.binary(Opcode::UDiv, length, pace);
        if test.predicate == NE {
            let lands = build.is_zero(build.binary(Opcode::URem, distance(bound), pace));
            return (build.resize(steps(distance(bound)), 64, false), build.and(advances, lands));
        }
        let is_strict = matches!(test.predicate, ULT | UGT | SLT | SGT);
        let before_last = steps(build.sub(distance(bound), if is_strict { one } else { zero }));
        let (least, greatest) = range(bits, is_signed(test.predicate));
        let room = steps(distance(build.select(rises, ty.constant(greatest), ty.constant(least))));
        let stops_in_time = build.and(advances, build.compare(ULT, before_last, room));
        let passes_now = build.compare(test.predicate, first, bound);
        let count = build.select(passes_now, build.add(before_last, one), zero);
        (build.resize(count, 64, false), build.or(build.not(passes_now), stops_in_time))
    }
}
