//! The free parts of a heap: best fit, with neighbours merged.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct Spans {
    end_by_start: BTreeMap<usize, usize>,
    /// Length and start.
    by_length: BTreeSet<(usize, usize)>,
}

impl Spans {
    pub fn take(&mut self, bytes: usize) -> Option<usize> {
        let &(length, start) = self.by_length.range((bytes, 0)..).next()?;
        self.remove(start..start + length);
        self.insert(start + bytes..start + length);
        Some(start)
    }

    pub fn give(&mut self, mut span: Range<usize>) {
        if let Some((&start, &end)) = self.end_by_start.range(..span.start).next_back()
            && end == span.start
        {
            self.remove(start..end);
            span.start = start;
        }
        if let Some(&end) = self.end_by_start.get(&span.end) {
            self.remove(span.end..end);
            span.end = end;
        }
        self.insert(span);
    }

    pub fn at_least(&self, bytes: usize) -> impl Iterator<Item = Range<usize>> {
        self.by_length.range((bytes, 0)..).map(|&(length, start)| start..start + length)
    }

    fn insert(&mut self, span: Range<usize>) {
        if !span.is_empty() {
            self.end_by_start.insert(span.start, span.end);
            self.by_length.insert((span.len(), span.start));
        }
    }

    fn remove(&mut self, span: Range<usize>) {
        self.end_by_start.remove(&span.start);
        self.by_length.remove(&(span.len(), span.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_never_overlap_and_all_merge_again() {
        const SIZE: usize = 500;
        let mut rng = fastrand::Rng::with_seed(2);
        let (mut spans, mut taken, mut used) = (Spans::default(), Vec::<Range<usize>>::new(), [false; SIZE]);
        spans.give(0..SIZE);
        for _ in 0..5000 {
            let bytes = rng.usize(1..40);
            if rng.bool() && !taken.is_empty() {
                let span = taken.swap_remove(rng.usize(..taken.len()));
                used[span.clone()].fill(false);
                spans.give(span);
            } else if let Some(start) = spans.take(bytes) {
                assert!(!used[start..start + bytes].contains(&true));
                used[start..start + bytes].fill(true);
                taken.push(start..start + bytes);
            } else {
                assert!(used.windows(bytes).all(|window| window.contains(&true)));
            }
        }
        taken.into_iter().for_each(|span| spans.give(span));
        assert_eq!(spans.take(SIZE), Some(0));
    }
}
