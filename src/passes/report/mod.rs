//! Collects errors, warnings, and what became of each access in the source.

mod fate;

use rustc_hash::FxHashMap;

use super::origins::locate;
use crate::analysis::access::Access;
use crate::diagnostic::{Diagnostic, Location, Severity};
use crate::ir::Value;
pub use fate::Route;
use fate::{Fate, Noun};

/// How many lines from its neighbour to look for the source of an access that has no location.
const REACH: u32 = 40;
/// A source access that is known to be elsewhere counts as this many lines further away.
const HANDICAP: u32 = 8;

type Key = (Option<Location>, Noun);

#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    /// One for each access in the source.
    fates: FxHashMap<Key, Fate>,
    /// The keys of those that the front end made, by their lines.
    by_line: FxHashMap<u32, Vec<Key>>,
}

impl Report {
    fn say(&mut self, severity: Severity, at: Value<'_>, message: String) {
        self.diagnostics.push(Diagnostic { location: locate(at), severity, message });
    }

    /// `at` is an instruction, a function or a global variable.
    pub fn error(&mut self, at: Value<'_>, message: impl Into<String>) {
        self.say(Severity::Error, at, message.into());
    }

    pub fn warning(&mut self, at: Value<'_>, message: impl Into<String>) {
        self.say(Severity::Warning, at, message.into());
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub(super) fn add_source(&mut self, access: Access<'_>, at: Location) -> &mut Fate {
        let on_line = self.by_line.entry(at.line).or_default();
        self.fates.entry((Some(at), Noun::of(access))).or_insert_with_key(|key| {
            on_line.push(key.clone());
            Fate::default()
        })
    }

    pub(super) fn mark_surviving(&mut self, access: Access<'_>, at: Location) {
        if let Some(fate) = self.source_at(&at, Noun::of(access)).and_then(|key| self.fates.get_mut(&key)) {
            fate.survives = true;
        }
    }

    fn source_at(&self, at: &Location, noun: Noun) -> Option<Key> {
        noun.origins()
            .iter()
            .map(|&origin| (Some(at.clone()), origin))
            .find(|key| self.fates.contains_key(key))
    }

    fn source_near(&self, at: &Location, noun: Noun) -> Option<Key> {
        let lines = at.line.saturating_sub(REACH)..at.line.saturating_add(REACH);
        let near = lines.filter_map(|line| self.by_line.get(&line)).flatten();
        let distance = |key @ (place, origin): &Key| {
            let place = place.as_ref().filter(|place| place.file == at.file)?;
            let rank = noun.origins().iter().position(|other| other == origin)?;
            let lines = place.line.abs_diff(at.line) + if self.fates[key].survives { HANDICAP } else { 0 };
            Some((lines, rank, place.column.abs_diff(at.column)))
        };
        let (_, key) = near.filter_map(|key| Some((distance(key)?, key))).min()?;
        Some(key.clone())
    }

    fn source(&self, access: Access<'_>) -> Key {
        let (at, noun) = (locate(access.instruction), Noun::of(access));
        let found =
            at.as_ref().and_then(|at| self.source_at(at, noun).or_else(|| self.source_near(at, noun)));
        found.unwrap_or((at, noun))
    }

    /// Where the source has the access.
    pub fn place(&self, access: Access<'_>) -> Option<Location> {
        self.source(access).0
    }

    /// The record that all copies of the access share.
    pub fn fate(&mut self, access: Access<'_>) -> &mut Fate {
        let fate = self.fates.entry(self.source(access)).or_default();
        fate.is_bulk = access.is_bulk();
        fate
    }

    /// In source order, each once.
    pub fn finish(self, remarks: bool) -> Vec<Diagnostic> {
        let remarks = remarks && !self.has_errors();
        let mut all = self.diagnostics;
        all.extend(self.fates.into_iter().filter(|_| remarks).map(|((location, noun), fate)| Diagnostic {
            location,
            severity: Severity::Remark,
            message: fate.describe(noun),
        }));
        all.sort();
        all.dedup();
        all
    }
}
