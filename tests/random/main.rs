//! Compares pgas-cc with plain clang on generated programs, and shrinks those that differ.
//! `scripts/fuzz` sets `FUZZ_PROGRAMS` and `FUZZ_SEED` for a long run. See `docs/testing.md`.

#[path = "../common/mod.rs"]
mod common;

mod batch;
mod generate;
mod shrink;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use batch::{Built, Failure, Settings, Stage, Support, source};
use rayon::prelude::*;

/// Enough that a launch is a small part of a batch's time, and few enough that the settings vary.
const BATCH: u64 = 25;
const SHORT_RUN: u64 = 4 * BATCH;

/// These only end hangs: a batch runs for seconds.
const BATCH_SECONDS: u32 = 300;
const SHRINKING_RUN_SECONDS: u32 = 30;
const SHRINKING_TIME: Duration = Duration::from_secs(240);

struct Batch<'a> {
    support: &'a Support,
    settings: Settings,
    /// The seed and the marked body of each.
    programs: Vec<(u64, String)>,
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn generated_programs_agree_with_clang() {
    let first = variable("FUZZ_SEED").unwrap_or(0);
    let seeds: Vec<u64> = (first..first + variable("FUZZ_PROGRAMS").unwrap_or(SHORT_RUN)).collect();
    let groups: Vec<&[u64]> = seeds.chunk_by(|a, b| a / BATCH == b / BATCH).collect();
    let (start, support, mut agreed) = (Instant::now(), Support::new(), 0);
    // Builds share the cores, but a job across nodes crawls unless it has them to itself.
    for round in groups.chunks(rayon::current_num_threads()) {
        let batches: Vec<Batch> = round.iter().map(|seeds| Batch::generate(seeds, &support)).collect();
        let builds: Vec<_> =
            batches.par_iter().map(|it| Built::new(&source(&it.programs), &it.settings, &support)).collect();
        for (batch, built) in batches.into_iter().zip(builds) {
            let mut runs = 0..batch.settings.runs.len();
            match built
                .and_then(|it| runs.try_for_each(|run| it.compare(&batch.settings, run, BATCH_SECONDS)))
            {
                Ok(()) => agreed += batch.programs.len(),
                Err(failure) => panic!("{}", batch.explain(failure)),
            }
        }
        eprintln!("{agreed} of {} programs agree after {} s", seeds.len(), start.elapsed().as_secs());
    }
}

impl<'a> Batch<'a> {
    /// A seed alone fixes its program and its settings, whatever else is in the batch.
    fn generate(seeds: &[u64], support: &'a Support) -> Self {
        let settings = Settings::of_batch(seeds[0] / BATCH);
        let program = |&seed| (seed, generate::program(seed, settings.locales(), settings.optimises_loops()));
        Self { programs: seeds.iter().map(program).collect(), settings, support }
    }

    fn failure_at(&self, stage: Stage, programs: &[(u64, String)]) -> Option<Failure> {
        let outcome =
            Built::new(&source(programs), &self.settings, self.support).and_then(|built| match stage {
                Stage::Run(index) => built.compare(&self.settings, index, SHRINKING_RUN_SECONDS),
                Stage::Reference | Stage::Compile => Ok(()),
            });
        outcome.err().filter(|failure| failure.stage == stage)
    }

    /// Halves the batch while a half still fails, then shrinks the program that is left.
    fn minimise(&self, failure: &mut Failure) -> Vec<(u64, String)> {
        let deadline = Instant::now() + SHRINKING_TIME;
        let mut still_fails = |programs: &[(u64, String)]| {
            self.failure_at(failure.stage, programs).map(|again| *failure = again).is_some()
        };
        let mut programs = &self.programs[..];
        while programs.len() > 1 {
            match programs.chunks(programs.len().div_ceil(2)).find(|half| still_fails(half)) {
                Some(half) => programs = half,
                None => return programs.to_vec(),
            }
        }
        let (seed, body) = programs[0].clone();
        let fails = |body: &str| (Instant::now() < deadline).then(|| still_fails(&[(seed, body.to_owned())]));
        vec![(seed, shrink::shrink(body, fails))]
    }

    fn explain(&self, mut failure: Failure) -> String {
        eprintln!("{}\nshrinking", failure.details);
        // Any text that does not compile fails in the reference, so there is nothing to shrink towards.
        let programs = if failure.stage == Stage::Reference {
            self.programs.clone()
        } else {
            self.minimise(&mut failure)
        };
        let seed = programs[0].0;
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.c"));
        fs::write(&path, source(&programs)).expect("room for the failing program");
        format!(
            "{details}\nbuild it: pgas-cc {flags} -I{support} {support}/support.c {path}\n\
             run it again: scripts/fuzz {count} {seed}",
            details = failure.details,
            flags = self.settings.flags.join(" "),
            support = batch::support_folder().display(),
            path = path.display(),
            count = programs.len(),
        )
    }
}
