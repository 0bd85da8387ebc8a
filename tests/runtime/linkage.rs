//! However a program is linked, a process has one runtime, and only if it needs one.

use std::fs;

use crate::common::{Shape, llvm_tool, pgas_cc, run};
use crate::{BOTH_MODES, Program, mpi_flags, source, strs};

fn library(folder: &std::path::Path, name: &str, file: &str, flags: &[&str]) {
    let mut compiler = pgas_cc();
    compiler.args(["-O1", "-fPIC", "-shared", "-Wl,-z,defs", &format!("-DNAME={name}")]).args(flags);
    run(compiler.arg(source(file)).args(["-o", &format!("lib{name}.so")]).current_dir(folder))
        .success()
        .unwrap();
}

#[test]
fn every_kind_of_link_runs() {
    for flags in [
        &["-static", "-Wl,--fatal-warnings"][..],
        &["-static-pie"],
        &["-no-pie", "-Wl,--gc-sections", "-s"],
        &["-fuse-ld=lld", "-Wl,--gc-sections"],
        &["-fsanitize=address,undefined"],
    ] {
        Program::build("collectives.c", flags).passes(Shape::Machine(2), &[]);
    }
}

#[test]
fn libraries_share_the_runtime_though_they_hide_their_symbols() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("exports"), "{ global: linked; opened; local: *; };").unwrap();
    library(folder.path(), "linked", "library.c", &["-Wl,--version-script=exports,--gc-sections"]);
    let search = format!("-Wl,-L{0},-rpath,{0}", folder.path().display());
    let program = Program::build("libraries.c", &[&search, "-llinked"]);
    library(program.folder.path(), "opened", "library.c", &["-fuse-ld=lld", "-Wl,--gc-sections"]);
    for shape in BOTH_MODES {
        program.passes(shape, &[]);
    }
}

#[test]
fn a_plain_program_may_open_a_library_that_starts_the_job() {
    let program = Program::build("host.c", &[]);
    library(program.folder.path(), "plugin", "plugin.c", &[]);
    for shape in BOTH_MODES {
        program.passes(shape, &[]);
        let outcome = run(&program.command(shape, &["fail"]));
        assert!(outcome.status.code() == Some(3) && outcome.stderr.contains("locale 1 exited"), "{outcome}");
    }
}

#[test]
fn an_mpi_program_may_open_one_too_and_has_no_runtime_itself() {
    let program = Program::build("host.c", &[&["-DWITH_MPI"], &strs(&mpi_flags())[..]].concat());
    let symbols = run(llvm_tool("llvm-nm").arg(&program.path)).success().unwrap();
    assert!(!symbols.contains("pgas"), "{symbols}");
    library(program.folder.path(), "plugin", "plugin.c", &[]);
    program.passes(Shape::TWO_NODES, &[]);
}

#[test]
fn the_runtime_shows_only_its_own_symbols() {
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("libpgas.a");
    fs::write(&archive, pgas_cc::embedded::RUNTIME_ARCHIVE).unwrap();
    let mut nm = llvm_tool("llvm-nm");
    let symbols = run(nm.args(["--extern-only", "--defined-only", "-j"]).arg(&archive)).success().unwrap();
    let is_ours = |name: &str| ["pgas", "__pgas_", "MPI_"].iter().any(|prefix| name.starts_with(prefix));
    assert!(symbols.contains("pgas_here") && symbols.split_whitespace().all(is_ours), "{symbols}");

    // A probe for MPI must not succeed without MPI.
    fs::write(folder.path().join("probe.c"), "char MPI_Init(void); int main(void) { return MPI_Init(); }")
        .unwrap();
    let errors = run(pgas_cc().arg("probe.c").current_dir(folder.path())).failure().unwrap();
    assert!(errors.contains("MPI_Init"), "{errors}");
}

#[test]
fn the_header_is_clean_in_every_dialect() {
    let include = crate::repository().join("toolchain/include");
    for dialect in ["c89", "c99", "c11", "c23", "c++98", "c++20"] {
        let mut clang = llvm_tool("clang");
        clang.args(["-x", if dialect.contains("++") { "c++" } else { "c" }, &format!("-std={dialect}")]);
        clang.args([
            "-fsyntax-only",
            "-pedantic",
            "-Wall",
            "-Wextra",
            "-Wconversion",
            "-Wshadow",
            "-Werror",
            "-I",
        ]);
        run(clang.arg(&include).arg(source("header.c"))).success().unwrap();
    }
    let outcome = run(&Program::build("header.c", &["-std=c89"]).command(Shape::Machine(2), &[]));
    assert!(outcome.status.success() && outcome.stderr.is_empty(), "{outcome}");
}
