//! Follows docs/tuning.md: runs each command, makes each edit, and compares the output with what the page shows.

use std::path::Path;
use std::{env, fs};

use regex::Regex;

use crate::Folder;
use crate::common::{repository, run};

/// Without times and shares, the figures that follow the sizes of batches, and the layout.
fn steady(line: &str) -> String {
    let varying = Regex::new(r"[\d.]+( [mu]?s\b|%)").unwrap();
    let line = varying.replace_all(line, "").split_whitespace().collect::<Vec<_>>().join(" ");
    Regex::new(r" \d+ \d+( bulk| batched)?$").unwrap().replace(&line, "$1").into_owned()
}

fn follow_session(folder: &Folder, session: &str) {
    let tools = Path::new(env!("CARGO_BIN_EXE_pgas-run")).parent().unwrap();
    let path = format!("{}:{}", tools.display(), env::var("PATH").unwrap());
    for step in session.split("$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap();
        let outcome = run(folder.isolated("sh").args(["-c", command]).env("PATH", &path));
        assert!(outcome.status.success(), "{outcome}");
        let printed: Vec<_> = outcome.stdout.lines().chain(outcome.stderr.lines()).map(steady).collect();
        for line in shown.lines().filter(|&line| line != "...") {
            assert!(printed.contains(&steady(line)), "the page shows\n{line}\nfor {outcome}");
        }
    }
}

fn apply_edit(file: &Path, diff: &str) {
    let side = |sign| diff.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n");
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(&side('-')), "{diff}");
    fs::write(file, text.replace(&side('-'), &side('+'))).unwrap();
}

#[test]
fn the_manuals_commands_print_what_it_shows() {
    let (folder, page) = (Folder::new(), fs::read_to_string(repository().join("docs/tuning.md")).unwrap());
    let program = folder.path("colours.c");
    fs::copy(repository().join("docs/examples/colours.c"), &program).unwrap();
    for block in Regex::new(r"(?s)```(\w+)\n(.*?)```").unwrap().captures_iter(&page) {
        match &block[1] {
            "console" => follow_session(&folder, &block[2]),
            "diff" => apply_edit(&program, &block[2]),
            _ => assert!(fs::read_to_string(&program).unwrap().contains(&block[2]), "{}", &block[2]),
        }
    }
    let [slow, fast] = ["slow.json", "fast.json"]
        .map(|name| folder.profile(name).lines.iter().map(|line| line.messages).sum::<u64>());
    assert!(slow > 100 * fast, "{slow} and {fast} messages");
}
