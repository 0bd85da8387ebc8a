//! Every way to fail ends the whole job, with the right status and the cause, and leaves nothing behind.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::common::{Outcome, Shape, run};
use crate::{BOTH_MODES, PROGRAMS, Program, says_ok, source, within};

/// As a shell reports it.
fn status(outcome: &Outcome) -> i32 {
    outcome.status.code().or(outcome.status.signal().map(|signal| 128 + signal)).unwrap()
}

/// Checks that each locale's line came out once, and that its process is gone.
fn check_aftermath(outcome: &Outcome, shape: Shape) {
    for locale in 0..shape.locales() {
        let prefix = format!("locale {locale} is process ");
        let processes: Vec<_> =
            outcome.stdout.lines().filter_map(|line| line.strip_prefix(&prefix)).collect();
        assert_eq!(processes.len(), 1, "{outcome}");
        let stat = Path::new("/proc").join(processes[0]).join("stat");
        let started = Instant::now();
        while fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z ")) {
            assert!(started.elapsed() < Duration::from_secs(60), "locale {locale} lives on: {outcome}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
    assert!(!outcome.stdout.contains("survived"), "{outcome}");
}

/// Each case is its arguments, its status and its message, in which `LAST` is the last locale and `LINE` is the
/// case's place in the source.
fn check(shapes: &[Shape], cases: &[(&str, i32, &str)]) {
    check_built_with(&[], shapes, cases);
}

fn check_built_with(flags: &[&str], shapes: &[Shape], cases: &[(&str, i32, &str)]) {
    let program = Program::build("endings.c", flags);
    let text = fs::read_to_string(source("endings.c")).unwrap();
    for &shape in shapes {
        for &(case, expected, message) in cases {
            let arguments: Vec<_> = case.split(' ').collect();
            let outcome = run(&program.command(shape, &arguments));
            let line =
                1 + text.lines().position(|line| line.contains(&format!("\"{}\"", arguments[0]))).unwrap();
            let place = format!("{PROGRAMS}/endings.c:{line}");
            let message = message.replace("LAST", &(shape.locales() - 1).to_string()).replace("LINE", &place);
            assert_eq!(status(&outcome), expected, "{outcome}");
            assert_eq!(outcome.stderr.matches(&message).count(), 1, "expected {message:?} from {outcome}");
            check_aftermath(&outcome, shape);
            // mpirun gives the others no time when a process dies, so only their standard output is safe.
            let died = expected > 128 || case.starts_with("_exit");
            for locale in 0..shape.locales() - usize::from(died) {
                let log = fs::read_to_string(program.folder.path().join(format!("log-{locale}"))).unwrap();
                assert!(log == "logged" || died && shape != shape.on_one_machine(), "{locale}: {outcome}");
            }
        }
    }
}

#[test]
fn a_crash_names_the_locale() {
    let cases = [
        ("crash", 139, "pgas: locale LAST was killed by signal 11 (Segmentation fault)"),
        ("overflow", 139, "pgas: locale LAST was killed by signal 11 (Segmentation fault)"),
        ("abort busy", 134, "pgas: locale LAST was killed by signal 6 (Aborted)"),
    ];
    check(&BOTH_MODES, &cases);
}

#[test]
fn a_locale_that_vanishes_is_reported_by_what_started_it() {
    let cases = [
        ("kill busy", 137, "pgas: locale LAST was killed by signal 9"),
        ("_exit", 6, "pgas: locale LAST exited with status 6"),
        ("_exit-0", 1, "pgas: locale LAST ended while locale 0 waits for it in pgas_barrier()"),
        ("_exit-with-lock", 1, "pgas: locale LAST ended while it holds a pgas_mutex that locale 0 waits for"),
        ("_exit-in-call", 1, "a remote call to locale LAST, whose process has gone"),
        ("_exit-before-call", 1, "pgas: locale 0: a remote call to locale LAST, whose process has gone"),
    ];
    check(&BOTH_MODES[..1], &cases);
    check(&BOTH_MODES[1..], &[("kill busy", 137, "rank LAST with PID"), ("_exit", 6, "Exit code:    6")]);
}

#[test]
fn exits_end_the_job_with_their_status() {
    let cases = [
        ("exit", 7, "pgas: locale LAST exited with status 7"),
        ("exit busy", 7, "pgas: locale LAST exited with status 7"),
        ("quit", 5, "pgas: locale LAST called pgas_exit(5)"),
        ("quit-0", 0, "pgas: locale LAST called pgas_exit(0)"),
        ("quit-0 busy", 0, "pgas: locale LAST called pgas_exit(0)"),
        ("keep-lock", 1, "pgas: locale LAST ended while it holds a pgas_mutex that locale 0 waits for"),
        ("return", 1, "pgas: locale LAST ended while locale 0 waits for it in pgas_barrier()"),
    ];
    check(&BOTH_MODES, &cases);
}

#[test]
fn when_all_fail_the_slowest_still_says_why() {
    let program = Program::build("endings.c", &[]);
    for shape in BOTH_MODES {
        let outcome = run(&program.command(shape, &["all-fail"]));
        assert!(status(&outcome) == 2 && outcome.stdout.contains("usage\n"), "{outcome}");
    }
}

#[test]
fn mismatched_collectives_name_both_calls() {
    let cases = [
        (
            "other-collective",
            1,
            "locale 0 called pgas_barrier(), but locale LAST called pgas_sum(4-byte integer)",
        ),
        ("other-size", 1, "0 called pgas_all_alloc(100, 8), but locale LAST called pgas_all_alloc(101, 8)"),
        ("other-root", 1, "pgas_broadcast(..., 8, 0), but locale LAST called pgas_broadcast(..., 8, 1)"),
        ("other-type", 1, "pgas_sum(8-byte integer), but locale LAST called pgas_sum(8-byte float)"),
    ];
    check(&BOTH_MODES, &cases);
}

#[test]
fn bad_pointers_give_file_and_line() {
    let cases = [
        ("null", 1, "pgas: locale LAST: LINE: null wide pointer"),
        ("freed-array busy", 1, "pgas: locale LAST: LINE: wide pointer to freed memory"),
        ("past-the-end", 1, "pgas: locale LAST: LINE: wide pointer out of range (8 bytes at offset "),
        ("forall-past-the-end", 1, "pgas: locale LAST: LINE: wide pointer out of range"),
        ("before-the-start", 1, "LINE: wide pointer out of range (8 bytes at offset -8 of an array of "),
        ("private", 1, "pgas: locale LAST: LINE: wide pointer to another locale's private memory"),
        ("cast", 1, "pgas: locale LAST: LINE: cast to a plain pointer of another locale's memory"),
    ];
    check(&BOTH_MODES, &cases);
    check(&BOTH_MODES[1..], &[("straddle", 1, "LINE: atomic object that straddles two owners")]);
}

#[test]
fn an_owner_checks_requests_against_its_objects() {
    let cases = [
        ("freed-object busy", 1, "pgas: locale LAST: LINE: wide pointer to freed memory (100 bytes at "),
        ("past-an-object", 1, "pgas: locale LAST: LINE: wide pointer out of range (100 bytes at "),
        ("double-free", 1, "pgas: locale LAST: LINE: double free"),
        ("double-free-large", 1, "pgas: locale LAST: LINE: double free"),
        ("free-inside", 1, "LINE: pgas_free of a pointer that pgas_alloc did not return"),
        ("free-array-twice", 1, "pgas: locale LAST: LINE: double free"),
    ];
    check(&BOTH_MODES[1..], &cases);
    // Otherwise an access to a heap on the same node does not reach the runtime.
    check_built_with(&["-fpgas-check"], &BOTH_MODES[..1], &cases);
}

#[test]
fn local_accesses_are_checked_on_request() {
    let program = Program::build("bounds.c", &["-O2", "-fpgas-check"]);
    program.passes(Shape::Machine(2), &[]);
    for (case, message) in [
        ("object", "bounds.c:9: wide pointer out of range"),
        ("freed", "bounds.c:9: wide pointer to freed memory"),
        ("array", "bounds.c:10: wide pointer out of range (4 bytes at offset 40 of an array of 40 bytes)"),
    ] {
        let errors = run(&program.command(Shape::Machine(1), &[case])).failure().unwrap();
        assert!(errors.contains(message), "{errors}");
    }
}

/// The job gets a `/dev/shm` of its own, which must be empty afterwards.
#[test]
fn a_signal_to_the_launcher_ends_every_locale() {
    let program = Program::build("endings.c", &[]);
    for shape in BOTH_MODES {
        for signal in ["INT", "TERM", "KILL"] {
            let script = format!(
                r#"mount -t tmpfs none /dev/shm; rm -f ready
                env --default-signal "$@" & until [ -e ready ]; do sleep 0.02; done
                sleep 0.1; kill -{signal} $!; wait $! || status=$?; ls /dev/shm | sed 's/^/left /'; exit $status"#
            );
            let outcome = run(&within("-rm", &script, &program.command(shape, &["hang"])));
            assert!(!outcome.status.success() && !outcome.timed_out(), "{outcome}");
            assert!(!outcome.stdout.contains("left "), "{outcome}");
            check_aftermath(&outcome, shape);
            if shape == shape.on_one_machine() && signal == "INT" {
                assert!(
                    status(&outcome) == 130 && outcome.stderr.contains("signal 2 (Interrupt)"),
                    "{outcome}"
                );
            }
        }
    }
}

#[test]
fn a_finished_locale_still_serves_and_only_locale_0_reads_input() {
    let program = Program::build("early.c", &[]);
    for (shape, case) in [(BOTH_MODES[0], "return"), (BOTH_MODES[0], "_exit"), (BOTH_MODES[1], "return")] {
        says_ok(&within("-r", r#"echo input | "$@""#, &program.command(shape, &[case])), shape.locales());
    }
}

#[test]
fn a_locale_ends_with_its_last_thread() {
    let program = Program::build("last_thread.c", &[]);
    for shape in [Shape::Machine(1), BOTH_MODES[0], BOTH_MODES[1]] {
        program.passes(shape, &[]);
    }
}

/// `STARTS` gives the number under MPI, where each takes far longer.
#[test]
fn starting_and_stopping_never_hangs() {
    let program = Program::build("endings.c", &[]);
    let under_mpi = std::env::var("STARTS").map_or(4, |count| count.parse().unwrap());
    for (shape, starts) in BOTH_MODES.into_iter().zip([500, under_mpi]) {
        for (case, expected) in
            [("nothing", 0), ("quit-0", 0), ("exit", 7), ("null", 1)].iter().cycle().take(starts)
        {
            let outcome = run(&program.command(shape, &[case]));
            assert_eq!(status(&outcome), *expected, "{outcome}");
        }
    }
}
