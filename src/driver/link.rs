//! Adds the runtime to a link.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use memchr::memmem;

use super::console::{self, Console, Step};
use super::job::{self, Job};
use super::{Session, support};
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

/// Text that the runtime holds, and that stripping does not remove.
const RUNTIME_MARK: &[u8] = b"PGAS_LOCALES";

/// Whether clang has asked the linker for link-time optimisation.
pub fn optimises(job: &Job) -> bool {
    job.is_link() && job.has_prefix("-plugin-opt=")
}

pub fn run(session: &Session, job: &Job, console: &mut Console) -> Step {
    let partial = ["-r", "-i", "--relocatable"].iter().any(|flag| job.has(flag));
    if partial || !job.has("elf_x86_64") {
        return job.run(session, console);
    }
    let mut job = with_runtime(job)?;
    job.announce(session, console);
    let status = console.run(&mut job.command(session)?)?;
    if !status.success() {
        explain_mismatches(&job, console);
    }
    job.check(status, console)?;

    // The runtime has threads and serves other objects, so its code must never be unloaded. Only the linker
    // knows whether it was needed, and a library that does without must stay as clang would make it.
    if job.has("-shared") && !job.has("nodelete") && job.output().is_some_and(holds_runtime) {
        job.words.extend(["-z", "nodelete"].map(OsString::from));
        let output = console::capture(&mut job.command(session)?)?;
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

/// The archive goes after the user's inputs and before the C library, and is used only if referred to.
fn with_runtime(job: &Job) -> Result<Job> {
    let is_system = |word: &OsString| {
        let name = Path::new(word).file_name().unwrap_or_default();
        SYSTEM_LIBRARIES.iter().any(|library| word == library)
            || SYSTEM_TAIL.iter().any(|start| job::starts_with(name, start))
    };
    let at = job.words.iter().rposition(|word| !is_system(word)).map_or(0, |last| last + 1);
    let mut job = job.clone();
    let archive = std::iter::once(support::runtime_archive()?.into());
    job.words.splice(at..at, archive.chain(RUNTIME_LINK_ARGS.iter().map(OsString::from)));
    Ok(job)
}

fn holds_runtime(file: &Path) -> bool {
    file.is_file() && fs::read(file).is_ok_and(|bytes| memmem::find(&bytes, RUNTIME_MARK).is_some())
}

/// The files that the job names, and the archives that its `-l` flags may mean.
fn inputs(job: &Job) -> impl Iterator<Item = PathBuf> {
    let folders = || job.words.iter().filter_map(|word| job::strip_prefix(word, "-L")).map(Path::new);
    let find = move |library: &OsStr| {
        let archive = || job::concatenate(&["lib".as_ref(), library, ".a".as_ref()]);
        let name = job::strip_prefix(library, ":").map_or_else(archive, OsStr::to_owned);
        folders().map(|folder| folder.join(&name)).find(|path| path.is_file())
    };
    job.words.iter().filter_map(move |word| match job::strip_prefix(word, "-l") {
        Some(library) => find(library),
        None => Some(PathBuf::from(word)).filter(|path| path.is_file() && Some(&**path) != job.output()),
    })
}

/// The linker only says that a symbol with a version in its name is undefined.
fn explain_mismatches(job: &Job, console: &mut Console) {
    let symbol = pgas_abi::table_symbol!();
    let stem = symbol.trim_end_matches(|character: char| character.is_ascii_digit());
    let ours = &symbol[stem.len()..];
    for input in inputs(job) {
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
