//! Runs a job that generates code.
//!
//! A module with no wide pointer is compiled by the very job that clang planned, so its object, diagnostics
//! and side files are clang's own. Any other goes front end → our pipeline → clang's optimiser → llc.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;

use anyhow::Context;

use super::back_end::BackEnd;
use super::console::{self, Console, Failure, Step};
use super::job::{self, ACTIONS, Job};
use super::lto::rider;
use super::paint::Paint;
use super::source::Source;
use super::{Invocation, llc, misplaced, notes, report};
use crate::options::{Level, Options};
use crate::pipeline::{self, Outcome};

pub fn generates_code(job: &Job) -> bool {
    let is_among = |actions: &[&str], word: &OsString| actions.iter().any(|action| word == action);
    // The last action wins, and `-Xclang` can add one.
    let last =
        job.words.iter().rfind(|word| is_among(ACTIONS, word) || is_among(&["-E", "-fsyntax-only"], word));
    let prints_tree = job.has_prefix("-ast-dump") || job.has("-ast-print");
    job.is_cc1() && last.is_some_and(|word| is_among(ACTIONS, word)) && !prints_tree
}

pub fn check_syntax(invocation: &Invocation, job: &Job, console: &mut Console) -> Step {
    job.announce(invocation, console);
    let output = console::capture(&mut job.command(invocation)?)?;
    show_front_end(job, output, console)
}

pub fn run(invocation: &Invocation, job: &Job, console: &mut Console) -> Step {
    job.announce(invocation, console);
    let source = Source::new(invocation, job)?;
    if !invocation.arguments.force_llc
        && let Some(output) = source.compile_if_plain()?
    {
        console.show(&output);
        return Ok(());
    }
    let back_end = BackEnd::start(invocation, job)?;
    let unlowered = invocation.scratch.file("bc");
    let (front_end, misplaced) = std::thread::scope(|scope| {
        let search = scope.spawn(|| source.preprocess().map(|text| misplaced::find(&text)));
        (source.translate(&unlowered), search.join().expect("the search does not panic"))
    });
    // First, since it may be the cause of clang's errors.
    report::print(&invocation.arguments, job, misplaced?, console)?;
    let front_end = front_end?;
    if !front_end.status.success() {
        return show_front_end(job, front_end, console);
    }
    // clang's own job repeats what the front end said of a plain module.
    let mut held = Console::holding();
    held.show(&front_end);
    let outcome = lower(invocation, job, &unlowered, back_end, &mut held);
    if let Ok(Route::Clang) = outcome {
        return source.compile(console);
    }
    held.release(console);
    outcome.map(drop)
}

enum Route {
    /// The module has no wide pointer, and the job is still to do.
    Clang,
    Done,
}

fn lower(
    invocation: &Invocation,
    job: &Job,
    unlowered: &Path,
    mut back_end: BackEnd<'_>,
    console: &mut Console,
) -> Result<Route, Failure> {
    // A plain module needs no llc, so that it is missing is an error only when the job is finished.
    let _ = back_end.start_llc();
    let counted = back_end.count_source_lines(unlowered, console)?;
    let options = options(invocation, job);
    let lowered = invocation.scratch.file("bc");
    let outcome = pipeline::run(&counted, &lowered, &options);
    match outcome.with_context(|| format!("cannot compile '{}'", job.input().display()))? {
        Outcome::Plain if invocation.arguments.force_llc => back_end.finish(&counted, console)?,
        Outcome::Plain => return Ok(Route::Clang),
        Outcome::Lowered(diagnostics) | Outcome::Refused(diagnostics) => {
            report::print(&invocation.arguments, job, diagnostics, console)?;
            back_end.finish(&lowered, console)?;
            if let Some(object) =
                job.output().filter(|object| object.is_file() && may_be_joined(job, &options))
            {
                rider::attach(object, unlowered, rider::Settings::pack(&options))?;
            }
        }
    }
    Ok(Route::Done)
}

/// At link time the job's flags are gone, so all that they do must be in the IR. llc's table knows.
fn may_be_joined(job: &Job, options: &Options) -> bool {
    let native =
        || job.with_action("-emit-obj", "-".as_ref()).without(|word| job::starts_with(word, "-flto"));
    options.level != Level::O0
        && job.has_prefix("-flto=")
        && job.has("-emit-llvm-bc")
        && job.output() != Some("-".as_ref())
        && llc::translate(&native()).is_some()
}

fn show_front_end(job: &Job, mut output: Output, console: &mut Console) -> Step {
    output.stderr = notes::annotate(&output.stderr, Paint::of(job));
    console.show(&output);
    job.check(output.status, console)
}

fn options(invocation: &Invocation, job: &Job) -> Options {
    let keep_stages = job.has_prefix("-save-temps").then(|| job.output()).flatten();
    Options {
        level: job.level(),
        keep_stages: keep_stages.map(|output| output.with_extension("")),
        ..invocation.arguments.options.clone()
    }
}
