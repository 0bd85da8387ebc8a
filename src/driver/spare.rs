//! A compiler process that loads while clang plans the jobs, and is then told which job to do.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

use anyhow::Result;

use super::arguments::Arguments;
use super::cleanup::Running;
use super::job::Job;
use super::response;

#[derive(Default)]
pub struct Spare(Mutex<Option<(PathBuf, Running)>>);

impl Spare {
    /// Starts one if the command line seems to compile C. A wrong guess costs only time.
    pub fn start(clang: &Path, arguments: &Arguments) -> Self {
        let has_source = arguments.clang.iter().any(|word| word.as_encoded_bytes().ends_with(b".c"));
        if !has_source || ["-E", "-M", "-MM", "-fsyntax-only"].iter().any(|flag| arguments.has(flag)) {
            return Self::default();
        }
        let running = Running::waiting(Command::new(clang).args(["-cc1", "@/dev/stdin"])).ok();
        Self(Mutex::new(clang.canonicalize().ok().zip(running)))
    }

    /// None if the process is used up, or is a wrapper around the compiler, or the job needs standard input
    /// or has an empty word, which a response file cannot hold.
    pub fn run(&self, job: &Job) -> Option<Result<Output>> {
        if job.input() == "-" || job.has("/dev/stdin") || job.has("") {
            return None;
        }
        let (program, running) = self.0.lock().ok()?.take()?;
        (job.program.canonicalize().ok()? == program).then(|| running.feed(&response::join(&job.words[1..])))
    }
}
