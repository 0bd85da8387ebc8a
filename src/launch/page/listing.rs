//! The source, with each line's figures beside it.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use html_escape::encode_safe as text;
use indexmap::IndexSet;
use pgas_profile::{Profile, printable};

use super::{HEADINGS, figures};

/// Lines shown on each side of one that communicates: enough for its loop.
const CONTEXT: u32 = 8;

/// The files in which lines communicate, the worst first.
pub fn files(profile: &Profile) -> IndexSet<&str> {
    profile.lines.iter().filter(|line| line.line > 0).map(|line| line.file.as_str()).collect()
}

pub fn write(out: &mut Formatter, profile: &Profile, longest: f64) -> fmt::Result {
    let lines = profile.lines.iter().enumerate();
    let lines: BTreeMap<_, _> =
        lines.map(|(index, line)| ((line.file.as_str(), line.line), (index, line))).collect();
    for file in files(profile) {
        writeln!(out, "<h2>{}</h2>", text(&printable(file)))?;
        let Some(source) = profile.sources.get(file) else {
            writeln!(out, "<p>The source was not found. Name its folder with <code>--source-dir</code>.")?;
            continue;
        };
        writeln!(out, "<div class=scroll><table class=source>\n<tr><th><th class=left>Source{HEADINGS}")?;
        // As for clang, a carriage return alone ends a line too.
        let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let mut was_shown = true;
        for (number, code) in (1u32..).zip(source.lines()) {
            let near = (file, number.saturating_sub(CONTEXT))..=(file, number.saturating_add(CONTEXT));
            let is_shown = lines.range(near).next().is_some();
            let cells = format_args!("<td class=note>{number}<td class=code>{}", text(code));
            match lines.get(&(file, number)) {
                Some(&(index, line)) => {
                    write!(out, "<tr class=hot id=line{index}>{cells}")?;
                    figures(out, line, longest)?;
                    writeln!(out)?;
                }
                None if is_shown => writeln!(out, "<tr>{cells}<td colspan=5>")?,
                None if was_shown => writeln!(out, "<tr class=gap><td class=note>&#8942;<td colspan=6>")?,
                None => {}
            }
            was_shown = is_shown;
        }
        writeln!(out, "</table></div>")?;
    }
    Ok(())
}
