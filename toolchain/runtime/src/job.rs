//! The shape of the job: its locales, and the nodes on which they share memory.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::collective::Board;
use crate::ending;
use crate::mpi::Backend;

/// Half of the segments are left for arrays.
pub const MAX_LOCALES: usize = pgas_abi::SEGMENTS / 2;

pub struct Job {
    pub here: usize,
    pub locales: usize,
    /// The first locale of each node, and then the number of locales.
    pub node_starts: Vec<usize>,
    pub node: usize,
    /// The locales of this node. The first is its leader.
    pub mates: Range<usize>,
    /// Whether this machine has more locales than cores.
    pub crowded: bool,
    pub(crate) board: Board,
    pub(crate) mpi: Option<&'static Backend>,
}

static JOB: OnceLock<Job> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);

impl Job {
    pub fn nodes(&self) -> usize {
        self.node_starts.len() - 1
    }

    /// This locale's place among its mates.
    pub fn seat(&self) -> usize {
        self.here - self.mates.start
    }

    /// The powers of two below the number of nodes: the hops by which news reaches them all.
    pub fn hops(&self) -> impl Iterator<Item = usize> {
        (0..).map(|step| 1 << step).take_while(|&distance| distance < self.nodes())
    }

    pub fn node_of(&self, locale: usize) -> usize {
        self.node_starts.partition_point(|&start| start <= locale) - 1
    }
}

pub(crate) fn set(job: Job) {
    JOB.get_or_init(|| job);
}

pub(crate) fn try_get() -> Option<&'static Job> {
    JOB.get()
}

#[inline]
pub fn get() -> &'static Job {
    JOB.get().unwrap_or_else(|| ending::fail("a PGAS call came before the runtime's constructor"))
}

#[inline]
pub fn here() -> usize {
    get().here
}

#[inline]
pub fn locales() -> usize {
    get().locales
}

/// Whether the job has more than one node.
#[inline]
pub fn is_networked() -> bool {
    get().nodes() > 1
}

/// Whether a locale has left by `_exit(0)` or `exec`, and so has only its memory in the job. Under a launcher,
/// that ends the job.
pub fn has_vanished(locale: usize) -> bool {
    let job = get();
    job.mates.contains(&locale) && job.board.has_vanished(locale - job.mates.start)
}

/// Whether the program forked this process from one of several locales. It is then no part of the job.
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

pub(crate) fn mark_forked() {
    FORKED.store(true, Relaxed);
}

/// Stops a forked process that tries to act as its parent.
pub fn refuse_if_forked(action: &str) {
    if is_forked() {
        ending::fail(format_args!("a process made by fork cannot {action}"));
    }
}
