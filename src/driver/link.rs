//! Adds the runtime to a link.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use memchr::memmem;

use super::console::{self, Console, Step};
use super::job::{self, Job};
use super::{Invocation, lto, support};
use crate::embedded::RUNTIME_LINK_ARGS;

/// The starts of the words with which clang ends a link, by their file names.
const SYSTEM_TAIL: &[&str] =
    &["crtend", "crtn.o", "crtfastmath.o", "clang_rt.crtend", "libclang_rt.builtins"];
const SYSTEM_LIBRARIES: &[&str] = &[
    "-lc",
    "-lgcc",
    "-lgcc_s",
    "-lgcc_eh",
    "-lpthread",
    "-lunwind",
    "-l:libunwind.a",
    "--as-needed",
    "--no-as-needed",
    "--start-group",
    "--end-group",
];

/// Whether clang has asked the linker for link-time optimisation.
pub fn optimises(job: &Job) -> bool {
    job.is_link() && job.has_prefix("-plugin-opt=")
}

pub fn run(invocation: &Invocation, job: &Job, console: &mut Console) -> Step {
    let partial = ["-r", "-i", "--relocatable"].iter().any(|flag| job.has(flag));
    if partial || !job.has("elf_x86_64") {
        return job.run(invocation, console);
    }
    let mut job = lto::improve(invocation, with_runtime(job)?, console);
    job.announce(invocation, console);
    let status = console.run(&mut job.command(invocation)?)?;
    if !status.success() {
        explain_mismatches(&job, console);
    }
    job.check(status, console)?;

    // The runtime has threads and serves other objects, so its code must never be unloaded. Only the linker
    // knows whether it was needed, and a library that does without must stay as clang would make it.
    if job.has("-shared") && !job.has("nodelete") && job.output().is_some_and(holds_runtime) {
        job.words.extend(["-z", "nodelete"].map(OsString::from));
        let output = console::capture(&mut job.command(invocation)?)?;
        if !output.status.success() {
            console.show(&output);
        }
        job.check(output.status, console)?;
    }
    Ok(())
}

/// For the end of a `cc`, `c++`, `gfortran` or `mpicc` command that links.
pub fn flags_for_other_drivers() -> Result<Vec<OsString>> {
    let mut flags = vec![support::runtime_archive()?.into(), "-Wl,-z,nodelete".into()];
    flags.extend(RUNTIME_LINK_ARGS.iter().map(OsString::from));
    Ok(flags)
}

/// Where the user's inputs end.
fn system_tail(job: &Job) -> usize {
    let is_system = |word: &OsString| {
        let name = Path::new(word).file_name().unwrap_or_default();
        SYSTEM_LIBRARIES.iter().any(|library| word == library)
            || SYSTEM_TAIL.iter().any(|start| job::starts_with(name, start))
    };
    job.words.iter().rposition(|word| !is_system(word)).map_or(0, |last| last + 1)
}

/// The archive goes before the C library. It and its libraries are used only if something refers to them.
fn with_runtime(job: &Job) -> Result<Job> {
    let mut added: Vec<OsString> =
        ["--push-state", "--no-whole-archive", "--as-needed"].map(Into::into).into();
    added.push(support::runtime_archive()?.into());
    // Under -nostdlib the user has chosen every library.
    added.extend(RUNTIME_LINK_ARGS.iter().filter(|_| job.has("-lc")).map(OsString::from));
    added.push("--pop-state".into());
    let at = system_tail(job);
    let mut job = job.clone();
    job.words.splice(at..at, added);
    Ok(job)
}

/// The canonical paths of the runtime and the archives after it.
pub fn system_libraries(job: &Job, runtime: &Path) -> Vec<PathBuf> {
    let files = inputs(job).map(|(_, path)| path).skip_while(|path| path != runtime);
    files.filter_map(|path| path.canonicalize().ok()).collect()
}

fn holds_runtime(file: &Path) -> bool {
    file.is_file() && fs::read(file).is_ok_and(|bytes| memmem::find(&bytes, pgas_abi::NOTE_HEADER).is_some())
}

/// The files that the job names and the archives that its `-l` flags may mean, each with its word's position.
pub fn inputs(job: &Job) -> impl Iterator<Item = (usize, PathBuf)> {
    let folders: Vec<_> = job.words.iter().filter_map(|word| job::strip_prefix(word, "-L")).collect();
    let find = move |library: &OsStr| {
        let archive = || job::concatenate(&["lib".as_ref(), library, ".a".as_ref()]);
        let name = job::strip_prefix(library, ":").map_or_else(archive, OsStr::to_owned);
        folders.iter().map(|folder| Path::new(folder).join(&name)).find(|path| path.is_file())
    };
    let output = job.output();
    job.words.iter().enumerate().filter_map(move |(at, word)| match job::strip_prefix(word, "-l") {
        Some(library) => Some((at, find(library)?)),
        None if job.words[..at].last().is_some_and(|flag| flag == "-plugin") => None,
        None => Some((at, PathBuf::from(word))).filter(|(_, path)| path.is_file() && Some(&**path) != output),
    })
}

/// The linker only says that a symbol with a version in its name is undefined.
fn explain_mismatches(job: &Job, console: &mut Console) {
    let symbol = pgas_abi::table_symbol!();
    let stem = symbol.trim_end_matches(|character: char| character.is_ascii_digit());
    let ours = &symbol[stem.len()..];
    for (_, input) in inputs(job) {
        let bytes = fs::read(&input).unwrap_or_default();
        let mut versions = memmem::find_iter(&bytes, stem).map(|at| {
            let rest = &bytes[at + stem.len()..];
            OsStr::from_bytes(&rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()])
        });
        if let Some(theirs) = versions.find(|version| !version.is_empty() && *version != ours) {
            console.error(&format!(
                "'{}' was compiled by an incompatible pgas-cc (ABI version {}, and this one has {ours}); recompile it",
                input.display(),
                theirs.display()
            ));
        }
    }
}
