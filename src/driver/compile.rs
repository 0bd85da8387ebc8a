//! Runs a job that generates code.
//!
//! A module with no wide pointer is compiled by the very job that clang planned, so its object, diagnostics
//! and side files are clang's own. Any other goes front end → our pipeline → clang's optimiser → llc.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, anyhow};
use memchr::memmem;

use super::console::{self, Console, Failure, Step};
use super::job::{self, Job};
use super::{Session, cleanup, llc, notes, report, tools};
use crate::options::{Level, Options};
use crate::pipeline::{self, Outcome};

const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// Flags with which declarations or code reach a module without passing through the preprocessor.
const HIDDEN_INPUTS: &[&str] = &["-include-pch", "-fmodule", "-mlink-", "-ast-merge"];

/// Flags that shape the bitcode file, which only the last stage writes for the user.
const PACKAGING: &[&str] = &["-flto=", "-ffat-lto-objects", "-fembed-bitcode", "-fthin-link-bitcode="];

pub fn generates_code(job: &Job) -> bool {
    // The last action wins, and `-Xclang` can add one.
    let is_action = |word: &&std::ffi::OsString| {
        ACTIONS.iter().chain(&["-E", "-fsyntax-only", "-ast-print"]).any(|action| word == action)
            || job::starts_with(word, "-ast-dump")
    };
    job.is_cc1()
        && job.words.iter().rfind(is_action).is_some_and(|word| ACTIONS.iter().any(|action| word == action))
}

pub fn check_syntax(session: &Session, job: &Job, console: &mut Console) -> Step {
    job.announce(session, console);
    let output = console::capture(&mut job.command(session)?)?;
    show_front_end(job, output, console)
}

pub fn run(session: &Session, job: &Job, console: &mut Console) -> Step {
    job.announce(session, console);
    let source = Source::new(session, job)?;
    if session.arguments.force_llc || source.may_be_wide()? {
        let (unlowered, lowered) = (session.scratch.file("bc"), session.scratch.file("bc"));
        let front_end = source.translate(&unlowered)?;
        if !front_end.status.success() {
            return show_front_end(job, front_end, console);
        }
        let outcome = pipeline::run(&unlowered, &lowered, &options(session, job))
            .with_context(|| format!("while compiling '{}'", job.input().display()));
        if !matches!(outcome, Ok(Outcome::Plain)) || session.arguments.force_llc {
            console.show(&front_end);
            let module = if accept(session, job, outcome?, console)? { lowered } else { unlowered };
            return finish(session, job, &module, console);
        }
    }
    let status = console.run(&mut source.command(&source.job)?)?;
    job.check(status, console)
}

fn show_front_end(job: &Job, mut output: Output, console: &mut Console) -> Step {
    output.stderr = notes::annotate(&output.stderr, report::Paint::of(job));
    console.show(&output);
    job.check(output.status, console)
}

/// Prints the pipeline's diagnostics, and returns whether it wrote a module.
fn accept(session: &Session, job: &Job, outcome: Outcome, console: &mut Console) -> Result<bool, Failure> {
    let (Outcome::Lowered(diagnostics) | Outcome::Refused(diagnostics)) = outcome else { return Ok(false) };
    let triple = job.value("-triple").map_or("x86_64-linux".into(), OsStr::to_string_lossy);
    if !triple.starts_with("x86_64-") || !triple.contains("linux") || triple.ends_with("x32") {
        let input = job.input().display();
        return Err(
            anyhow!("'{input}' has wide pointers, which need x86-64 Linux; the target is {triple}").into()
        );
    }
    report::print(&session.arguments, job, diagnostics, console)?;
    Ok(true)
}

/// A job's input, made fit to be read more than once.
struct Source<'a> {
    session: &'a Session,
    job: Job,
    /// What was in standard input or a pipe.
    copy: Option<PathBuf>,
}

