//! Builds and runs each C file under `tests/programs` as its directives say. See `docs/testing.md`.

mod common;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use common::{Outcome, Shape, directives, pgas_cc, plain_cc, run};

fn main() -> ExitCode {
    common::run_each_file("programs", &["c"], |source| Test::read(source)?.check())
}

#[derive(Default)]
struct Test {
    source: PathBuf,
    builds: Vec<Vec<String>>,
    shapes: Vec<Shape>,
    other_sources: Vec<PathBuf>,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
    /// In place of the plain build's.
    output: Option<String>,
    any_order: bool,
    failures: Vec<Failure>,
    diagnostics: Vec<Diagnostic>,
}

/// A run that must fail. One with no arguments of its own replaces the run that must succeed.
struct Failure {
    arguments: Option<Vec<String>>,
    text: String,
}

/// What the compiler must say about a line, or must not.
struct Diagnostic {
    line: usize,
    severity: String,
    text: String,
    wanted: bool,
}

/// The output of plain builds, by flags and number of locales.
type References = HashMap<(Vec<String>, usize), String>;

impl Test {
    fn read(source: &Path) -> Result<Self> {
        let mut test = Self { source: source.to_owned(), shapes: Shape::USUAL.to_vec(), ..Self::default() };
        for directive in directives(source)? {
            let words = directive.words();
            let text = directive.text;
            match directive.name.as_str() {
                "FLAGS" => test.builds.push(words),
                "SHAPES" => test.shapes = words.iter().map(|word| word.parse()).collect::<Result<_, _>>()?,
                "SOURCES" => test.other_sources.extend(words.iter().map(|name| source.with_file_name(name))),
                "ARGS" => test.arguments = words,
                "ENV" => {
                    let (name, value) = text.split_once('=').context("ENV takes NAME=value")?;
                    test.environment.push((name.to_owned(), value.to_owned()));
                }
                "OUTPUT" => *test.output.get_or_insert_default() += &format!("{text}\n"),
                "ORDER" if text == "any" => test.any_order = true,
                "FAILS" => {
                    let split = |list: String| list.split_whitespace().map(str::to_owned).collect();
                    test.failures.push(Failure { arguments: directive.argument.map(split), text });
                }
                name @ ("ERROR" | "WARNING" | "NOTE" | "REMARK" | "NO-WARNING" | "NO-REMARK") => {
                    let severity = name.trim_start_matches("NO-").to_lowercase();
                    let wanted = !name.starts_with("NO-");
                    test.diagnostics.push(Diagnostic { line: directive.line, severity, text, wanted });
                }
                name => bail!("line {}: unknown directive {name}", directive.line),
            }
        }
        if test.builds.is_empty() {
            test.builds.push(vec!["-O2".to_owned()]);
        }
        Ok(test)
    }

    fn check(&self) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("program");
        let mut references = References::new();
        for (index, flags) in self.builds.iter().enumerate() {
            self.check_build(flags, index == 0, &program, &mut references)
                .with_context(|| format!("with {}", flags.join(" ")))?;
        }
        Ok(())
    }

    fn expects(&self, severity: &str) -> bool {
        self.diagnostics.iter().any(|expected| expected.severity == severity)
    }

    fn check_build(
        &self,
        flags: &[String],
        first: bool,
        program: &Path,
        known: &mut References,
    ) -> Result<()> {
        let mut compile = pgas_cc();
        compile.args((first && self.expects("remark")).then_some("-Rpgas"));
        compile.arg(&self.source).args(&self.other_sources).args(flags).arg("-lm").arg("-o").arg(program);
        let compiled = run(&compile);
        ensure!(compiled.status.success() != self.expects("error"), "{compiled}");
        self.check_diagnostics(&compiled, first)?;
        if self.expects("error") {
            return Ok(());
        }
        for &shape in &self.shapes {
            self.check_runs(flags, shape, program, known).with_context(|| format!("on shape {shape}"))?;
        }
        Ok(())
    }

    fn check_diagnostics(&self, compiled: &Outcome, with_remarks: bool) -> Result<()> {
        let file = format!("{}:", self.source.file_name().context("a file name")?.display());
        // (line, what follows the column)
        let said: Vec<(usize, &str)> = (compiled.stderr.lines())
            .filter_map(|line| {
                let (number, rest) = line.split_once(&file)?.1.split_once(':')?;
                let message = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == ' ');
                Some((number.parse().ok()?, message))
            })
            .collect();
        for Diagnostic { line, severity, text, wanted } in &self.diagnostics {
            let found = said.iter().any(|(at, message)| {
                at == line && message.strip_prefix(severity).is_some_and(|rest| rest.contains(text))
            });
            let skipped = severity == "remark" && !with_remarks;
            let problem = if *wanted { "lacks the" } else { "has the forbidden" };
            ensure!(skipped || found == *wanted, "line {line} {problem} {severity} {text:?}\n{compiled}");
        }
        for (line, _) in said.iter().filter(|(_, message)| message.starts_with("error")) {
            let expected = self.diagnostics.iter().any(|it| it.line == *line && it.severity == "error");
            ensure!(expected, "line {line} has an unexpected error\n{compiled}");
        }
        Ok(())
    }

    fn check_runs(
        &self,
        flags: &[String],
        shape: Shape,
        program: &Path,
        known: &mut References,
    ) -> Result<()> {
        for Failure { arguments, text } in &self.failures {
            let errors =
                self.launch(shape, program, arguments.as_ref().unwrap_or(&self.arguments)).failure()?;
            ensure!(errors.contains(text), "the failure does not say {text:?}:\n{errors}");
        }
        if self.failures.iter().any(|failure| failure.arguments.is_none()) {
            return Ok(());
        }
        let expected = match &self.output {
            Some(output) => output,
            None => self.reference(flags, shape, program, known).context("in the plain build")?,
        };
        let actual = self.launch(shape, program, &self.arguments).success()?;
        let (expected_lines, actual_lines) = (self.lines(expected), self.lines(&actual));
        ensure!(expected_lines == actual_lines, "wrong output\n--- expected\n{expected}--- actual\n{actual}");
        Ok(())
    }

    fn reference<'a>(
        &self,
        flags: &[String],
        shape: Shape,
        program: &Path,
        known: &'a mut References,
    ) -> Result<&'a String> {
        let ours = |flag: &String| flag.contains("pgas") || flag.starts_with("-O") || flag == "-g";
        let flags: Vec<String> = flags.iter().filter(|flag| !ours(flag)).cloned().collect();
        let plain = program.with_file_name(format!("plain{}", flags.concat().replace('/', "_")));
        if !plain.exists() {
            let mut compile = plain_cc();
            compile.arg(&self.source).args(&self.other_sources).args(&flags);
            run(compile.args(["-O1", "-lm", "-o"]).arg(&plain)).success()?;
        }
        let key = (flags, shape.locales());
        if !known.contains_key(&key) {
            known
                .insert(key.clone(), self.launch(shape.on_one_machine(), &plain, &self.arguments).success()?);
        }
        Ok(&known[&key])
    }

    /// Runs in the program's temporary folder, where it may leave files.
    fn launch(&self, shape: Shape, program: &Path, arguments: &[String]) -> Outcome {
        let mut command = shape.command(program);
        command.args(arguments).envs(self.environment.iter().cloned());
        run(command.current_dir(program.parent().expect("a program in a folder")))
    }

    fn lines<'a>(&self, output: &'a str) -> Vec<&'a str> {
        let mut lines: Vec<&str> = output.trim_end().lines().map(str::trim).collect();
        if self.any_order {
            lines.sort_unstable();
        }
        lines
    }
}
