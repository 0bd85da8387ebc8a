//! The source line and the caret under a diagnostic.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use unicode_width::UnicodeWidthChar;

use super::paint::{Paint, Style};
use crate::diagnostic::Location;

const TAB_STOP: usize = 8;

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

pub fn snippet(line: &[u8], location: &Location, paint: Paint) -> String {
    let margin = format!("{:>5}", location.line);
    let mut text = format!("{margin} | {}\n", printable(line).0);
    if let Some(before) = (location.column as usize).checked_sub(1).and_then(|end| line.get(..end)) {
        let (_, indent) = printable(before);
        let caret = paint.text(Style::Caret, "^");
        text += &format!("{} | {}{caret}\n", " ".repeat(margin.len()), " ".repeat(indent));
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
