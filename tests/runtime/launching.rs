//! Settings, launchers and `pgas-run`.

use std::process::Command;

use crate::common::{Shape, repository, run};
use crate::{Program, says_ok, within};

const PGAS_RUN: &str = env!("CARGO_BIN_EXE_pgas-run");

/// Runs a command in a network namespace of its own.
fn on_own_loopback(command: &Command) -> Command {
    within("-rn", r#"PATH=$PATH:/usr/sbin ip link set lo up; exec "$@""#, command)
}

fn pgas_run(options: &str, program: &Program) -> Command {
    let mut command = Command::new(PGAS_RUN);
    command.args(options.split_whitespace()).arg(&program.path);
    on_own_loopback(&command)
}

#[test]
fn bad_settings_are_refused_by_name() {
    let program = Program::build("placement.c", &[]);
    for name in ["PGAS_LOCALES", "PGAS_LOCALES_PER_NODE"] {
        for value in ["", "0", "-1", "two", "2 ", "32769", "99999999999999999999"] {
            let errors = run(Command::new(&program.path).env(name, value)).failure().unwrap();
            assert!(
                errors.starts_with(&format!("pgas: {name} must be a whole number from 1 to ")),
                "{errors}"
            );
        }
    }
    let errors = run(&program.command(Shape::Machine(4097), &[])).failure().unwrap();
    assert!(errors.contains("from 1 to 4096"), "{errors}");
    let errors = run(program.command(Shape::TWO_NODES, &[]).env("PGAS_LOCALES", "3")).failure().unwrap();
    assert!(errors.contains("PGAS_LOCALES=3 contradicts its 2 processes"), "{errors}");
}

#[test]
fn hundreds_of_locales_share_a_machine() {
    let output =
        run(&Program::build("placement.c", &[]).command(Shape::Machine(512), &[])).success().unwrap();
    assert_eq!(output, ":0 ".repeat(512) + "\n");
}

#[test]
fn a_launcher_that_cannot_be_joined_is_an_error() {
    // As under MPICH's launcher: Open MPI would make each process a job of its own.
    let program = Program::build("placement.c", &[]);
    let mut foreign = Command::new(&program.path);
    foreign.env("PMI_SIZE", "4").env("PMI_RANK", "1");
    let outcome = run(&on_own_loopback(&foreign));
    assert!(outcome.stdout.is_empty(), "{outcome}");
    assert!(
        outcome.failure().unwrap().contains("a launcher started this program (PMI_SIZE=4), but it cannot")
    );

    let program = Program::build("placement.c", &["-static"]);
    let errors = run(&program.command(Shape::TWO_NODES, &[])).failure().unwrap();
    assert!(errors.contains("cannot join: it was linked with -static"), "{errors}");
}

#[test]
fn pgas_run_places_locales_and_passes_arguments_as_they_are() {
    let program = Program::build("placement.c", &[]);
    for (options, places) in
        [("", ":0 "), ("-n 3", ":0 :0 :0 "), ("-n 5 --simulate-nodes 2", ":0 :0 :0 :3 :3 ")]
    {
        let output = run(pgas_run(options, &program).args(["-n", ":", "", "a 'b' $c;"])).success().unwrap();
        assert_eq!(output, format!("{places}[-n][:][][a 'b' $c;]\n"));
    }
}

#[test]
fn pgas_run_says_what_is_wrong() {
    for (arguments, message) in [
        ("-n 0 true", "0 is not in 1.."),
        ("-n 2 ./missing", "cannot run ./missing"),
        ("-n 2 --simulate-nodes 2 ./missing", "cannot run ./missing"),
        ("-n 4 --simulate-nodes 3 true", "4 locales do not fill 3 nodes"),
        ("-n 2 --simulate-nodes 2 --hosts a true", "cannot be used with"),
        ("--mpi --mpirun ./missing true", "openmpi-bin"),
    ] {
        let errors = run(Command::new(PGAS_RUN).args(arguments.split(' '))).failure().unwrap();
        assert!(errors.contains(message), "{errors}");
    }
}

/// The ranks are dealt round the hosts, so those of a node are not consecutive.
#[test]
fn a_job_spans_two_hosts() {
    let on_two_hosts = |program: &Program| {
        let mut command = Command::new("unshare");
        command.arg("-rnu").arg(repository().join("tests/runtime/two-hosts")).arg(PGAS_RUN);
        command.args([
            "-n",
            "4",
            "--hosts",
            "10.9.0.1:2,10.9.0.2:2",
            "--mpirun-arg=--map-by",
            "--mpirun-arg=node",
        ]);
        command.arg(&program.path).env("PGAS_EXAMPLE", "sent along").current_dir(program.folder.path());
        command
    };
    let output = run(&on_two_hosts(&Program::build("placement.c", &[]))).success().unwrap();
    assert_eq!(output, "node-a:0 node-a:0 node-b:2 node-b:2 sent along\n");
    says_ok(&on_two_hosts(&Program::build("transfers.c", &[])), 4);
}
