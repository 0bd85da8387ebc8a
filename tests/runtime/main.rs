//! The runtime in whole jobs: how they end, their memory, their neighbours in a process, and how they start.

#[path = "../common/mod.rs"]
mod common;

mod data;
mod endings;
mod launching;
mod linkage;
mod neighbours;

use std::path::PathBuf;
use std::process::Command;

use common::{Shape, pgas_cc, repository, run};
use tempfile::TempDir;

/// The ways to have several locales. The last locale is on another node than the first in the second.
const BOTH_MODES: [Shape; 2] = [Shape::Machine(3), Shape::TWO_NODES_OF_TWO];

const PROGRAMS: &str = "tests/runtime/programs";

fn source(name: &str) -> PathBuf {
    repository().join(PROGRAMS).join(name)
}

/// A built program, in a folder of its own.
struct Program {
    folder: TempDir,
    path: PathBuf,
}

impl Program {
    fn build(name: &str, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("program");
        let mut compiler = pgas_cc();
        compiler
            .args(["-O1", "-Wall", "-Wextra", "-Werror"])
            .arg(format!("{PROGRAMS}/{name}"))
            .args(flags)
            .arg("-o")
            .arg(&path);
        run(compiler.current_dir(repository())).success().unwrap();
        Self { folder, path }
    }

    fn command(&self, shape: Shape, arguments: &[&str]) -> Command {
        let mut command = shape.command(&self.path);
        command.args(arguments).current_dir(self.folder.path());
        command
    }

    /// Runs a program that checks itself and says `ok` from each locale.
    fn passes(&self, shape: Shape, arguments: &[&str]) {
        says_ok(&self.command(shape, arguments), shape.locales());
    }
}

fn says_ok(command: &Command, locales: usize) {
    let outcome = run(command);
    assert!(outcome.status.success() && outcome.stdout == "ok\n".repeat(locales), "{outcome}");
}

/// Runs a command as the `"$@"` of a shell script, which `unshare` starts with these options.
fn within(namespaces: &str, script: &str, command: &Command) -> Command {
    let mut outer = Command::new("unshare");
    outer.args([namespaces, "sh", "-ec", script, "sh"]).arg(command.get_program()).args(command.get_args());
    outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = command.get_current_dir() {
        outer.current_dir(folder);
    }
    outer
}

/// What compiles and links a program with MPI.
fn mpi_flags() -> Vec<String> {
    let show = |what| run(Command::new("mpicc").arg(what)).success().unwrap();
    [show("--showme:compile"), show("--showme:link")]
        .join(" ")
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

fn strs(strings: &[String]) -> Vec<&str> {
    strings.iter().map(String::as_str).collect()
}
