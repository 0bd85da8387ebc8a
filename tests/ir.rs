//! Checks the IR that pgas-cc makes of each file under `tests/ir` with FileCheck. See `docs/testing.md`.

mod common;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use common::{directives, llvm_tool, pgas_cc, run};

fn main() -> ExitCode {
    common::run_each_file("ir", &["c", "ll"], check)
}

fn check(source: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let ir = folder.path().join("output.ll");
    let mut checked = false;
    for directive in directives(source)? {
        let stage: &[&str] = match directive.name.as_str() {
            "LOWERED" => &["-Xclang", "-disable-llvm-passes"],
            "OPTIMISED" => &[],
            _ => continue,
        };
        let mut compile = pgas_cc();
        compile.args(directive.words()).args(["-S", "-emit-llvm"]).args(stage).arg(source).arg("-o").arg(&ir);
        run(&compile).success()?;

        let prefixes = directive.argument.as_deref().unwrap_or("CHECK");
        let mut file_check = llvm_tool("FileCheck");
        file_check.args(["--check-prefixes", prefixes, "--input-file"]).arg(&ir).arg(source);
        let verdict = run(&file_check);
        ensure!(verdict.status.success(), "{compile:?}\n{}", verdict.stderr);
        checked = true;
    }
    ensure!(checked, "the file has no LOWERED or OPTIMISED directive");
    Ok(())
}
