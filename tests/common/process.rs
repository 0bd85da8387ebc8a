//! Runs a command to its end or to its time limit.

use std::fmt;
use std::fs::{self, File};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Result, ensure};

/// Far above what any test needs on a loaded machine: it only ends a hang.
const DEFAULT_SECONDS: u32 = 120;

/// The status with which `timeout` reports that time ran out.
const TIMED_OUT: i32 = 124;

#[derive(Debug)]
pub struct Outcome {
    pub command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn timed_out(&self) -> bool {
        self.status.code() == Some(TIMED_OUT)
    }

    /// The standard output of a command that must succeed.
    pub fn success(self) -> Result<String> {
        ensure!(self.status.success(), "{self}");
        Ok(self.stdout)
    }

    /// The standard error of a command that must fail, and not by hanging.
    pub fn failure(self) -> Result<String> {
        ensure!(!self.status.success() && !self.timed_out(), "expected a failure: {self}");
        Ok(self.stderr)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let end = if self.timed_out() { "timed out".to_owned() } else { self.status.to_string() };
        write!(f, "{}\n{end}\n--- stdout\n{}--- stderr\n{}", self.command, self.stdout, self.stderr)
    }
}

/// Runs with no input, for `TEST_SECONDS` at most if that is set.
pub fn run(command: &Command) -> Outcome {
    let chosen = std::env::var("TEST_SECONDS").map(|text| text.parse().expect("TEST_SECONDS is a number"));
    run_within(command, chosen.unwrap_or(DEFAULT_SECONDS))
}

/// `timeout` signals the whole process group: first SIGTERM, which lets mpirun end its ranks.
pub fn run_within(command: &Command, seconds: u32) -> Outcome {
    // Files, since a process left behind would hold a pipe open. A TMPDIR for each command, since two
    // mpiruns race to make and remove their session folder.
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| scratch.path().join(name));
    let create = |path| File::options().create(true).append(true).open(path).expect("an output file");

    let mut limited = Command::new("timeout");
    limited.args(["--kill-after=5", &seconds.to_string()]).arg(command.get_program());
    limited.args(command.get_args()).env("TMPDIR", scratch.path());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => limited.env(name, value),
            None => limited.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        limited.current_dir(folder);
    }
    limited.stdin(Stdio::null()).stdout(create(&stdout)).stderr(create(&stderr));
    let status = limited.status().expect("timeout starts");

    let read = |path| String::from_utf8_lossy(&fs::read(path).expect("an output file")).into_owned();
    Outcome { command: format!("{command:?}"), status, stdout: read(&stdout), stderr: read(&stderr) }
}
