//! Where the output of jobs goes, and how a step of the build fails.

use std::io::{self, Write};
use std::process::{Command, ExitStatus, Output, Stdio};

use anyhow::Result;

use super::cleanup::Running;
use super::paint::{Paint, Style, wants_colour};

pub enum Failure {
    /// The user has been told. This is the exit status.
    Reported(u8),
    Unreported(anyhow::Error),
}

pub type Step = Result<(), Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Unreported(error.into())
    }
}

impl Failure {
    /// For a program that explains its own failures.
    pub fn check(status: ExitStatus) -> Step {
        match status.code() {
            Some(0) => Ok(()),
            Some(code) => Err(Self::Reported(code as u8)),
            None => Err(anyhow::anyhow!("clang was stopped by {status}").into()),
        }
    }
}

/// Jobs that run side by side hold their output back, so that it comes out in input order.
pub struct Console {
    held: Option<Held>,
}

#[derive(Default)]
struct Held {
    out: Vec<u8>,
    err: Vec<u8>,
}

impl Console {
    pub fn direct() -> Self {
        Self { held: None }
    }

    pub fn holding() -> Self {
        Self { held: Some(Held::default()) }
    }

    pub fn release(self, to: &mut Self) {
        if let Some(Held { out, err }) = self.held {
            to.eprint(&err);
            to.print(&out);
        }
    }

    /// A reader that has gone away is no reason to stop the build.
    pub fn print(&mut self, bytes: &[u8]) {
        match &mut self.held {
            Some(held) => held.out.extend(bytes),
            None => _ = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        }
    }

    pub fn eprint(&mut self, bytes: &[u8]) {
        match &mut self.held {
            Some(held) => held.err.extend(bytes),
            None => _ = io::stderr().write_all(bytes),
        }
    }

    pub fn show(&mut self, output: &Output) {
        self.eprint(&output.stderr);
        self.print(&output.stdout);
    }

    pub fn run(&mut self, command: &mut Command) -> Result<ExitStatus> {
        let output = if self.held.is_some() { capture(command)? } else { start(command)? };
        self.show(&output);
        Ok(output.status)
    }

    pub fn error(&mut self, message: &str) {
        let paint = Paint(wants_colour());
        let (label, message) = (paint.text(Style::Error, "error: "), paint.text(Style::Bold, message));
        self.eprint(format!("pgas-cc: {label}{message}\n").as_bytes());
    }

    /// Tells the user what they have not been told, and returns the exit status.
    pub fn conclude(&mut self, outcome: Step) -> u8 {
        match outcome {
            Ok(()) => 0,
            Err(Failure::Reported(status)) => status,
            Err(Failure::Unreported(error)) => {
                self.error(&format!("{error:#}"));
                1
            }
        }
    }
}

pub fn capture(command: &mut Command) -> Result<Output> {
    start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
}

fn start(command: &mut Command) -> Result<Output> {
    Running::start(command)?.finish()
}
