//! The applications of `bench-programs` that read files, against answers that are worked out here.

mod common;

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use common::{Outcome, Shape, pgas_cc, repository, run};
use tempfile::TempDir;

const SHAPES: [Shape; 5] =
    [Shape::Machine(1), Shape::Machine(3), Shape::Machine(8), Shape::TWO_NODES, Shape::TWO_NODES_OF_TWO];

struct Application {
    folder: TempDir,
    program: PathBuf,
}

impl Application {
    fn build(name: &str) -> Result<Self> {
        let (folder, suite) = (tempfile::tempdir()?, repository().join("bench-programs"));
        let program = folder.path().join(name);
        let files: Vec<_> = fs::read_dir(suite.join("applications").join(name))?.collect::<Result<_, _>>()?;
        let sources =
            files.iter().map(fs::DirEntry::path).filter(|path| path.extension() == Some("c".as_ref()));
        run(pgas_cc().args(sources).args(["-O2", "-lm", "-I"]).arg(suite).arg("-o").arg(&program))
            .success()?;
        Ok(Self { folder, program })
    }

    fn run(&self, shape: Shape, input: &str, more: &[&str]) -> Result<Outcome> {
        fs::write(self.folder.path().join("my input"), input)?;
        Ok(run(shape.command(&self.program).arg("my input").args(more).current_dir(&self.folder)))
    }

    fn refuses(&self, input: &str, error: &str) -> Result<()> {
        for shape in [Shape::Machine(1), Shape::Machine(8)] {
            let errors = self.run(shape, input, &[])?.failure()?;
            ensure!(
                errors.matches(&format!("my input:{error}")).count() == 1,
                "not {error:?} on {shape}:\n{errors}"
            );
        }
        Ok(())
    }
}

fn figure(output: &str, name: &str) -> Result<f64> {
    Ok(output.lines().find_map(|line| line.strip_prefix(name)).context(name.to_owned())?.trim().parse()?)
}

/// The total, the number of different ones, and the greatest count.
fn count_kmers(sequences: &[String], k: usize) -> [f64; 3] {
    let mut counts = HashMap::<Vec<usize>, usize>::new();
    for kmer in sequences.iter().flat_map(|sequence| sequence.as_bytes().windows(k)) {
        let bases = kmer.iter().map(|letter| "ACGT".find(letter.to_ascii_uppercase() as char));
        if let Some(bases) = bases.collect::<Option<Vec<_>>>() {
            let other_strand = bases.iter().rev().map(|base| 3 - base).collect();
            *counts.entry(bases.min(other_strand)).or_default() += 1;
        }
    }
    [counts.values().sum(), counts.len(), counts.values().copied().max().unwrap_or(0)].map(|n| n as f64)
}

#[test]
fn kmers_are_counted() -> Result<()> {
    let (kmers, mut random) = (Application::build("kmers")?, fastrand::Rng::with_seed(1));
    let letters = "ACGTacgt".repeat(30) + "NR";
    let genome: String =
        (0..20_000).map(|_| letters.as_bytes()[random.usize(..letters.len())] as char).collect();
    let (mut sequences, mut text) = (Vec::new(), "\u{feff}\n".to_owned());
    // Short lines, and a header and a sequence that each span several locales' blocks.
    for (length, width, header) in
        [(5000, 60, 9), (0, 1, 9), (300, 1, 20_000), (19_000, 19_000, 9), (900, 70, 0)]
    {
        let sequence = &genome[random.usize(..genome.len() - length)..][..length];
        let lines: Vec<_> = sequence.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
        write!(text, "\n>{}\r\n{}", "A".repeat(header), lines.join(if width == 60 { "\r\n" } else { "\n" }))?;
        sequences.push(sequence.to_owned());
    }
    let check = |shape, text: &str, sequences: &[String], k: usize| {
        let output = kmers.run(shape, text, &[&k.to_string()])?.success()?;
        let found = [figure(&output, "total")?, figure(&output, "distinct")?, figure(&output, "most")?];
        ensure!(found == count_kmers(sequences, k), "wrong for k = {k} on {shape}:\n{output}");
        Ok(())
    };
    SHAPES
        .into_iter()
        .zip([31, 5, 21, 21, 31])
        .try_for_each(|(shape, k)| check(shape, &text, &sequences, k))?;
    check(Shape::Machine(8), ">a\nACG\nTTA", &["ACGTTA".to_owned()], 4)?;
    check(Shape::Machine(3), "", &[], 4)?;

    kmers.refuses("\nACGT\n", "2: a FASTA file starts with a header")?;
    kmers.refuses(">one\nACGT\nACGT\n>two\nAC7T\nAC!T\n", "5: '7' is no nucleotide")
}

