//! What became of an access in the source, and the words for it.

use pgas_abi::Technique;
use pgas_abi::region::Role;

use crate::analysis::access::{Access, Kind};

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
pub enum Noun {
    Load,
    Store,
    Atomic,
    Copy,
    Fill,
}

impl Noun {
    pub fn of(access: Access<'_>) -> Self {
        match access.kind {
            Kind::Copy | Kind::Move => Self::Copy,
            Kind::Fill => Self::Fill,
            _ if access.is_atomic() => Self::Atomic,
            Kind::Load => Self::Load,
            Kind::Store | Kind::Update | Kind::CompareExchange => Self::Store,
        }
    }

    /// What LLVM can make into this, the likeliest first.
    pub fn origins(self) -> &'static [Self] {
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
    pub(super) survives: bool,
    /// Whether it ends as a `memcpy` or `memset`.
    pub(super) is_bulk: bool,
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

    pub(super) fn describe(&self, noun: Noun) -> String {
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
