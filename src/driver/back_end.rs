//! The stages of a split job that work on bitcode: clang's optimiser, then llc.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cleanup::{self, Running};
use super::console::{Console, Failure, Step};
use super::job::{self, Job};
use super::{Invocation, llc, tools};
use crate::options::Level;

/// Each of these turns on gcov or source-based coverage.
const COUNTING: &[&str] = &["-coverage-notes-file=", "-coverage-data-file=", "-fprofile-instrument=clang"];

/// Flags that only the counters heed.
const COUNTING_DETAILS: &[&str] = &[
    "-fcoverage-mapping",
    "-fcoverage-mcdc",
    "-coverage-version=",
    "-fprofile-filter-files=",
    "-fprofile-exclude-files=",
];

/// Flags that the counters heed, and that others need too.
const COUNTING_SETTINGS: &[&str] =
    &["-fprofile-update=", "-fprofile-instrument-path=", "-fprofile-continuous"];

fn among(flags: &[&str], word: &OsStr) -> bool {
    flags.iter().any(|flag| job::starts_with(word, flag))
}

/// Loading clang or llc takes as long as a small file's work, so each is started a stage early and waits for
/// its input. Until it has finished, neither writes to the user's output.
pub struct BackEnd<'a> {
    invocation: &'a Invocation,
    job: &'a Job,
    /// The job, on bitcode from standard input: sanitizers would write a file's name into the object.
    clang: Job,
    /// None if clang is to generate the code.
    llc_flags: Option<Vec<OsString>>,
    optimiser: Option<Running>,
    llc: Option<(Job, Running)>,
}

impl<'a> BackEnd<'a> {
    pub fn start(invocation: &'a Invocation, job: &'a Job) -> Result<Self> {
        let counted_early = counts_source_lines(job);
        let clang = (job.clone().with_input("ir".as_ref(), "-"))
            .without(|word| word == "-v" || job::starts_with(word, "-verify"))
            .without(|word| counted_early && (among(COUNTING, word) || among(COUNTING_DETAILS, word)))
            .without_value("-serialize-diagnostic-file")
            .without_value("-mlink-bitcode-file")
            .without_value("-mlink-builtin-bitcode")
            // A loop pragma cannot be honoured in the copy of a loop that calls the runtime.
            .with(["-Wno-pass-failed"]);
        let tuning = tuning(job.level()).filter(|_| !invocation.arguments.force_llc);
        let clang = clang.with(tuning.into_iter().flat_map(|flag| ["-mllvm", flag]));
        let llc_flags = llc::translate(job).filter(|_| job.output().is_some());
        let optimiser = clang.with_action("-emit-llvm-bc", "-".as_ref()).with(["-emit-llvm-uselists"]);
        let optimiser =
            llc_flags.as_ref().map(|_| Running::waiting(&mut optimiser.command(invocation)?)).transpose()?;
        Ok(Self { invocation, job, clang, llc_flags, optimiser, llc: None })
    }

    pub fn start_llc(&mut self) -> Result<()> {
        if let Some(words) = self.llc_flags.clone().filter(|_| self.llc.is_none()) {
            let llc = Job { program: tools::llc(&self.job.program)?, words };
            let running = Running::waiting(&mut llc.command(self.invocation)?)?;
            self.llc = Some((llc, running));
        }
        Ok(())
    }

    /// Coverage counts lines of the source, so its counters go in before our passes inline and clone them.
    /// Returns the module to lower.
    pub fn count_source_lines(&self, module: &Path, console: &mut Console) -> Result<PathBuf, Failure> {
        if !counts_source_lines(self.job) {
            return Ok(module.to_owned());
        }
        let counted = self.invocation.scratch.file("bc");
        let heeded = [COUNTING, COUNTING_DETAILS, COUNTING_SETTINGS].concat();
        let flags = self.job.words.iter().filter(|word| among(&heeded, word));
        let words = ["-cc1", "-w", "-x", "ir", "-"].map(Into::into).into();
        let counter = Job { program: self.job.program.clone(), words }
            .with(flags)
            .with_value("-triple", self.job.value("-triple").unwrap_or_default())
            .with_action("-emit-llvm-bc", &counted);
        self.run_on(&counter, module, console)?;
        Ok(counted)
    }

    /// Does the rest of the job on a module that has no wide access.
    pub fn finish(mut self, module: &Path, console: &mut Console) -> Step {
        self.start_llc()?;
        let (Some(optimiser), Some((llc, generator)), Some(output)) =
            (self.optimiser.take(), self.llc.take(), self.job.output())
        else {
            return self.run_on(&self.clang, module, console);
        };
        let optimised = optimiser.feed(&fs::read(module)?)?;
        console.eprint(&optimised.stderr);
        self.clang.check(optimised.status, console)?;

        llc.announce(self.invocation, console);
        let code = generator.feed(&optimised.stdout)?;
        if code.status.success() && code.stderr.is_empty() && deliver(&code.stdout, output, console) {
            return Ok(());
        }
        // llc knows nothing of -W flags and clang's wording, so clang's back end says what there is to say.
        tools::check_llc(&llc.program)?;
        self.run_on(&self.clang, module, console)
    }

    fn run_on(&self, stage: &Job, module: &Path, console: &mut Console) -> Step {
        let status = console.run(stage.command(self.invocation)?.stdin(File::open(module)?))?;
        stage.check(status, console)
    }
}

fn counts_source_lines(job: &Job) -> bool {
    !job.has("-disable-llvm-passes") && job.words.iter().any(|word| among(COUNTING, word))
}

/// As clang does, replaces a file whole and never writes through a hard link. Returns whether it could.
fn deliver(code: &[u8], output: &Path, console: &mut Console) -> bool {
    if output == "-" {
        console.print(code);
        return true;
    }
    if output.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(output, code).is_ok();
    }
    let replace = || -> Result<()> {
        let mut builder = tempfile::Builder::new();
        let mut file =
            builder.permissions(Permissions::from_mode(0o666)).tempfile_in(output.with_file_name("."))?;
        file.write_all(code)?;
        Ok(file.persist(output).map(drop)?)
    };
    cleanup::uninterrupted(replace).is_ok()
}

/// What LLVM's optimiser is told of a module with wide pointers, beyond what clang would tell it.
///
/// A loop's plain copy lands wherever the code around it puts it, and that changed the time of a matrix product by
/// a quarter. With twice the body, as LLVM gives it for AVX, a vector loop hardly depends on its place.
pub fn tuning(level: Level) -> Option<&'static str> {
    matches!(level, Level::O2 | Level::O3).then_some("--force-target-max-vector-interleave=4")
}
