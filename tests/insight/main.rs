//! The tools that show what a program communicates: remarks, the profile, its page, and the debugger.

#[path = "../common/mod.rs"]
mod common;

mod debugger;
mod page;
mod profile;
mod remarks;
mod tuning;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use common::{pgas_cc, repository, run};
use pgas_profile::Profile;
use tempfile::TempDir;

fn source(name: &str) -> PathBuf {
    repository().join("tests/insight/programs").join(name)
}

/// A folder in which to build and run.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of a source, built as `./a.out`.
    fn with(name: &str, flags: &[&str]) -> Self {
        let folder = Self::new();
        fs::copy(source(name), folder.path(name)).unwrap();
        run(pgas_cc().arg(name).args(flags).current_dir(&folder.0)).success().unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command in a network namespace of its own.
    fn isolated(&self, program: &str) -> Command {
        let mut command = common::isolated(program);
        command.current_dir(&self.0);
        command
    }

    fn pgas_run(&self, arguments: &[&str]) -> Command {
        let mut command = self.isolated(env!("CARGO_BIN_EXE_pgas-run"));
        command.args(arguments);
        command
    }

    fn profile(&self, name: &str) -> Profile {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }
}
