//! The `pgas-cc` command.
//!
//! `clang -###` plans the jobs, so no table of clang's driver flags is needed. A job that compiles a module
//! with wide pointers is split around our pipeline, a link gets the runtime, and every other job runs as
//! clang would run it.

mod arguments;
mod back_end;
mod cleanup;
mod compile;
mod console;
mod job;
mod link;
mod llc;
mod lto;
mod misplaced;
mod notes;
mod paint;
mod plan;
mod report;
mod response;
mod schedule;
mod snippet;
mod source;
mod spare;
mod support;
mod tools;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;

use arguments::{Arguments, Query};
use cleanup::Scratch;
use console::{Console, Failure, Step};
use spare::Spare;
pub use tools::become_llvm_tool;

/// What all the jobs of one call share.
struct Invocation {
    arguments: Arguments,
    clang: PathBuf,
    spare: Spare,
    scratch: Scratch,
}

pub fn main(words: Vec<OsString>) -> ExitCode {
    let mut console = Console::direct();
    let outcome = run(words, &mut console);
    ExitCode::from(console.conclude(outcome))
}

fn run(words: Vec<OsString>, console: &mut Console) -> Step {
    let arguments = Arguments::parse(words)?;
    if let Some(query) = arguments.query {
        return Ok(answer(query)?);
    }
    let clang = tools::clang()?;
    let scratch = Scratch::new()?;
    let invocation = Invocation { spare: Spare::start(&clang, &arguments), arguments, clang, scratch };
    let dry_run = invocation.arguments.has("-###") || invocation.arguments.has("-fdriver-only");
    let jobs = if dry_run { Vec::new() } else { plan::jobs(&invocation, console)? };
    if !jobs.is_empty() {
        return schedule::run(&invocation, &jobs);
    }
    // With no job there is nothing to lower: this is a question for clang.
    let status = console.run(Command::new(&invocation.clang).args(invocation.clang_words()?))?;
    if ["--help", "-help", "--help-hidden"].iter().any(|flag| invocation.arguments.has(flag)) {
        console.print(arguments::help().as_bytes());
    }
    Failure::check(status)
}

fn answer(query: Query) -> Result<()> {
    let words = match query {
        Query::Version => vec![format!("pgas-cc {}", env!("CARGO_PKG_VERSION")).into()],
        Query::IncludeDirectory => vec![support::include_directory()?.into()],
        Query::LinkFlags => link::flags_for_other_drivers()?,
    };
    let mut line = words.iter().map(|word| word.as_bytes()).collect::<Vec<_>>().join(&b' ');
    line.push(b'\n');
    Ok(std::io::stdout().write_all(&line)?)
}

impl Invocation {
    /// The command line without our options. What came in response files may be too long to go without.
    fn clang_words(&self) -> Result<Vec<OsString>> {
        match self.arguments.used_response_file {
            true => response::write(&self.scratch, &self.arguments.clang),
            false => Ok(self.arguments.clang.clone()),
        }
    }
}
