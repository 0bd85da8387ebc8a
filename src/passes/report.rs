//! Collects errors, warnings, and what became of each access in the source.

use pgas_abi::Technique;
use pgas_abi::region::Role;
use rustc_hash::FxHashMap;

use super::origins::locate;
use crate::analysis::access::{Access, Kind};
use crate::diagnostic::{Diagnostic, Location, Severity};
use crate::ir::Value;

/// How many lines from its neighbour to look for the source of an access that has no location.
const REACH: u32 = 40;
/// A source access that is known to be elsewhere counts as this many lines further away.
const HANDICAP: u32 = 8;

/// How an access reaches another node. Copies of one source access may differ, and the last here is told.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    #[default]
    Unknown,
    /// One message each time.
    Single,
    /// One message each time, for want of a loop or of optimisation, as this says.
    Straight(String),
    /// One message each time round a loop, for this reason.
    Alone(String),
    /// Through the cache of a caller's loop, with the reason why nothing better applies.
    InCallee(String),
    /// Through the cache, likewise.
    Cached(Option<String>),
    Batched,
    Bulk,
}

impl Route {
    /// What the profile calls an access with this route when it goes through its slot, and not in a strip.
    pub fn technique(&self, role: Role) -> Option<Technique> {
        match (self, role) {
            (Self::Batched, _) | (Self::Bulk, Role::Gather | Role::Store) => Some(Technique::Batched),
            (Self::Cached(_) | Self::Bulk, _) => Some(Technique::Cached),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Noun {
    Load,
    Store,
    Atomic,
    Copy,
    Fill,
}

impl Noun {
    fn of(access: Access<'_>) -> Self {
        match access.kind {
            Kind::Copy | Kind::Move => Self::Copy,
            Kind::Fill => Self::Fill,
            _ if access.is_atomic() => Self::Atomic,
            Kind::Load => Self::Load,
            Kind::Store | Kind::Update | Kind::CompareExchange => Self::Store,
        }
    }

    /// What LLVM can make into this, the likeliest first.
    fn origins(self) -> &'static [Self] {
        match self {
            Self::Load => &[Self::Load, Self::Copy],
            Self::Store => &[Self::Store, Self::Copy, Self::Fill],
            Self::Atomic => &[Self::Atomic],
            Self::Copy => &[Self::Copy, Self::Store],
            Self::Fill => &[Self::Fill, Self::Store, Self::Copy],
        }
    }

    fn text(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Atomic => "atomic access",
            Self::Copy => "copy",
            Self::Fill => "fill",
        }
    }
}

#[derive(Default)]
pub struct Fate {
    route: Route,
    /// Why some copy of it is left alone in a loop, which a better route of another copy must not hide.
    alone: Option<String>,
    /// Whether it stands in a loop in the source. Known only if remarks are wanted.
    pub was_in_loop: bool,
    /// Whether the optimised IR has an access with its location.
    survives: bool,
    /// Whether it ends as a `memcpy` or `memset`.
    is_bulk: bool,
    /// The number of accesses in its group, and their bytes.
    pub group: Option<(usize, u64)>,
    /// The function that made the access before its callers did.
    pub promoted_from: Option<String>,
    /// Whether a copy of its loop uses plain pointers.
    pub versioned: bool,
}

impl Fate {
    pub fn goes(&mut self, route: Route) {
        if let Route::Alone(why) = &route {
            self.alone.get_or_insert_with(|| why.clone());
        }
        self.route = route.max(std::mem::take(&mut self.route));
    }

    fn describe(&self, noun: Noun) -> String {
        let promoted =
            self.promoted_from.as_ref().map(|name| format!("promoted from `{name}` to its callers"));
        let group = self.group.map(|(count, bytes)| format!("aggregated ({count} accesses, {bytes} bytes)"));
        let left = if group.is_some() { "one message a group" } else { "left as one message an access" };
        let route = match &self.route {
            Route::Unknown if self.versioned || promoted.is_some() => None,
            Route::Unknown => Some("removed, or merged with another access".into()),
            Route::Single | Route::Straight(_) if group.is_some() => None,
            Route::Single | Route::Straight(_) if self.is_bulk => {
                Some("moved in bulk, as one message an owner".into())
            }
            Route::Single => Some(left.into()),
            Route::Straight(why) | Route::Alone(why) => Some(format!("{left}: {why}")),
            Route::Cached(None) => Some("cached".into()),
            Route::InCallee(why) | Route::Cached(Some(why)) => {
                Some(format!("cached, but not batched: {why}"))
            }
            Route::Batched => Some("batched".into()),
            Route::Bulk => Some("moved in bulk".into()),
        };
        let elsewhere = self.alone.as_ref().filter(|_| self.route >= Route::InCallee(String::new()));
        let elsewhere = elsewhere.map(|why| format!("in another loop, {left}: {why}"));
        let parts: Vec<String> = [promoted, group, route, elsewhere].into_iter().flatten().collect();
        let plain = match (self.versioned, parts.is_empty()) {
            (false, _) => "",
            (true, true) => "uses plain memory",
            (true, false) => " (on one node: plain memory)",
        };
        format!("{} {}{plain}", noun.text(), parts.join("; "))
    }
}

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
