//! Tests that are files: finding them, and reading the directives in their comments.

use std::path::Path;
use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use regex::Regex;
use walkdir::WalkDir;

/// A comment of the form `// NAME: text` or `// NAME(argument): text`; in IR, `;` starts it.
#[derive(Debug)]
pub struct Directive {
    pub line: usize,
    pub name: String,
    pub argument: Option<String>,
    pub text: String,
}

impl Directive {
    pub fn words(&self) -> Vec<String> {
        self.text.split_whitespace().map(str::to_owned).collect()
    }
}

pub fn directives(path: &Path) -> Result<Vec<Directive>> {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?://|^\s*;) ([A-Z][A-Z-]+)(?:\(([^)]*)\))?:").unwrap());
    let mut found = Vec::new();
    for (line, text) in (1..).zip(String::from_utf8_lossy(&std::fs::read(path)?).lines()) {
        for (head, text) in HEAD.captures_iter(text).zip(HEAD.split(text).skip(1)) {
            let argument = head.get(2).map(|argument| argument.as_str().to_owned());
            found.push(Directive { line, name: head[1].to_owned(), argument, text: text.trim().to_owned() });
        }
    }
    Ok(found)
}

/// The `main` of a harness: a test for each file under `tests/<folder>`, but not in folders named `inputs`.
pub fn run_each_file(folder: &str, extensions: &[&str], test: fn(&Path) -> Result<()>) -> ExitCode {
    let root = super::repository().join("tests").join(folder);
    let trials = WalkDir::new(&root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "inputs")
        .map(|entry| entry.expect("a readable folder of tests").into_path())
        .filter(|path| extensions.iter().any(|wanted| path.extension() == Some(wanted.as_ref())))
        .map(|path| {
            let name = path.strip_prefix(&root).expect("a path under the root").display().to_string();
            Trial::test(name, move || test(&path).map_err(|error| format!("{error:#}").into()))
        })
        .collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
