//! Prints the pipeline's diagnostics as clang prints its own.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use unicode_width::UnicodeWidthChar;

use super::arguments::Arguments;
use super::console::{Console, Failure, Step};
use super::job::Job;
use crate::diagnostic::{Diagnostic, Location, Severity};

const TAB_STOP: usize = 8;

#[derive(Clone, Copy)]
pub enum Style {
    Bold,
    Error,
    Warning,
    Remark,
    Note,
    Caret,
}

/// Whether to use colour.
#[derive(Clone, Copy)]
pub struct Paint(pub bool);

impl Paint {
    pub fn of(job: &Job) -> Self {
        Self(job.has("-fcolor-diagnostics"))
    }

    pub fn text(self, style: Style, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(style, text.as_bytes())).into_owned()
    }

    pub fn bytes(self, style: Style, text: &[u8]) -> Vec<u8> {
        let code = match style {
            Style::Bold => "1",
            Style::Error => "0;1;31",
            Style::Warning => "0;1;35",
            Style::Remark => "0;1;34",
            Style::Note => "0;1;36",
            Style::Caret => "0;1;32",
        };
        if self.0 { [b"\x1b[", code.as_bytes(), b"m", text, b"\x1b[0m"].concat() } else { text.to_vec() }
    }
}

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
    let (paint, carets) = (Paint::of(job), !job.has("-fno-caret-diagnostics"));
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

/// The lines of the files that diagnostics point into.
#[derive(Default)]
pub struct Sources(HashMap<PathBuf, Vec<Vec<u8>>>);

impl Sources {
    pub fn line(&mut self, location: &Location) -> Option<&[u8]> {
        let lines = self.0.entry(location.file.clone()).or_insert_with(|| {
            // A pipe cannot be read again.
            let text = location.file.is_file().then(|| fs::read(&location.file).ok()).flatten();
            let lines = text.iter().flat_map(|text| text.split(|byte| *byte == b'\n'));
            lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line).to_vec()).collect()
        });
        lines.get((location.line as usize).checked_sub(1)?).map(Vec::as_slice)
    }
}

fn snippet(line: &[u8], location: &Location, paint: Paint) -> String {
    let margin = format!("{:>5}", location.line);
    let mut text = format!("{margin} | {}\n", printable(line).0);
    if let Some(before) = (location.column as usize).checked_sub(1).and_then(|end| line.get(..end)) {
        let (margin, indent) = (margin.len(), printable(before).1);
        text +=
            &format!("{} | {}{}\n", " ".repeat(margin), " ".repeat(indent), paint.text(Style::Caret, "^"));
    }
    text
}

/// The line with nothing in it that a terminal would act on, and its width.
fn printable(line: &[u8]) -> (String, usize) {
    let (mut text, mut width) = (String::new(), 0);
    for chunk in line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).utf8_chunks() {
        for character in chunk.valid().chars() {
            let (shown, columns) = match character.width() {
                _ if character == '\t' => {
                    (" ".repeat(TAB_STOP - width % TAB_STOP), TAB_STOP - width % TAB_STOP)
                }
                Some(columns) => (character.to_string(), columns),
                None => (format!("<U+{:04X}>", u32::from(character)), "<U+0000>".len()),
            };
            text += &shown;
            width += columns;
        }
        for byte in chunk.invalid() {
            text += &format!("<{byte:02X}>");
            width += "<00>".len();
        }
    }
    (text, width)
}
