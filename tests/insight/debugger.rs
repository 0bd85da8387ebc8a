//! `pgas-run --gdb`, and the script with which gdb shows wide pointers.

use std::fs;

use regex::Regex;

use crate::Folder;
use crate::common::run;

/// What gdb and the job print when locale 1 of 2 is given these commands.
fn debug(folder: &Folder, launch: &[&str], commands: &[&str]) -> String {
    let mut command = folder.pgas_run(&["-n", "2", "--gdb=1", "--gdb-arg=-batch", "--gdb-arg=-nx"]);
    for one in commands {
        command.args(["--gdb-arg=-ex", "--gdb-arg", one]);
    }
    let outcome = run(command.args(launch).arg("./a.out").env("DEBUGINFOD_URLS", ""));
    assert!(outcome.status.success(), "{outcome}");
    outcome.stdout + &outcome.stderr
}

fn assert_matches(text: &str, patterns: &[&str]) {
    for pattern in patterns {
        assert!(Regex::new(pattern).unwrap().is_match(text), "no {pattern} in:\n{text}");
    }
}

#[test]
fn gdb_steps_through_one_locale_and_shows_wide_pointers() {
    let folder = Folder::with("debugged.c", &["-g"]);
    let commands =
        [&["next"; 6][..], &["info locals", "print *$pgas_local(object)", "print last - 8"]].concat();
    let commands = [&commands[..], &["print *$pgas_local(array)", "continue"]].concat();
    let always = [
        r"(?s)\n5\t.*\n6\t.*\n7\t.*\n8\t.*\n9\t.*\n10\t.*\n11\t",
        r"object = <locale 1 \+ 0x[0-9a-f]+, here at 0x[0-9a-f]+>",
        r"last = <array 1 \+ 56 bytes, here at 0x",
        r"plain = 0x[0-9a-f]+\n",
        r"seen = 41\n",
        r"\$1 = 41\n",
        r"\$2 = <array 1 - 8 bytes>",
        "saw 40",
        "saw 41",
    ];
    let text = debug(&folder, &[], &commands);
    assert_matches(&text, &always);
    assert_matches(&text, &[r"\$3 = 0\n"]);
    let text = debug(&folder, &["--simulate-nodes", "2"], &commands);
    assert_matches(&text, &always);
    assert_matches(&text, &[r"array = <array 1 \+ 0 bytes>", "is not mapped on this node"]);
}

#[test]
fn optimised_code_keeps_its_lines_and_variables() {
    let folder = Folder::with("debugged.c", &["-g", "-O2"]);
    let text = debug(&folder, &[], &["break 11", "continue", "print seen", "print object", "continue"]);
    assert_matches(&text, &[r"\$1 = 41\n", r"\$2 = <locale 1 \+ "]);
}

#[test]
fn the_script_serves_a_gdb_of_the_users_own() {
    let folder = Folder::with("debugged.c", &["-g"]);
    fs::write(folder.path("pgas.py"), run(&folder.pgas_run(&["--gdb-script"])).success().unwrap()).unwrap();
    let mut gdb = folder.isolated("gdb");
    gdb.args(["-batch", "-nx", "-x", "pgas.py", "./a.out"]);
    gdb.args(["break 11", "run", "print last"].into_iter().flat_map(|command| ["-ex", command]));
    assert_matches(
        &run(gdb.env("DEBUGINFOD_URLS", "")).success().unwrap(),
        &[r"\$1 = <array 1 \+ 56 bytes, here"],
    );
}

#[test]
fn a_locale_that_cannot_be_debugged_is_an_error() {
    let folder = Folder::new();
    let error = run(&folder.pgas_run(&["-n", "2", "--gdb=2", "true"])).failure().unwrap();
    assert!(error.contains("cannot debug locale 2"), "{error}");
    let error = run(&folder.pgas_run(&["--gdb", "true"])).failure().unwrap();
    assert!(error.contains("was it built by pgas-cc?"), "{error}");
}
