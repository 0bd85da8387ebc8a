//! `pgas-run --report`: a saved profile as one HTML page, with no script and nothing to fetch.

mod charts;
mod listing;

use std::fmt::{self, Display, Formatter};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use html_escape::encode_safe as text;
use pgas_profile::{FORMAT, Header, Line, Profile, VERSION, duration};

const STYLE: &str = include_str!("style.css");

/// Writes the page, and gives its path. Sources that the profile lacks are looked for in `folders`.
pub fn write(json: &Path, output: Option<&Path>, folders: &[PathBuf]) -> Result<PathBuf> {
    let mut profile = read(json).with_context(|| format!("cannot read the profile {}", json.display()))?;
    for file in listing::files(&profile).into_iter().map(str::to_owned).collect::<Vec<_>>() {
        if profile.sources.contains_key(&file) {
            continue;
        }
        match find_source(Path::new(&file), folders) {
            Some(source) => _ = profile.sources.insert(file, String::from_utf8_lossy(&source).into_owned()),
            None => eprintln!("pgas-run: warning: no source for {file:?}; name its folder with --source-dir"),
        }
    }
    let output = output.map_or_else(|| json.with_extension("html"), Path::to_owned);
    let is_input =
        output.canonicalize().is_ok_and(|output| json.canonicalize().is_ok_and(|json| json == output));
    ensure!(!is_input, "the page would replace the profile {}; choose another name with -o", json.display());
    fs::write(&output, Page(&profile).to_string())
        .with_context(|| format!("cannot write {}", output.display()))?;
    Ok(output)
}

fn read(path: &Path) -> Result<Profile> {
    let json = fs::read(path)?;
    let Header { format, version } = serde_json::from_slice(&json)?;
    ensure!(format == FORMAT, "its format is {format:?}, not {FORMAT:?}");
    ensure!(version == VERSION, "it has version {version}, and this pgas-run reads version {VERSION}");
    let profile: Profile = serde_json::from_slice(&json)?;
    let locales = profile.locales.len();
    ensure!(locales > 0, "it has no locales");
    ensure!(
        profile.traffic.iter().all(|pair| pair.from.max(pair.to) < locales),
        "its traffic names a locale beyond its {locales}"
    );
    Ok(profile)
}

/// Tries the file's name in each folder, and then ever shorter ends of it. Nothing outside the folders is read.
fn find_source(file: &Path, folders: &[PathBuf]) -> Option<Vec<u8>> {
    let names: Vec<_> = file.iter().rev().take_while(|&name| name != ".." && name != "/").collect();
    let ends = (1..=names.len()).rev().map(|length| names[..length].iter().rev().collect::<PathBuf>());
    let mut paths = ends.flat_map(|end| folders.iter().map(move |folder| folder.join(&end)));
    fs::read(paths.find(|path| path.is_file())?).ok()
}

/// With commas between thousands.
fn number(value: u64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// From 0 to 100.
fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (100.0 * part / whole).clamp(0.0, 100.0) } else { 0.0 }
}

const HEADINGS: &str = "<th>Remote accesses<th>Messages<th>Bytes<th>Waited<th class=left>Optimisation";

/// The cells under [`HEADINGS`]. `longest` is the wait that fills a bar.
fn figures(out: &mut Formatter, line: &Line, longest: f64) -> fmt::Result {
    [line.accesses, line.messages, line.bytes].iter().try_for_each(|&n| write!(out, "<td>{}", number(n)))?;
    let share = percent(line.seconds, longest);
    write!(out, "<td class=waited style='--share:{share:.1}%'>{}<td class=left>", duration(line.seconds))?;
    line.optimisations.iter().try_for_each(|name| {
        write!(out, "<span class='tag{}'>{}</span> ", if name == "none" { " none" } else { "" }, text(name))
    })
}

struct Page<'a>(&'a Profile);

impl Display for Page<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let profile = self.0;
        let longest = profile.lines.iter().map(|line| line.seconds).fold(0.0, f64::max);
        writeln!(
            out,
            "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=viewport content='width=device-width, initial-scale=1'>\n\
             <title>{0}</title>\n<style>\n{STYLE}</style>\n<h1>{0}</h1>\n<h2>Lines, worst first</h2>",
            text(&profile.summary())
        )?;
        if profile.nodes() == 1 {
            writeln!(out, "<p>On one node no access is remote. Try <code>pgas-run --simulate-nodes</code>.")?;
        }
        writeln!(out, "<div class=scroll><table id=lines>\n<tr><th class=left>Line{HEADINGS}")?;
        for (index, line) in profile.lines.iter().enumerate() {
            let place = text(&line.place()).into_owned();
            match line.line > 0 && profile.sources.contains_key(&line.file) {
                true => write!(out, "<tr><td class=left><a href=#line{index}>{place}</a>")?,
                false => write!(out, "<tr><td class=left>{place}")?,
            }
            figures(out, line, longest)?;
            writeln!(out)?;
        }
        writeln!(out, "</table></div>\n<div class=charts>")?;
        charts::locales(out, profile)?;
        charts::heat_map(out, profile, "Messages", |pair| pair.messages)?;
        charts::heat_map(out, profile, "Bytes", |pair| pair.bytes)?;
        writeln!(out, "</div>")?;
        listing::write(out, profile, longest)?;
        writeln!(out, "</html>")
    }
}
