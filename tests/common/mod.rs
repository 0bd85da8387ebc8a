//! What every test binary shares: the tools, the shapes of a job, and running a command with a time limit.
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod files;
mod process;
mod shape;

pub use files::{Directive, directives, run_each_file};
pub use process::{Outcome, run, run_within};
pub use shape::{Shape, isolated};

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The compiler under test.
pub fn pgas_cc() -> Command {
    Command::new(env!("CARGO_BIN_EXE_pgas-cc"))
}

/// A program in LLVM 22's `bin` folder, such as `clang` or `FileCheck`.
pub fn llvm_tool(name: &str) -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let found = run(Command::new("llvm-config-22").arg("--bindir")).success();
        found.expect("LLVM 22 is installed").trim().into()
    });
    Command::new(FOLDER.join(name))
}

/// clang with the plain `pgas.h` and its implementation. Add sources and `-o` to get the reference build.
pub fn plain_cc() -> Command {
    let native = repository().join("tests/native");
    let mut clang = llvm_tool("clang");
    clang.arg("-I").arg(&native).arg(native.join("pgas.c"));
    clang
}
