//! `docs/reference.md` has an entry for every name in `pgas.h`, and its examples run.

mod common;

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use common::{Shape, pgas_cc, repository, run};
use regex::Regex;

const INCLUDES: [&str; 5] = ["assert.h", "errno.h", "pgas.h", "stdlib.h", "string.h"];

struct Entry {
    heading: String,
    /// Of the example's first line.
    line: usize,
    example: String,
}

fn entries() -> Result<Vec<Entry>> {
    let text = fs::read_to_string(repository().join("docs/reference.md"))?;
    let pattern = Regex::new(r"(?ms)^### ([^\n]*)[^#]*?^```c\n(.*?)^```")?;
    let entry = |found: regex::Captures| Entry {
        heading: found[1].to_owned(),
        line: 1 + text[..found.get(2).expect("a group").start()].lines().count(),
        example: found[2].to_owned(),
    };
    let entries: Vec<_> = pattern.captures_iter(&text).map(entry).collect();
    ensure!(entries.len() == text.matches("```c\n").count(), "an example has no heading of its own");
    Ok(entries)
}

#[test]
fn every_name_has_an_entry_whose_example_uses_it() -> Result<()> {
    let (header, entries) = (fs::read_to_string(repository().join("toolchain/include/pgas.h"))?, entries()?);
    // Names that end with an underscore are not for programs.
    for found in Regex::new(r"\b(pgas_\w*[a-z])\(|#define (pgas_\w*[a-z])\b")?.captures_iter(&header) {
        let (_, [name]) = found.extract();
        let covers =
            |entry: &Entry| entry.heading.contains(&format!("`{name}`")) && entry.example.contains(name);
        ensure!(entries.iter().any(covers), "{name} has no entry with an example");
    }
    Ok(())
}

/// Builds examples into one program, which runs them in turn.
fn run_examples(examples: &[&Entry], flags: &[&str]) -> Result<()> {
    let mut source: String = INCLUDES.map(|name| format!("#include <{name}>\n")).concat();
    let mut calls = String::new();
    for Entry { line, example, .. } in examples {
        let (name, place) = (format!("int example_{line}(void)"), format!("#line {line} \"reference.md\""));
        match example.contains("int main(void)") {
            true => writeln!(source, "{place}\n{}", example.replace("int main(void)", &name))?,
            false => writeln!(source, "{name} {{\n{place}\n{example}return 0; }}")?,
        }
        write!(calls, "assert(example_{line}() == 0); ")?;
    }
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("examples.c"), format!("{source}int main(void) {{ {calls} }}\n"))?;
    let build = ["-O2", "-Wall", "-Werror", "examples.c", "-o", "examples"];
    run(pgas_cc().args(build).args(flags).current_dir(&folder)).success()?;
    for shape in [Shape::Machine(1), Shape::Machine(3), Shape::TWO_NODES_OF_TWO] {
        run(shape.command(&folder.path().join("examples")).current_dir(&folder)).success()?;
    }
    Ok(())
}

#[test]
fn the_examples_run() -> Result<()> {
    let entries = entries()?;
    let (with_mpi, mut others): (Vec<_>, Vec<_>) =
        entries.iter().partition(|it| it.example.contains("<mpi.h>"));
    others.sort_by_key(|entry| entry.example.contains("pgas_exit"));
    run_examples(&others, &[])?;
    let flags = run(Command::new("mpicc").arg("-show")).success()?;
    run_examples(&with_mpi, &flags.split_whitespace().skip(1).collect::<Vec<_>>())
}
