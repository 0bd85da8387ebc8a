//! The stages of a split job that work on bitcode: clang's optimiser, then llc.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::console::{self, Console, Failure, Step};
use super::job::{self, Job};
use super::{Session, cleanup, llc, tools};

/// The flags of gcov and of source-based coverage. The first three turn them on.
const COUNTING: &[&str] = &[
    "-coverage-notes-file=",
    "-coverage-data-file=",
    "-fprofile-instrument=clang",
    "-fcoverage-mapping",
    "-fcoverage-mcdc",
    "-coverage-version=",
    "-fprofile-filter-files=",
    "-fprofile-exclude-files=",
];

/// Flags that the counters heed, and that others need too.
const COUNTING_SETTINGS: &[&str] =
    &["-fprofile-update=", "-fprofile-instrument-path=", "-fprofile-continuous"];

/// Coverage counts lines of the source, so its counters go in before our passes inline and clone them.
/// Returns the module to lower, and the job that remains.
pub fn count_source_lines(
    session: &Session,
    job: &Job,
    module: &Path,
    console: &mut Console,
) -> Result<(PathBuf, Job), Failure> {
    let among = |flags: &[&str], word: &OsStr| flags.iter().any(|flag| job::starts_with(word, flag));
    if job.has("-disable-llvm-passes") || !job.words.iter().any(|word| among(&COUNTING[..3], word)) {
        return Ok((module.to_owned(), job.clone()));
    }
    let counted = session.scratch.file("bc");
    let flags = job.words.iter().filter(|word| among(COUNTING, word) || among(COUNTING_SETTINGS, word));
    let counter =
        Job { program: job.program.clone(), words: ["-cc1", "-w", "-x", "ir", "-"].map(Into::into).into() }
            .with(flags)
            .with_value("-triple", job.value("-triple").unwrap_or_default())
            .with_action("-emit-llvm-bc", &counted);
    run_on(session, &counter, module, console)?;
    Ok((counted, job.clone().without(|word| among(COUNTING, word))))
}

/// Does the rest of the job on a module that has no wide access.
pub fn run(session: &Session, job: &Job, module: &Path, console: &mut Console) -> Step {
    let clang = job
        .clone()
        .with_input("ir".as_ref(), "-")
        .without(|word| word == "-v" || job::starts_with(word, "-verify"))
        .without_value("-serialize-diagnostic-file")
        .without_value("-mlink-bitcode-file")
        .without_value("-mlink-builtin-bitcode")
        // A loop pragma cannot be honoured in the copy of a loop that calls the runtime.
        .with(["-Wno-pass-failed"]);
    let (Some(flags), Some(output)) = (llc::translate(job), job.output()) else {
        return run_on(session, &clang, module, console);
    };
    let llc = Job { program: tools::llc(&job.program)?, words: flags };
    let optimised = session.scratch.file("bc");
    run_on(
        session,
        &clang.with_action("-emit-llvm-bc", &optimised).with(["-emit-llvm-uselists"]),
        module,
        console,
    )?;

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
    run_on(session, &clang.with(["-disable-llvm-passes"]), &optimised, console)
}

/// The module comes through standard input, because sanitizers write its name into the object.
fn run_on(session: &Session, stage: &Job, module: &Path, console: &mut Console) -> Step {
    let status = console.run(stage.command(session)?.stdin(File::open(module)?))?;
    stage.check(status, console)
}
