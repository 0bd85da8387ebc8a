//! Runs the jobs of different inputs side by side, then the link.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use rayon::prelude::*;

use super::console::{Console, Failure, Step};
use super::job::Job;
use super::{Invocation, cleanup, compile, link};

/// LLVM recurses deeply on long expressions. clang asks for 8 MiB; untouched pages cost nothing.
const STACK_BYTES: usize = 256 << 20;

/// The flags that name a file which a job writes.
const WRITTEN: &[&str] = &["-o", "-dependency-file", "-split-dwarf-output", "-serialize-diagnostic-file"];

pub fn run(invocation: &Invocation, jobs: &[Job]) -> Step {
    let (compiles, rest) = jobs.split_at(jobs.iter().position(needs_all_inputs).unwrap_or(jobs.len()));
    // A chain is the jobs of one input: each works on a file that the one before it names.
    let chains: Vec<_> = compiles.chunk_by(continues).collect();
    let side_by_side = chains.len() > 1 && independent(&chains);
    // To rayon, 0 means one for each core.
    let threads = if side_by_side || rest.iter().any(link::optimises) { 0 } else { 1 };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
    pool.install(|| {
        let statuses = match side_by_side {
            true => run_side_by_side(invocation, &chains),
            false => {
                chains.iter().map(|chain| run_chain(invocation, chain, &mut Console::direct())).collect()
            }
        };
        let failure = statuses.into_iter().find(|status| *status != 0);
        match failure.unwrap_or_else(|| run_chain(invocation, rest, &mut Console::direct())) {
            0 => Ok(()),
            status => Err(Failure::Reported(status)),
        }
    })
}

/// A link, or the archiver of `--emit-static-lib`.
fn needs_all_inputs(job: &Job) -> bool {
    job.is_link() || job.words.first().is_some_and(|word| word == "rcsD")
}

fn continues(before: &Job, job: &Job) -> bool {
    let fed = |output| job.words.iter().any(|word| word == output) && job.output() != Some(output);
    // objcopy, which splits debug information, has no `-o` and works on the file before it.
    before.output().is_some_and(fed) || (!job.is_cc1() && job.output().is_none())
}

/// Where two inputs write one file the last wins, and a precompiled header may be read by a later input.
fn independent(chains: &[&[Job]]) -> bool {
    let mut written = HashSet::new();
    chains.iter().all(|chain| {
        let files: HashSet<_> =
            chain.iter().flat_map(|job| WRITTEN.iter().filter_map(|flag| job.value(flag))).collect();
        let is_tool = |job: &Job| job.is_cc1() || job.has("-cc1as");
        chain.first().is_some_and(is_tool)
            && !chain.iter().any(|job| job.has("-emit-pch") || job.has_prefix("-fmodule"))
            && files.into_iter().all(|file| file == "-" || written.insert(file))
    })
}

fn run_side_by_side(invocation: &Invocation, chains: &[&[Job]]) -> Vec<u8> {
    // The largest sources go first, so that no core is left with a long one at the end.
    let mut queue: Vec<_> = chains.iter().enumerate().collect();
    queue.sort_by_cached_key(|(_, chain)| {
        Reverse(chain[0].input().metadata().map_or(0, |metadata| metadata.len()))
    });
    let progress = Mutex::new(Progress::default());
    queue.into_iter().par_bridge().for_each(|(index, chain)| {
        let mut console = Console::holding();
        let status = run_chain(invocation, chain, &mut console);
        progress.lock().expect("printing does not panic").finish(index, status, console);
    });
    progress.into_inner().expect("printing does not panic").statuses
}

/// Prints what each chain said, once all before it have been printed.
#[derive(Default)]
struct Progress {
    /// Of the chains that have been printed.
    statuses: Vec<u8>,
    waiting: BTreeMap<usize, (u8, Console)>,
}

impl Progress {
    fn finish(&mut self, index: usize, status: u8, console: Console) {
        self.waiting.insert(index, (status, console));
        while let Some((status, console)) = self.waiting.remove(&self.statuses.len()) {
            console.release(&mut Console::direct());
            self.statuses.push(status);
        }
    }
}

fn run_chain(invocation: &Invocation, chain: &[Job], console: &mut Console) -> u8 {
    // Under -save-temps, a second compiler job reads the bitcode that the first has lowered.
    let first_compile = chain.iter().position(compile::generates_code);
    let outcome = chain.iter().enumerate().try_for_each(|(index, job)| {
        cleanup::producing(job.output(), || match job {
            _ if first_compile == Some(index) => compile::run(invocation, job, console),
            _ if job.is_link() => link::run(invocation, job, console),
            _ if job.is_cc1() && job.has("-fsyntax-only") => compile::check_syntax(invocation, job, console),
            _ => job.run(invocation, console),
        })
    });
    console.conclude(outcome)
}
