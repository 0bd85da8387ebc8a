//! What the command line asks of the pipeline.

use std::path::PathBuf;

use clap::ValueEnum;

/// An optimisation that `-fno-pgas-<name>` turns off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Optimisation {
    /// Neighbouring accesses become one transfer
    Aggregate,
    /// Functions take the fields that they read in place of a wide pointer
    Promote,
    /// A loop over data on this node runs with plain pointers
    Version,
    /// A loop keeps what it fetched, reads ahead and writes late
    Cache,
    /// A regular loop moves its data in large transfers
    Bulk,
    /// An irregular loop sends its accesses in batches
    Batch,
}

/// clang's `-O` flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    #[default]
    O0,
    O1,
    O2,
    O3,
    Os,
    Oz,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub level: Level,
    /// `-fno-pgas-opt` lists them all.
    pub disabled: Vec<Optimisation>,
    /// `-Rpgas`
    pub remarks: bool,
    /// `-fpgas-check`
    pub check_bounds: bool,
    /// `-save-temps`: the IR after each pass goes to this path, with the pass and `.ll` appended.
    pub keep_stages: Option<PathBuf>,
}

impl Options {
    pub fn runs(&self, optimisation: Optimisation) -> bool {
        self.level != Level::O0 && !self.disabled.contains(&optimisation)
    }
}
