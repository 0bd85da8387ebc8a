//! Asks the linker which files and archive members a link takes.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::driver::job::Job;
use crate::driver::{Invocation, console};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loaded {
    /// Canonical.
    pub file: PathBuf,
    pub member: Option<OsString>,
}

impl Loaded {
    pub fn new(file: &Path, member: Option<&[u8]>) -> Option<Self> {
        Some(Self {
            file: file.canonicalize().ok()?,
            member: member.map(|name| OsStr::from_bytes(name).into()),
        })
    }

    /// GNU ld writes `(archive)member`, and lld `archive(member)`.
    fn parse(line: &[u8]) -> Option<Self> {
        let at = |file: &[u8], member| Self::new(Path::new(OsStr::from_bytes(file)), member);
        let gnu = || {
            let rest = line.strip_prefix(b"(")?;
            memchr::memrchr_iter(b')', rest).find_map(|end| at(&rest[..end], Some(&rest[end + 1..])))
        };
        let lld = || {
            let rest = line.strip_suffix(b")")?;
            memchr::memrchr_iter(b'(', rest).find_map(|end| at(&rest[..end], Some(&rest[end + 1..])))
        };
        at(line, None).or_else(gnu).or_else(lld)
    }
}

/// Runs the link as far as resolving its symbols.
pub fn loaded(invocation: &Invocation, link: &Job) -> Result<BTreeSet<Loaded>> {
    let mut trial = link.clone().without_value("-o");
    trial.words.extend(["-t", "-t", "-plugin-opt=O0", "-plugin-opt=emit-llvm", "-o"].map(OsString::from));
    trial.words.push(invocation.scratch.file("trial").into());
    let output = console::capture(&mut trial.command(invocation)?)?;
    ensure!(output.status.success(), "a trial link failed");
    Ok(output.stdout.split(|byte| *byte == b'\n').filter_map(Loaded::parse).collect())
}
