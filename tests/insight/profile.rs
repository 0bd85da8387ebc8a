//! `pgas-run --profile` counts the traffic that a program is known to have.

use std::fs;

use pgas_profile::{Profile, USUAL_FILE};

use crate::common::{Shape, directives, run};
use crate::{Folder, source};

/// The lines with an `EXPECT` comment, and no others, have rows, with those figures.
fn assert_as_expected(name: &str, profile: &Profile) {
    let expected = directives(&source(name)).unwrap();
    assert_eq!(profile.lines.len(), expected.len(), "{profile}");
    for directive in expected {
        let line =
            profile.lines.iter().find(|line| line.file == name && line.line as usize == directive.line);
        let line = line.unwrap_or_else(|| panic!("no row for {directive:?} in {profile}"));
        let row = format!("{} {} {} {}", line.accesses, line.messages, line.bytes, line.optimisation());
        let found = row.split(' ').chain(std::iter::repeat(""));
        let agrees =
            directive.words().iter().zip(found).all(|(wanted, found)| wanted == "*" || wanted == found);
        assert!(agrees, "{directive:?} in {profile}");
    }
}

#[test]
fn counts_are_the_known_traffic_and_change_nothing() {
    let folder = Folder::with("traffic.c", &["-O2"]);
    for shape in [Shape::TWO_NODES, Shape::TWO_NODES_OF_TWO] {
        let mut command = shape.command(&folder.path("a.out"));
        let unprofiled = run(command.current_dir(&folder.0));
        let profiled = run(command.env("PGAS_PROFILE", "1"));
        assert!(!unprofiled.stderr.contains("pgas:"), "{unprofiled}");
        assert_eq!(profiled.stdout, unprofiled.stdout);

        let profile = folder.profile(USUAL_FILE);
        assert_as_expected("traffic.c", &profile);
        let sent: u64 = profiled.stdout.lines().last().unwrap().parse().unwrap();
        assert_eq!(profile.lines.iter().map(|line| line.messages).sum::<u64>(), sent);
        assert_eq!(profile.traffic.iter().map(|pair| pair.messages).sum::<u64>(), sent);
        assert!(profile.lines.is_sorted_by(|worse, better| worse.seconds >= better.seconds));
        assert_eq!(profiled.stderr.matches("pgas: profile of").count(), 1, "{profiled}");
        assert!(profiled.stderr.contains("traffic.c:25 "));
    }
}

#[test]
fn accesses_are_counted_alike_with_any_optimisation_off() {
    let accesses = |flags: &[&str]| {
        let folder = Folder::with("traffic.c", &[&["-O2"], flags].concat());
        let mut command = folder.pgas_run(&["-n", "2", "--simulate-nodes", "2", "--profile", "./a.out"]);
        run(command.env("PGAS_BUFFER_BYTES", "1000000")).success().unwrap();
        let mut lines: Vec<_> =
            folder.profile(USUAL_FILE).lines.iter().map(|at| (at.line, at.accesses)).collect();
        lines.sort();
        lines
    };
    let expected = directives(&source("traffic.c")).unwrap();
    let expected: Vec<_> =
        expected.iter().map(|row| (row.line as u32, row.words()[0].parse().unwrap())).collect();
    assert_eq!(accesses(&["-fno-pgas-bulk", "-fno-pgas-aggregate"]), expected);
    assert_eq!(accesses(&["-fno-pgas-batch", "-fno-pgas-promote"]), expected);
}

#[test]
fn threads_are_added_up() {
    let folder = Folder::with("threads.c", &["-O2", "-pthread"]);
    run(&folder.pgas_run(&["-n", "2", "--simulate-nodes", "2", "--profile=my run.json", "./a.out"]))
        .success()
        .unwrap();
    let profile = folder.profile("my run.json");
    assert_as_expected("threads.c", &profile);
    assert_eq!(profile.sources["threads.c"], fs::read_to_string(source("threads.c")).unwrap());
}

#[test]
fn a_simulation_counts_only_what_crosses_its_nodes() {
    let folder = Folder::with("ring.c", &["-O2"]);
    run(&folder.pgas_run(&["-n", "8", "--simulate-nodes", "4", "--profile", "./a.out"])).success().unwrap();
    let profile = folder.profile(USUAL_FILE);
    let traffic: Vec<_> =
        profile.traffic.iter().map(|pair| (pair.from, pair.to, pair.messages, pair.bytes)).collect();
    assert_eq!(traffic, [(1, 2, 10, 80), (3, 4, 10, 80), (5, 6, 10, 80), (7, 0, 10, 80)]);
    assert_eq!(
        profile.locales.iter().map(|locale| locale.node).collect::<Vec<_>>(),
        [0, 0, 1, 1, 2, 2, 3, 3]
    );
}

#[test]
fn one_machine_has_barriers_and_no_traffic() {
    let folder = Folder::with("ring.c", &["-O2"]);
    for locales in ["1", "3"] {
        let outcome = run(&folder.pgas_run(&["-n", locales, "--profile", "./a.out"]));
        assert!(outcome.status.success() && outcome.stderr.contains("--simulate-nodes"), "{outcome}");
        let profile = folder.profile(USUAL_FILE);
        assert!(profile.lines.is_empty() && profile.traffic.is_empty());
        assert!(profile.collectives.iter().any(|collective| collective.name == "pgas_barrier"));
        assert!(profile.locales[0].compute_seconds() >= 0.19);
        assert!(profile.locales[1..].iter().all(|locale| locale.collective_seconds > 0.0));
    }
}

#[test]
fn only_locale_0_needs_the_variable() {
    let folder = Folder::with("ring.c", &["-O2"]);
    let script = r#"[ "$OMPI_COMM_WORLD_RANK" != 0 ] || export PGAS_PROFILE=1; exec ./a.out"#;
    run(&folder.pgas_run(&["-n", "2", "--simulate-nodes", "2", "sh", "-c", script])).success().unwrap();
    assert_eq!(folder.profile(USUAL_FILE).lines[0].messages, 20);
}

#[test]
fn a_bad_destination_stops_the_job_at_once_and_loses_nothing() {
    let folder = Folder::with("ring.c", &["-O2"]);
    for (option, cause) in
        [("--profile=absent/p.json", "No such file"), ("--profile=ring.c", "something else")]
    {
        let error = run(&folder.pgas_run(&["-n", "2", option, "./a.out"])).failure().unwrap();
        assert!(error.contains("cannot save the profile in") && error.contains(cause), "{error}");
    }
    assert_eq!(fs::read(folder.path("ring.c")).unwrap(), fs::read(source("ring.c")).unwrap());
}

#[test]
fn setting_up_static_variables_is_not_counted() {
    let folder = Folder::with("statics.c", &["-O2"]);
    run(&folder.pgas_run(&["-n", "2", "--profile", "./a.out"])).success().unwrap();
    let profile = folder.profile(USUAL_FILE);
    let has = |name| profile.collectives.iter().any(|collective| collective.name == name);
    assert!(has("pgas_barrier") && !has("dlopen"), "{profile}");
}
