//! Adds a way out to the errors that clang gives for reasonable uses of `pgas_global`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use memchr::memmem;

use super::paint::{Paint, Style};
use super::snippet::Sources;
use crate::diagnostic::Location;

/// Returns clang's diagnostics with a note after each such error and its source lines.
pub fn annotate(diagnostics: &[u8], paint: Paint) -> Vec<u8> {
    let mut annotated = Vec::new();
    let mut sources = Sources::default();
    let mut pending = None;
    for line in diagnostics.split_inclusive(|byte| *byte == b'\n') {
        let plain = without_colour(line);
        let in_snippet = plain.iter().find(|byte| !matches!(byte, b' ' | b'0'..=b'9')) == Some(&b'|');
        if !in_snippet {
            annotated.extend(pending.unwrap_or_default());
            pending = note(&plain, &mut sources, paint);
        }
        annotated.extend(line);
    }
    annotated.extend(pending.unwrap_or_default());
    annotated
}

fn without_colour(line: &[u8]) -> Vec<u8> {
    let mut pieces = line.split(|byte| *byte == b'\x1b');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.flat_map(|piece| piece.iter().skip_while(|byte| **byte != b'm').skip(1));
    first.iter().chain(rest).copied().collect()
}

fn note(line: &[u8], sources: &mut Sources, paint: Paint) -> Option<Vec<u8>> {
    const LABEL: &[u8] = b": error: ";
    let (place, message) = line.split_at(memmem::find(line, LABEL)?);
    let advice = match message[LABEL.len()..].trim_ascii_end() {
        b"parameter may not be qualified with an address space" => {
            let declarator = location(place).and_then(|location| {
                let rest = sources.line(&location)?.get((location.column as usize).checked_sub(1)?..)?;
                as_pointer(&String::from_utf8_lossy(rest))
            });
            match declarator {
                Some((array, pointer)) => format!("a wide array is passed as a pointer: write '{pointer}' for '{array}'"),
                None => "a wide parameter is a pointer, with the qualifier before the star: 'T pgas_global *p'".into(),
            }
        }
        b"automatic variable qualified with an address space" => {
            "a local variable is private: write 'T pgas_global *p' for a wide pointer, or 'typeof_unqual(*p)' \
             ('__typeof_unqual__' before C23) for a copy of what it points to"
                .into()
        }
        _ => return None,
    };
    let place = paint.bytes(Style::Bold, &[place, b": "].concat());
    Some([place, format!("{}{advice}\n", paint.text(Style::Note, "note: ")).into_bytes()].concat())
}

/// Reads `file:line:column`.
fn location(place: &[u8]) -> Option<Location> {
    let mut fields = place.rsplitn(3, |byte| *byte == b':');
    let mut number = || str::from_utf8(fields.next()?).ok()?.parse().ok();
    let (column, line) = (number()?, number()?);
    Some(Location { file: OsStr::from_bytes(fields.next()?).into(), line, column })
}

/// The array declarator at the start of the text, and the pointer that means the same.
fn as_pointer(text: &str) -> Option<(String, String)> {
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_')?);
    let inner = after_bound(rest)?;
    let end = std::iter::successors(Some(inner), |rest| after_bound(rest)).last()?;
    let bounds = &inner[..inner.len() - end.len()];
    let pointer = if bounds.is_empty() { format!("*{name}") } else { format!("(*{name}){bounds}") };
    Some((text[..text.len() - end.len()].to_owned(), pointer))
}

/// What follows the `[...]` at the start of the text.
fn after_bound(text: &str) -> Option<&str> {
    let inside = text.trim_start().strip_prefix('[')?;
    let mut depth = 1;
    let end = inside.find(|character| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        depth == 0
    })?;
    Some(&inside[end + 1..])
}
