//! What the pipeline has to say about a source line. The driver prints it.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// As the command line or the `#include` spelt it.
    pub file: PathBuf,
    pub line: u32,
    /// In bytes from 1, or 0 if it is not known.
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Diagnostic {
    /// IR inputs and static initialisers may have none.
    pub location: Option<Location>,
    pub severity: Severity,
    pub message: String,
}