impl<'a> Source<'a> {
    fn new(session: &'a Session, job: &Job) -> Result<Self> {
        use std::os::unix::fs::FileTypeExt;
        let input = job.input();
        let mut stream: Box<dyn io::Read> = if input == Path::new("-") {
            Box::new(io::stdin())
        } else if input.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
            Box::new(File::open(input)?)
        } else {
            return Ok(Self { session, job: job.clone(), copy: None });
        };
        let copy = session.scratch.file("in");
        io::copy(&mut stream, &mut File::create(&copy)?)?;
        let mut job = job.clone();
        if input != Path::new("/dev/stdin") {
            job.words.pop();
            job.words.push("-".into());
        }
        Ok(Self { session, job, copy: Some(copy) })
    }

    fn command(&self, job: &Job) -> Result<Command> {
        let mut command = job.command(self.session)?;
        if let Some(copy) = &self.copy {
            command.stdin(File::open(copy)?);
        }
        Ok(command)
    }

    /// A wide pointer cannot be declared without the attribute, and preprocessing is the cheapest way to see
    /// that there is none. A wrong yes costs only time.
    fn may_be_wide(&self) -> Result<bool> {
        let job = &self.job;
        let binary =
            job.value("-x").is_none_or(|language| ["ir", "ast", "pcm"].iter().any(|name| language == *name));
        if binary || HIDDEN_INPUTS.iter().any(|flag| job.has_prefix(flag)) {
            return Ok(true);
        }
        let text = fs::read(self.copy.as_deref().unwrap_or(job.input())).unwrap_or_default();
        if memmem::find(&text, b"pgas_global").is_some() {
            return Ok(true);
        }
        let scan = with_action(job, "-E", "-".as_ref()).without_value("-dependency-file").with(["-P", "-w"]);
        let output = console::capture(&mut self.command(&scan)?)?;
        Ok(!output.status.success() || memmem::find(&output.stdout, b"address_space").is_some())
    }

    /// Runs the front end alone.
    fn translate(&self, bitcode: &Path) -> Result<Output> {
        let front_end = with_action(&self.job, "-emit-llvm-bc", bitcode)
            .without(|word| PACKAGING.iter().any(|flag| job::starts_with(word, flag)))
            // Asking for remarks makes clang attach source locations, which never reach the object without -g.
            .with(["-emit-llvm-uselists", "-disable-llvm-passes", "-Rpass=^$"]);
        console::capture(&mut self.command(&front_end)?)
    }
}

fn with_action(job: &Job, action: &str, output: &Path) -> Job {
    job.clone()
        .without(|word| ACTIONS.iter().any(|action| word == *action))
        .with([action])
        .with_value("-o", output)
}

fn options(session: &Session, job: &Job) -> Options {
    let keep_stages = job.has_prefix("-save-temps").then(|| job.output()).flatten();
    Options {
        level: level(job),
        keep_stages: keep_stages.map(|output| output.with_extension("")),
        ..session.arguments.options.clone()
    }
}

pub fn level(job: &Job) -> Level {
    let level = |word: &std::ffi::OsString| match word.to_str()?.strip_prefix("-O")? {
        "0" => Some(Level::O0),
        "" | "1" | "g" => Some(Level::O1),
        "2" => Some(Level::O2),
        "s" => Some(Level::Os),
        "z" => Some(Level::Oz),
        other => (other == "fast" || other.parse::<u32>().is_ok()).then_some(Level::O3),
    };
    job.words.iter().rev().find_map(level).unwrap_or_default()
}

/// Does the rest of the job on a module that has no wide access.
fn finish(session: &Session, job: &Job, module: &Path, console: &mut Console) -> Step {
    // The module comes through standard input, because sanitizers write its name into the object.
    let back_end = job
        .clone()
        .with_input("ir".as_ref(), "-")
        .without(|word| word == "-v" || job::starts_with(word, "-verify"))
        .without_value("-serialize-diagnostic-file")
        .without_value("-mlink-bitcode-file")
        .without_value("-mlink-builtin-bitcode")
        // A loop pragma cannot be honoured in the copy of a loop that calls the runtime.
        .with(["-Wno-pass-failed"]);
    let run_clang = |stage: &Job, console: &mut Console| {
        let status = console.run(stage.command(session)?.stdin(File::open(module)?))?;
        stage.check(status, console)
    };
    let (Some(flags), Some(output)) = (llc::translate(job), job.output()) else {
        return run_clang(&back_end, console);
    };
    let llc = Job { program: tools::llc(&job.program)?, words: flags };
    let optimised = session.scratch.file("bc");
    let optimiser = with_action(&back_end, "-emit-llvm-bc", &optimised).with(["-emit-llvm-uselists"]);
    run_clang(&optimiser, console)?;

    llc.announce(session, console);
    // llc would write through a hard link, such as one into a compiler cache.
    cleanup::remove_output(output);
    let generated =
        console::capture(llc.command(session)?.arg("-o").arg(output).stdin(File::open(&optimised)?))?;
    if generated.status.success() && generated.stderr.is_empty() {
        console.show(&generated);
        return Ok(());
    }
    // llc knows nothing of -W flags and clang's wording, so clang's back end says what there is to say.
    tools::check_llc(&llc.program)?;
    let generator = back_end.with(["-disable-llvm-passes"]);
    let status = console.run(generator.command(session)?.stdin(File::open(&optimised)?))?;
    generator.check(status, console)
}
