//! Asks clang which commands it would run.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use memchr::memmem;

use super::console::{self, Console, Failure};
use super::job::{self, Job};
use super::{Invocation, paint, support, tools};

/// The starts of the lines with which `-###` introduces itself, after the one with the version.
const BANNER: &[&str] = &[
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
];

/// Prints what clang's driver had to say, unless there are no jobs.
pub fn jobs(invocation: &Invocation, console: &mut Console) -> Result<Vec<Job>, Failure> {
    let words = &invocation.arguments.clang;
    if words.first().is_some_and(|word| job::starts_with(word, "-cc1")) {
        return Ok(vec![with_header(Job { program: invocation.clang.clone(), words: words.clone() })?]);
    }
    let mut command = Command::new(&invocation.clang);
    command.arg("-###").env("TMPDIR", invocation.scratch.path());
    // clang sees a pipe where the user has a terminal. A flag of the user's comes later and wins.
    let terminal = paint::wants_colour();
    command.args(terminal.then_some("-fcolor-diagnostics"));
    let automatic = |word: &OsString| terminal && word == "-fdiagnostics-color=auto";
    command.args(invocation.clang_words()?.iter().filter(|word| !automatic(word)));

    let output = console::capture(&mut command)?;
    let (jobs, remarks) = parse(&output.stderr);
    if jobs.is_empty() {
        return Ok(jobs);
    }
    for line in remarks {
        let text = String::from_utf8_lossy(line);
        let version = text.split_once("clang version ").filter(|(vendor, _)| !vendor.contains(':'));
        if let Some((_, version)) = version {
            tools::check_version(&invocation.clang, version)?;
        }
        let is_banner = version.is_some() || BANNER.iter().any(|start| text.starts_with(start));
        if !is_banner || invocation.arguments.verbose() {
            console.eprint(line);
        }
    }
    Failure::check(output.status)?;
    write_database(invocation)?;
    Ok(jobs.into_iter().map(with_header).collect::<Result<_>>()?)
}

/// Splits the text into jobs and other lines. A job is a line of quoted words, which may hold line breaks.
fn parse(mut text: &[u8]) -> (Vec<Job>, Vec<&[u8]>) {
    let (mut jobs, mut remarks) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        let mut words = Vec::new();
        while let Some((word, rest)) = quoted_word(text) {
            words.push(word);
            text = rest;
        }
        let (line, rest) = text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1));
        text = rest;
        if !words.is_empty() {
            jobs.push(Job { program: words.remove(0).into(), words });
        } else if line != b" (in-process)\n" {
            remarks.push(line);
        }
    }
    (jobs, remarks)
}

fn quoted_word(text: &[u8]) -> Option<(OsString, &[u8])> {
    let mut bytes = text.strip_prefix(b" \"")?.iter();
    let mut word = Vec::new();
    loop {
        match bytes.next()? {
            b'"' => return Some((OsString::from_vec(word), bytes.as_slice())),
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(*byte),
        }
    }
}

/// Makes `pgas.h` a system header, and keeps the place where it lives out of the object.
fn with_header(mut job: Job) -> Result<Job> {
    if job.is_cc1() && !job.reads_ir() {
        let folder = support::include_directory()?.as_os_str();
        let map = |flag: &str| job::concatenate(&[flag.as_ref(), folder, "=/pgas-cc/include".as_ref()]);
        job.words.splice(1..1, ["-internal-isystem".into(), folder.into()]);
        job = job.with(["-fdebug-prefix-map=", "-fmacro-prefix-map=", "-fcoverage-prefix-map="].map(map));
    }
    Ok(job)
}

/// The driver itself writes the compilation database, and not under `-###`.
fn write_database(invocation: &Invocation) -> Result<()> {
    let words = &invocation.arguments.clang;
    let file = words.iter().enumerate().rev().find_map(|(at, word)| match job::strip_prefix(word, "-MJ")? {
        joined if joined.is_empty() => words.get(at + 1).map(OsString::as_os_str),
        joined => Some(joined),
    });
    if file.is_none() && !invocation.arguments.has("-gen-cdb-fragment-path") {
        return Ok(());
    }
    let output = console::capture(
        Command::new(&invocation.clang).arg("-fdriver-only").args(invocation.clang_words()?),
    )?;
    Console::direct().print(&without_dry_run(&output.stdout));
    if let Some(file) = file.filter(|file| *file != OsStr::new("-") && Path::new(file).is_file()) {
        fs::write(file, without_dry_run(&fs::read(file)?))?;
    }
    Ok(())
}

fn without_dry_run(mut database: &[u8]) -> Vec<u8> {
    const FLAG: &[u8] = b", \"-fdriver-only\"";
    let mut kept = Vec::new();
    while let Some(at) = memmem::find(database, FLAG) {
        kept.extend(&database[..at]);
        database = &database[at + FLAG.len()..];
    }
    [&kept, database].concat()
}
