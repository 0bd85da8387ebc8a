//! The ways to run clang on a job's input.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;
use memchr::memmem;

use super::Invocation;
use super::console::{self, Console, Step};
use super::job::{self, Job};

/// As the value of a first `-U`, this makes any use of the attribute's name an error: pasted, spliced, or in a
/// `-D`. clang copies the value into its predefined lines, so no file is added to the dependencies.
const FORBID_WIDE: &str = "address_space\n#pragma GCC poison address_space __address_space__\n#line 1";

/// Flags with which declarations or code reach a module without passing through the preprocessor, and the
/// one that would put [`FORBID_WIDE`] in the object.
const DEFEAT_THE_TEST: &[&str] = &["-include-pch", "-fmodule", "-mlink-", "-ast-merge", "-debug-info-macro"];

/// Flags that shape the bitcode file, which only the last stage writes for the user.
const PACKAGING: &[&str] = &["-flto=", "-ffat-lto-objects", "-fembed-bitcode", "-fthin-link-bitcode="];

/// A job whose input can be read more than once.
pub struct Source<'a> {
    invocation: &'a Invocation,
    job: Job,
    /// What was in standard input or a pipe.
    copy: Option<PathBuf>,
}

fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

impl<'a> Source<'a> {
    pub fn new(invocation: &'a Invocation, job: &Job) -> Result<Self> {
        let input = job.input();
        let mut job = job.clone();
        let mut stream: Box<dyn io::Read> = if input == "-" || input == "/dev/stdin" {
            Box::new(io::stdin())
        } else if is_pipe(input) {
            job.words.pop();
            job.words.push("-".into());
            Box::new(File::open(input)?)
        } else {
            return Ok(Self { invocation, job, copy: None });
        };
        let copy = invocation.scratch.file("in");
        io::copy(&mut stream, &mut File::create(&copy)?)?;
        Ok(Self { invocation, job, copy: Some(copy) })
    }

    fn command(&self, job: &Job) -> Result<Command> {
        let mut command = job.command(self.invocation)?;
        if let Some(copy) = &self.copy {
            command.stdin(File::open(copy)?);
        }
        Ok(command)
    }

    fn capture(&self, job: &Job) -> Result<Output> {
        self.invocation.spare.run(job).unwrap_or_else(|| console::capture(&mut self.command(job)?))
    }

    /// Runs the job as clang planned it.
    pub fn compile(&self, console: &mut Console) -> Step {
        let status = console.run(&mut self.command(&self.job)?)?;
        self.job.check(status, console)
    }

    /// Runs the job in such a way that it succeeds only if there is no wide pointer. Starting clang takes a
    /// sixth of the time of a typical file, so this is much quicker than looking first.
    pub fn compile_if_plain(&self) -> Result<Option<Output>> {
        let job = &self.job;
        let is_source = job.value("-x").is_some_and(|language| language == "c" || language == "c++");
        if !is_source || DEFEAT_THE_TEST.iter().any(|flag| job.has_prefix(flag)) {
            return Ok(None);
        }
        let text = fs::read(self.copy.as_deref().unwrap_or(job.input())).unwrap_or_default();
        let is_likely_wide = memmem::find(&text, b"pgas_").is_some();
        // A failed attempt would close a pipe on its reader.
        if is_likely_wide || job.output().is_some_and(is_pipe) {
            return Ok(None);
        }
        let mut attempt = job.clone().with(["-Wfatal-errors"]);
        attempt.words.splice(1..1, ["-U", FORBID_WIDE].map(Into::into));
        Ok(Some(self.capture(&attempt)?).filter(|output| output.status.success()))
    }

    /// The input after preprocessing, or nothing if it is not C or C++.
    pub fn preprocess(&self) -> Result<Vec<u8>> {
        let is_text =
            |language: &OsStr| ["c", "c++", "cpp-output", "c++-cpp-output"].iter().any(|it| language == *it);
        if !self.job.value("-x").is_some_and(is_text) {
            return Ok(Vec::new());
        }
        let job = self
            .job
            .with_action("-E", "-".as_ref())
            .without(|word| ["-P", "-C", "-CC"].iter().any(|it| word == *it));
        let job = job.without_value("-dependency-file").without_value("-serialize-diagnostic-file");
        Ok(console::capture(&mut self.command(&job)?)?.stdout)
    }

    /// Runs the front end alone.
    pub fn translate(&self, bitcode: &Path) -> Result<Output> {
        let front_end = (self.job.with_action("-emit-llvm-bc", bitcode))
            .without(|word| PACKAGING.iter().any(|flag| job::starts_with(word, flag)))
            // Asking for remarks makes clang attach source locations, which never reach the object without -g.
            .with(["-emit-llvm-uselists", "-disable-llvm-passes", "-Rpass=^$"]);
        self.capture(&front_end)
    }
}
