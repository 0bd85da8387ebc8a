//! Prints the pipeline's diagnostics as clang prints its own.

use std::os::unix::ffi::OsStrExt;

use super::arguments::Arguments;
use super::console::{Console, Failure, Step};
use super::job::Job;
use super::paint::{Paint, Style};
use super::snippet::{Sources, snippet};
use crate::diagnostic::{Diagnostic, Location, Severity};

/// Fails if one of them is an error, or is made one.
pub fn print(
    arguments: &Arguments,
    job: &Job,
    mut diagnostics: Vec<Diagnostic>,
    console: &mut Console,
) -> Step {
    diagnostics.sort();
    diagnostics.dedup();
    let strict = job.words.iter().rfind(|word| *word == "-Werror" || *word == "-Wno-error");
    let strict = arguments.warnings_are_errors.unwrap_or(strict.is_some_and(|word| word == "-Werror"));
    let paint = Paint::of(job);
    let carets = !job.has("-fno-caret-diagnostics");
    let mut sources = Sources::default();
    let mut failed = false;
    for Diagnostic { location, severity, message } in diagnostics {
        let (style, label, flag) = match severity {
            Severity::Error => (Style::Error, "error: ", ""),
            Severity::Warning if arguments.silence_warnings || job.has("-w") => continue,
            Severity::Warning if strict => (Style::Error, "error: ", " [-Werror,-Wpgas]"),
            Severity::Warning => (Style::Warning, "warning: ", " [-Wpgas]"),
            Severity::Remark => (Style::Remark, "remark: ", " [-Rpgas]"),
        };
        failed |= matches!(style, Style::Error);
        let (file, position) = match &location {
            Some(Location { file, line, column: 0 }) => (file.as_path(), format!(":{line}: ")),
            Some(Location { file, line, column }) => (file.as_path(), format!(":{line}:{column}: ")),
            None => (job.input(), ": ".to_owned()),
        };
        let mut text = paint.bytes(Style::Bold, &[file.as_os_str().as_bytes(), position.as_bytes()].concat());
        text.extend(paint.text(style, label).bytes());
        text.extend(paint.text(Style::Bold, &format!("{message}{flag}")).bytes());
        text.push(b'\n');
        if let Some(location) = location.filter(|_| carets)
            && let Some(line) = sources.line(&location)
        {
            text.extend(snippet(line, &location, paint).bytes());
        }
        console.eprint(&text);
    }
    if failed { Err(Failure::Reported(1)) } else { Ok(()) }
}
