//! Finds clang and llc, which must match the LLVM that is built in.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use super::console;

const VERSION: &str = "22";
const ADVICE: &str = "install LLVM 22 and put it on PATH (Debian: 'apt install clang-22 llvm-22'; \
                      conda-forge: 'clang=22 llvm-tools=22')";

pub fn clang() -> Result<PathBuf> {
    // A build that insists on a compiler named clang may have been given a link to us.
    let ourselves = std::env::current_exe().ok();
    [&format!("clang-{VERSION}"), "clang"]
        .into_iter()
        .flat_map(which::which_all)
        .flatten()
        .find(|path| path.canonicalize().ok() != ourselves)
        .with_context(|| format!("clang was not found; {ADVICE}"))
}

/// `compiler` is the program of a planned job, which stands among the rest of its LLVM.
pub fn llc(compiler: &Path) -> Result<PathBuf> {
    which::which(format!("llc-{VERSION}"))
        .or_else(|_| which::which(compiler.with_file_name("llc")))
        .or_else(|_| which::which("llc"))
        .ok()
        .with_context(|| format!("llc was not found; {ADVICE}"))
}

/// Becomes one of LLVM's tools, with this process's arguments. CMake takes the `pgas-` of `pgas-cc` for a cross
/// compiler's prefix, and so looks for its archiver under that prefix only.
pub fn become_llvm_tool(name: &str) -> ExitCode {
    let error = match which::which(format!("{name}-{VERSION}")).or_else(|_| which::which(name)) {
        Ok(tool) => {
            format!("cannot run {name}: {}", Command::new(tool).args(std::env::args_os().skip(1)).exec())
        }
        Err(_) => format!("{name} was not found; {ADVICE}"),
    };
    eprintln!("pgas-{name}: error: {error}");
    ExitCode::FAILURE
}

/// Starting llc takes as long as compiling a small file, so it is asked only after it has failed.
pub fn check_llc(llc: &Path) -> Result<()> {
    let output = console::capture(Command::new(llc).arg("--version"))?;
    let text = String::from_utf8_lossy(&output.stdout);
    check_version(llc, text.split_once("LLVM version ").map_or("unknown", |(_, version)| version))
}

pub fn check_version(program: &Path, version: &str) -> Result<()> {
    let version = version.split_whitespace().next().unwrap_or_default();
    ensure!(
        version.split('.').next() == Some(VERSION),
        "'{}' is version {version}; {ADVICE}",
        program.display()
    );
    Ok(())
}
