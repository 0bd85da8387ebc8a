//! Collects errors, warnings, and what became of each access in the source.

use rustc_hash::FxHashMap;

use pgas_abi::Technique;
use pgas_abi::region::Role;

use crate::analysis::access::{Access, Kind};
use crate::diagnostic::{Diagnostic, Location, Severity};
use crate::ir::Value;

/// How an access reaches another node. Copies of one source access may differ, and the last here is told.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    #[default]
    Unknown,
    /// One message each time, for want of a loop or of optimisation.
    Single,
    /// One message each time, for this reason.
    Alone(String),
    /// Through the cache, with the reason why nothing better applies.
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

#[derive(Default)]
pub struct Fate {
    route: Route,
    /// The number of accesses in its group, and their bytes.
    pub group: Option<(usize, u64)>,
    /// The function that made the access before its callers did.
    pub promoted_from: Option<String>,
    /// Whether a copy of its loop uses plain pointers.
    pub versioned: bool,
}

impl Fate {
    pub fn goes(&mut self, route: Route) {
        self.route = route.max(std::mem::take(&mut self.route));
    }

    fn describe(&self, what: &str) -> String {
        let promoted =
            self.promoted_from.as_ref().map(|name| format!("promoted from `{name}` to its callers"));
        let group = self.group.map(|(count, bytes)| format!("aggregated ({count} accesses, {bytes} bytes)"));
        let route = match &self.route {
            Route::Unknown => None,
            Route::Single if group.is_some() => None,
            Route::Single => Some("left as one message an access".into()),
            Route::Alone(why) if group.is_some() => Some(format!("one message a group: {why}")),
            Route::Alone(why) => Some(format!("left as one message an access: {why}")),
            Route::Cached(None) => Some("cached".into()),
            Route::Cached(Some(why)) => Some(format!("cached, but not batched: {why}")),
            Route::Batched => Some("batched".into()),
            Route::Bulk => Some("moved in bulk".into()),
        };
        let plain = self.versioned.then(|| "plain memory if its array is all on this node".into());
        let parts: Vec<String> = [promoted, group, route, plain].into_iter().flatten().collect();
        format!("{what} {}", parts.join("; "))
    }
}

#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    fates: FxHashMap<(Option<Location>, &'static str), Fate>,
}

/// Where a value stands in the source. LLVM drops the line of an instruction that it moves out of a loop or
/// merges with another, so a neighbour's stands in.
pub fn locate(value: Value<'_>) -> Option<Location> {
    value.location().or_else(|| {
        // Without `-g` a variable has no line, so that of a use stands in.
        if value.is_constant() {
            return value.users().into_iter().filter(|user| !user.is_global()).filter_map(locate).min();
        }
        let block = value.block()?;
        let related = value.operands().filter(|operand| operand.is_instruction()).chain(value.users());
        let following = std::iter::successors(value.next(), |at| at.next()).take(16);
        related.chain(following).chain([block.function().as_value()]).find_map(Value::location)
    })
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

    /// The record that all copies of the access share.
    pub fn fate(&mut self, access: Access<'_>) -> &mut Fate {
        let what = match access.kind {
            Kind::Copy | Kind::Move => "copy",
            Kind::Fill => "fill",
            _ if access.is_atomic() => "atomic access",
            Kind::Load => "load",
            Kind::Store | Kind::Update | Kind::CompareExchange => "store",
        };
        self.fates.entry((locate(access.instruction), what)).or_default()
    }

    /// In source order, each once.
    pub fn finish(self, remarks: bool) -> Vec<Diagnostic> {
        let remarks = remarks && !self.has_errors();
        let mut all = self.diagnostics;
        all.extend(self.fates.into_iter().filter(|_| remarks).map(|((location, what), fate)| Diagnostic {
            location,
            severity: Severity::Remark,
            message: fate.describe(what),
        }));
        all.sort();
        all.dedup();
        all
    }
}
