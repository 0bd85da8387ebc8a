//! A job's profile, as the runtime saves it and `pgas-run --report` reads it. docs/profile.md describes it.
//!
//! Users keep these files. A field may be added, with a default. Any other change needs a new [`VERSION`], and
//! a reader for the old one.

mod table;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
pub use table::{duration, printable};

pub const FORMAT: &str = "pgas-profile";
pub const VERSION: u32 = 1;

/// The variable that turns profiling on, and where the profile goes if its value is `1`.
pub const VARIABLE: &str = "PGAS_PROFILE";
pub const USUAL_FILE: &str = "pgas-profile.json";

/// What every version starts with.
#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    pub version: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Profile {
    #[serde(flatten)]
    pub header: Header,
    pub program: String,
    pub locales: Vec<Locale>,
    /// The worst first.
    pub lines: Vec<Line>,
    /// The longest first.
    pub collectives: Vec<Collective>,
    /// Only the pairs that had any.
    pub traffic: Vec<Traffic>,
    /// The text of each file in `lines` that the job could read.
    pub sources: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Locale {
    pub node: usize,
    pub seconds: f64,
    pub data_seconds: f64,
    pub collective_seconds: f64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Line {
    /// Empty for calls that do not say where they stand.
    pub file: String,
    /// 0 if it is not known.
    pub line: u32,
    pub accesses: u64,
    pub messages: u64,
    pub bytes: u64,
    pub seconds: f64,
    pub optimisations: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Collective {
    pub name: String,
    pub seconds: f64,
}

/// The requests that one locale sent to another, and the data that they moved either way.
#[derive(Debug, Serialize, Deserialize)]
pub struct Traffic {
    pub from: usize,
    pub to: usize,
    pub messages: u64,
    pub bytes: u64,
}

impl Profile {
    /// Such as `./heat on 4 locales, 2 nodes: 1.20 s`.
    pub fn summary(&self) -> String {
        let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let (locales, nodes) = (count(self.locales.len(), "locale"), count(self.nodes(), "node"));
        format!("{} on {locales}, {nodes}: {}", printable(&self.program), duration(self.seconds()))
    }

    pub fn nodes(&self) -> usize {
        self.locales.chunk_by(|one, next| one.node == next.node).count()
    }

    /// How long the slowest locale ran.
    pub fn seconds(&self) -> f64 {
        self.locales.iter().map(|locale| locale.seconds).fold(0.0, f64::max)
    }
}

impl Locale {
    /// The waits of several threads can add up to more than the run.
    pub fn compute_seconds(&self) -> f64 {
        (self.seconds - self.data_seconds - self.collective_seconds).max(0.0)
    }
}

impl Line {
    /// Such as `heat.c:12`.
    pub fn place(&self) -> String {
        match (self.file.as_str(), self.line) {
            ("", _) => "(library calls)".into(),
            (file, 0) => printable(file),
            (file, line) => format!("{}:{line}", printable(file)),
        }
    }

    pub fn optimisation(&self) -> String {
        self.optimisations.join(", ")
    }
}