#[test]
fn a_system_is_solved() -> Result<()> {
    let (solver, mut random) = (Application::build("solver")?, fastrand::Rng::with_seed(1));
    // The first rows are the longest. The diagonal makes a chosen vector the solution.
    let solution: Vec<f64> = (0..500).map(|_| 1.0 + random.f64()).collect();
    let (order, mut pulls) = (solution.len(), vec![1.0; solution.len()]);
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for row in (1..order).flat_map(|row| [row; 3]) {
        let (column, weight) = (random.usize(..row).min(random.usize(..30)), random.f64());
        pulls[row] += weight * solution[column];
        pulls[column] += weight * solution[row];
        lower.push(format!("{} {} {:e}", row + 1, column + 1, -weight));
        upper.push(format!(" {}\t{}  -{weight} ", column + 1, row + 1));
    }
    lower.extend((0..order).map(|row| format!("{0} {0} {1}", row + 1, pulls[row] / solution[row])));
    random.shuffle(&mut lower);
    let file = |kind: &str, entries: &[String], end: &str| {
        let head = format!(
            "%%MatrixMarket matrix coordinate {kind}\n% A comment\n\n{order} {order} {}",
            entries.len()
        );
        format!("{head}\n{}", entries.join("\n")).replace('\n', end)
    };
    let inputs = [
        file("real symmetric", &lower, "\n") + "\n\n",
        file("Real General", &[lower, upper].concat(), "\r\n"),
    ];
    for (shape, input) in SHAPES.into_iter().zip(inputs.iter().cycle()) {
        let output = solver.run(shape, input, &[])?.success()?;
        let error = figure(&output, "sum")? - solution.iter().sum::<f64>();
        ensure!(error.abs() < 1e-5 && figure(&output, "residual")? < 1e-7, "wrong on {shape}:\n{output}");
    }
    let small = |rest: &str| format!("%%MatrixMarket matrix coordinate real symmetric\n{rest}");
    let output = solver.run(Shape::Machine(8), &small("2 2 2\n1 1 2\n2 2 4\n"), &[])?.success()?;
    ensure!(figure(&output, "sum")? == 0.75, "{output}");

    solver.refuses("", "1: expected %%MatrixMarket")?;
    solver.refuses("%%MatrixMarket matrix coordinate complex general\n", "1: the values must be real")?;
    solver.refuses(&small("%\n"), "2: the file ends before the size")?;
    solver.refuses(&small("2 3 3\n"), "2: the matrix is not square")?;
    solver.refuses(&small("2 2 3\n1 1 1\n2 1\n2 2 x\n"), "4: expected a row, a column and a value")?;
    solver.refuses(&small("2 2 2\n1 1 1\n3 1 1\n"), "4: row 3, column 1 is outside")?;
    solver.refuses(&small("2 2 3\n1 1 1\n2 2 1\n"), "4: the file ends after 2 of its 3 entries")?;
    solver.refuses(&small("2 2 2\n1 1 1\n2 2 1\n\n2 1 1\n"), "6: there are more than the 2 entries")?;
    solver.refuses(&small("2 2 2\n1 1 1\n2 2 -1\n"), " the matrix is not symmetric and positive definite")
}
